package sluice_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
)

func textFiles(files map[string]string) sluice.Option {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return sluice.FS(fsys)
}

// expectLines takes each query's lines, parted by slashes, or else a part of its error.
func expectLines(t *testing.T, cases map[string]string, options ...sluice.Option) {
	t.Helper()
	for query, want := range cases {
		var text bytes.Buffer
		result, err := sluice.Query(t.Context(), query, options...)
		if err == nil {
			_, err = result.Write(t.Context(), &text, bridge.CSV)
			result.Close()
		}
		got := strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", " / ")
		if part, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got != want {
			t.Errorf("%s:\ngot  %s, %v\nwant %s", query, got, err, want)
		}
	}
}

func TestEachTableHasItsOwnOptions(t *testing.T) {
	files := textFiles(map[string]string{"de": "x\nn;day\n1,5;03.04.2020\nk.A.;\n", "a": "n\n1\n", "b/1": "n\n2\n", "b/2": "n\n3\n", "named": "filename\nown\n"})
	expectLines(t, map[string]string{
		"FROM read_csv('de', skip=1, delim=';', decimal_separator=',', nullstr=['k.A.'], dateformat='%d.%m.%Y', header=true) " +
			"UNION ALL BY NAME FROM 'a'": "n,day / 1.5,2020-04-03 / , / 1.0,",
		"FROM read_csv(['b/*', 'a'], filename=true)":                    "n,filename / 2,b/1 / 3,b/2 / 1,a",
		"FROM read_csv('a', types={'n': 'decimal(3,1)'}, filename='f')": "n,f / 1.0,a",
		"SELECT * FROM 'b' WHERE filename LIKE '%2'":                    "n / 3",
		"SELECT max(b.filename) AS last FROM 'b'":                       "last / b/2",
		"SELECT n AS filename FROM 'b' WHERE filename = 2":              "filename / 2",
		"SELECT filename FROM 'named'":                                  "filename / own",
		"FROM read_csv('named', filename=true)":                         "error: another name",
		"FROM read_csv('a', delimm=';')":                                `error: did you mean "delim"`,
		"FROM read_csv('a', union_by_name=false)":                       "error: cannot be turned off",
		"FROM read_csv('a', types={'m': 'int', 'o': 'int'}), 'b'":       `error: "m"`,
		"FROM read_parquet('a')":                                        "error: Parquet",
		"SELECT 1 UNION ALL SELECT DATE '2020-01-01'":                   "error: no type holds both",
		"FROM sales":               `error: unknown table "sales"`,
		"FROM 'a', (SELECT n + 1)": "error: lateral joins",
	}, files)
}

func TestAFlagNeedApplyToOneTableOnly(t *testing.T) {
	files := sluice.FS(fstest.MapFS{"c": {Data: []byte("n\nNA\n")}, "p": asParquet(t, "n int", [][]string{{"1"}})})
	expectLines(t, map[string]string{
		"SELECT count(n) AS n FROM (FROM 'p' UNION ALL FROM 'c')": "n / 1",
		"FROM 'p' UNION ALL FROM 'p'":                             "error: only CSV takes --null",
	}, files, sluice.Text(scan.TextOptions{Nulls: []string{"NA"}}))
}

func TestSourcesFromAProgram(t *testing.T) {
	type key struct{ ID int16 }
	type row struct {
		key
		Name   *string `sluice:"full_name"`
		Score  sql.NullFloat64
		Seen   time.Time
		Secret map[int]int `sluice:"-"`
	}
	rows := sluice.SourceRows("People", []row{{key: key{1}, Name: new("Ada"), Seen: time.Unix(60, 0)}, {Score: sql.NullFloat64{Float64: 0.5, Valid: true}}})
	series := must(sluice.Query(t.Context(), "FROM range(10000)"))
	defer series.Close()
	records := must(series.Records(t.Context()))
	defer records.Release()
	expectLines(t, map[string]string{
		"SELECT * EXCLUDE seen, year(seen) AS y FROM people":            "id,full_name,score,y / 1,Ada,,1970 / 0,,0.5,1",
		"SELECT count(*) AS n FROM (FROM \"nums\" UNION ALL FROM nums)": "n / 20000",
		"SELECT max(range) AS n FROM nums":                              "n / 9999",
		"FROM none":                                                     "id",
		"FROM odd":                                                      "error: field C of type chan int",
	}, rows, sluice.SourceRecords("nums", records), sluice.SourceRows("none", []key{}), sluice.SourceRows("odd", []struct{ C chan int }{}))
}

