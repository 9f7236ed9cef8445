package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/agg/state/bolt"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/vector"
)

// The running count reads one file in each trigger.
const countRows, countKeys, countTriggers = 10_000_000, 100_000, 10

type idCount struct{ ID, Count int64 }

// A countDigest sums up the outputs of all triggers. running_count.java prints one too.
type countDigest struct{ outputs, counts, mixed int64 }

func (d *countDigest) add(c idCount) {
	d.outputs, d.counts, d.mixed = d.outputs+1, d.counts+c.Count, d.mixed+c.ID&0xffff*c.Count
}

// BenchmarkRunningCount counts the rows of each id, from Parquet files to the outputs of
// each trigger. If SLUICE_SPARK names the folder of a pyspark environment, it also times
// Spark's mapGroupsWithState.
func BenchmarkRunningCount(b *testing.B) {
	folder := b.TempDir()
	files, want := countInput(b, folder)
	run := func(engine string, count func(b *testing.B) (countDigest, time.Duration)) {
		b.Run("engine="+engine, func(b *testing.B) {
			var total time.Duration
			for b.Loop() {
				got, took := count(b)
				total += took
				if got != want {
					b.Fatalf("got %+v, want %+v", got, want)
				}
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
			b.ReportMetric(countRows*float64(b.N)/total.Seconds(), "rows/s")
		})
	}
	run("memory", func(b *testing.B) (countDigest, time.Duration) { return runningCount(b, files, nil) })
	run("durable", func(b *testing.B) (countDigest, time.Duration) {
		return runningCount(b, files, bolt.File(filepath.Join(b.TempDir(), "state")))
	})
	if os.Getenv("SLUICE_SPARK") != "" {
		run("spark", func(b *testing.B) (countDigest, time.Duration) { return sparkCount(b, folder) })
	}
}

// countInput writes the files, and counts their rows with a map.
func countInput(b *testing.B, folder string) (files []string, want countDigest) {
	counts := make(map[int64]int64)
	for trigger := range countTriggers {
		path := filepath.Join(folder, fmt.Sprintf("%02d.parquet", trigger))
		must(b, dataset.Keyed(path, countRows/countTriggers, countKeys, uint64(trigger)))
		modified := time.Now().Add(time.Duration(trigger-countTriggers) * time.Minute) // Spark's order
		must(b, os.Chtimes(path, modified, modified))
		rows, err := parquet.ReadFile[struct {
			ID int64 `parquet:"id"`
		}](path)
		must(b, err)
		seen := make(map[int64]bool)
		for _, row := range rows {
			counts[row.ID]++
			seen[row.ID] = true
		}
		for id := range seen {
			want.add(idCount{id, counts[id]})
		}
		files = append(files, path)
	}
	return files, want
}

func newCounter(b *testing.B, store state.Store) *state.Operator[int64, int64, idCount] {
	counter, err := state.Map(state.Spec{Keys: []string{"id"}, Store: store},
		func(id int64, rows *vector.Batch, s *state.Handle[int64]) (idCount, error) {
			count, _ := s.Get()
			count += int64(rows.Len)
			s.Update(count)
			return idCount{id, count}, nil
		})
	must(b, err)
	return counter
}

func countFile(b *testing.B, counter *state.Operator[int64, int64, idCount], path, position string, d *countDigest) {
	result := prepare(b, "SELECT id "+dataset.From(path))
	defer result.Close()
	rows, err := result.Stream()
	must(b, err)
	must(b, counter.Trigger(b.Context(), state.Input{Rows: rows, Position: position}, func(out state.Output[idCount]) error {
		for _, c := range out.Rows {
			d.add(c)
		}
		return nil
	}))
}

func runningCount(b *testing.B, files []string, store state.Store) (d countDigest, _ time.Duration) {
	start := time.Now()
	counter := newCounter(b, store)
	for _, path := range files {
		countFile(b, counter, path, path, &d)
	}
	must(b, counter.Close())
	return d, time.Since(start)
}

func sparkCount(b *testing.B, folder string) (d countDigest, took time.Duration) {
	command := exec.CommandContext(b.Context(), "spark/running_count.sh", folder, b.TempDir())
	command.Stderr = os.Stderr
	printed, err := command.Output()
	must(b, err)
	_, err = fmt.Sscan(string(printed), &took, &d.outputs, &d.counts, &d.mixed)
	must(b, err)
	return d, took
}

// BenchmarkSmallTrigger opens a store, counts 100 rows, and closes it. That should take
// as long with many stored keys as with few.
func BenchmarkSmallTrigger(b *testing.B) {
	for _, keys := range []int{10_000, 4_000_000} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			keyed := func(rows int) string {
				return generate(b, func(path string, _ int, _ uint64) error { return dataset.Keyed(path, rows, keys, 1) })
			}
			store, small := bolt.File(filepath.Join(b.TempDir(), "state")), keyed(100)
			runningCount(b, []string{keyed(3 * keys)}, store)
			for b.Loop() {
				counter := newCounter(b, store)
				countFile(b, counter, small, "", new(countDigest))
				must(b, counter.Close())
			}
		})
	}
}
