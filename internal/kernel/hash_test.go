package kernel

import (
	"fmt"
	"slices"
	"testing"
)

func TestHash(t *testing.T) {
	forLengths(t, func(c *trial) {
		width := 1 + c.n%7
		words, seed := numbers[uint64](c, c.n*width), c.Uint64()
		got, want := noise[uint64](c, c.n), make([]uint64, c.n)
		Hash(got, words, width, seed)
		portably(func() { Hash(want, words, width, seed) })
		same(c, got, want)
	})
}

func TestEachInputBitFlipsEachHashBitHalfTheTime(t *testing.T) {
	c := newTrial(t, batchRows, true)
	for width := 1; width <= 4; width++ {
		keys, before, after, seed := noise[uint64](c, c.n*width), make([]uint64, c.n), make([]uint64, c.n), c.Uint64()
		Hash(before, keys, width, seed)
		for in := range 64 * width {
			changed := slices.Clone(keys)
			for row := range c.n {
				changed[row*width+in/64] ^= 1 << (in % 64)
			}
			Hash(after, changed, width, seed)
			for out := range 64 {
				flips := 0
				for i := range after {
					flips += int((before[i] ^ after[i]) >> out & 1)
				}
				if flips < c.n*45/100 || flips > c.n*55/100 {
					t.Fatalf("width %d: bit %d flips bit %d in %d of %d keys", width, in, out, flips, c.n)
				}
			}
		}
	}
}

func BenchmarkHash(b *testing.B) {
	for _, width := range []int{1, 2, 5} {
		benchmark(b, fmt.Sprint("words=", width), func(c *trial) func() {
			dst, keys := noise[uint64](c, c.n), noise[uint64](c, c.n*width)
			return func() { Hash(dst, keys, width, 1) }
		})
	}
}
