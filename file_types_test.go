package sluice_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// arrowFileOf writes rows, which are given as JSON, and returns the path.
func arrowFileOf(t *testing.T, schema *arrow.Schema, rows string) string {
	t.Helper()
	record, _, err := array.RecordFromJSON(memory.NewGoAllocator(), schema, strings.NewReader(rows), array.WithUseNumber())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "in.arrow")
	file := must(os.Create(path))
	defer file.Close()
	writer := ipc.NewWriter(file, ipc.WithSchema(schema))
	if err := writer.Write(record); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return path
}

// copyAs writes a file's rows in a format, and returns the path.
func copyAs(t *testing.T, path string, format bridge.Format) string {
	t.Helper()
	result := must(sluice.Query(t.Context(), "SELECT * FROM "+quote(path)))
	defer result.Close()
	to := filepath.Join(t.TempDir(), "copy")
	must(result.WriteFile(t.Context(), to, format))
	return to
}

// printed returns the rows of a query over path as CSV, with spaces for line breaks, or its error.
func printed(t *testing.T, query, path string, options ...sluice.Option) string {
	t.Helper()
	result, err := sluice.Query(t.Context(), strings.Replace(query, "FROM t", "FROM "+quote(path), 1), options...)
	if err != nil {
		return err.Error()
	}
	defer result.Close()
	var out bytes.Buffer
	if _, err := result.Write(t.Context(), &out, bridge.CSV); err != nil {
		return err.Error()
	}
	_, rows, _ := strings.Cut(out.String(), "\n")
	return strings.ReplaceAll(strings.TrimSuffix(rows, "\n"), "\n", " ")
}

func schemaOf(fields ...arrow.Field) *arrow.Schema {
	for i := range fields {
		fields[i].Nullable = true
	}
	return arrow.NewSchema(fields, nil)
}

var idField = arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}

