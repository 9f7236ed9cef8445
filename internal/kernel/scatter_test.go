package kernel

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
)

func TestAddAt(t *testing.T) {
	forLengths(t, func(c *trial) {
		checkAddAt(c, numbers[int32](c, c.n))
		checkAddAt(c, numbers[int64](c, c.n))
	})
}

func checkAddAt[T int32 | int64](c *trial, values []T) {
	const entries = 9
	got, indexes := numbers[int64](c, entries), randomIndexes(c, entries)
	want, gotWraps, wantWraps := slices.Clone(got), make([]bool, c.n), make([]bool, c.n)
	for i, index := range indexes {
		wantWraps[i] = !new(big.Int).Add(big.NewInt(want[index]), big.NewInt(int64(values[i]))).IsInt64()
		want[index] += int64(values[i])
	}
	for i := 0; i < c.n; {
		added, wrapped := AddAt(got, indexes[i:], values[i:])
		i += added
		gotWraps[i-1] = wrapped
	}
	same(c, got, want)
	same(c, gotWraps, wantWraps)
	clear(values)
	refusesIndexes(c, indexes, entries, func() { AddAt(got, indexes, values) })
}

// checkScatter compares a kernel with what it should do to one element.
func checkScatter[T Number](c *trial, kernel func(dst []T, indexes []uint32, values []T), fold func(old, value T) T) {
	const entries = 30
	got, indexes, values := noise[T](c, entries), randomIndexes(c, entries), numbers[T](c, c.n)
	if isFloat[T]() { // which NaN comes of two is not defined
		for _, floats := range [][]T{got, values} {
			for i := range floats {
				floats[i] = T(c.NormFloat64())
			}
		}
	}
	want := slices.Clone(got)
	for i, index := range indexes {
		want[index] = fold(want[index], values[i])
	}
	kernel(got, indexes, values)
	same(c, got, want)
	refusesIndexes(c, indexes, entries, func() { kernel(got, indexes, values) })
	refusesIndexes(c, indexes, 0, func() { kernel(nil, indexes, values) })
}

func checkExtremes[T Number](c *trial) {
	checkScatter(c, MinAt[T], func(old, value T) T { return min(old, value) })
	checkScatter(c, MaxAt[T], func(old, value T) T { return max(old, value) })
}

func countAt(counts []int64, indexes []uint32, _ []int64) { CountAt(counts, indexes) }

func markAt(marks []uint8, indexes []uint32, _ []uint8) { MarkAt(marks, indexes) }

func TestScatter(t *testing.T) {
	forLengths(t, func(c *trial) {
		checkScatter(c, AddFloatsAt, func(old, value float64) float64 { return old + value })
		checkScatter(c, countAt, func(old, _ int64) int64 { return old + 1 })
		checkScatter(c, markAt, func(_, _ uint8) uint8 { return 1 })
		checkExtremes[int32](c)
		checkExtremes[int64](c)
		checkExtremes[uint32](c)
	})
}

func BenchmarkScatter(b *testing.B) {
	benchmarkScatter(b, "add", func(sums []int64, indexes []uint32, values []int64) { AddAt(sums, indexes, values) })
	benchmarkScatter(b, "addFloats", AddFloatsAt)
	benchmarkScatter(b, "count", countAt)
	benchmarkScatter(b, "mark", markAt)
	benchmarkScatter(b, "max4", MaxAt[int32])
	benchmarkScatter(b, "min8", MinAt[int64])
}

func benchmarkScatter[T Number](b *testing.B, name string, kernel func(dst []T, indexes []uint32, values []T)) {
	for _, groups := range []int{100, 100_000} {
		benchmark(b, fmt.Sprintf("%s/groups=%d", name, groups), func(c *trial) func() {
			dst, indexes, values := make([]T, groups), randomIndexes(c, groups), slices.Repeat([]T{1}, c.n)
			return func() { kernel(dst, indexes, values) }
		})
	}
}
