package join

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// An index finds the build rows that have some keys. It first finds an id: by a direct index,
// by hash or, without keys, 0. If no key comes twice, that is the row itself. Otherwise the
// rows are rows[starts[id]:starts[id+1]], and the last id stands for absent and has none.
type index struct {
	keys    int // how many of the join's
	isEmpty bool
	dense   *dense
	hashed  *hashtable.Frozen

	starts, rows []uint32
	ranges       *ranges // if each id's rows are in the order of a bound
}

// indexBytes returns the most that the indexes take for a row, while they are made.
func (p *plan) indexBytes() int64 {
	const listBytes, rangeBytes, orderBytes = 16, 40, 16
	bytes := listBytes + hashtable.FrozenSize(pick(nil, typesOf(p.Build.Input), p.Build.Keys), p.NullsEqual)
	if len(p.Bounds) > 0 {
		bytes += rangeBytes
	}
	if p.isCorrelatedIn() {
		bytes *= 3
	}
	if p.isNumbered() {
		bytes += orderBytes
	}
	return int64(bytes)
}

// size is for a direct index.
func (x *index) size() int64 {
	bytes := 12*len(x.dense.set) + 4*(len(x.dense.rows)+len(x.starts)+len(x.rows))
	if x.ranges != nil {
		bytes += 24 * len(x.rows)
	}
	return int64(bytes)
}

// newIndex indexes the included rows, or all if that is nil, by the first keys of the join.
func (t *table) newIndex(ctx context.Context, keys int, included vector.Bitmap, workers int) (_ *index, err error) {
	x := &index{keys: keys}
	columns := &vector.Batch{Len: t.rows.Len, Columns: pick(nil, t.rows.Columns, t.Build.Keys[:keys])}
	for i, v := range columns.Columns {
		if !t.NullsEqual[i] {
			included = intersect(included, v.Valid)
		}
	}
	for _, bound := range t.Bounds {
		included = intersect(included, t.rows.Columns[bound.Build].Valid)
	}
	x.isEmpty = t.rows.Len == 0 || included != nil && included.Count() == 0
	if x.isEmpty {
		return x, nil
	}
	if keys == 1 && !t.NullsEqual[0] && t.Method != Hashed {
		x.dense = newDense(columns.Columns[0], included, t.Workspace.Account.Limit())
	}
	var ids []uint32 // by row
	count := t.rows.Len
	switch {
	case keys == 0:
		ids, count = mem.Make[uint32](t.rows.Len), 1
	case x.dense == nil:
		x.hashed, ids, err = hashtable.Freeze(ctx, columns, t.NullsEqual, included, workers)
	case t.needsRows():
		ids, err = x.dense.number(ctx, columns.Columns[0], included, t.Nearest, workers)
		count = x.dense.count
	}
	if err != nil || !t.needsRows() || ids == nil && !t.Nearest {
		return x, err
	}
	const fewRows = 16 // to test, rather than search
	if longest := x.list(ids, count, t.rows.Len, included); t.Nearest || len(t.Bounds) > 0 && longest > fewRows {
		x.ranges, err = t.newRanges(ctx, x, workers)
	}
	return x, err
}

// intersect returns the rows in both, where nil stands for all.
func intersect(a, b vector.Bitmap) vector.Bitmap {
	if a == nil {
		return b
	} else if b != nil {
		a = slices.Clone(a)
		a.And(a, b)
	}
	return a
}

// list sorts n rows by their ids, which are below count, or are the rows themselves if ids is
// nil. It returns the most rows that one id has.
func (x *index) list(ids []uint32, count, n int, included vector.Bitmap) (longest uint32) {
	if ids == nil {
		ids = mem.Make[uint32](n)
		for row := range ids {
			ids[row] = uint32(row)
		}
	}
	if included != nil {
		for row := range ids {
			if !included.Get(row) {
				ids[row] = uint32(count)
			}
		}
	}
	starts := mem.Make[uint32](count + 2)
	next, start := starts[1:], uint32(0)
	for _, id := range ids {
		next[id]++
	}
	for id, rows := range next {
		next[id], start, longest = start, start+rows, max(longest, rows)
	}
	rows := mem.Make[uint32](n)
	for row, id := range ids {
		rows[next[id]] = uint32(row)
		next[id]++
	}
	starts[count+1] = starts[count]
	x.starts, x.rows = starts, rows[:starts[count]]
	return longest
}

