package sluice_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
)

type reading struct {
	Common, Rare, Late int32 // keys: even, with rare values, and with values that come late
	Number, Rising     int64
	Edge               int64 // the least int64, but for NULLs
	Unsigned           uint64
	Sparse             *int64
	Text               string
	Float              float64
}

func readings() []reading {
	r, rows := rand.New(rand.NewPCG(1, 2)), make([]reading, 60_000)
	for i := range rows {
		rows[i] = reading{
			Common: r.Int32N(3), Rare: r.Int32N(3) + r.Int32N(5000)/4999*r.Int32N(9), Late: int32(i / 7000),
			Number: r.Int64() - 1<<62, Rising: int64(i), Edge: math.MinInt64, Unsigned: r.Uint64(),
			Text: fmt.Sprintf("%020d", r.Uint64()), Float: r.Float64(),
		}
		if i > 20_000 && r.IntN(900) == 0 {
			rows[i].Sparse, rows[i].Float = &rows[i].Edge, math.NaN()
		}
	}
	return rows
}

type countingReader struct {
	*bytes.Reader
	read atomic.Int64
}

func (r *countingReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.read.Add(int64(len(dst)))
	return r.Reader.ReadAt(dst, offset)
}

func TestPagesAreSkippedByTheirBounds(t *testing.T) {
	for layout, options := range map[string][]parquet.WriterOption{
		"page headers": {parquet.DataPageStatistics(true), parquet.PageBufferSize(2000)},
		"page index":   {parquet.DataPageStatistics(false), parquet.PageBufferSize(2000), parquet.MaxRowsPerRowGroup(25_000)},
		"row groups":   {parquet.DataPageStatistics(false), parquet.MaxRowsPerRowGroup(900)},
	} {
		var file bytes.Buffer
		must(0, parquet.Write(&file, readings(), options...))
		run := func(query string, options ...sluice.Option) (rows []string, read int64) {
			r := &countingReader{Reader: bytes.NewReader(file.Bytes())}
			result := must(sluice.Query(t.Context(), query, append(options, sluice.ReaderAt(r, r.Size()), sluice.Threads(1))...))
			defer result.Close()
			for row, err := range sluice.Rows[[]any](t.Context(), result) {
				rows = append(rows, fmt.Sprint(must(row, err)))
			}
			return slices.Sorted(slices.Values(rows)), r.read.Load()
		}
		for query, skips := range map[string]bool{
			"SELECT Common, min(Rising) FROM 'f' GROUP BY 1":                                               true,
			"SELECT min(Rising), max(Rising) FROM 'f' WHERE Common = 1":                                    false,
			"SELECT Rare, min(Text), max(Text), max(Unsigned), min(Number) FROM 'f' GROUP BY 1":            false,
			"SELECT Late, max(Number) FILTER (Common = 0), min(Unsigned) FROM 'f' GROUP BY 1":              false,
			"SELECT Common, max(Sparse), max(Edge), max(Float) FROM 'f' GROUP BY 1":                        false,
			"SELECT Rare, min(Rising) FILTER (Rising > 30000), count(*) FROM 'f' GROUP BY 1":               false,
			"SELECT Common, min(Rising), sum(Rising), max(Common) FROM 'f' GROUP BY 1":                     false,
			"SELECT Common, min(Text), count(DISTINCT Text) FROM 'f' GROUP BY 1":                           false,
			"SELECT Common, max(Text) FROM 'f' WHERE Number % 50 = 0 GROUP BY 1":                           false,
			"SELECT count(*), sum(Common) FROM 'f' WHERE Rising >= 20001 AND Rising < 20950":               true,
			"SELECT count(*), max(Text) FROM 'f' WHERE Late <> 3 AND Common = 1 AND Late < 5":              false,
			"SELECT count(*) FROM 'f' WHERE Sparse IS NULL AND Rising > 10":                                false,
			"SELECT count(*) FROM 'f' WHERE Sparse IS NOT NULL":                                            false,
			"SELECT count(*) FROM 'f' WHERE Float > 1 OR Float < 0.001":                                    false,
			"SELECT count(*), min(Rising) FROM 'f' WHERE Sparse < 0 AND Rising % 2 = 0 AND Rising > 30000": false,
		} {
			got, read := run(query)
			want, all := run(query, sluice.NoPruning())
			if !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("by %s, %s: got %v, want %v", layout, query, got, want)
			}
			if skips && read >= all {
				t.Errorf("by %s, %s: read %d of %d bytes", layout, query, read, all)
			}
		}
	}
}
