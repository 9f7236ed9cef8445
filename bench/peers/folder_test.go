package peers

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/internal/testserver/foldertest"
)

func TestDuckDBReadsPartitions(t *testing.T) {
	const query = "SELECT range * 7 AS n, md5(range::text) AS s, nullif(range % 9, 0) / 2 AS few, [range, NULL] AS list, " +
		"['', '..', 'a/b%2F', 'é +', 'A', 'a', 'NULL', NULL][range % 8 + 1] AS k FROM range(100000)"
	d := openFastDuck(t)
	for extension, format := range map[string]bridge.Format{
		".parquet": bridge.Compressed(parquet.Format, bridge.Zstd), ".gz.parquet": bridge.Compressed(parquet.Format, bridge.Gzip),
		".none.parquet": bridge.Compressed(parquet.Format, bridge.Uncompressed), ".jsonl.zst": bridge.Compressed(bridge.JSONLines, bridge.Zstd),
		".jsonl.gz": bridge.Compressed(bridge.JSONLines, bridge.Gzip),
	} {
		to := sluice.Folder{Path: t.TempDir(), Format: format, Extension: extension, PartitionBy: []string{"k"}}
		must(t, foldertest.Write(t.Context(), query, to))
		got := d.rows(fmt.Sprintf("SELECT count(*), count(DISTINCT n) FROM (FROM '%s/*/*%s' INTERSECT ALL %s)", to.Path, extension, query))
		if fmt.Sprint(got) != "[[100000 100000]]" {
			t.Errorf("%s: the rows in common are %v", extension, got)
		}
	}
}

func TestDuckDBReadsNoPartOfAKilledRun(t *testing.T) {
	d, refused := openFastDuck(t), 0
	for _, folder := range foldertest.Kills(t, foldertest.Disk{}, "disk://"+t.TempDir(), false, false) {
		for _, glob := range []string{"/*/*.parquet", "/**/*.parquet"} {
			var rows int
			if d.QueryRowContext(t.Context(), "SELECT count(*) FROM '"+folder+glob+"'").Scan(&rows) != nil {
				refused++
			} else if rows != foldertest.OldRows && rows != foldertest.NewRows {
				t.Errorf("%s has %d rows", folder+glob, rows)
			}
		}
	}
	if refused == 0 {
		t.Error("no run was killed within its commit")
	}
}

var (
	writeFrom = flag.String("write-from", "", "the file that BenchmarkWrite turns into Parquet")
	writeBy   = flag.String("write-by", "", "the columns that it partitions by, if any")
	writeWith = flag.String("write-with", "zstd", "its compression")
)

// BenchmarkWrite has both engines write a file as Parquet, in turns. It times sluice as a whole process,
// which also puts its files on disk, and DuckDB's statement alone. It reports the ratios of the medians.
//
//	go test -run '^$' -bench Write -benchtime 5x -write-from events.parquet -write-by country
func BenchmarkWrite(b *testing.B) {
	if *writeFrom == "" {
		b.Skip("-write-from names no file")
	}
	binary, output := filepath.Join(b.TempDir(), "sluice"), filepath.Join(b.TempDir(), "out.parquet")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "./cmd/sluice")
	build.Dir = "../.."
	must(b, build.Run())
	query, options := "FROM '"+*writeFrom+"'", "FORMAT parquet, COMPRESSION "+*writeWith
	args := []string{"query", "-o", output, "--compression", *writeWith, query}
	if *writeBy != "" {
		args, options = append(args, "--partition-by", *writeBy), options+", PARTITION_BY ("+*writeBy+")"
	}
	d := openFastDuck(b)
	var seconds, bytes [2][]float64
	for b.Loop() {
		for engine, write := range []func(){
			func() { must(b, exec.CommandContext(b.Context(), binary, args...).Run()) },
			func() { d.exec(fmt.Sprintf("COPY (%s) TO '%s' (%s)", query, output, options)) },
		} {
			start := time.Now()
			write()
			seconds[engine] = append(seconds[engine], time.Since(start).Seconds())
			bytes[engine] = append(bytes[engine], sizeOfTree(b, output))
			must(b, os.RemoveAll(output))
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(median(seconds[0]), "sluice-s")
	b.ReportMetric(median(seconds[1]), "duckdb-s")
	b.ReportMetric(median(seconds[1])/median(seconds[0]), "speed-up")
	b.ReportMetric(median(bytes[0])/median(bytes[1]), "size-ratio")
}

func sizeOfTree(b *testing.B, root string) (bytes float64) {
	must(b, filepath.Walk(root, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += float64(info.Size())
		}
		return err
	}))
	return bytes
}
