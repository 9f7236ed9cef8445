package window_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// The columns of the tests' tables. A text has a long common prefix, and sorts as its row's time does.
const (
	id = iota
	key
	time
	earlier // time - 3
	later   // time + 2
	value
	text
	columns
)

// A row has an int64, a string or nil in each column.
type row []any

var schema = func() *arrow.Schema {
	fields := slices.Repeat([]arrow.Field{{Type: arrow.PrimitiveTypes.Int64}}, columns)
	fields[text].Type = arrow.BinaryTypes.String
	return arrow.NewSchema(fields, nil)
}()

func randomRows(n, keys int, inOrder bool) []row {
	random := rand.New(rand.NewPCG(uint64(n), uint64(keys)))
	rows := make([]row, n)
	for i := range rows {
		r, at := make(row, columns), random.Int64N(int64(n/3+1))
		if inOrder {
			at = int64(i / 3)
		}
		r[id] = int64(i)
		if k := random.Int64N(int64(random.IntN(keys) + 1)); k != 1 {
			r[key] = k
		}
		if inOrder || random.IntN(50) > 0 {
			r[time], r[earlier], r[later], r[text] = at, at-3, at+2, fmt.Sprintf("2026-01-%09d", at)
		}
		if random.IntN(3) > 0 {
			r[value] = random.Int64N(1000)
		}
		rows[i] = r
	}
	return rows
}

// A source has one batch in each part.
type source struct {
	batches []*vector.Batch
	claimed atomic.Int64
}

func batchesOf(t *testing.T, rows []row) (batches []*vector.Batch) {
	for some := range slices.Chunk(rows, 700) {
		builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, schema)
		for _, r := range some {
			for column, cell := range r {
				switch cell := cell.(type) {
				case int64:
					builder.Field(column).(*array.Int64Builder).Append(cell)
				case string:
					builder.Field(column).(*array.StringBuilder).Append(cell)
				default:
					builder.Field(column).AppendNull()
				}
			}
		}
		batch := &vector.Batch{Len: len(some)}
		for _, a := range builder.NewRecord().Columns() {
			v, err := vector.FromArrow(a)
			if err != nil {
				t.Fatal(err)
			}
			batch.Columns = append(batch.Columns, v)
		}
		batches = append(batches, batch)
	}
	return batches
}

func (*source) Schema() *arrow.Schema { return schema }

func (s *source) Open() vector.Cursor { return &sourceCursor{source: s} }

type sourceCursor struct {
	*source
	next *vector.Batch
}

func (c *sourceCursor) Claim(context.Context) (int, bool, error) {
	part := int(c.claimed.Add(1)) - 1
	if part >= len(c.batches) {
		return 0, false, nil
	}
	c.next = c.batches[part]
	return part, true, nil
}

func (c *sourceCursor) Next(context.Context) (batch *vector.Batch, _ error) {
	batch, c.next = c.next, nil
	return batch, nil
}

func (*sourceCursor) Close() {}

// compute returns the result's rows, and the bytes that went to disk.
func compute(t *testing.T, batches []*vector.Batch, spec window.Spec, workers int, limit int64) (rows []row, spilled int64) {
	pool := memory.NewPool(limit)
	spec.Workers, spec.Account, spec.TempDir = workers, pool.NewAccount(), t.TempDir()
	err := vector.Drain(t.Context(), window.Compute(&source{batches: batches}, spec), func(batch *vector.Batch) error {
		for i := range batch.Len {
			r := make(row, len(batch.Columns))
			for column, v := range batch.Columns {
				r[column] = v.Scalar(i)
				if bytes, ok := r[column].([]byte); ok {
					r[column] = string(bytes)
				}
			}
			rows = append(rows, r)
		}
		return nil
	})
	if err != nil || pool.Charged() != 0 {
		t.Fatalf("got %v and %d bytes still charged, want neither", err, pool.Charged())
	}
	return rows, spec.Account.Spilled()
}

func compareTimes(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(fmt.Sprint(a == nil), fmt.Sprint(b == nil))
	}
	return cmp.Compare(a.(int64), b.(int64))
}

// A partition is rows in order, for the plain oracle.
type partition struct {
	rows   []row
	groups []int // for each row, the number of its set of peers
}

