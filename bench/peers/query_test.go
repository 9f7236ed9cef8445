package peers

import (
	"flag"
	"fmt"
	"runtime"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bench/measure"
	"github.com/sluice/sluice/bench/rowwise"
)

const smallRows = 50_000

var queryRows = flag.Int("query-rows", 4_000_000, "the number of rows for BenchmarkQuery")

// A commonQuery is one that several engines run.
type commonQuery struct {
	name   string
	table  table
	text   func(path string) string
	byHand byHand // nil if the readers leave it out
}

func commonQueries(groupCounts ...int) []commonQuery {
	queries := []commonQuery{
		{"max_phone", generated("customers", dataset.Customers), dataset.MaxPhone, maxPhoneByHand},
		{"revenue", generated("sales", dataset.Sales), dataset.Revenue, nil},
	}
	for _, groups := range groupCounts {
		table := generated(fmt.Sprint("keyed-", groups), dataset.KeyedBy(groups))
		queries = append(queries, commonQuery{fmt.Sprint("groups_", groups), table, dataset.SumByID, sumByIDByHand})
	}
	return queries
}

// An engine runs a query from opening the file to the last row in its own form.
type engine struct {
	name string
	run  func(tb testing.TB)
}

// BenchmarkQuery runs every engine on all cores.
func BenchmarkQuery(b *testing.B) {
	tables := benchmarkStore(b, *queryRows)
	for _, q := range commonQueries(100, 10_000, 1_000_000) {
		b.Run("case="+q.name, func(b *testing.B) {
			for _, e := range q.engines(b, tables) {
				measure.Engine(b, e.name, func(b *testing.B) { e.run(b) })
			}
		})
	}
}

// TestQuery checks the answers of the benchmark's engines, on small tables.
func TestQuery(t *testing.T) {
	tables := store{openFastDuck(t).DB, t.TempDir(), smallRows}
	for _, q := range commonQueries(1000) {
		for _, e := range q.engines(t, tables) {
			e.run(t)
		}
	}
}

// engines checks that all give sluice's answer.
func (q commonQuery) engines(tb testing.TB, tables store) []engine {
	path := tables.path(tb, q.table)
	t := sweepCase{table: q.table, query: q.text(path)}.check(tb, tables)
	want, err := answer.Sluice(tb.Context(), t.query)
	must(tb, err)
	got, err := answer.Rowwise(t.query, runtime.GOMAXPROCS(0))
	must(tb, err)
	must(tb, answer.Compare(got, want, answer.Freedom{AnyOrder: true}))
	engines := []engine{{"sluice", t.sluice}, {"duckdb", t.duckdb}, {"rowwise", func(tb testing.TB) {
		query, err := rowwise.Prepare(t.query)
		must(tb, err)
		defer query.Close()
		must(tb, query.Run(runtime.GOMAXPROCS(0), func(int, []rowwise.Value) {}))
	}}}
	if q.byHand == nil {
		return engines
	}
	for _, library := range []struct {
		name string
		open func(testing.TB, string) reader
	}{{"arrow-go", openArrowGo}, {"parquet-go", openParquetGo}} {
		run := func(tb testing.TB) func() [][]rowwise.Value {
			r := library.open(tb, path)
			defer r.Close()
			return q.byHand(tb, r)
		}
		got.Rows = run(tb)()
		must(tb, answer.Compare(got, want, answer.Freedom{AnyOrder: true}))
		engines = append(engines, engine{library.name, func(tb testing.TB) { run(tb) }})
	}
	return engines
}

// BenchmarkSmall runs a prepared query over a file of 50,000 rows, and takes the result as Go values.
func BenchmarkSmall(b *testing.B) {
	tables := benchmarkStore(b, smallRows)
	for _, q := range commonQueries(100) {
		b.Run("case="+q.name, func(b *testing.B) {
			t := sweepCase{table: q.table, query: q.text(tables.path(b, q.table))}.check(b, tables)
			result, err := sluice.Query(b.Context(), t.query)
			must(b, err)
			defer result.Close()
			measure.Engine(b, "sluice", func(b *testing.B) { anyRows.fromSluice(b, result, "") })

			statement, err := tables.db.PrepareContext(b.Context(), t.query)
			must(b, err)
			defer statement.Close()
			measure.Engine(b, "duckdb", func(b *testing.B) {
				rows, err := statement.QueryContext(b.Context())
				must(b, err)
				defer rows.Close()
				anyRows.scan(b, rows)
				must(b, rows.Err())
			})
		})
	}
}
