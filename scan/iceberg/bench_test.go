package iceberg_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake/laketest"
)

// BenchmarkScan runs each query in turn on plain files, on a table of them, and on that table with 1% of its
// rows deleted at random, in each of three ways. The target is 1.1 for the first ratio, and 1.3 for the others.
// Equality deletes also have to read and hash the column id.
func BenchmarkScan(b *testing.B) {
	const files, rowsPerFile = 8, 500_000
	random, disk := rand.New(rand.NewPCG(1, 2)), b.TempDir()
	t := newTable(b, id, col(2, "region", "string"), col(3, "item", "long"), col(4, "amount", "double"))
	kinds := []string{"vector", "positions", "equality"}
	var data []entry
	deletes := map[string][]entry{}
	for file := range files {
		rows, first := make([]sale, rowsPerFile), int64(file*rowsPerFile)
		var deleted []uint64
		for n := range rows {
			rows[n] = sale{first + int64(n), fmt.Sprint("region ", random.IntN(50)), random.Int64N(10_000), float64(random.IntN(100_000)) / 100}
			if random.IntN(100) == 0 {
				deleted = append(deleted, uint64(n))
			}
		}
		var content bytes.Buffer
		check(parquet.Write(&content, rows, parquet.Compression(&parquet.Snappy)))
		data = append(data, t.stored(content.Bytes(), rowsPerFile))
		t.files[fmt.Sprint("plain/", file)] = &fstest.MapFile{Data: content.Bytes()}
		for _, kind := range kinds {
			deletes[kind] = append(deletes[kind], t.deleting(kind, data[file], first, deleted))
		}
	}
	t.append(data...)
	at := func(snapshot any) string { return fmt.Sprintf("'%s/t' AT (VERSION => %d)", disk, snapshot) }
	sources := []laketest.Source{{Name: "plain", From: "'" + disk + "/plain'"}, {Name: "table", From: at(101)}}
	whole := t.manifests
	for _, kind := range kinds {
		t.manifests = whole
		sources = append(sources, laketest.Source{Name: kind, From: at(t.commit("delete", deletes[kind]...)["snapshot-id"])})
	}
	check(os.CopyFS(disk, t.files))
	clear(t.files)
	laketest.CompareScans(b, func(query string) string { return t.query(query) }, sources...)
}

type sale struct {
	ID     int64   `parquet:"id,id(1)"`
	Region string  `parquet:"region,dict,id(2)"`
	Item   int64   `parquet:"item,dict,id(3)"`
	Amount float64 `parquet:"amount,id(4)"`
}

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
	for _, files := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			t := manyFiles(b, files)
			for b.Loop() {
				t.want("SELECT id FROM t WHERE id = 0", "0")
			}
			laketest.ReportPerFile(b, files, func() *scan.Snapshot { return must(must(t.feed()).Read(b.Context(), "", "")) })
		})
	}
}