func TestAColumnOfTheNullTypeTakesTheTypeThatItMeets(t *testing.T) {
	nothing := arrow.Field{Name: "n", Type: arrow.Null, Nullable: true}
	first := arrowFileOf(t, schemaOf(idField, nothing, arrow.Field{Name: "s", Type: arrow.StructOf(nothing)}),
		`[{"id": 1, "s": {}}, {"id": 2, "s": {}}]`)
	for _, path := range []string{first, copyAs(t, first, parquet.Format), copyAs(t, first, bridge.ArrowFile)} {
		for query, want := range map[string]string{
			"SELECT id, n, s.n FROM t ORDER BY n, id DESC":                            "2,, 1,,",
			"SELECT coalesce(n, DATE '2020-01-31'), coalesce(s.n, 'x') FROM t":        "2020-01-31,x 2020-01-31,x",
			"SELECT id FROM t WHERE n = 'x' OR n > DATE '2020-01-31' OR id = 2":       "2",
			"SELECT count(n), sum(n), avg(n), max(n), stddev(n), count(*) FROM t":     "0,,,,,2",
			"SELECT n, count(*), count(DISTINCT n) FROM t WHERE n IS NULL GROUP BY n": ",2,0",
			"SELECT upper(n), year(n), n + 1, id FROM t LIMIT 1":                      ",,,1",
		} {
			if got := printed(t, query, path); got != want {
				t.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
		for _, query := range []string{"SELECT n FROM ", "SELECT s.n FROM ", "SELECT DISTINCT n FROM ", "SELECT max(n) FROM "} {
			got := must(readContent(t, query+quote(path)))
			for _, column := range got {
				if column[0] != "null" {
					t.Errorf("%s: the type is %s", query, column[0])
				}
			}
		}
		type row struct {
			A *int32
			B sql.NullTime
			C []string
			S struct{ N *string }
		}
		result, rows := must(sluice.Query(t.Context(), "SELECT n AS a, n AS b, n AS c, s FROM "+quote(path))), 0
		for got, err := range sluice.Rows[row](t.Context(), result) {
			rows++
			if err != nil || !reflect.DeepEqual(got, row{}) {
				t.Errorf("got %v, %v, want a zero row", got, err)
			}
		}
		_ = result.Close()
		if rows != 2 {
			t.Errorf("got %d rows, want 2", rows)
		}
		for _, format := range []bridge.Format{bridge.Table, bridge.JSONLines} {
			if text := string(must(os.ReadFile(copyAs(t, path, format)))); !strings.Contains(text, "null") {
				t.Errorf("got %s, want null in it", text)
			}
		}
	}
}

func TestMicrosecondsCutTheNanosecondsOfAnyFormat(t *testing.T) {
	nanos := &arrow.TimestampType{Unit: arrow.Nanosecond}
	first := arrowFileOf(t, schemaOf(idField, arrow.Field{Name: "ts", Type: nanos},
		arrow.Field{Name: "clock", Type: arrow.FixedWidthTypes.Time64ns}, arrow.Field{Name: "l", Type: arrow.ListOf(nanos)}),
		`[{"id": 1, "ts": 1999, "clock": 1999, "l": [1999]}, {"id": 2, "ts": -1}, {"id": 3}]`)
	for _, path := range []string{first, copyAs(t, first, parquet.Format)} {
		for query, want := range map[string]string{
			"SELECT * FROM t WHERE id = 1":                             `1,1970-01-01 00:00:00.000001,00:00:00.000001,"[""1970-01-01 00:00:00.000001""]"`,
			"SELECT min(ts), max(ts), count(ts) FROM t":                "1969-12-31 23:59:59.999999,1970-01-01 00:00:00.000001,2",
			"SELECT id FROM t WHERE ts = '1969-12-31 23:59:59.999999'": "2",
			"SELECT id FROM t WHERE clock <= '00:00:00.000001'":        "1",
		} {
			if got := printed(t, query, path, sluice.Timestamps(scan.MicrosecondTimestamps)); got != want {
				t.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
	}
}

func TestNestedValuesBecomeTextOnlyByACast(t *testing.T) {
	item := arrow.PrimitiveTypes.Int32
	path := arrowFileOf(t, schemaOf(arrow.Field{Name: "l", Type: arrow.ListOf(item)}, arrow.Field{Name: "m", Type: arrow.MapOf(item, item)},
		arrow.Field{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "a", Type: item})}), `[{"l": [1], "s": {"a": 1}}]`)
	for _, item := range []string{"'x' || s", "concat(m)", "concat_ws(',', l)", "l LIKE '[%'", "md5(l)"} {
		if got := printed(t, "SELECT "+item+" FROM t", path); !strings.Contains(got, "cannot") {
			t.Errorf("%s gives %s", item, got)
		}
	}
	if got := printed(t, "SELECT l::text || 'x', l || l, length(l) FROM t", path); got != `[1]x,"[1,1]",1` {
		t.Errorf(`got %s, want [1]x,"[1,1]",1`, got)
	}
}

func TestAForeignTypeIsHadByACastOrADeclaration(t *testing.T) {
	w, integer := arrow.FixedWidthTypes, arrow.PrimitiveTypes.Int64
	path := arrowFileOf(t, schemaOf(idField, arrow.Field{Name: "took", Type: w.Duration_ms},
		arrow.Field{Name: "span", Type: w.MonthDayNanoInterval},
		arrow.Field{Name: "big", Type: &arrow.Decimal256Type{Precision: 76, Scale: 2}},
		arrow.Field{Name: "s", Type: arrow.StructOf(idField, arrow.Field{Name: "took", Type: w.Duration_s, Nullable: true})},
		arrow.Field{Name: "month", Type: integer, Metadata: arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "pandas.period"})},
		arrow.Field{Name: "city", Type: arrow.BinaryTypes.Binary}, arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.Binary)}),
		`[{"id": 1, "took": "90500ms", "span": {"months": -1, "days": 2, "nanoseconds": 3000}, "big": "-1.5",
		   "s": {"id": 5, "took": "1s"}, "month": 648, "city": "WsO8cmljaA==", "tags": ["w6k="]}, {"id": 2}]`)
	for _, c := range []struct{ items, columns, want string }{
		{"id, s.id", "", "1,5 2,"},
		{"took::text, span::text, s.took::text", "", "00:01:30.5,-1 month 2 days 00:00:00.000003,00:00:01 ,,"},
		{"big::double, big::decimal(4,1), big::text, decode(city)", "", "-1.5,-1.5,-1.50,Zürich ,,,"},
		{"took, big, month, city, tags", "took text, big double, month bigint, city text, tags text[]", `00:01:30.5,-1.5,648,Zürich,"[""é""]" ,,,,`},
		{"sum(took)", "took bigint", "90500"},
		{"*", "", "big has the type decimal(76,2), which is not supported; cast it"},
		{"sum(took), max(span), max(s.took)", "took interval", "00:01:30.5,-1 month 2 days 00:00:00.000003,00:00:01"},
		{"max(big)", "", "big has the type decimal(76,2)"},
		{"month::text", "", "pandas.period, which is not supported; leave it out"},
	} {
		var options []sluice.Option
		if c.columns != "" {
			options = append(options, sluice.Columns(must(expr.ParseColumns(c.columns))))
		}
		got := printed(t, "SELECT "+c.items+" FROM t", path, options...)
		if got != c.want && (!strings.Contains(got, "not supported") || !strings.Contains(got, c.want)) {
			t.Errorf("%s: got %q, want %q", c.items, got, c.want)
		}
	}
}