func partitionsOf(rows []row, keys []int) (partitions []partition) {
	byKey := map[any][]row{}
	for _, r := range rows {
		var k any
		if len(keys) > 0 {
			k = r[key]
		}
		byKey[k] = append(byKey[k], r)
	}
	for _, rows := range byKey {
		slices.SortStableFunc(rows, func(a, b row) int { return compareTimes(a[time], b[time]) })
		groups := make([]int, len(rows))
		for i := 1; i < len(rows); i++ {
			groups[i] = groups[i-1] - compareTimes(rows[i-1][time], rows[i][time])
		}
		partitions = append(partitions, partition{rows, groups})
	}
	return partitions
}

// beyond compares row j with a bound of the frame of row i.
func (p partition) beyond(j int, b window.Bound[int], i int) int {
	switch b.Unit {
	case window.Rows:
		return cmp.Compare(j, i+b.Offset)
	case window.Groups:
		return cmp.Compare(p.groups[j], p.groups[i]+b.Offset)
	case window.Values:
		return compareTimes(p.rows[j][time], p.rows[i][b.Edge])
	default:
		return 0
	}
}

func (p partition) result(c window.Call, i int) any {
	switch c.Function {
	case window.RowNumber:
		return int64(i + 1)
	case window.Rank:
		return int64(slices.Index(p.groups, p.groups[i]) + 1)
	case window.DenseRank:
		return int64(p.groups[i] + 1)
	}
	var values []any
	for j, r := range p.rows {
		counts := r[c.Args[0]] != nil || c.Function == window.NthValue && !c.IgnoreNulls
		if counts && p.beyond(j, c.Start, i) >= 0 && p.beyond(j, c.End, i) <= 0 {
			values = append(values, r[c.Args[0]])
		}
	}
	switch {
	case c.Function == "count":
		return int64(len(values))
	case len(values) < max(c.N, -c.N, 1) && len(c.Args) > 1:
		return p.rows[i][c.Args[1]]
	case len(values) < max(c.N, -c.N, 1):
		return nil
	case c.Function == "sum":
		var sum int64
		for _, v := range values {
			sum += v.(int64)
		}
		return sum
	case c.Function == "max":
		return values[len(values)-1]
	case c.N < 0:
		return values[len(values)+c.N]
	default:
		return values[max(c.N-1, 0)]
	}
}

func ranking(function string) window.Call {
	return window.Call{Call: agg.Call{Function: function}, Type: arrow.PrimitiveTypes.Int64}
}

func everyCall() []window.Call {
	type bound = window.Bound[int]
	rows := func(n int) bound { return bound{Unit: window.Rows, Offset: n} }
	groups := func(n int) bound { return bound{Unit: window.Groups, Offset: n} }
	calls := []window.Call{ranking(window.RowNumber), ranking(window.Rank), ranking(window.DenseRank)}
	for _, frame := range [][2]bound{
		{}, {{}, groups(0)}, {rows(1), {}}, {{}, rows(-1)}, {rows(-2), rows(-1)}, {rows(-900), rows(40)}, {groups(-9), groups(1)},
		{{Unit: window.Values, Key: time, Edge: earlier}, {Unit: window.Values, Key: time, Edge: later}},
	} {
		add := func(function string, n int, ignoreNulls bool, args ...int) {
			calls = append(calls, window.Call{
				Call: agg.Call{Function: function, Args: args}, Type: schema.Field(args[0]).Type,
				N: n, IgnoreNulls: ignoreNulls, Start: frame[0], End: frame[1],
			})
		}
		add("sum", 0, false, value)
		add("count", 0, false, value)
		add("any_value", 0, false, value)
		add("max", 0, false, text)
		add(window.NthValue, 2, false, text)
		add(window.NthValue, -1, false, value)
		add(window.NthValue, -40, false, value, id)
		add(window.NthValue, 64, false, value)
		add(window.NthValue, -1, true, value)
		add(window.NthValue, 3, true, value, id)
	}
	return calls
}

