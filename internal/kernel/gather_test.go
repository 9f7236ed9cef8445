package kernel

import (
	"fmt"
	"math"
	"testing"
)

func randomIndexes(c *trial, entries int) []uint32 {
	indexes := noise[uint32](c, c.n)
	for i := range indexes {
		indexes[i] %= uint32(entries)
	}
	return indexes
}

// refusesIndexes requires call to panic with each kind of index past entries.
func refusesIndexes(c *trial, indexes []uint32, entries int, call func()) {
	if c.n == 0 {
		return
	}
	row := c.IntN(c.n)
	for _, indexes[row] = range []uint32{uint32(entries), 1 << 16, 1 << 31, math.MaxUint32} {
		panics(c, call)
	}
}

func TestGather(t *testing.T) {
	for _, entries := range []int{1, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 1000} {
		forLengths(t, func(c *trial) {
			checkGather[uint8](c, entries)
			checkGather[uint32](c, entries)
			checkGather[uint64](c, entries)
			checkGather[[2]uint64](c, entries)
		})
	}
}

func checkGather[T any](c *trial, entries int) {
	src, indexes, got, want := noise[T](c, entries), randomIndexes(c, entries), noise[T](c, c.n), make([]T, c.n)
	for i, index := range indexes {
		want[i] = src[index]
	}
	Gather(got, src, indexes)
	same(c, got, want)
	if inPlace, ok := any(guarded(c, indexes)).([]T); ok {
		Gather(inPlace, src, any(inPlace).([]uint32))
		same(c, inPlace, want)
	}
	refusesIndexes(c, indexes, entries, func() { Gather(got, src, indexes) })
	refusesIndexes(c, indexes, 0, func() { Gather(got, nil, indexes) })
}

func TestGatherBits(t *testing.T) {
	for _, entries := range []int{0, 64, 128, 192, 256, 320, spelledEntries, spelledEntries + 64} {
		forLengths(t, func(c *trial) {
			src, got := noise[uint64](c, entries/64), noise[uint64](c, Words(c.n))
			indexes := randomIndexes(c, max(entries, 1))
			if entries > 0 {
				GatherBits(got, src, indexes)
				same(c, got, bitmapOf(c, c.n, func(i int) bool { return isSet(src, int(indexes[i])) }))
			}
			refusesIndexes(c, indexes, entries, func() { GatherBits(got, src, indexes) })
		})
	}
}

func TestCombine(t *testing.T) {
	forLengths(t, func(c *trial) {
		high, low, radix, want := numbers[uint32](c, c.n), numbers[uint32](c, c.n), c.Uint32(), make([]uint32, c.n)
		for i := range want {
			want[i] = high[i]*radix + low[i]
		}
		got := noise[uint32](c, c.n)
		Combine(got, high, low, radix)
		same(c, got, want)
		Combine(high, high, low, radix)
		same(c, high, want)
	})
}

func TestGatherKeys(t *testing.T) {
	forLengths(t, func(c *trial) {
		const entries = 50
		width := 1 + c.n%7
		src, indexes, got := noise[uint64](c, entries*width), randomIndexes(c, entries), noise[uint64](c, c.n*width)
		var want []uint64
		for _, index := range indexes {
			want = append(want, src[int(index)*width:][:width]...)
		}
		GatherKeys(got, src, indexes, width)
		same(c, got, want)
		refusesIndexes(c, indexes, entries, func() { GatherKeys(got, src, indexes, width) })
	})
}

func BenchmarkGatherKeys(b *testing.B) {
	for _, width := range []int{2, 5} {
		benchmark(b, fmt.Sprint("words=", width), func(c *trial) func() {
			dst, src, indexes := noise[uint64](c, c.n*width), noise[uint64](c, c.n*width), randomIndexes(c, c.n)
			return func() { GatherKeys(dst, src, indexes, width) }
		})
	}
}

func BenchmarkGather(b *testing.B) {
	for _, entries := range []int{8, 32, 64, 1000, 100_000} {
		benchmarkGather(b, "4", entries, entries, Gather[uint32])
		benchmarkGather(b, "8", entries, entries, Gather[uint64])
	}
	for _, entries := range []int{32, 256, 2500, 100_000} {
		benchmarkGather(b, "bits", entries, Words(entries), GatherBits)
	}
}

func benchmarkGather[T any](b *testing.B, name string, entries, size int, kernel func(dst, src []T, at []uint32)) {
	benchmark(b, fmt.Sprintf("%s/entries=%d", name, entries), func(c *trial) func() {
		dst, src, indexes := noise[T](c, c.n), noise[T](c, size), randomIndexes(c, entries)
		return func() { kernel(dst, src, indexes) }
	})
}

func BenchmarkCombine(b *testing.B) {
	benchmark(b, "uint32", func(c *trial) func() {
		high, low := noise[uint32](c, c.n), noise[uint32](c, c.n)
		return func() { Combine(high, high, low, 7) }
	})
}
