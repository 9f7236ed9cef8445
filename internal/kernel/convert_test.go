package kernel

import (
	"fmt"
	"slices"
	"testing"
)

func TestConvert(t *testing.T) {
	forLengths(t, checkConvertInteger[int8])
	forLengths(t, checkConvertInteger[int16])
	forLengths(t, checkConvertInteger[int32])
	forLengths(t, checkConvertInteger[int64])
	forLengths(t, checkConvertInteger[uint8])
	forLengths(t, checkConvertInteger[uint16])
	forLengths(t, checkConvertInteger[uint32])
	forLengths(t, checkConvertInteger[uint64])
	forLengths(t, checkConvert[float64, float32])
	forLengths(t, checkConvert[float32, float64])
	forLengths(t, checkConvert[float64, float64])
}

func checkConvertInteger[From Integer](c *trial) {
	checkConvert[int8, From](c)
	checkConvert[uint16, From](c)
	checkConvert[int32, From](c)
	checkConvert[int64, From](c)
	checkConvert[uint64, From](c)
	checkConvert[float32, From](c)
	checkConvert[float64, From](c)
}

func checkConvert[To, From Number](c *trial) {
	src, got, want := numbers[From](c, c.n), noise[To](c, c.n), make([]To, c.n)
	for i, v := range src {
		want[i] = To(v)
	}
	Convert(got, src)
	same(c, got, want)
	if c.n > 0 {
		panics(c, func() { Convert(got[1:], src) })
	}
}

func TestFill(t *testing.T) {
	forLengths(t, checkFill[uint8])
	forLengths(t, checkFill[uint32])
	forLengths(t, checkFill[uint64])
	forLengths(t, checkFill[[3]uint32])
	forLengths(t, checkFill[[2]uint64])
}

func checkFill[T any](c *trial) {
	got, value := noise[T](c, c.n), noise[T](c, 1)
	Fill(got, value[0])
	same(c, got, slices.Repeat(value, c.n))
}

func BenchmarkConvert(b *testing.B) {
	benchmarkConvert[int32, int8](b)
	benchmarkConvert[int64, int32](b)
	benchmarkConvert[int32, int64](b)
	benchmarkConvert[uint64, uint32](b)
	benchmarkConvert[float64, int32](b)
	benchmarkConvert[float64, int64](b)
	benchmarkConvert[float64, float32](b)
}

func benchmarkConvert[To, From Number](b *testing.B) {
	benchmark(b, fmt.Sprintf("%T-%T", From(0), To(0)), func(c *trial) func() {
		dst, src := noise[To](c, c.n), numbers[From](c, c.n)
		return func() { Convert(dst, src) }
	})
}

func BenchmarkFill(b *testing.B) {
	for _, n := range []int{100, 500, batchRows} {
		benchmark(b, fmt.Sprint("n=", n), func(c *trial) func() {
			dst := noise[uint32](c, n)
			return func() { Fill(dst, 7) }
		})
	}
}
