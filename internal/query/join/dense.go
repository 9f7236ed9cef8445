package join

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A dense is a direct index of integers that lie close together. It has a bit for each value
// of their range, and a key's id is the number of keys below it. So a million values take
// 250 KB, which stay in the cache. For the keys 10, 11, 14 and 43:
//
//	base 10    word 0: bits ...010011, before 0    word 1: bits ...000010, before 3
type dense struct {
	base  int64
	words []denseWord // the last has no bit
	count int         // of the distinct keys
	rows  []uint32    // if no key comes twice: the row of each id, and then absent
}

type denseWord struct{ bits, before uint32 }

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
	d := &dense{base: least, words: mem.Make[denseWord](int(span/32) + 2)}
	eachInteger(v, func(from int, values []int64) {
		words := d.words
		for i, value := range values {
			if offset := uint64(value - least); included == nil || included.Get(from+i) {
				words[offset/32].bits |= 1 << (offset % 32)
			}
		}
	})
	for i := range d.words {
		d.words[i].before = uint32(d.count)
		d.count += bits.OnesCount32(d.words[i].bits)
	}
	return d
}

// number returns the id of each row. But if no key comes twice, and the ids are not wanted
// anyway, it notes the row of each id instead.
func (d *dense) number(v *vector.Vector, included vector.Bitmap, wanted bool) (ids []uint32) {
	rows := v.Len
	if included != nil {
		rows = included.Count()
	}
	if wanted || rows > d.count {
		ids = mem.Make[uint32](v.Len)
		eachInteger(v, func(from int, values []int64) { d.find(ids[from:], values, absent) })
		return ids
	}
	d.rows = mem.Make[uint32](d.count + 1)
	d.rows[d.count] = absent
	var some [vector.BatchRows]uint32
	eachInteger(v, func(from int, values []int64) {
		d.find(some[:], values, absent)
		for i, id := range some[:len(values)] {
			if included == nil || included.Get(from+i) {
				d.rows[id] = uint32(from + i)
			}
		}
	})
	return nil
}

// find sets ids to those of the values, or to missing.
func (d *dense) find(ids []uint32, values []int64, missing uint32) {
	words, base, ids := d.words, d.base, ids[:len(values)]
	for row, value := range values {
		offset := uint64(value - base)
		word := words[min(offset/32, uint64(len(words)-1))]
		upTo := word.bits << (31 - offset%32)
		id := word.before + uint32(bits.OnesCount32(upTo)) - 1
		ids[row] = missing ^ (missing^id)&uint32(int32(upTo)>>31)
	}
}

// sift sets the bit of each value that is a key, at half the cost of find.
func (d *dense) sift(dst vector.Bitmap, values []int64) {
	words, base := d.words, d.base
	last := uint64(len(words) - 1)
	for w := range dst {
		some := values[64*w : min(64*w+64, len(values))]
		var found uint64
		for i := len(some) - 1; i >= 0; i-- {
			offset := uint64(some[i] - base)
			found = 2*found + uint64(words[min(offset/32, last)].bits>>(offset%32)&1)
		}
		dst[w] = found
	}
}

func isInteger(kind vector.Kind) bool { return kind >= vector.Int8 && kind <= vector.Uint64 }

// eachInteger visits the values of a flat vector, a batch at a time.
func eachInteger(v *vector.Vector, visit func(from int, values []int64)) {
	var some vector.Buffer
	var scratch []int64
	for from := 0; from < v.Len; from += vector.BatchRows {
		visit(from, batches.Widen(&scratch, some.Slice(v, from, min(vector.BatchRows, v.Len-from))))
	}
}

// extremes also counts what lies under NULLs.
func extremes(v *vector.Vector) (least, greatest int64) {
	least, greatest = math.MaxInt64, math.MinInt64
	eachInteger(v, func(_ int, values []int64) {
		low, high := kernel.MinMax(values)
		least, greatest = min(least, low), max(greatest, high)
	})
	return least, greatest
}
