package iceberg_test

import (
	"fmt"
	"runtime"
	"testing"
)

// manyFiles returns a table whose files have statistics for 20 columns. Only the first is stored.
func manyFiles(b *testing.B, files int) *table {
	columns := []column{id}
	for i := range 19 {
		columns = append(columns, col(2+i, fmt.Sprint("c", i), "long"))
	}
	t := newTable(b, columns...)
	t.partitionBy(part{1, "truncate[100]", "long"})
	first := t.parquet(columns[:1], ids(0))
	entries := make([]entry, files)
	for n := range entries {
		var values []any
		var nulls []object
		for _, c := range columns {
			values, nulls = append(values, c.id, int64(n)), append(nulls, object{"key": c.id, "value": 0})
		}
		entries[n] = first.in(n/100*100).with("null_value_counts", nulls).with("lower_bounds", bounds(values...))
		entries[n]["upper_bounds"] = entries[n]["lower_bounds"]
		if n > 0 {
			entries[n]["file_path"] = fmt.Sprintf("%s/data/id_trunc=%d/%036d.parquet", location, n/100*100, n)
		}
	}
	t.append(entries...)
	return t
}

// BenchmarkPlan runs a query that one file of many answers. held-B/file is what the list of all takes.
func BenchmarkPlan(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, files := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			t := manyFiles(b, files)
			for b.Loop() {
				t.want("SELECT id FROM t WHERE id = 0", "0")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
			before := heap()
			snapshot := must(must(t.feed()).Read(b.Context(), "", ""))
			b.ReportMetric((heap()-before)/float64(files), "held-B/file")
			runtime.KeepAlive(snapshot)
		})
	}
}