func TestAPipeIsReadOnce(t *testing.T) {
	for query, want := range map[string]string{
		"WITH p AS (FROM '-') SELECT sum(n) AS n FROM p UNION ALL SELECT n FROM p": "n / 3 / 1 / 2",
		"FROM '-' UNION ALL FROM '-'": "error: can be read only once",
	} {
		expectLines(t, map[string]string{query: want}, sluice.Stdin(strings.NewReader("n\n1\n2\n")))
	}
}

func TestASharedQuerySpillsAndKeepsItsOrder(t *testing.T) {
	const with = "WITH s AS (SELECT range AS n, 'row ' || range AS text FROM range(300000)) "
	options := []sluice.Option{sluice.Memory(4 << 20), sluice.TempDir(t.TempDir())}
	expectLines(t, map[string]string{with + "FROM s UNION ALL FROM s LIMIT 2 OFFSET 299999": "n,text / 299999,row 299999 / 0,row 0"}, options...)
	text := must(sluice.Explain(t.Context(), with+"FROM s UNION ALL FROM s", append(options, sluice.Analyze())...))
	if !strings.Contains(text, "spilled") {
		t.Errorf("nothing was spilled:\n%s", text)
	}
}

func TestUnusedColumnsAndFieldsAreNotRead(t *testing.T) {
	file := func(row any) *fstest.MapFile {
		var data bytes.Buffer
		writer := pq.NewWriter(&data)
		must(0, writer.Write(row))
		must(0, writer.Close())
		return &fstest.MapFile{Data: data.Bytes()}
	}
	type pair[T any] struct {
		Good int64
		Bad  T
	}
	type row[T any] struct {
		N     int64
		Clash T
		S     pair[T]
	}
	expectLines(t, map[string]string{
		"WITH a AS (FROM 't'), b AS (FROM a) SELECT n, s.good FROM b":            "N,good / 1,0 / 2,0",
		"SELECT sum(n) AS n FROM (FROM 't' UNION ALL FROM 't')":                  "n / 6",
		"WITH a AS (FROM 't' LIMIT 1) SELECT n FROM a UNION ALL SELECT n FROM a": "N / 1 / 1",
		"WITH a AS (FROM 't') SELECT clash FROM a":                               "error: no type holds both",
		"SELECT clash FROM (FROM 't' UNION ALL FROM 't')":                        "error: no type holds both",
	}, sluice.FS(fstest.MapFS{"t/1": file(row[int64]{N: 1}), "t/2": file(row[string]{N: 2})}))
}

