package kernel

import (
	"fmt"
	"math"
	"testing"
)

// order is the definition of comparing: NaN is the greatest value and equals itself.
func order[T Number](x, y T) int {
	switch xNaN, yNaN := math.IsNaN(float64(x)), math.IsNaN(float64(y)); {
	case xNaN || yNaN:
		return int(Bit(xNaN)) - int(Bit(yNaN))
	case x < y:
		return -1
	default:
		return int(Bit(x > y))
	}
}

func TestComparisons(t *testing.T) {
	forLengths(t, checkComparisons[int8])
	forLengths(t, checkComparisons[int16])
	forLengths(t, checkComparisons[int32])
	forLengths(t, checkComparisons[int64])
	forLengths(t, checkComparisons[uint8])
	forLengths(t, checkComparisons[uint16])
	forLengths(t, checkComparisons[uint32])
	forLengths(t, checkComparisons[uint64])
	forLengths(t, checkComparisons[float32])
	forLengths(t, checkComparisons[float64])
}

func checkComparisons[T Number](c *trial) {
	a, b, got := numbers[T](c, c.n), numbers[T](c, c.n), noise[uint64](c, Words(c.n))
	bounds := numbers[T](c, 4)
	for i, lo := range bounds {
		hi := bounds[3-i]
		InRange(got, a, lo, hi)
		same(c, got, bitmapOf(c, c.n, func(i int) bool { return lo <= a[i] && a[i] <= hi }))
	}
	Equal(got, a, b)
	same(c, got, bitmapOf(c, c.n, func(i int) bool { return order(a[i], b[i]) == 0 }))
	Less(got, a, b)
	same(c, got, bitmapOf(c, c.n, func(i int) bool { return order(a[i], b[i]) < 0 }))
	if c.n > 0 {
		panics(c, func() { InRange(got[1:], a, 0, 1) })
		panics(c, func() { Equal(got, a, b[1:]) })
		panics(c, func() { Less(got, a, b[:c.n-1]) })
	}
}

func BenchmarkComparisons(b *testing.B) {
	benchmarkComparisons[int8](b)
	benchmarkComparisons[int16](b)
	benchmarkComparisons[int32](b)
	benchmarkComparisons[int64](b)
	benchmarkComparisons[float32](b)
	benchmarkComparisons[float64](b)
}

func benchmarkComparisons[T Number](b *testing.B) {
	inRange := func(dst []uint64, a, _ []T) { InRange(dst, a, 1, 100) }
	for i, kernel := range []func(dst []uint64, a, b []T){inRange, Equal[T], Less[T]} {
		benchmark(b, fmt.Sprintf("%s/%T", []string{"InRange", "Equal", "Less"}[i], T(0)), func(c *trial) func() {
			dst, x, y := noise[uint64](c, Words(c.n)), numbers[T](c, c.n), numbers[T](c, c.n)
			return func() { kernel(dst, x, y) }
		})
	}
}
