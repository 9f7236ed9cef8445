package delta_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/scan"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// ask returns the rows of a query on one line, or its error. The query calls the path t.
func ask(tb testing.TB, path, query string, options ...sluice.Option) (string, scan.Stats) {
	result, err := sluice.Query(tb.Context(), query, append(options, sluice.Source("t", path))...)
	if err != nil {
		return "error: " + err.Error(), scan.Stats{}
	}
	defer result.Close()
	var text strings.Builder
	if _, err := result.Write(tb.Context(), &text, bridge.CSV); err != nil {
		return "error: " + err.Error(), scan.Stats{}
	}
	_, rows, _ := strings.Cut(strings.TrimSuffix(text.String(), "\n"), "\n")
	return strings.ReplaceAll(rows, "\n", " | "), result.Stats()
}

// want requires an answer with pruning and without. An error need only hold the text after "error: ".
func want(tb testing.TB, path, query, answer string, options ...sluice.Option) {
	tb.Helper()
	cause, isError := strings.CutPrefix(answer, "error: ")
	for _, more := range [][]sluice.Option{nil, {sluice.NoPruning()}} {
		got, _ := ask(tb, path, query, append(more, options...)...)
		if got != answer && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, cause)) {
			tb.Errorf("%s\n got %.500s\nwant %.500s", query, got, answer)
		}
	}
}

func ids(from, to int) (rows [][]any) {
	for id := from; id < to; id++ {
		rows = append(rows, []any{id})
	}
	return rows
}

func idIs(id int) func([]any) bool { return func(row []any) bool { return row[0] == id } }

func logFile(table *deltatest.Table, version int, kind string) string {
	return filepath.Join(table.Folder, "_delta_log", fmt.Sprintf("%020d.%s", version, kind))
}

// lastAction returns the last action of a kind in a commit.
func lastAction(table *deltatest.Table, version int, kind string) (found object) {
	for line := range strings.Lines(string(must(os.ReadFile(logFile(table, version, "json"))))) {
		var action map[string]object
		if json.Unmarshal([]byte(line), &action) == nil && action[kind] != nil {
			found = action[kind]
		}
	}
	return found
}

// field describes a column, with its physical name if that is given.
func field(name string, kind any, physical ...string) object {
	metadata := object{}
	for _, name := range physical {
		metadata["delta.columnMapping.physicalName"] = name
	}
	return object{"name": name, "type": kind, "nullable": true, "metadata": metadata}
}

// declare commits a schema whose columns are mapped by name.
func declare(table *deltatest.Table, partitionBy []string, fields ...object) {
	metadata := lastAction(table, 0, "metaData")
	metadata["schemaString"] = string(must(json.Marshal(object{"type": "struct", "fields": fields})))
	metadata["configuration"], metadata["partitionColumns"] = object{"delta.columnMapping.mode": "name"}, partitionBy
	table.Commit(object{"metaData": metadata})
}

// restate commits the latest file again with other members.
func restate(table *deltatest.Table, version int, members object) {
	add := lastAction(table, version, "add")
	removal := object{"path": add["path"], "dataChange": true}
	for name, value := range members {
		add[name] = value
	}
	table.Commit(object{"remove": removal}, object{"add": add})
}

func TestVersions(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.Append(ids(0, 3)...)
	table.Append(ids(3, 5)...)
	table.Delete(idIs(3))
	table.DeleteByVector(idIs(1))
	table.AddColumns("note string")
	table.Append([]any{5, "new"})
	answers := []string{"", "0 | 1 | 2", "0 | 1 | 2 | 3 | 4", "0 | 1 | 2 | 4", "0 | 2 | 4", "0, | 2, | 4,", "0, | 2, | 4, | 5,new"}
	for range 2 {
		for version, answer := range answers {
			want(t, table.Folder, fmt.Sprintf("SELECT * FROM t AT (VERSION => %d)", version), answer)
		}
		want(t, table.Folder+"/", "SELECT * FROM t", answers[6])
		table.Checkpoint()
	}
	want(t, table.Folder, "SELECT * FROM t AT (VERSION => 7)", "error: has no version 7; its newest is 6")
	table.Expire()
	want(t, table.Folder, "SELECT * FROM t AT (VERSION => 5)", "error: commit 5 is missing")
	check(t, os.Remove(logFile(table, 6, "json")))
	want(t, table.Folder, "SELECT * FROM t", answers[6])
}

func TestCheckpointsThatAreNotWholeArePassedOver(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.Append(ids(0, 2)...)
	for name, content := range map[string]string{
		logFile(table, 1, "checkpoint.0000000001.0000000002.parquet"): "junk", logFile(table, 1, "checkpoint.parquet"): "",
		logFile(table, 2, "json.tmp"): "junk", logFile(table, 2, "crc"): "junk", logFile(table, 2, "checkpoint.parquet.crc"): "junk",
		filepath.Join(table.Folder, "_delta_log", "_last_checkpoint"): `{"version":9}`,
	} {
		check(t, os.WriteFile(name, []byte(content), 0o600))
	}
	want(t, table.Folder, "SELECT * FROM t", "0 | 1")
}