func TestEveryCallAgreesWithAPlainLoopWhateverTheWorkersAndMemory(t *testing.T) {
	for _, c := range []struct {
		rows, keys int
		partition  []int
		inOrder    bool
	}{{0, 1, []int{key}, false}, {3000, 400, []int{key}, false}, {6000, 3, []int{key}, false}, {5000, 1, nil, true}, {5000, 1, nil, false}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rows := randomRows(c.rows, c.keys, c.inOrder)
			batches, spec := batchesOf(t, rows), window.Spec{Partition: c.partition, Order: []sorting.Key{{Column: time}}, Calls: everyCall()}
			got, _ := compute(t, batches, spec, 1, 0)
			if len(got) != len(rows) {
				t.Fatalf("got %d rows, want %d", len(got), len(rows))
			}
			byID := map[any]row{}
			for _, r := range got {
				byID[r[id]] = r
			}
			for _, p := range partitionsOf(rows, c.partition) {
				for i := 0; i < len(p.rows); i += 1 + i*(len(p.rows)-1-i)/20000 { // sparsely in the middle
					for n, call := range spec.Calls {
						if got, want := byID[p.rows[i][id]][columns+n], p.result(call, i); got != want {
							t.Fatalf("row %d of %d, %+v: got %v, want %v", i, len(p.rows), call, got, want)
						}
					}
				}
			}
			tight, spilled := compute(t, batches, spec, 3, 200_000)
			if !slices.EqualFunc(tight, got, slices.Equal) || spilled == 0 && c.rows > 0 {
				t.Errorf("with 3 workers and %d bytes on disk, got other rows or another order than in memory", spilled)
			}
		})
	}
}

func TestASumOfFloatsIsTheSameWhateverTheWorkersAndMemory(t *testing.T) {
	batches := batchesOf(t, randomRows(20000, 3, false))
	for _, partition := range [][]int{{key}, nil} {
		spec := window.Spec{Partition: partition, Calls: []window.Call{{Call: agg.Call{Function: "stddev_samp", Args: []int{value}}}}}
		want, _ := compute(t, batches, spec, 1, 0)
		if got, spilled := compute(t, batches, spec, 3, 200_000); !slices.EqualFunc(got, want, slices.Equal) || spilled == 0 {
			t.Errorf("by %v, with %d bytes on disk: got %v, want %v", partition, spilled, got[0], want[0])
		}
	}
}

func TestTopKeepsTheFirstRowsOfEachPartitionAndFewOthers(t *testing.T) {
	rows := randomRows(90_000, 40, false)
	batches, partitions := batchesOf(t, rows), partitionsOf(rows, []int{key})
	for _, top := range []window.Top{{window.RowNumber, 1}, {window.Rank, 3}, {window.DenseRank, 2}, {window.RowNumber, 40}} {
		want := map[any]any{}
		for _, p := range partitions {
			for i := 0; i < len(p.rows) && p.result(ranking(top.Function), i).(int64) <= int64(top.N); i++ {
				want[p.rows[i][id]] = p.result(ranking(top.Function), i)
			}
		}
		for _, by := range []int{time, text} {
			for _, limit := range []int64{0, 4 << 20} {
				spec := window.Spec{Partition: []int{key}, Order: []sorting.Key{{Column: by}}, Calls: []window.Call{ranking(top.Function)}, Top: top}
				kept, _ := compute(t, batches, spec, 1+int(limit>>21), limit)
				got := map[any]any{}
				for _, r := range kept {
					if r[columns].(int64) <= int64(top.N) {
						got[r[id]] = r[columns]
					}
				}
				if !maps.Equal(got, want) || len(kept) > len(rows)/2 {
					t.Errorf("%v by column %d within %d: got %d in the top of %d held, want %d of few", top, by, limit, len(got), len(kept), len(want))
				}
			}
		}
	}
}

// A load that resumes passes over as many rows as it has committed, perhaps in a later release.
func TestTheOrderOfPartitionsNeverChanges(t *testing.T) {
	rows := randomRows(12, 1, true)
	for column, want := range map[int]string{id: "[1 6 4 9 11 5 8 7 0 3 10 2]", text: "[0 1 2 9 10 11 6 7 8 3 4 5]"} {
		got, _ := compute(t, batchesOf(t, rows), window.Spec{Partition: []int{column}}, 1, 0)
		var ids []any
		for _, r := range got {
			ids = append(ids, r[id])
		}
		if fmt.Sprint(ids) != want {
			t.Errorf("by column %d: got %v, want %s", column, ids, want)
		}
	}
}
