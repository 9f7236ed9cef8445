package kernel

import (
	"encoding/binary"
	"encoding/hex"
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
		width, seeds, lengths := 2+c.n%3, (*StringSeeds)(noise[uint64](c, 8)), 0
		src, got := noise[byte](c, 1000), noise[uint64](c, c.n*width)
		starts, ends := randomSpans(c, 1000, []uint32{15, 40, 200, 200}[c.n%4])
		want := slices.Clone(got)
		for i, start := range starts {
			text, key := src[start:ends[i]], want[i*width:][:2]
			lengths |= len(text)
			if clear(key); len(text) < 16 {
				bytesOf(key)[15] = byte(copy(bytesOf(key), text))
			} else {
				key[0], key[1] = seeds.hash(text), 0xff<<56|uint64(len(text))
			}
		}
		same(c, []int{PackStrings(got, width, src, starts, ends, seeds)}, []int{lengths})
		same(c, got, want)
	})
}

func TestPadStrings(t *testing.T) {
	forLengths(t, func(c *trial) {
		words := 4 + c.n/2%2*4
		width, lengths := words+c.n%3, 0
		src, got := noise[byte](c, 1000), noise[uint64](c, c.n*width)
		starts, ends := randomSpans(c, 1000, uint32(8*words-1+c.n%2*9))
		want := slices.Clone(got)
		for i, start := range starts {
			text, key := src[start:ends[i]], want[i*width:][:words]
			lengths |= len(text)
			clear(key)
			bytesOf(key)[8*words-1] = byte(copy(bytesOf(key), text[:len(text)%(8*words)]))
		}
		same(c, []int{PadStrings(got, words, width, src, starts, ends)}, []int{lengths})
		same(c, got, want)
	})
}

func TestEveryByteOfAStringChangesItsHash(t *testing.T) {
	seeds := (*StringSeeds)(noise[uint64](newTrial(t, 0, true), 8))
	for size := 16; size < 200; size++ {
		text := make([]byte, size)
		seen := map[uint64]bool{seeds.hash(text): true}
		for i := range text {
			text[i]++
			seen[seeds.hash(text)] = true
			text[i]--
		}
		if len(seen) != size+1 {
			t.Fatalf("%d strings of %d bytes have %d hashes", size+1, size, len(seen))
		}
	}
}

func TestHex(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, got := noise[byte](c, c.n), noise[byte](c, 2*c.n)
		Hex(got, src, (*[16]byte)([]byte("0123456789abcdef")))
		same(c, got, hex.AppendEncode(nil, src))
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
	for name, longest := range map[string]uint32{"short": 15, "long": 100} {
		benchmark(b, name, func(c *trial) func() {
			dst, src := noise[uint64](c, 2*c.n), noise[byte](c, 30_000)
			starts, ends := randomSpans(c, 29_000, longest)
			return func() { PackStrings(dst, 2, src, starts, ends, new(StringSeeds)) }
		})
	}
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
