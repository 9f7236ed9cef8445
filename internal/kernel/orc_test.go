package kernel

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/mem"
)

// bigEndianValues unpacks n values a bit at a time.
func bigEndianValues[T int32 | int64](src []byte, n, width int, zigzag bool) []T {
	values := make([]T, n)
	for i := range values {
		var value uint64
		for bit := i * width; bit < (i+1)*width; bit++ {
			value = value<<1 | uint64(src[bit/8]>>(7-bit%8)&1)
		}
		if zigzag {
			value = value>>1 ^ -(value & 1)
		}
		values[i] = T(value)
	}
	return values
}

func TestUnpackBigEndian(t *testing.T) {
	t.Run("int32", testUnpackBigEndian[int32])
	t.Run("int64", testUnpackBigEndian[int64])
}

func testUnpackBigEndian[T int32 | int64](t *testing.T) {
	forLengths(t, func(c *trial) {
		bytes, got := noise[byte](c, c.n*8+40), noise[T](c, c.n)
		for width := 1; width <= 8*mem.SizeOf[T](); width++ {
			size, zigzag := (c.n*width+7)/8+c.IntN(2)*c.IntN(40), c.IntN(2) == 0
			src := bytes[:size]
			if c.atEnd {
				src = bytes[len(bytes)-size:]
			}
			UnpackBigEndian(got, src, width, zigzag)
			same(c, got, bigEndianValues[T](src, c.n, width, zigzag))
		}
		if c.n > 0 {
			panics(c, func() { UnpackBigEndian(got, bytes[:c.n-1], 8, false) })
			panics(c, func() { UnpackBigEndian(got, bytes, 0, false) })
		}
	})
}

// simpleRunsOf returns runs of up to longest values, at least n in all, and those values.
func simpleRunsOf[T int32 | int64](c *trial, n, longest int, zigzag bool) (src []byte, values []T) {
	for len(values) < n {
		body := make([]byte, 4*longest)
		for i := range body {
			body[i] = byte(c.Uint32())
		}
		if code := c.IntN(28); code != 26 && c.IntN(2) == 0 {
			count, width := c.IntN(longest)+1, int(directWidths[code])
			src = binary.BigEndian.AppendUint16(src, uint16(1<<14|code<<9|(count-1)))
			src = append(src, body[:(count*width+7)/8]...)
			values = append(values, bigEndianValues[T](body, count, width, zigzag)...)
			continue
		}
		count, size := c.IntN(8)+3, c.IntN(4)+1
		src = append(append(src, byte((size-1)<<3|(count-3))), body[:size]...)
		for range count {
			values = append(values, bigEndianValues[T](body, 1, 8*size, zigzag)...)
		}
	}
	return src, values
}

func TestSimpleRuns(t *testing.T) {
	t.Run("int32", testSimpleRuns[int32])
	t.Run("int64", testSimpleRuns[int64])
}

func testSimpleRuns[T int32 | int64](t *testing.T) {
	forLengths(t, func(c *trial) {
		zigzag, longest := c.IntN(2) == 0, min(c.n/4+1, 512)
		runs, values := simpleRunsOf[T](c, c.n+c.IntN(2)*1000, longest, zigzag)
		got, want := noise[T](c, c.n), make([]T, c.n)
		for i, src := range [][]byte{guarded(c, runs), noise[byte](c, 8*c.n)} {
			var wantCount, wantSize int
			count, size := SimpleRuns(got, src, zigzag)
			portably(func() { wantCount, wantSize = SimpleRuns(want, src, zigzag) })
			same(c, []int{count, size}, []int{wantCount, wantSize})
			same(c, got[:count], want[:count])
			if i > 0 {
				continue
			}
			same(c, got[:count], values[:count])
			if c.n-count >= 16+max(longest, 10) && len(src)-size >= 96+2+4*longest {
				c.Fatalf("%d rows: stopped after %d values for no reason", c.n, count)
			}
		}
	})
}

// varintsOf returns n zigzag varints of up to the given bits, their starts and their values.
func varintsOf(c *trial, n, most int) (src []byte, starts []uint32, values []int64) {
	for range n {
		value := int64(c.Uint64()) >> (63 - c.IntN(most))
		starts, values = append(starts, uint32(len(src))), append(values, value)
		src = binary.AppendVarint(src, value)
	}
	return src, starts, values
}

func TestFindVarints(t *testing.T) {
	forLengths(t, func(c *trial) {
		whole, starts, _ := varintsOf(c, c.n, 64)
		starts = append(starts, uint32(len(whole)))
		for range c.IntN(2) * c.IntN(150) {
			whole = append(whole, 0x80) // one that never ends
		}
		src := guarded(c, whole)
		for _, n := range []int{c.IntN(c.n + 1), c.n, c.n + 1} {
			got, count := noise[uint64](c, Words(len(src))), min(n, c.n)
			found, size := FindVarints(got, src, n)
			same(c, []int{found, size}, []int{count, int(starts[count])})
			want := make([]uint64, Words(size))
			for _, start := range starts[:count] {
				want[start/64] |= 1 << (start % 64)
			}
			same(c, got[:len(want)], want)
		}
	})
}

func TestGatherVarints(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, starts, values := varintsOf(c, c.n, 56)
		got := noise[int64](c, c.n)
		same(c, got[:GatherVarints(got, guarded(c, src), guarded(c, starts))], values)
		if c.n == 0 {
			return
		}
		long := c.IntN(c.n)
		starts[long] = uint32(len(src))
		same(c, got[:GatherVarints(got, guarded(c, binary.AppendVarint(src, 1<<55)), starts)], values[:long])
		starts[long] = uint32(len(src) + 1)
		panics(c, func() { GatherVarints(got, guarded(c, src), starts) })
	})
}

func BenchmarkORC(b *testing.B) {
	for _, width := range []int{4, 24} {
		benchmark(b, fmt.Sprint("unpack32/width=", width), func(c *trial) func() {
			dst, src := noise[int32](c, c.n), noise[byte](c, c.n*4)
			return func() { UnpackBigEndian(dst, src, width, true) }
		})
	}
	benchmark(b, "unpack64/width=24", func(c *trial) func() {
		dst, src := noise[int64](c, c.n), noise[byte](c, c.n*4)
		return func() { UnpackBigEndian(dst, src, 24, true) }
	})
	benchmark(b, "simpleRuns", func(c *trial) func() {
		src, _ := simpleRunsOf[int32](c, 2*c.n, 20, true)
		dst := noise[int32](c, c.n)
		return func() { SimpleRuns(dst, src, true) }
	})
	benchmark(b, "findVarints", func(c *trial) func() {
		src, _, _ := varintsOf(c, c.n, 28)
		starts := noise[uint64](c, Words(len(src)))
		return func() { FindVarints(starts, src, c.n) }
	})
	benchmark(b, "gatherVarints", func(c *trial) func() {
		src, starts, values := varintsOf(c, c.n, 28)
		return func() { GatherVarints(values, src, starts) }
	})
}
