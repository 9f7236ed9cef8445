package join

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

// A table is build rows that are ready for any number of probers.
type table struct {
	*plan
	rows      *vector.Batch
	batchRows int
	index     *index
	byKey     []keyIndex
	// For a correlated IN, these two leave out the last key: of the rows where that is NULL, and of all.
	nullItems, allItems *index
	// marks has the rows that have matched, if the build side gives rows alone. Probers share it.
	marks vector.Bitmap
}

func (p *plan) newTable(ctx context.Context, s *store, workers int) (_ *table, err error) {
	t := &table{plan: p, byKey: make([]keyIndex, len(p.Build.Keys))}
	if t.rows, err = s.finish(); err != nil {
		return nil, err
	}
	if p.isNumbered() {
		putInOrder(t.rows)
	}
	t.batchRows = batchRows(t.rows)
	if p.Build.Alone != None {
		t.marks = t.marks.Resize(t.rows.Len)
	}
	keys := len(p.Build.Keys)
	if t.index, err = t.newIndex(ctx, keys, nil, workers); err != nil || !p.isCorrelatedIn() {
		return t, err
	}
	if t.allItems, err = t.newIndex(ctx, keys-1, nil, workers); err != nil {
		return nil, err
	}
	t.nullItems, err = t.newIndex(ctx, keys-1, nullsOf(nil, t.rows.Columns[p.Build.Keys[keys-1]]), workers)
	return t, err
}

// size returns about the bytes that the table holds.
func (t *table) size() int64 {
	bytes := int64(t.rows.Len) * t.rowBytes
	if t.index.dense != nil && t.allItems == nil {
		bytes = t.index.size()
	}
	for _, v := range t.rows.Columns {
		if v.Dict != nil {
			bytes += int64(4*v.Len + len(v.Dict.Values.Data))
		} else {
			bytes += int64(batches.Size([]*vector.Vector{v}, 0, v.Len))
		}
	}
	return bytes
}

// mark notes that some rows have matched.
func (t *table) mark(rows []uint32) error {
	for _, row := range rows {
		word, bit := &t.marks[row/64], uint64(1)<<(row%64)
		if again := atomic.LoadUint64(word)&bit != 0 || atomic.OrUint64(word, bit)&bit != 0; again && t.Single {
			return ErrSecondMatch
		}
	}
	return nil
}

func (t *table) isMarked(row uint32) bool {
	return atomic.LoadUint64(&t.marks[row/64])>>(row%64)&1 != 0
}

// needsRows reports whether it matters which rows have a key, and not only that some have.
func (p *plan) needsRows() bool { return p.Pairs || p.Condition != nil || p.Build.Alone != None }

// needsProbe reports whether the probe side can add any row to the result.
func (t *table) needsProbe() bool {
	return t.rows.Len > 0 || slices.Contains([]Alone{Unmatched, Marked}, t.Probe.Alone)
}

// zeros returns a bitmap of n clear bits, in b's memory.
func zeros(b vector.Bitmap, n int) vector.Bitmap {
	b = b.Resize(n)
	clear(b)
	return b
}

// nullsOf returns the NULL rows of v, in dst's memory.
func nullsOf(dst vector.Bitmap, v *vector.Vector) vector.Bitmap {
	dst = zeros(dst, v.Len)
	if v.Valid != nil {
		dst.Not(v.Valid, v.Len)
	}
	return dst
}
