package sluice_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/expr"
)

// asJSONLines returns a query's rows, or its error.
func asJSONLines(t *testing.T, query string, options ...sluice.Option) string {
	result, err := sluice.Query(t.Context(), query, options...)
	if err != nil {
		return err.Error()
	}
	defer result.Close()
	var out strings.Builder
	if _, err := result.Write(t.Context(), &out, bridge.JSONLines); err != nil {
		return err.Error()
	}
	return out.String()
}

func gzipped(text string) *fstest.MapFile {
	var data bytes.Buffer
	w := must(gzip.NewWriterLevel(&data, gzip.BestSpeed))
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return &fstest.MapFile{Data: data.Bytes()}
}

func TestJSONFieldsBeyondTheSample(t *testing.T) {
	const late = "is in no sampled row"
	files := sluice.FS(fstest.MapFS{
		"t/a.gz":     gzipped(strings.Repeat(`{"n":0,"o":{"p":1},"pad":"`+strings.Repeat("x", 500)+"\"}\n", 2500) + `{"n":1,"o":{"p":2,"q":3},"m":4}`),
		"t/b.gz":     gzipped(`{"m":5,"o":{"q":6}}`),
		"t/empty.gz": gzipped(""),
	})
	for query, want := range map[string]string{
		"SELECT sum(n) AS n, max(o.p) AS p FROM 't/a.gz'":                     `{"n":1,"p":2}`,
		"SELECT sum(n) AS n FROM (SELECT * FROM 't/a.gz')":                    `{"n":1}`,
		"SELECT sum(m) AS m, sum(o.q) AS q FROM 't'":                          `{"m":9,"q":9}`,
		"SELECT * EXCLUDE (pad) FROM 't' WHERE n = 1":                         `{"n":1,"o":{"p":2,"q":3},"m":4}`,
		"SELECT * FROM read_json('t/a.gz', columns = {m: 'int'}) WHERE m > 0": `{"m":4}`,
		"SELECT m FROM 't/a.gz'":                                              "--columns",
		"SELECT o FROM 't/a.gz'":                                              `line 2501: the field "o.q" ` + late,
		"SELECT * EXCLUDE (o) FROM 't/a.gz'":                                  `line 2501: the field "m" ` + late,
		"SELECT * EXCLUDE (o) FROM 't/a.gz' ORDER BY n DESC LIMIT 1":          late,
		"WITH a AS (FROM 't/a.gz') SELECT a.* EXCLUDE (o) FROM a":             late,
		"SELECT count(*) FROM (SELECT DISTINCT * EXCLUDE (o) FROM 't/a.gz')":  late,
	} {
		if got := asJSONLines(t, query, files); !strings.Contains(got, want) {
			t.Errorf("%s: got %.200s, want %s", query, got, want)
		}
	}
}

func TestJSONLinesReadBack(t *testing.T) {
	const columns = "b bool, i bigint, u ubigint, f double, d decimal(38,9), s text, y blob, day date, t time, " +
		"at timestamp, ns timestamp_ns, tz timestamptz, l struct(a int, m map(text, int))[]"
	const written = `{"b":true,"i":-9223372036854775808,"u":18446744073709551615,"f":0.30000000000000004,` +
		`"d":12345678901234567890.123456789,"s":"a\"\\\n\u0000é😀","y":"a\\x00","day":"0044-03-15 (BC)","t":"24:00:00",` +
		`"at":"9999-12-31 23:59:59.999999","ns":"2020-01-31 01:02:03.123456789","tz":"2020-01-31 01:02:03+00","l":[{"a":1,"m":{"k":1}},null]}
{"b":null,"i":0,"u":0,"f":"NaN","d":-0.000000001,"s":"","y":"","day":"infinity","t":"01:02:03.5","at":"-infinity","ns":null,"tz":null,"l":[]}
{"b":false,"i":null,"u":null,"f":5e-324,"d":null,"s":null,"y":null,"day":"12020-01-31","t":null,"at":null,"ns":null,"tz":null,"l":null}
`
	files := sluice.FS(fstest.MapFS{"t": {Data: []byte(written)}})
	for _, declared := range []sluice.Option{sluice.Columns(nil), sluice.Columns(must(expr.ParseColumns(columns)))} {
		if got := asJSONLines(t, "FROM 't'", files, declared); got != written {
			t.Errorf("got\n%swant\n%s", got, written)
		}
	}
}

func TestLoadOfJSONResumes(t *testing.T) {
	const rows = 6000
	var lines []string
	for i := range rows {
		lines = append(lines, fmt.Sprintf(`{"n":%d,"at":"2026-01-02T03:04:05Z","v":1.10,"pad":%q}`, i, strings.Repeat("x", 100)))
	}
	for _, text := range []string{strings.Join(lines, "\n"), "[" + strings.Join(lines, ",") + "]"} {
		folder := t.TempDir()
		in, path := filepath.Join(folder, "in.json"), filepath.Join(folder, "a.db")
		must(0, os.WriteFile(in, []byte(text), 0o600))
		db := must(sql.Open("sqlite3", path))
		must(db.Exec("CREATE TABLE t (n integer, at text, v text)"))
		to := bridge.Destination{Target: must(sqlite.New(path)), Table: "t", Limit: rows / 2}
		for range 2 {
			must(sluice.Load(t.Context(), fmt.Sprintf("SELECT n, at, v FROM '%s'", in), to))
		}
		var got string
		must(0, db.QueryRow("SELECT concat_ws(' ', count(*), count(DISTINCT n), min(at), min(v)) FROM t").Scan(&got))
		if want := "6000 6000 2026-01-02T03:04:05Z 1.10"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		must(0, db.Close())
	}
}

func TestARowOfManyValuesIsRefusedBeforeItIsParsed(t *testing.T) {
	t.Chdir(t.TempDir())
	long := `{"l":[` + strings.Repeat("1,", 2_000_000) + "1]}\n"
	for _, before := range []int{0, 200_000} {
		save(t, "f.jsonl", strings.Repeat(`{"l":[1]}`+"\n", before)+long)
		if got := printed(t, "SELECT sum(len(l)) FROM t", "f.jsonl", sluice.Memory(64<<20)); !strings.Contains(got, "a row with so many values") {
			t.Errorf("after %d rows, got %s", before, got)
		}
	}
}
