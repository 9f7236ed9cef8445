package sorting_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

var seeds = flag.Uint64("seeds", 250, "the number of random tables")

var all = sorting.Range{Limit: -1}

func compareScalars(a, b any) int {
	switch a := a.(type) {
	case bool:
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		return cmp.Compare(-b.(float64), -a) // cmp holds NaN least
	case decimal128.Num:
		return a.BigInt().Cmp(b.(decimal128.Num).BigInt())
	default:
		return bytes.Compare(a.([]byte), b.([]byte))
	}
}

func naiveOrder(columns []*vector.Vector, keys []sorting.Key) (order []uint32) {
	for row := range columns[0].Len {
		order = append(order, uint32(row))
	}
	slices.SortStableFunc(order, func(i, j uint32) int {
		for _, key := range keys {
			a, b := columns[key.Column].Scalar(int(i)), columns[key.Column].Scalar(int(j))
			switch {
			case a == nil && b == nil:
			case a == nil || b == nil:
				if (a == nil) == key.NullsFirst {
					return -1
				}
				return 1
			default:
				if key.Descending {
					a, b = b, a
				}
				if order := compareScalars(a, b); order != 0 {
					return order
				}
			}
		}
		return 0
	})
	return order
}

func take(columns []*vector.Vector, rows []uint32) *vector.Batch {
	batch := &vector.Batch{Len: len(rows)}
	for _, v := range columns {
		batch.Columns = append(batch.Columns, new(vector.Buffer).Take(v, rows))
	}
	return batch
}

func drawWindow(r *rand.Rand, n int64) sorting.Range {
	return sorting.Range{
		Offset: []int64{0, 0, 0, 3, r.Int64N(n + 2)}[r.IntN(5)],
		Limit:  []int64{-1, -1, -1, -1, math.MaxInt64, 1, r.Int64N(20), r.Int64N(n/8 + 1), r.Int64N(n + 2)}[r.IntN(9)],
	}
}

func within[T any](rows []T, w sorting.Range) []T {
	rows = rows[min(w.Offset, int64(len(rows))):]
	if w.Limit >= 0 {
		rows = rows[:min(w.Limit, int64(len(rows)))]
	}
	return rows
}

func accountOf(limit int64) *memory.Account { return memory.ForBudget(limit).NewAccount() }

func checkSort(t *testing.T, input *source, columns []*vector.Vector, spec sorting.Spec, cursors int) {
	t.Helper()
	spec.TempDir = t.TempDir()
	got, err := collect(t.Context(), sorting.Sort(input, spec), cursors)
	if err != nil || input.open.Load() != 0 {
		t.Fatalf("%v, with %d cursors left open", err, input.open.Load())
	}
	t.Logf("%+v of %d rows of %s", spec, columns[0].Len, input.schema)
	checkRows(t, got, rowsOf(take(columns, within(naiveOrder(columns, spec.Keys), spec.Range))))
}

func TestSortAgreesWithNaiveStableSort(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			n := r.IntN([]int{3, 100, 2000, 5000, 12000}[r.IntN(5)])
			spec := sorting.Spec{
				Range: drawWindow(r, int64(n)), Workers: 1 + r.IntN(4), Account: accountOf([]int64{0, 1, 64 << 10, 1 << 20}[r.IntN(4)]),
			}
			var columns []*vector.Vector
			for column := range 1 + r.IntN(4) {
				columns = append(columns, drawColumn(r, flatTypes[r.IntN(len(flatTypes))], n))
				spec.Keys = append(spec.Keys, sorting.Key{Column: column, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
			}
			if r.IntN(4) == 0 { // in order already, or in reverse
				columns = take(columns, naiveOrder(columns, spec.Keys)).Columns
				spec.Keys[0].Descending = r.IntN(2) == 0
			}
			payload := []*vector.Vector{counting(n), drawColumn(r, nestedType, n)}
			columns = append(columns, payload[:r.IntN(3)]...)
			input := cut(r, columns, []int{20, 500, vector.BatchRows}[r.IntN(3)], 1+r.IntN(6))
			input.before = func(context.Context, int, int) error { runtime.Gosched(); return nil }
			input.screens = r.IntN(2) == 0
			checkSort(t, input, columns, spec, 1+r.IntN(3))
		})
	}
}

func TestSortOfManyRunsInMemory(t *testing.T) {
	const n = 300_000
	r := rand.New(rand.NewPCG(1, 0))
	key := fill(new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int32, n), func() int32 { return r.Int32N(5) })
	columns := []*vector.Vector{key, counting(n)}
	spec := sorting.Spec{Keys: []sorting.Key{{}}, Range: sorting.Range{Offset: n / 2, Limit: -1}, Workers: 2}
	checkSort(t, cut(nil, columns, vector.BatchRows, 2), columns, spec, 2)
}

