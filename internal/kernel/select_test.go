package kernel

import (
	"fmt"
	"testing"
)

// percents are the shares of set bits that lead kernels down different ways.
var percents = []int{0, 1, 10, 50, 97, 100}

// randomMask returns a bitmap of the trial's rows, and the positions of its set bits.
func randomMask(c *trial, percent int) (mask []uint64, rows []uint32) {
	mask = bitmapOf(c, c.n, func(row int) bool {
		set := c.IntN(100) < percent
		if set {
			rows = append(rows, uint32(row))
		}
		return set
	})
	return mask, rows
}

func forMasks(t *testing.T, body func(c *trial, mask []uint64, rows []uint32)) {
	for _, percent := range percents {
		forLengths(t, func(c *trial) {
			mask, rows := randomMask(c, percent)
			body(c, mask, rows)
		})
	}
}

func TestRows(t *testing.T) {
	forMasks(t, func(c *trial, mask []uint64, rows []uint32) {
		got := noise[uint32](c, Count(mask))
		Rows(got, mask)
		same(c, got, rows)
		if len(rows) > 0 {
			panics(c, func() { Rows(got[1:], mask) })
		}
	})
}

func TestCompactAndExpand(t *testing.T) {
	forMasks(t, checkCompactAndExpand[uint8])
	forMasks(t, checkCompactAndExpand[uint16])
	forMasks(t, checkCompactAndExpand[uint32])
	forMasks(t, checkCompactAndExpand[uint64])
	forMasks(t, checkCompactAndExpand[[2]uint64])
}

func checkCompactAndExpand[T any](c *trial, mask []uint64, rows []uint32) {
	src, wantPacked, wantSpread := noise[T](c, c.n), make([]T, len(rows)), make([]T, c.n)
	for i, row := range rows {
		wantPacked[i], wantSpread[row] = src[row], src[row]
	}
	packed, spread := noise[T](c, len(rows)), noise[T](c, c.n)
	Compact(packed, src, mask)
	same(c, packed, wantPacked)
	Expand(spread, packed, mask)
	same(c, spread, wantSpread)
	if len(rows) > 0 {
		short := guarded(c, src[:rows[len(rows)-1]])
		panics(c, func() { Compact(packed[1:], src, mask) })
		panics(c, func() { Compact(packed, short, mask) })
		panics(c, func() { Expand(spread, packed[1:], mask) })
		panics(c, func() { Expand(short, packed, mask) })
	}
}

func TestCompactAndExpandBits(t *testing.T) {
	forMasks(t, func(c *trial, mask []uint64, rows []uint32) {
		src, _ := randomMask(c, 50)
		packed, spread := noise[uint64](c, Words(len(rows))), noise[uint64](c, len(mask))
		CompactBits(packed, src, mask)
		same(c, packed, bitmapOf(c, len(rows), func(i int) bool { return isSet(src, int(rows[i])) }))
		if len(rows) > 0 {
			panics(c, func() { CompactBits(noise[uint64](c, len(packed)-1), src, mask) })
			panics(c, func() { ExpandBits(spread, packed[1:], mask) })
		}
		want := bitmapOf(c, c.n, func(i int) bool { return isSet(src, i) && isSet(mask, i) })
		ExpandBits(spread, packed, mask)
		same(c, spread, want)
		ExpandBits(mask, packed, mask)
		same(c, mask, want)
	})
}

func isSet(bitmap []uint64, row int) bool { return bitmap[row/64]>>(row%64)&1 != 0 }

func BenchmarkSelect(b *testing.B) {
	benchmarkMasks(b, "Rows", func(dst, _ []uint32, mask []uint64, set int) { Rows(dst[:set], mask) })
	benchmarkMasks(b, "Compact/4", func(dst, src []uint32, mask []uint64, set int) { Compact(dst[:set], src, mask) })
	benchmarkMasks(b, "Compact/8", func(dst, src, mask []uint64, set int) { Compact(dst[:set], src, mask) })
	benchmarkMasks(b, "Expand/4", func(dst, src []uint32, mask []uint64, set int) { Expand(dst, src[:set], mask) })
	benchmarkMasks(b, "Expand/8", func(dst, src, mask []uint64, set int) { Expand(dst, src[:set], mask) })
	benchmarkMasks(b, "CompactBits", func(dst, src, mask []uint64, set int) { CompactBits(dst[:Words(set)], src, mask) })
	benchmarkMasks(b, "ExpandBits", func(dst, src, mask []uint64, set int) { ExpandBits(dst, src[:Words(set)], mask) })
}

// benchmarkMasks takes turns among many masks, or the branch predictor would
// learn the only one.
func benchmarkMasks[T any](b *testing.B, name string, kernel func(dst, src []T, mask []uint64, set int)) {
	for _, percent := range []int{4, 10, 50, 97} {
		benchmark(b, fmt.Sprintf("%s/percent=%d", name, percent), func(c *trial) func() {
			dst, src, turn := noise[T](c, c.n), noise[T](c, c.n), 0
			var masks [256][]uint64
			var counts [256]int
			for i := range masks {
				mask, rows := randomMask(c, percent)
				masks[i], counts[i] = append(masks[i], mask...), len(rows)
				c.fenced--
			}
			return func() {
				turn = (turn + 1) % len(masks)
				kernel(dst, src, masks[turn], counts[turn])
			}
		})
	}
}
