package kernel

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/mem"
)

// Sum returns the exact sum of values as a 128-bit two's complement number.
func Sum[T Integer](values []T) (hi int64, lo uint64) {
	const most = 1 << 30 // so few 32-bit halves cannot overflow their sums
	for len(values) > 0 {
		n := min(len(values), most)
		wrapped, tops := sumHalves(values[:n])
		bottoms := uint64(wrapped - tops<<32)
		var first, second uint64
		lo, first = bits.Add64(lo, uint64(tops<<32), 0)
		lo, second = bits.Add64(lo, bottoms, 0)
		hi, values = hi+tops>>32+int64(first+second), values[n:]
	}
	return hi, lo
}

// sumHalves returns the sum modulo 2^64, and a multiple of 2^32, divided by that,
// which is at most the true sum and within 2^64 of it.
func sumHalves[T Integer](values []T) (wrapped, tops int64) {
	done := 0
	if useAVX2 {
		done, wrapped, tops = sumAVX2(bytesOf(values), shapeOf[T]())
	}
	top := func(v T) int64 {
		if mem.SizeOf[T]() < 8 {
			return 0
		}
		return int64(v >> (4 * mem.SizeOf[T]()))
	}
	v := values[done:]
	for ; len(v) > 4; v = v[4:] {
		wrapped += int64(v[0]) + int64(v[1]) + (int64(v[2]) + int64(v[3]))
		tops += top(v[0]) + top(v[1]) + (top(v[2]) + top(v[3]))
	}
	for _, rest := range v {
		wrapped, tops = wrapped+int64(rest), tops+top(rest)
	}
	if mem.SizeOf[T]() < 8 {
		return wrapped, wrapped >> 32
	}
	return wrapped, tops
}

// SumFloats returns the sum of values, added in the same order on every CPU.
func SumFloats[T Float](values []T) (sum float64) {
	var lanes [8]float64 // lane k sums the values k, k+8, k+16... of the whole groups
	whole := len(values) &^ 7
	if useAVX2 {
		sumFloatsAVX2(&lanes, bytesOf(values), shapeOf[T]())
	} else if whole > 0 { // in two passes, since eight sums at once would spill
		lanes[0], lanes[1], lanes[2], lanes[3] = sumFourOfEight(values[:whole])
		lanes[4], lanes[5], lanes[6], lanes[7] = sumFourOfEight(values[4:whole])
	}
	for _, lane := range lanes {
		sum += lane
	}
	for _, rest := range values[whole:] {
		sum += float64(rest)
	}
	return sum
}

func sumFourOfEight[T Float](v []T) (a, b, c, d float64) {
	for ; len(v) > 8; v = v[8:] {
		a, b, c, d = a+float64(v[0]), b+float64(v[1]), c+float64(v[2]), d+float64(v[3])
	}
	return a + float64(v[0]), b + float64(v[1]), c + float64(v[2]), d + float64(v[3])
}

// MinMax returns the least and the greatest of one or more values. NaN is the
// greatest value, and the first of 0 and -0 stands for both.
func MinMax[T Number](values []T) (least, greatest T) {
	const block = 128 // bytes
	least, greatest = values[0], values[0]
	done := 0
	if useAVX2 && len(values)*mem.SizeOf[T]() >= block {
		var lanes [8]uint64
		done = minMaxAVX2(&lanes, bytesOf(values), shapeOf[T]())
		if done > 0 {
			least, greatest = widen(least, greatest, mem.Cast[T](lanes[:]))
		}
		if isFloat[T]() && least == 0 {
			least = values[slices.Index(values, 0)]
		}
		if isFloat[T]() && greatest == 0 {
			greatest = values[slices.Index(values, 0)]
		}
	}
	return widen(least, greatest, values[done:])
}

// widen returns the bounds that hold both the given ones and values.
func widen[T Number](least, greatest T, values []T) (T, T) {
	for ; !isFloat[T]() && len(values) > 4; values = values[4:] {
		a, b, c, d := values[0], values[1], values[2], values[3]
		least = min(least, min(min(a, b), min(c, d)))
		greatest = max(greatest, max(max(a, b), max(c, d)))
	}
	for _, v := range values {
		if v >= least && v <= greatest {
			continue
		}
		if v < least || least != least {
			least = v
		}
		if v > greatest || v != v {
			greatest = v
		}
	}
	return least, greatest
}
