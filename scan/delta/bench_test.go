package delta_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake/laketest"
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
	laketest.CompareScans(b, func(query string) string { got, _ := ask(b, table.Folder, query); return got },
		laketest.Source{Name: "plain", From: "'" + plain + "'"},
		laketest.Source{Name: "table", From: fmt.Sprintf("t AT (VERSION => %d)", files)},
		laketest.Source{Name: "deleted", From: "t"})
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
	for _, form := range []string{"commit", "checkpoint"} {
		for _, files := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprint(form, "/", files), func(b *testing.B) {
				folder := manyFiles(b, files, form == "checkpoint").Folder
				for b.Loop() {
					if got, _ := ask(b, folder, "SELECT id FROM t WHERE id = 0"); got != "0" {
						b.Fatal(got)
					}
				}
				snapshot := laketest.ReportPerFile(b, files, func() *scan.Snapshot { return must(openFeed(b, folder).Read(b.Context(), "", "")) })
				start := time.Now()
				must(openFeed(b, folder).Read(b.Context(), snapshot.Version, ""))
				b.ReportMetric(time.Since(start).Seconds()*1e3, "idle-ms")
			})
		}
	}
}
