package kernel

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

// randomSpans returns spans of up to longest among size bytes.
func randomSpans(c *trial, size, longest uint32) (starts, ends []uint32) {
	starts, ends = randomIndexes(c, int(size)+1), noise[uint32](c, c.n)
	for i, start := range starts {
		ends[i] = min(start+c.Uint32N(longest+1), size)
	}
	return starts, ends
}

func TestConcatenate(t *testing.T) {
	forLengths(t, func(c *trial) {
		src := noise[byte](c, 1000)
		starts, ends := randomSpans(c, 1000, 19+uint32(c.n%3)*64)
		var want []byte
		for i, start := range starts {
			want = append(want, src[start:ends[i]]...)
		}
		got := noise[byte](c, len(want))
		Concatenate(got, src, starts, ends)
		same(c, got, want)
	})
}

func TestRepeatsEvery(t *testing.T) {
	forLengths(t, func(c *trial) {
		step := 4 + c.IntN(20)
		src := noise[byte](c, (c.n+1)*step)
		for at := step; at < len(src); at += step {
			copy(src[at:], src[:4])
		}
		intact := RepeatsEvery(src, step)
		src[c.IntN(c.n+1)*step+c.IntN(4)]++
		same(c, []bool{intact, RepeatsEvery(src, step)}, []bool{true, c.n == 0})
	})
}

func BenchmarkRepeatsEvery(b *testing.B) {
	benchmark(b, "step=19", func(c *trial) func() {
		src := make([]byte, 19*c.n)
		return func() { RepeatsEvery(src, 19) }
	})
}

func TestPackStrings(t *testing.T) {
	forLengths(t, func(c *trial) {
		if c.n == 0 {
			return
		}
		width, short := 2+c.n%3, c.IntN(c.n+1)
		src, got := noise[byte](c, 300), noise[uint64](c, c.n*width)
		starts, ends := randomSpans(c, 300, 15)
		if short < c.n {
			starts[short], ends[short] = 1, 17
		}
		want := slices.Clone(got)
		for i, start := range starts[:short] {
			key := bytesOf(want[i*width:][:2])
			clear(key)
			key[15] = byte(copy(key, src[start:ends[i]]))
		}
		same(c, []int{PackStrings(got, width, src, starts, ends)}, []int{short})
		same(c, got, want)
	})
}

func TestSpansEqual(t *testing.T) {
	forLengths(t, func(c *trial) {
		const size = 1000
		a := noise[byte](c, size)
		b := guarded(c, append([]byte{0}, a...))
		inA, lengths := randomSpans(c, size, 200)
		inB := noise[uint32](c, c.n)
		for i, start := range inA {
			inB[i], lengths[i] = start+1, lengths[i]-start
		}
		same(c, []bool{SpansEqual(a, b, inA, inB, lengths)}, []bool{true})
		changed, want := c.Uint32N(size), true
		a[changed]++
		for i, start := range inA {
			want = want && changed-start >= lengths[i]
		}
		same(c, []bool{SpansEqual(a, b, inA, inB, lengths)}, []bool{want})
	})
}

func BenchmarkPackStrings(b *testing.B) {
	benchmark(b, "words=2", func(c *trial) func() {
		dst, src := noise[uint64](c, 2*c.n), noise[byte](c, 30_000)
		starts, ends := randomSpans(c, 29_000, 15)
		return func() { PackStrings(dst, 2, src, starts, ends) }
	})
}

func BenchmarkSpansEqual(b *testing.B) {
	benchmark(b, "bytes=50", func(c *trial) func() {
		text, lengths := noise[byte](c, 30_000), slices.Repeat([]uint32{50}, c.n)
		other, starts := slices.Clone(text), randomIndexes(c, 29_000)
		return func() { SpansEqual(text, other, starts, starts, lengths) }
	})
}

func TestPrefixes(t *testing.T) {
	forLengths(t, func(c *trial) {
		size := []uint32{5, 8, 3000}[c.n%3]
		src, got, want := noise[byte](c, int(size)), noise[uint64](c, c.n), make([]uint64, c.n)
		starts, ends := randomSpans(c, size, 40)
		for i, start := range starts {
			var padded [8]byte
			copy(padded[:], src[start:ends[i]])
			want[i] = binary.BigEndian.Uint64(padded[:])
		}
		Prefixes(got, src, starts, ends)
		same(c, got, want)
	})
}

func BenchmarkPrefixes(b *testing.B) {
	benchmark(b, "bytes=15", func(c *trial) func() {
		dst, src := noise[uint64](c, c.n), noise[byte](c, 30_000)
		starts, ends := randomSpans(c, 29_000, 15)
		return func() { Prefixes(dst, src, starts, ends) }
	})
}

func TestContains(t *testing.T) {
	forLengths(t, func(c *trial) {
		const size = 2000
		src, got := noise[byte](c, size), noise[uint64](c, Words(c.n))
		for i := range src {
			src[i] %= 2 + byte(c.n%3)
		}
		starts, ends := randomSpans(c, size, 200)
		sought := guarded(c, src[c.IntN(size-40):][:c.n%35])
		Contains(got, src, starts, ends, sought)
		same(c, got, bitmapOf(c, c.n, func(i int) bool { return bytes.Contains(src[starts[i]:ends[i]], sought) }))
	})
}

func BenchmarkContains(b *testing.B) {
	benchmark(b, "bytes=50", func(c *trial) func() {
		dst, src := noise[uint64](c, Words(c.n)), noise[byte](c, 30_000)
		starts, ends := randomSpans(c, 29_000, 100)
		return func() { Contains(dst, src, starts, ends, src[:6]) }
	})
}
