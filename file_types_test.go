package sluice_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/scan"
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
		for _, format := range []bridge.Format{bridge.Table, bridge.JSONLines} {
			if text := string(must(os.ReadFile(copyAs(t, path, format)))); !strings.Contains(text, "null") {
				t.Errorf("got %s", text)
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
	for _, item := range []string{
		"l || l", "'x' || s", "concat(m)", "concat_ws(',', l)", "l = '[1]'", "l IN ('[1]')", "l LIKE '[%'", "length(l)",
		"coalesce(l, 'x')", "if(true, s, 'x')", "md5(l)", "contains(l, '1')", "greatest(l, '[2]')", "nullif(l, '[1]')",
	} {
		if got := printed(t, "SELECT "+item+" FROM t", path); !strings.Contains(got, "cannot") {
			t.Errorf("%s gives %s", item, got)
		}
	}
	if got := printed(t, "SELECT l::text || 'x' FROM t", path); got != "[1]x" {
		t.Errorf("got %s", got)
	}
}
