package agg

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const precision = 14

// A hyperLogLog has 2^14 registers, and so a standard error of 0.81%. The first bits of a hash
// choose a register, which keeps the latest place at which the other bits have had their first 1.
//
// It is not a library's, since axiomhq/hyperloglog took most of a query's time both to add and to estimate.
type hyperLogLog [1 << precision]uint8

func (h *hyperLogLog) add(hash uint64) {
	register := &h[hash>>(64-precision)]
	*register = uint8(max(int(*register), bits.LeadingZeros64(hash<<precision|1<<(precision-1))+1)) // as ints, it takes no branch
}

// merge takes the greater of each two registers, eight at a time. None has its high bit set.
func (h *hyperLogLog) merge(other *hyperLogLog) {
	const highBits = 0x8080808080808080
	for at := 0; at < len(h); at += 8 {
		ours, theirs := binary.LittleEndian.Uint64(h[at:]), binary.LittleEndian.Uint64(other[at:])
		stay := (((ours | highBits) - theirs) & highBits) >> 7 * 0xff
		binary.LittleEndian.PutUint64(h[at:], ours&stay|theirs&^stay)
	}
}

// estimate follows Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
// It leaves out his correction for full registers, which takes some 2^60 values to matter.
func (h *hyperLogLog) estimate() int64 {
	const size = float64(len(h))
	var counts [256]int
	for _, register := range h {
		counts[register]++
	}
	sum := 0.0
	for rank := 64 - precision + 1; rank > 0; rank-- {
		sum = (sum + float64(counts[rank])) / 2
	}
	// The empty registers count for x + x^2 + 2x^4 + 4x^8 and so on, where x is their share.
	x := float64(counts[0]) / size
	empty := x
	for weight := 1.0; 0 < x && x < 1; weight *= 2 {
		x *= x
		empty += float64(x * weight) // the conversions forbid fusing, so that all machines agree
	}
	return int64(math.Round(size * size / (2 * math.Ln2) / (sum + float64(size*empty))))
}