func TestDeeplyNestedMapsAreRefusedWhereTheyWouldExplode(t *testing.T) {
	const depth = 11
	item := arrow.PrimitiveTypes.Int8
	inValues, inKeys := item, item
	for range depth {
		inValues, inKeys = arrow.MapOf(item, inValues), arrow.MapOf(inKeys, item)
	}
	schema := schemaOf(idField, arrow.Field{Name: "v", Type: inValues}, arrow.Field{Name: "k", Type: inKeys})
	input := arrowFileOf(t, schema, `[{"id": 1}]`)
	if got := printed(t, "SELECT v FROM t", input); !strings.Contains(got, "the limit for Arrow is 10") {
		t.Errorf("Arrow input: got %s, want the limit of 10", got)
	}
	var file bytes.Buffer
	records := must(ipc.NewReader(bytes.NewReader(must(os.ReadFile(input)))))
	must(bridge.Write(t.Context(), &file, parquet.Format, vector.FromReader(records), bridge.Limits{}))
	stored := sluice.ReaderAt(bytes.NewReader(file.Bytes()), int64(file.Len()))
	for items, want := range map[string]string{"id, v": "1,", "k": "nested 11 deep as keys"} {
		if got := printed(t, "SELECT "+items+" FROM t", "file", stored); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s in it", items, got, want)
		}
	}
	result := must(sluice.Query(t.Context(), "SELECT v FROM 'file'", stored))
	defer result.Close()
	if _, err := result.Write(t.Context(), new(bytes.Buffer), bridge.ArrowStream); err == nil ||
		!strings.Contains(err.Error(), `column "v": its maps are nested 11 deep`) {
		t.Errorf("Arrow output: got %v, want a refusal of 11 maps", err)
	}
}

func TestArrowOutputStatesItsDepth(t *testing.T) {
	field := idField
	for depth := 1; depth <= 64; depth++ {
		field.Type = arrow.StructOf(field)
		if depth < 63 {
			continue
		}
		schema := schemaOf(field)
		record := array.NewRecord(schema, []arrow.Array{array.MakeArrayOfNull(memory.NewGoAllocator(), field.Type, 1)}, 1)
		rows := vector.FromReader(must(array.NewRecordReader(schema, []arrow.Record{record})))
		_, err := bridge.Write(t.Context(), new(bytes.Buffer), bridge.ArrowFile, rows, bridge.Limits{})
		if (err != nil) != (depth == 64) || err != nil && !strings.Contains(err.Error(), "the limit for Arrow is 63") {
			t.Errorf("%d deep: got %v, want a refusal only past 63", depth, err)
		}
	}
}
