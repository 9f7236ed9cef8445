package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
)

// BenchmarkIncremental times updates of a state, each by one more file with 1% of the
// table's rows. They follow each other, so their mean includes the rewriting of segments.
// It also reports the time of the first run, and the share of recomputing that each takes:
//
//	go test -run '^$' -bench Incremental -benchtime 10x ./bench -rows 100000000
func BenchmarkIncremental(b *testing.B) {
	for _, ids := range []int{100, 100_000, 1_000_000, 10_000_000} {
		b.Run(fmt.Sprint("ids=", ids), func(b *testing.B) {
			table := b.TempDir()
			for file := range 100 {
				must(b, dataset.Keyed(filepath.Join(table, fmt.Sprint(file)), *tableRows/100, ids, uint64(file)))
			}
			b.Run("groups", func(b *testing.B) {
				measureUpdates(b, table, ids, "SELECT id, sum(amount), count(*) "+dataset.From(table)+" GROUP BY id")
			})
			if ids > 100_000 {
				return
			}
			b.Run("distinct", func(b *testing.B) { // of up to 100 times as many pairs as there are ids
				measureUpdates(b, table, ids, "SELECT amount, count(DISTINCT id) "+dataset.From(table)+" GROUP BY amount")
			})
		})
	}
}

func measureUpdates(b *testing.B, table string, ids int, query string) {
	added, state := filepath.Join(table, "added"), sluice.State(filepath.Join(b.TempDir(), "state"))
	must(b, os.Mkdir(added, 0o777))
	defer os.RemoveAll(added)
	recomputing := min(timeRun(b, query), timeRun(b, query))
	first := timeRun(b, query, state)
	for file := 100; b.Loop(); file++ {
		b.StopTimer()
		path := filepath.Join(added, fmt.Sprint(file))
		must(b, dataset.Keyed(path, *tableRows/100, ids, uint64(file)))
		runtime.GC()
		b.StartTimer()
		runToEnd(b, query, state)
	}
	update := b.Elapsed().Seconds() / float64(b.N)
	must(b, answer.Compare(answerOf(b, query, state, sluice.EmitAll()), answerOf(b, query), answer.Freedom{AnyOrder: true}))
	b.ReportMetric(recomputing.Seconds()*1e3, "recompute-ms")
	b.ReportMetric(first.Seconds()/recomputing.Seconds(), "first/recompute")
	b.ReportMetric(update/recomputing.Seconds(), "update/recompute")
}

func timeRun(b *testing.B, query string, options ...sluice.Option) time.Duration {
	runtime.GC()
	start := time.Now()
	runToEnd(b, query, options...)
	return time.Since(start)
}

// runToEnd takes a query from listing its files to its last record, and any commit.
func runToEnd(b *testing.B, query string, options ...sluice.Option) {
	result, err := sluice.Query(b.Context(), query, options...)
	must(b, err)
	defer result.Close()
	records, err := result.Records(b.Context())
	must(b, err)
	defer records.Release()
	var rows int64
	for records.Next() {
		rows += records.Record().NumRows()
	}
	must(b, records.Err())
	if result.Stats().RowsRead == 0 {
		b.Fatalf("gave %d rows, and read none", rows)
	}
}

func answerOf(b *testing.B, query string, options ...sluice.Option) *answer.Answer {
	result, err := sluice.Query(b.Context(), query, options...)
	must(b, err)
	defer result.Close()
	records, err := result.Records(b.Context())
	must(b, err)
	rows, err := answer.Records(b.Context(), records)
	must(b, err)
	return rows
}
