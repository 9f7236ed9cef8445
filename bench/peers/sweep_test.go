package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bench/measure"
	"github.com/sluice/sluice/bridge/parquet"
)

// An area is the cases of one feature.
type area struct {
	name  string
	cases []sweepCase
}

// A sweepCase is a query over "FROM t" whose answer, and order if it has one, is certain.
type sweepCase struct {
	name   string
	table  table
	other  *table // which the query calls "u b"
	query  string
	memory int64 // the budget of each engine; 0 leaves the default
	sink   sink  // nil leaves the result in each engine's own vectors
}

// BenchmarkSweep times each feature beside DuckDB, from opening the files to the last row.
func BenchmarkSweep(b *testing.B) {
	tables := benchmarkStore(b, *sweepRows)
	for _, area := range sweep() {
		b.Run("area="+area.name, func(b *testing.B) {
			for _, c := range area.cases {
				b.Run("case="+c.name, func(b *testing.B) {
					t := c.check(b, tables)
					measure.Engine(b, "sluice", func(b *testing.B) { t.sluice(b) })
					measure.Engine(b, "duckdb", func(b *testing.B) { t.duckdb(b) })
				})
			}
		})
	}
}

// TestSweep checks the answers of the benchmark's cases, on small tables.
func TestSweep(t *testing.T) {
	tables := store{openFastDuck(t).DB, t.TempDir(), 5000}
	for _, area := range sweep() {
		for _, c := range area.cases {
			t.Run(area.name+"/"+c.name, func(t *testing.T) {
				if trial := c.check(t, tables); c.sink != nil {
					trial.sluice(t)
					trial.duckdb(t)
				}
			})
		}
	}
}

// A trial is a case that is ready to run.
type trial struct {
	duck    duck
	query   string
	options []sluice.Option
	sink    sink
	folder  string // for output
	rows    int64  // of the result
}

// check compares the engines' answers, which also warms the caches.
func (c sweepCase) check(tb testing.TB, tables store) *trial {
	t := &trial{duck: duck{tables.db, tb}, sink: c.sink, folder: tb.TempDir()}
	t.query = strings.Replace(c.query, "FROM t", dataset.From(tables.path(tb, c.table)), 1)
	if c.other != nil {
		t.query = strings.Replace(t.query, " u b", strings.TrimPrefix(dataset.From(tables.path(tb, *c.other)), "FROM")+" b", 1)
	}
	t.options = []sluice.Option{sluice.Memory(c.memory), sluice.TempDir(t.folder)}
	if t.sink == nil {
		t.sink = vectors{}
	}
	result := t.prepare(tb)
	defer result.Close()
	ours := filepath.Join(t.folder, "answer.parquet")
	t.rows = writeFile(tb, result, ours, parquet.Format)
	t.duck.mustGive(t.query, ours)
	must(tb, os.Remove(ours))
	if c.memory > 0 {
		t.duck = openFastDuck(tb)
		t.duck.exec(fmt.Sprintf("SET memory_limit = '%dB'", c.memory))
		t.duck.exec("SET temp_directory = ?", t.folder)
	}
	return t
}

func (t *trial) prepare(tb testing.TB) *sluice.Result {
	result, err := sluice.Query(tb.Context(), t.query, t.options...)
	must(tb, err)
	return result
}

func (t *trial) sluice(tb testing.TB) {
	result := t.prepare(tb)
	defer result.Close()
	if rows := t.sink.fromSluice(tb, result, t.folder); rows != t.rows {
		tb.Fatalf("got %d rows, want %d", rows, t.rows)
	}
}

func (t *trial) duckdb(tb testing.TB) { t.sink.fromDuckDB(duck{t.duck.DB, tb}, t.query, t.folder) }

// mustGive checks that a query gives the rows of a file. It compares digests, since
// results may have millions of rows, and of doubles only the first 24 bits.
func (d duck) mustGive(query, path string) {
	names, types, err := d.keep(query)
	must(d.t, err)
	d.exec("CREATE OR REPLACE TABLE ours AS FROM result LIMIT 0")
	d.exec("INSERT INTO ours FROM read_parquet(?, hive_partitioning = false)", path)
	values := make([]string, len(names))
	for i, name := range types {
		values[i] = fmt.Sprint("#", i+1)
		if name == "DOUBLE" {
			values[i] += "::FLOAT"
		}
	}
	if isSorted(query) {
		values = append(values, "rowid")
	}
	digest := "SELECT count(*), sum(hash(" + strings.Join(values, ", ") + "))::VARCHAR FROM "
	if got, want := d.rows(digest+"ours"), d.rows(digest+"result"); !reflect.DeepEqual(got, want) {
		d.t.Fatalf("%s\n got the count and digest %v, from %v\nwant the count and digest %v, from %v",
			query, got, d.rows("FROM ours LIMIT 3"), want, d.rows("FROM result LIMIT 3"))
	}
	d.exec("DROP TABLE ours; DROP TABLE result")
}

// isSorted reports whether a query has an ORDER BY outside all brackets.
func isSorted(query string) bool {
	at := strings.LastIndex(query, "ORDER BY")
	return at >= 0 && strings.Count(query[:at], "(") == strings.Count(query[:at], ")")
}
