// Package laketest has what the benchmarks of Delta Lake and Iceberg share.
package laketest

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// A Source is what follows FROM, and its name in the results.
type Source struct{ Name, From string }

// CompareScans runs some queries on each source in turn, and reports their times as multiples of the first one's.
// The sources have the columns region, item and amount. ask returns an answer, or "error: " and a cause.
func CompareScans(b *testing.B, ask func(query string) string, sources ...Source) {
	for _, query := range [][2]string{
		{"sum", "SELECT sum(amount) FROM ?"},
		{"group", "SELECT region, count(*), sum(amount), max(item) FROM ? GROUP BY region"},
		{"filter", "SELECT item, sum(amount) FROM ? WHERE region = 'region 7' AND amount > 100 GROUP BY item"},
	} {
		b.Run(query[0], func(b *testing.B) {
			took := make([]time.Duration, len(sources))
			for b.Loop() {
				for i, source := range sources {
					start := time.Now()
					if got := ask(strings.Replace(query[1], "?", source.From, 1)); strings.HasPrefix(got, "error: ") {
						b.Fatal(got)
					}
					took[i] += time.Since(start)
				}
			}
			for i, source := range sources[1:] {
				b.ReportMetric(float64(took[i+1])/float64(took[0]), source.Name+"/"+sources[0].Name)
			}
		})
	}
}

// ReportPerFile follows a loop that has planned some files. It reports the time for each, and
// the memory that each takes in what list returns.
func ReportPerFile[T any](b *testing.B, files int, list func() T) T {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
	before := heap()
	listed := list()
	b.ReportMetric((heap()-before)/float64(files), "held-B/file")
	return listed
}