// A finder finds the ids of probe rows in an index, for one goroutine.
type finder struct {
	*index
	nullsEqual []bool
	prober     *hashtable.Prober

	// A lone key is looked up once for each entry of its dictionary.
	dictionary uint64
	rowsSeen   int
	entries    []uint32 // empty until enough rows have come to pay for them

	ids      []uint32
	flat     vector.Buffer
	integers []int64
	nulls    vector.Bitmap
}

func (x *index) newFinder(nullsEqual []bool) finder {
	f := finder{index: x, nullsEqual: nullsEqual}
	if x.hashed != nil {
		f.prober = x.hashed.NewProber()
	}
	return f
}

// find returns the id of each of n rows, or absent. The caller may change them.
func (f *finder) find(keys []*vector.Vector, n int) []uint32 {
	f.ids = mem.Resize(f.ids, n)
	switch {
	case f.isEmpty:
		kernel.Fill(f.ids, absent)
	case len(keys) == 0:
		clear(f.ids)
	case f.knowsEntries(keys):
		kernel.Gather(f.ids, f.entries, keys[0].Codes)
	default:
		f.lookUp(f.ids, keys)
	}
	for i, v := range keys {
		if !f.nullsEqual[i] {
			f.dropNulls(v)
		}
	}
	return f.ids
}

// dropNulls makes the rows absent where v is NULL.
func (f *finder) dropNulls(v *vector.Vector) {
	if v.Valid != nil {
		f.nulls = nullsOf(f.nulls, v)
		f.drop(f.nulls)
	}
}

func (f *finder) drop(rows vector.Bitmap) {
	for row := range rows.Ones() {
		f.ids[row] = absent
	}
}

func (f *finder) knowsEntries(keys []*vector.Vector) bool {
	const entriesPerRow = 16
	v := keys[0]
	if len(keys) > 1 || v.Dict == nil || f.nullsEqual[0] && v.Valid != nil {
		return false
	}
	if v.Dict.ID != f.dictionary {
		f.dictionary, f.rowsSeen, f.entries = v.Dict.ID, 0, f.entries[:0]
	}
	f.rowsSeen += v.Len
	entries := &v.Dict.Values
	if len(f.entries) == 0 && entries.Len <= min(entriesPerRow*f.rowsSeen, max(v.Dict.Rows, f.rowsSeen)/2) {
		f.entries = mem.Resize(f.entries, entries.Len)
		var some vector.Buffer
		for from := 0; from < entries.Len; from += vector.BatchRows {
			n := min(vector.BatchRows, entries.Len-from)
			f.lookUp(f.entries[from:from+n], []*vector.Vector{some.Slice(entries, from, n)})
		}
	}
	return len(f.entries) > 0
}

func (f *finder) lookUp(ids []uint32, keys []*vector.Vector) {
	switch {
	case f.dense == nil:
		f.prober.Find(ids, keys)
	case f.dense.rows == nil:
		f.dense.find(ids, batches.Widen(&f.integers, f.flat.Flatten(keys[0])), absent)
	default:
		f.dense.find(ids, batches.Widen(&f.integers, f.flat.Flatten(keys[0])), uint32(f.dense.count))
		kernel.Gather(ids, f.dense.rows, ids)
	}
}

// presence returns the rows whose id is not absent, in dst's memory.
func presence(dst vector.Bitmap, ids []uint32) vector.Bitmap {
	dst = dst.Resize(len(ids))
	kernel.InRange(dst, ids, 0, absent-1)
	return dst
}