// Such strings are held as codes and given out in stretches, until a batch comes without its dictionary.
func TestSortOfFewStrings(t *testing.T) {
	const n = 40_000
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := []*vector.Vector{drawColumn(r, arrow.BinaryTypes.String, n), drawColumn(r, arrow.BinaryTypes.String, n), counting(n)}
		input := cut(nil, columns, 2000, 3)
		for i, batch := range slices.Concat(input.parts...) {
			for column := range 2 {
				if r.IntN(15) > 0 {
					batch.Columns[column] = new(vector.Buffer).Slice(columns[column], 2000*i, batch.Len)
				}
			}
		}
		keys := []sorting.Key{{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}, {Column: 1}}
		spec := sorting.Spec{Keys: keys[:1+r.IntN(2)], Range: all, Workers: 1 + r.IntN(3), Account: accountOf([]int64{0, 0, 1 << 20}[seed%3])}
		checkSort(t, input, columns, spec, 2)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSortKeepsToItsMemory(t *testing.T) {
	const n, repeats, memory = 1 << 16, 40, 8 << 20
	r := rand.New(rand.NewPCG(2, 0))
	for _, window := range []sorting.Range{all, {Limit: 1000}} {
		key := fill(new(vector.Buffer).Flat(arrow.PrimitiveTypes.Uint64, n), r.Uint64)
		input := cut(nil, []*vector.Vector{key, drawValues(r, arrow.BinaryTypes.String, n)}, 1024, 64)
		input.parts = slices.Repeat(input.parts, repeats)
		base, peak := liveBytes(), int64(0)
		measure := func() { peak = max(peak, liveBytes()-base) }
		input.before = func(_ context.Context, _, batch int) error {
			if batch == 0 {
				measure()
			}
			return nil
		}
		spec := sorting.Spec{Keys: []sorting.Key{{}}, Range: window, Workers: 1, Account: accountOf(memory), TempDir: t.TempDir()}
		batches := 0
		err := vector.Drain(t.Context(), sorting.Sort(input, spec), func(*vector.Batch) error {
			batches++
			if batches%50 == 1 {
				measure()
			}
			return nil
		})
		if spilled := spec.Account.Spilled() > 0; err != nil || peak > memory || spilled != (window == all) {
			t.Errorf("%+v: error %v, %d bytes live, %d spilled", window, err, peak, spec.Account.Spilled())
		}
	}
}

func TestSortFailures(t *testing.T) {
	broken := errors.New("broken")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want, folder string
		late         func() error
	}{
		{"broken", t.TempDir(), func() error { return broken }},
		{"sluice.TempDir", filepath.Join(t.TempDir(), "missing"), func() error { return nil }},
		{"canceled", t.TempDir(), func() error { cancel(); return nil }},
	} {
		input := cut(nil, []*vector.Vector{counting(50_000)}, 1000, 2)
		input.before = func(_ context.Context, part, _ int) error {
			if part == 20 {
				return c.late()
			}
			return nil
		}
		pool := memory.NewPool(64 << 10)
		spec := sorting.Spec{Keys: []sorting.Key{{}}, Range: all, Workers: 3, Account: pool.NewAccount(), TempDir: c.folder}
		rows, err := collect(ctx, sorting.Sort(input, spec), 3)
		if err == nil || !strings.Contains(err.Error(), c.want) || len(rows) > 0 || input.open.Load() != 0 {
			t.Errorf("got %d rows, %v and %d open cursors, want %s", len(rows), err, input.open.Load(), c.want)
		}
		if pool.Charged() != 0 {
			t.Errorf("%s: the sort still has %d bytes, want its workspace closed", c.want, pool.Charged())
		}
	}
}

func BenchmarkSort(b *testing.B) {
	const n = 4 << 20
	r := rand.New(rand.NewPCG(3, 0))
	integers := func(below int64) *vector.Vector {
		return fill(new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int64, n), func() int64 { return r.Int64N(below) })
	}
	texts := func(format string) *vector.Vector {
		v, offsets := new(vector.Buffer).Offsets(arrow.BinaryTypes.String, n, nil)
		for i := range n {
			v.Data = fmt.Appendf(v.Data, format, r.IntN(100), r.IntN(100_000))
			offsets[i+1] = uint32(len(v.Data))
		}
		return v
	}
	for _, c := range []struct {
		name string
		key  *vector.Vector
	}{
		{"random", integers(math.MaxInt64)},
		{"repeated", integers(100)},
		{"ordered", counting(n)},
		{"double", fill(new(vector.Buffer).Flat(arrow.PrimitiveTypes.Float64, n), r.NormFloat64)},
		{"short", texts("%d%d")},
		{"long", texts("https://shop%d.example.com/item/%d")},
	} {
		input := cut(nil, []*vector.Vector{c.key, counting(n)}, vector.BatchRows, 16)
		for _, way := range []struct {
			name          string
			limit, memory int64
		}{{"all", -1, 0}, {"spilled", -1, 32 << 20}, {"top", 10, 0}} {
			b.Run(c.name+"/"+way.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					input.claimed.Store(0)
					s := sorting.Sort(input, sorting.Spec{
						Keys: []sorting.Key{{Descending: way.limit > 0}}, Range: sorting.Range{Limit: way.limit},
						Workers: 1, Account: accountOf(way.memory), TempDir: b.TempDir(),
					})
					if err := vector.Drain(b.Context(), s, func(*vector.Batch) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/row")
			})
		}
	}
}

func TestSortOfKeysTooLongForFences(t *testing.T) {
	const n = 400
	r := rand.New(rand.NewPCG(5, 0))
	keys, offsets := new(vector.Buffer).Offsets(arrow.BinaryTypes.String, n, nil)
	for i := range n {
		// The keys tie, end and differ on both sides of a stride's end.
		keys.Data = fmt.Appendf(keys.Data, "%s%s", strings.Repeat("p", 224*r.IntN(12)+r.IntN(3)), "az"[:r.IntN(3)])
		offsets[i+1] = uint32(len(keys.Data))
	}
	columns := []*vector.Vector{keys, counting(n)}
	for _, limit := range []int64{0, 1, 256 << 10, 2 << 20} {
		for _, window := range []sorting.Range{all, {Offset: 150, Limit: 100}} {
			spec := sorting.Spec{Keys: []sorting.Key{{Descending: limit == 1}}, Range: window, Workers: 2, Account: accountOf(limit)}
			checkSort(t, cut(nil, columns, 8, 3), columns, spec, 3)
		}
	}
}
