package bench

import (
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bench/measure"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/internal/kernel"
)

var (
	tableRows  = flag.Int("rows", 4_000_000, "the number of rows in each benchmark's table")
	dataFolder = dataset.FolderFlag()

	// onCPU ends the name of an engine that runs on sluice's kernels.
	onCPU = "/cpu=" + kernel.Path()
)

func BenchmarkRevenue(b *testing.B) {
	b.Run("from=parquet", func(b *testing.B) { compare(b, dataset.Revenue(kept(b, "sales", *tableRows, dataset.Sales))) })
}

func BenchmarkGroupBy(b *testing.B) {
	for _, groups := range []int{1, 100, 10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("groups=", groups), func(b *testing.B) {
			compare(b, dataset.SumByID(kept(b, fmt.Sprint("keyed-", groups), *tableRows, dataset.KeyedBy(groups))))
		})
	}
}

// BenchmarkRows converts a fifth of the customers.
func BenchmarkRows(b *testing.B) {
	type customer struct {
		Key         int32
		City, Phone string
	}
	b.Run("into=structs", func(b *testing.B) {
		query := "SELECT C_CUSTKEY AS key, C_CITY AS city, C_PHONE AS phone " +
			dataset.From(kept(b, "customers", *tableRows, dataset.Customers)) + " WHERE C_REGION = 'ASIA'"
		rows := len(agreed(b, query, answer.Freedom{}).Rows)
		timeEngine(b, "sluice"+onCPU, rows, func(b *testing.B) (n int) {
			result := prepare(b, query)
			defer result.Close()
			for c, err := range sluice.Rows[customer](b.Context(), result) {
				must(b, err)
				n += min(len(c.Phone), 1)
			}
			return n
		})
		timeEngine(b, "rowwise", rows, func(b *testing.B) int {
			q := prepareRowwise(b, query)
			defer q.Close()
			return runRowwise(b, q, func(row []rowwise.Value) customer {
				return customer{int32(row[0].Int()), string(row[1].Bytes()), string(row[2].Bytes())}
			})
		})
	})
}

// compare times a query on all cores, from opening the file to the last row in the
// engine's own form.
func compare(b *testing.B, query string) {
	want := agreed(b, query, answer.Freedom{AnyOrder: true})
	timeEngine(b, "sluice"+onCPU, len(want.Rows), func(b *testing.B) (n int) {
		result := prepare(b, query)
		defer result.Close()
		records, err := result.Records(b.Context())
		must(b, err)
		defer records.Release()
		for records.Next() {
			n += int(records.Record().NumRows())
		}
		must(b, records.Err())
		return n
	})
	timeEngine(b, "rowwise", len(want.Rows), func(b *testing.B) int {
		q := prepareRowwise(b, query)
		defer q.Close()
		return runRowwise(b, q, func(row []rowwise.Value) rowwise.Value { return row[0] })
	})
}

// timeEngine times run, which returns the number of rows in its result.
func timeEngine(b *testing.B, engine string, rows int, run func(b *testing.B) int) {
	measure.Engine(b, engine, func(b *testing.B) {
		if got := run(b); got != rows {
			b.Fatalf("got %d rows, want %d", got, rows)
		}
	})
}

// runRowwise converts and counts the rows.
func runRowwise[T any](b *testing.B, q *rowwise.Query, convert func([]rowwise.Value) T) (n int) {
	parts := make([]struct {
		rows   int
		latest T
		_      [64]byte // keeps workers off each other's cache lines
	}, q.Parts())
	must(b, q.Run(runtime.GOMAXPROCS(0), func(part int, row []rowwise.Value) {
		parts[part].rows++
		parts[part].latest = convert(row)
	}))
	for _, part := range parts {
		n += part.rows
	}
	return n
}

// agreed checks that the engines give the same rows, and returns them.
func agreed(b *testing.B, query string, free answer.Freedom) *answer.Answer {
	want, err := answer.Rowwise(query, runtime.GOMAXPROCS(0))
	must(b, err)
	got, err := answer.Sluice(b.Context(), query)
	must(b, err)
	must(b, answer.Compare(got, want, free))
	return want
}

func prepare(b *testing.B, query string, options ...sluice.Option) *sluice.Result {
	result, err := sluice.Query(b.Context(), query, options...)
	must(b, err)
	return result
}

func prepareRowwise(b *testing.B, query string) *rowwise.Query {
	q, err := rowwise.Prepare(query)
	must(b, err)
	return q
}

func generate(b *testing.B, write dataset.Writer) string {
	path := filepath.Join(b.TempDir(), "table.parquet")
	must(b, write(path, *tableRows, 1))
	return path
}

// kept generates a table, unless the folder of -data has it.
func kept(b *testing.B, name string, rows int, write dataset.Writer) string {
	folder := *dataFolder
	if folder == "" {
		folder = b.TempDir()
	}
	path, err := dataset.Keep(folder, name+".parquet", rows, func(path string) error { return write(path, rows, 1) })
	must(b, err)
	return path
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}
