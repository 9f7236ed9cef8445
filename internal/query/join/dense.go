package join

import (
	"context"
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A dense is a direct index of integers that lie close together. It has a bit for each value
// of their range, and a key's id is the number of keys below it. So a million values take
// 190 KB, which stay in the cache. For the keys 10, 11, 14 and 75:
//
//	base 10    word 0: bits ...010011, before 0    word 1: bits ...000010, before 3
type dense struct {
	base   int64
	set    []uint64 // whose last word has no bit
	before []uint32 // by word
	count  int      // of the distinct keys
	rows   []uint32 // if no key comes twice: the row of each id, and then absent
}

// newDense returns nil unless v has integers whose range is small beside their number, or beside the memory.
func newDense(v *vector.Vector, included vector.Bitmap, memory int64) *dense {
	const valuesPerRow, freeValues = 64, 1 << 24
	if !isInteger(v.Kind) {
		return nil
	}
	least, greatest := extremes(v)
	span := uint64(greatest - least)
	if span > uint64(max(valuesPerRow*int64(v.Len), min(freeValues, memory/16, valuesPerRow*valuesPerRow*int64(v.Len)))) {
		return nil
	}
	set := mem.Make[uint64](int(span/64) + 2)
	clear(set) // or fresh memory would be faulted in twice
	eachInteger(v, 0, v.Len, func(from int, values []int64) {
		for i, value := range values {
			if offset := uint64(value - least); included == nil || included.Get(from+i) {
				set[offset/64] |= 1 << (offset % 64)
			}
		}
	})
	before, count := mem.Make[uint32](len(set)), 0
	for i, word := range set {
		before[i] = uint32(count)
		count += bits.OnesCount64(word)
	}
	return &dense{base: least, set: set, before: before, count: count}
}

// number returns the id of each row. But if no key comes twice, and the ids are not wanted
// anyway, it notes the row of each id instead.
func (d *dense) number(ctx context.Context, v *vector.Vector, included vector.Bitmap, wanted bool, workers int) (ids []uint32, _ error) {
	const shareRows = 16 * vector.BatchRows
	rows := v.Len
	if included != nil {
		rows = included.Count()
	}
	if wanted || rows > d.count {
		ids = mem.Make[uint32](v.Len)
	} else {
		d.rows = mem.Make[uint32](d.count + 1)
		d.rows[d.count] = absent
	}
	return ids, work.Each(ctx, (v.Len+shareRows-1)/shareRows, workers, func(_ context.Context, share int) error {
		var some [vector.BatchRows]uint32
		eachInteger(v, share*shareRows, min((share+1)*shareRows, v.Len), func(from int, values []int64) {
			if ids != nil {
				d.find(ids[from:], values, absent)
				return
			}
			d.find(some[:], values, absent)
			for i, id := range some[:len(values)] {
				if included == nil || included.Get(from+i) {
					d.rows[id] = uint32(from + i)
				}
			}
		})
		return nil
	})
}

// find sets ids to those of the values, or to missing.
func (d *dense) find(ids []uint32, values []int64, missing uint32) {
	kernel.Ranks(ids, d.set, d.before, values, d.base, missing)
}

func isInteger(kind vector.Kind) bool { return kind >= vector.Int8 && kind <= vector.Uint64 }

// eachInteger visits the rows [from, to) of a flat vector, a batch at a time.
func eachInteger(v *vector.Vector, from, to int, visit func(from int, values []int64)) {
	var some vector.Buffer
	var scratch []int64
	for ; from < to; from += vector.BatchRows {
		visit(from, batches.Widen(&scratch, some.Slice(v, from, min(vector.BatchRows, to-from))))
	}
}

// extremes also counts what lies under NULLs.
func extremes(v *vector.Vector) (least, greatest int64) {
	least, greatest = math.MaxInt64, math.MinInt64
	eachInteger(v, 0, v.Len, func(_ int, values []int64) {
		low, high := kernel.MinMax(values)
		least, greatest = min(least, low), max(greatest, high)
	})
	return least, greatest
}