func TestWhichPartitionsAreRuledOut(t *testing.T) {
	files := textFiles(map[string]string{"t/d=1/f": "n\n1\n", "t/d=2/f": "n\n2\n", "u": "n\n1\n2\n"})
	for query, want := range map[string]int{
		"FROM 't' x WHERE x.d = 1":                                       1,
		"WITH a AS (SELECT n, d AS day FROM 't') FROM a WHERE a.day = 1": 1,
		"FROM (FROM 't' WHERE d = 1) UNION ALL FROM 't' WHERE d = 2":     2,
		"FROM (SELECT d + 1 AS d FROM 't') WHERE d = 2":                  0,
		"FROM (SELECT * REPLACE (d + 1 AS d) FROM 't') WHERE d = 2":      0,
		"FROM (SELECT * RENAME (d AS n, n AS d) FROM 't') WHERE d = 2":   0,
		"FROM (SELECT * REPLACE (-n AS n) FROM 't') WHERE d = 2":         1,
		"FROM (FROM 't' LIMIT 1) WHERE d = 2":                            0,
		"FROM (FROM 't' QUALIFY row_number() OVER () = 1) WHERE d = 2":   0,
		"FROM (SELECT d, count(*) OVER () FROM 't') WHERE d = 2":         0,
		"WITH a AS (FROM 't') FROM a WHERE d = 1 UNION ALL FROM a":       0,
		"FROM 't' a JOIN 't' b USING (n) WHERE a.d = 1":                  1,
		"FROM (FROM 't' a, 't' b) WHERE d = 1":                           0,
		"FROM 'u' JOIN 't' USING (n) WHERE d = 1":                        1,
		"FROM 'u' LEFT JOIN 't' USING (n) WHERE d IS NULL":               0,
		"FROM 't' RIGHT JOIN 'u' USING (n) WHERE d IS NULL":              0,
		"FROM 'u' ASOF JOIN 't' USING (n) WHERE d = 1":                   0,
		"FROM 't' WHERE d IN (SELECT n FROM 'u') AND EXISTS (SELECT 1)":  0,
	} {
		result, err := sluice.Query(t.Context(), query, files)
		if err != nil {
			t.Errorf("%s: %v", query, err)
			continue
		}
		if got := result.Stats().FoldersPruned; got != want {
			t.Errorf("%s: %d folders are ruled out, want %d", query, got, want)
		}
		result.Close()
	}
}

func TestNoTableIsReplacedByTheOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.csv", "b.csv", "c.csv"} {
		must(0, os.WriteFile(name, []byte("n\n1\n"), 0o644))
	}
	result := must(sluice.Query(t.Context(), "FROM 'a.csv' UNION ALL FROM read_csv(['b.csv', 'c.*'])"))
	defer result.Close()
	for _, name := range []string{"b.csv", must(filepath.Abs("c.csv"))} {
		if _, err := result.WriteFile(t.Context(), name, bridge.CSV); err == nil || !strings.Contains(err.Error(), "that the query reads") {
			t.Errorf("writing %s: got %v, want a refusal", name, err)
		}
	}
}

func TestTwinsPassThroughTables(t *testing.T) {
	table := typedSQLite(t, "v text, day text")
	saveText("a", "version\n1.10\n0.5\n")
	saveText("days", "version,day\n1.10,03/04/2020\n0.5,05/06/2020\n")
	saveText("b", "v,n\n2.50,1\n")
	expectLines(t, map[string]string{
		"WITH a AS (SELECT version AS v, day FROM 'days' WHERE version > 1) FROM a":        "v,day / 1.10,03/04/2020",
		"WITH a(v) AS (SELECT version FROM 'a') SELECT x.v FROM a x WHERE v * 2 > 2":       "v / 1.10",
		"SELECT version AS v FROM 'a' UNION ALL SELECT v FROM 'b' UNION ALL SELECT 7":      "v / 1.10 / 0.5 / 2.50 / 7",
		"WITH b AS (FROM 'b' LIMIT 1) SELECT v FROM b UNION ALL SELECT v FROM b":           "v / 2.50 / 2.50",
		"WITH final AS (SELECT v, count(*) AS day FROM 'b' GROUP BY v) FROM final":         "v,day / 2.50,1",
		"SELECT v, count(*) AS day FROM (FROM 'b') GROUP BY v":                             "v,day / 2.50,1",
		"SELECT a.version AS v FROM 'a' a JOIN 'b' b ON a.version + 2 = b.v":               "v / 0.5",
		"SELECT b.v FROM 'a' a LEFT JOIN 'b' b ON a.version + 2 = b.v WHERE a.version < 1": "v / 2.50",
	}, sluice.Into(table.to))
}

func TestANamedSourceAndItsPathAreOneJob(t *testing.T) {
	table := typedSQLite(t, "n integer")
	saveText("a", "n\n1\n")
	for _, query := range []string{"WITH a AS (FROM 'a') FROM a", "with b as (from t) select * from b"} {
		must(sluice.Load(t.Context(), query, table.to, sluice.Source("t", "a")))
	}
	table.Want(t, "SELECT n FROM t", "1")
}
