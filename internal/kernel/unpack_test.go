package kernel

import (
	"fmt"
	"slices"
	"testing"
)

func TestUnpack(t *testing.T) {
	forLengths(t, func(c *trial) {
		if c.n > 70 && c.n != 504 {
			return
		}
		for width := range 65 {
			c.fenced = 0
			checkUnpack(c, width, 0)
			checkUnpack(c, width, c.IntN(40))
		}
	})
}

func checkUnpack(c *trial, width, spare int) {
	size := (c.n*width + 7) / 8
	src, want, want32 := noise[byte](c, size+spare), make([]uint64, c.n), make([]uint32, c.n)
	for bit := range c.n * width {
		want[bit/width] |= uint64(src[bit/8]>>(bit%8)&1) << (bit % width)
		want32[bit/width] = uint32(want[bit/width])
	}
	got, got32 := noise[uint64](c, c.n), noise[uint32](c, c.n)
	Unpack64(got, src, width)
	same(c, got, want)
	if size > 0 {
		panics(c, func() { Unpack64(got, src[:size-1], width) })
	}
	if width > 32 {
		return
	}
	greatest := Unpack32(got32, src, width)
	same(c, got32, want32)
	same(c, []uint32{greatest}, []uint32{slices.Max(append(want32, 0))})
	if size > 0 {
		panics(c, func() { Unpack32(got32, src[:size-1], width) })
	}
}

func BenchmarkUnpack(b *testing.B) {
	for _, width := range []int{3, 12, 20} {
		for _, n := range []int{8, 256} {
			benchmark(b, fmt.Sprintf("32/width=%d/n=%d", width, n), func(c *trial) func() {
				dst, src := noise[uint32](c, n), noise[byte](c, 4096)
				return func() { Unpack32(dst, src, width) }
			})
		}
	}
	for _, width := range []int{12, 40} {
		benchmark(b, fmt.Sprintf("64/width=%d/n=256", width), func(c *trial) func() {
			dst, src := noise[uint64](c, 256), noise[byte](c, 4096)
			return func() { Unpack64(dst, src, width) }
		})
	}
}