func TestOddPartitionValues(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "p string, id long, day date", "p", "day")
	texts := []any{"a b+c", "100%", "%2F/..", "x=y:z", "é😀", "null", "__HIVE_DEFAULT_PARTITION__", " ", "007", nil}
	for id, text := range texts {
		table.Append([]any{text, id, "1969-12-31"})
	}
	table.Append([]any{"", 10, nil})
	for range 2 {
		for id, text := range texts[:9] {
			want(t, table.Folder, fmt.Sprintf("SELECT id, day FROM t WHERE p = '%s'", text), fmt.Sprint(id, ",1969-12-31"))
		}
		want(t, table.Folder, "SELECT id, day FROM t WHERE p IS NULL", "9,1969-12-31 | 10,")
		table.Expire()
	}
}

func TestPartitionValuesOfEachType(t *testing.T) {
	for _, c := range [][3]string{
		{"timestamp", "2026-01-02 03:04:05.000006", "2026-01-02 03:04:05.000006+00"},
		{"timestamp", "2026-01-02T03:04:05.5+01:00", "2026-01-02 02:04:05.5+00"},
		{"timestamp_ntz", "2026-01-02", "2026-01-02 00:00:00"},
		{"decimal(38,18)", "1E-18", "0.000000000000000001"}, {"decimal(5, 2)", "-1.5", "-1.50"},
		{"double", "-Infinity", "-inf"}, {"double", "NaN", "nan"}, {"float", "1.1", "1.1"}, {"boolean", "true", "true"},
		{"binary", `\u0061\u0062`, "ab"}, {"binary", "cd", "cd"},
		{"byte", "-128", "-128"}, {"byte", "128", `error: the partition column "p" the value "128", which is no int8`},
		{"long", "1.5", "error: which is no int64"}, {"date", "soon", "error: which is no date"},
	} {
		table := deltatest.Create(t, t.TempDir(), "id long")
		table.Append(ids(0, 1)...)
		declare(table, []string{"p"}, field("id", "long"), field("p", c[0], "col-1"))
		restate(table, 1, object{"partitionValues": object{"col-1": c[1]}})
		want(t, table.Folder, "SELECT p FROM t WHERE p = p", c[2])
	}
}

func TestPathsInTheLog(t *testing.T) {
	table, elsewhere := deltatest.Create(t, t.TempDir(), "id long"), filepath.ToSlash(t.TempDir())
	table.Append(ids(0, 2)...)
	add := lastAction(table, 1, "add")
	check(t, os.Rename(filepath.Join(table.Folder, add["path"].(string)), elsewhere+"/a b+%.parquet"))
	want(t, table.Folder, "SELECT * FROM t", "error: "+add["path"].(string)+": no such file")
	check(t, os.WriteFile(filepath.Join(table.Folder, add["path"].(string)), []byte("PAR1 cut"), 0o600))
	want(t, table.Folder, "SELECT * FROM t", "error: the file has 8 bytes, and the table's log says")
	for _, scheme := range []string{"", "file:", "file://", "file://localhost"} {
		restate(table, table.Version, object{"path": scheme + elsewhere + "/a%20b+%25.parquet"})
		want(t, table.Folder, "SELECT * FROM t", "0 | 1")
	}
	root := sluice.Store("far", scan.FS(os.DirFS("/")))
	want(t, "far://"+table.Folder, "SELECT * FROM t AT (VERSION => 2)", "0 | 1", root)
	want(t, "far://"+table.Folder, "SELECT * FROM t", "error: must not name a file of this machine", root)
}

func TestTheLogsSchemaRules(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "a long, b string, c double")
	table.Append([]any{1, "x", 0.5}, []any{300, nil, 1.5})
	declare(table, nil, field("b", "decimal(22,2)", "a"), field("a", "string", "B"), field("c", "double", "col-9"), field("v", "void"))
	want(t, table.Folder, "SELECT * FROM t", "1.00,x,, | 300.00,,,")
	want(t, table.Folder, "SELECT min(b), max(b), count(c) FROM t WHERE b > 0.5", "1.00,300.00,0")
	schema := must(sluice.Schema(t.Context(), table.Folder))
	if got := schema.Field(0); got.Name != "b" || got.Type.String() != "decimal(22, 2)" || schema.NumFields() != 4 {
		t.Errorf("got %v", schema)
	}
	required := field("b", "string")
	required["nullable"] = false
	declare(table, nil, field("a", "byte"), required, field("c", "long"))
	want(t, table.Folder, "SELECT count(*) FROM t", "2")
	want(t, table.Folder, "SELECT a FROM t", "error: 300")
	want(t, table.Folder, "SELECT b FROM t", `error: column "b" in row group 0: it has a NULL`)
	want(t, table.Folder, "SELECT c FROM t", `error: the file has float64 for "c", which the table says is int64`)
}

