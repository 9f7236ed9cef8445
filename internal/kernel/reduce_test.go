package kernel

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"
)

func TestIntegerReductions(t *testing.T) {
	forLengths(t, checkIntegerReductions[int8])
	forLengths(t, checkIntegerReductions[int16])
	forLengths(t, checkIntegerReductions[int32])
	forLengths(t, checkIntegerReductions[int64])
	forLengths(t, checkIntegerReductions[uint8])
	forLengths(t, checkIntegerReductions[uint16])
	forLengths(t, checkIntegerReductions[uint32])
	forLengths(t, checkIntegerReductions[uint64])
}

func checkIntegerReductions[T Integer](c *trial) {
	repeated := guarded(c, slices.Repeat(numbers[T](c, 1), c.n))
	for _, values := range [][]T{numbers[T](c, c.n), noise[T](c, c.n), repeated} {
		var want, term big.Int
		for _, v := range values {
			term.SetUint64(uint64(v))
			if v < 0 {
				term.SetInt64(int64(v))
			}
			want.Add(&want, &term)
		}
		hi, lo := Sum(values)
		got := big.NewInt(hi)
		got.Lsh(got, 64).Add(got, term.SetUint64(lo))
		if got.Cmp(&want) != 0 {
			c.Fatalf("the sum of %d %T is %v, want %v", c.n, values, got, &want)
		}
		checkMinMax(c, values)
	}
}

func checkMinMax[T Number](c *trial, values []T) {
	if len(values) == 0 {
		panics(c, func() { MinMax(values) })
		return
	}
	least, greatest := MinMax(values)
	want := []T{slices.MinFunc(values, order), slices.MaxFunc(values, order)}
	same(c, oneNaN(least, greatest), oneNaN(want...))
}

// oneNaN makes all NaNs alike.
func oneNaN[T Number](values ...T) []T {
	for i, v := range values {
		if v != v {
			values[i] = T(math.NaN())
		}
	}
	return values
}

func TestFloatReductions(t *testing.T) {
	forLengths(t, checkFloatReductions[float32])
	forLengths(t, checkFloatReductions[float64])
}

func checkFloatReductions[T Float](c *trial) {
	negativeZero := math.Copysign(0, -1)
	for _, draw := range []func() float64{
		func() float64 { return c.NormFloat64() * 1e6 },
		func() float64 { return []float64{0, negativeZero, 1}[c.IntN(3)] },
		func() float64 { return []float64{0, negativeZero, -1}[c.IntN(3)] },
		func() float64 { return []float64{c.Float64(), math.NaN()}[Bit(c.IntN(c.n) == 0)] },
		func() float64 { return float64(extremes[T]()[c.IntN(8)]) },
		math.NaN,
	} {
		values, plain := noise[T](c, c.n), 0.0
		for i := range values {
			values[i] = T(draw())
			plain += float64(values[i])
		}
		checkMinMax(c, values)
		got, twin := SumFloats(values), 0.0
		portably(func() { twin = SumFloats(values) })
		same(c, oneNaN(got), oneNaN(twin))
		if order(got, plain) != 0 && !(math.Abs(got-plain) < 1e-4) {
			c.Fatalf("the sum of %d %T is %v, want about %v", c.n, values, got, plain)
		}
	}
}

func BenchmarkReduce(b *testing.B) {
	benchmarkReduce(b, "Sum", func(v []int8) { Sum(v) })
	benchmarkReduce(b, "Sum", func(v []int32) { Sum(v) })
	benchmarkReduce(b, "Sum", func(v []int64) { Sum(v) })
	benchmarkReduce(b, "SumFloats", func(v []float32) { SumFloats(v) })
	benchmarkReduce(b, "SumFloats", func(v []float64) { SumFloats(v) })
	benchmarkReduce(b, "MinMax", func(v []int8) { MinMax(v) })
	benchmarkReduce(b, "MinMax", func(v []int32) { MinMax(v) })
	benchmarkReduce(b, "MinMax", func(v []int64) { MinMax(v) })
	benchmarkReduce(b, "MinMax", func(v []float64) { MinMax(v) })
}

func benchmarkReduce[T Number](b *testing.B, name string, kernel func([]T)) {
	benchmark(b, fmt.Sprintf("%s/%T", name, T(0)), func(c *trial) func() {
		values := noise[T](c, c.n)
		Convert(values, noise[int32](c, c.n))
		return func() { kernel(values) }
	})
}
