package delta_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/deltatest"
)

// BenchmarkScan runs each query in turn on plain files, on a table of them, and on that table with
// 1% of its rows deleted at random. The targets for the two ratios are 1.1 and 1.3.
func BenchmarkScan(b *testing.B) {
	const files, rowsPerFile = 8, 500_000
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]any, rowsPerFile)
	for id := range rows {
		rows[id] = []any{id, fmt.Sprint("region ", random.IntN(50)), random.IntN(10_000), float64(random.IntN(100_000)) / 100}
	}
	table, plain := deltatest.Create(b, b.TempDir(), "id long, region string, item long, amount double"), b.TempDir()
	for range files {
		table.Append(rows...)
	}
	for _, path := range must(filepath.Glob(filepath.Join(table.Folder, "*.parquet"))) {
		check(b, os.Link(path, filepath.Join(plain, filepath.Base(path))))
	}
	table.DeleteByVector(func([]any) bool { return random.IntN(100) == 0 })
	folder := table.Folder
	for name, query := range map[string]string{
		"sum":    "SELECT sum(amount) FROM t",
		"group":  "SELECT region, count(*), sum(amount), max(item) FROM t GROUP BY region",
		"filter": "SELECT item, sum(amount) FROM t WHERE region = 'region 7' AND amount > 100 GROUP BY item",
	} {
		b.Run(name, func(b *testing.B) {
			var took [3]time.Duration
			whole := strings.Replace(query, "FROM t", fmt.Sprintf("FROM t AT (VERSION => %d)", files), 1)
			for b.Loop() {
				for i, run := range [][2]string{{plain, query}, {folder, whole}, {folder, query}} {
					start := time.Now()
					if got, _ := ask(b, run[0], run[1]); strings.HasPrefix(got, "error: ") {
						b.Fatal(got)
					}
					took[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(took[1])/float64(took[0]), "table/plain")
			b.ReportMetric(float64(took[2])/float64(took[0]), "deleted/plain")
		})
	}
}

// manyFiles returns a table with statistics for 20 columns. Only its first file is stored.
func manyFiles(b *testing.B, files int, hasCheckpoint bool) *deltatest.Table {
	table := deltatest.Create(b, b.TempDir(), "id long, p long", "p")
	table.Append([]any{0, 0})
	adds := []object{{"add": lastAction(table, 1, "add")}}
	for n := 1; n < files; n++ {
		values := fmt.Sprintf(`"id":%d`, n)
		for column := range 19 {
			values += fmt.Sprintf(`,"c%d":%d`, column, n)
		}
		adds = append(adds, object{"add": object{
			"path": fmt.Sprintf("p=%d/part-%036d.parquet", n/100, n), "partitionValues": object{"p": fmt.Sprint(n / 100)}, "size": 1000,
			"stats": fmt.Sprintf(`{"numRecords":1000000,"minValues":{%s},"maxValues":{%[1]s},"nullCount":{%[1]s}}`, values),
		}})
	}
	if hasCheckpoint {
		table.CommitCheckpointed(adds...)
	} else {
		table.Commit(adds...)
	}
	return table
}

// BenchmarkPlan runs a query that one file of many answers. held-B/file is what the list of all
// takes, and idle-ms what it takes to learn that nothing is new.
func BenchmarkPlan(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, form := range []string{"commit", "checkpoint"} {
		for _, files := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprint(form, "/", files), func(b *testing.B) {
				folder := manyFiles(b, files, form == "checkpoint").Folder
				for b.Loop() {
					if got, _ := ask(b, folder, "SELECT id FROM t WHERE id = 0"); got != "0" {
						b.Fatal(got)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
				before := heap()
				snapshot := must(openFeed(b, folder).Read(b.Context(), "", ""))
				b.ReportMetric((heap()-before)/float64(files), "held-B/file")
				start := time.Now()
				must(openFeed(b, folder).Read(b.Context(), snapshot.Version, ""))
				b.ReportMetric(time.Since(start).Seconds()*1e3, "idle-ms")
				runtime.KeepAlive(snapshot)
			})
		}
	}
}