func TestAFeatureForATypeThatNoColumnHas(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.Append(ids(0, 2)...)
	table.Commit(object{"protocol": object{"minReaderVersion": 3, "readerFeatures": []string{"deletionVectors", "variantType"}}})
	want(t, table.Folder, "SELECT * FROM t", "0 | 1")
}

func TestRefusals(t *testing.T) {
	deep := strings.Repeat(`{"type":"array","elementType":`, 101) + `"long"` + strings.Repeat("}", 101)
	metadata := func(kind string, more object) object {
		more["schemaString"] = `{"type":"struct","fields":[{"name":"id","type":` + kind + `}]}`
		return object{"metaData": more}
	}
	for cause, action := range map[string]object{
		`not supported: ["geospatial"]`:            {"protocol": object{"minReaderVersion": 3, "readerFeatures": []string{"variantType", "geospatial"}}},
		`variantType: the type "variant" is not`:   metadata(`"variant"`, object{}),
		"needs reader version 4":                   {"protocol": object{"minReaderVersion": 4}},
		`column "id": the type "geography" is not`: metadata(`"geography"`, object{}),
		`the type "decimal(39,0)" is not`:          metadata(`"decimal(39,0)"`, object{}),
		"nested more than 100 deep":                metadata(deep, object{}),
		`partitioned by "p"`:                       metadata(`"long"`, object{"partitionColumns": []string{"p"}}),
		`column mapping mode "hash"`:               metadata(`"long"`, object{"configuration": object{"delta.columnMapping.mode": "hash"}}),
		"1.json: line 2 is damaged":                {"add": object{"path": "a", "size": "large"}},
		`the path "%zz" is no URI`:                 {"add": object{"path": "%zz", "size": 1}},
		"a size of 0 bytes":                        {"add": object{"path": "a"}},
		"no store has this scheme":                 {"add": object{"path": "gs://bucket/a", "size": 1}},
	} {
		table := deltatest.Create(t, t.TempDir(), "id long")
		table.Commit(action)
		want(t, table.Folder, "SELECT * FROM t", "error: "+cause)
	}
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.Append(ids(0, 2)...)
	want(t, table.Folder, "SELECT * FROM t", "error: only CSV takes TextOptions.Skip", sluice.Text(scan.TextOptions{Skip: 1}))
	want(t, table.Folder, "SELECT * FROM t", "error: sluice.Columns cannot apply", sluice.Columns(must(expr.ParseColumns("id double"))))
	want(t, table.Folder, "SELECT * FROM t", "error: scan.NanosecondTimestamps cannot apply", sluice.Timestamps(scan.NanosecondTimestamps))
	want(t, table.Folder+"/*.parquet", "SELECT * FROM t", "error: so name this folder alone")
	whole := must(os.ReadFile(logFile(table, 1, "json")))
	for cause, content := range map[string][]byte{"line 2 is damaged": whole[:len(whole)-9], "the file is empty": nil} {
		check(t, os.WriteFile(logFile(table, 1, "json"), content, 0o600))
		want(t, table.Folder, "SELECT * FROM t", "error: 1.json: "+cause)
	}
	check(t, os.Remove(logFile(table, 1, "json")))
	check(t, os.Remove(logFile(table, 0, "json")))
	want(t, table.Folder, "SELECT * FROM t", "error: has no commit yet")
}

func FuzzLog(f *testing.F) {
	table := deltatest.Create(f, f.TempDir(), "id long, p date", "p")
	table.InlineVectors = true
	table.Append([]any{1, "2026-01-01"}, []any{2, "2026-01-01"})
	table.DeleteByVector(idIs(1))
	table.Checkpoint()
	checkpoint := logFile(table, 2, "checkpoint.parquet")
	f.Add(must(os.ReadFile(checkpoint)))
	check(f, os.Remove(checkpoint))
	for version := range 3 {
		f.Add(must(os.ReadFile(logFile(table, version, "json"))))
	}
	want(f, ".", "SELECT id FROM t", "2", sluice.FS(os.DirFS(table.Folder)))
	f.Fuzz(func(t *testing.T, content []byte) {
		name := logFile(table, 3, "json")
		if strings.HasPrefix(string(content), "PAR1") {
			name = checkpoint
		}
		check(t, os.WriteFile(name, content, 0o600))
		defer os.Remove(name)
		own := sluice.FS(os.DirFS(table.Folder)) // whichever paths the log names
		if got, _ := ask(t, ".", "SELECT * FROM t WHERE id > 0", own, sluice.Memory(256<<20)); strings.Contains(got, "panicked") {
			t.Error(got)
		}
	})
}
