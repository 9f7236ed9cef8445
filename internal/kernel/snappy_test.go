package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/klauspost/compress/s2"
)

// repetitive returns bytes with repeats of every short length and distance.
func repetitive(c *trial, n int) []byte {
	data := make([]byte, 0, n+200)
	for len(data) < n {
		for range c.IntN(1 + c.IntN(90)) {
			data = append(data, byte(c.Uint32()))
		}
		if len(data) > 0 {
			distance := 1 + c.IntN(min(len(data), 1<<c.IntN(14)))
			for range c.IntN(100) {
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:n]
}

func snappyElements(data []byte) []byte {
	block := s2.EncodeSnappyBetter(nil, data)
	_, header := binary.Uvarint(block)
	return block[header:]
}

func TestUnsnappy(t *testing.T) {
	forLengths(t, func(c *trial) {
		want := repetitive(c, c.n*30)
		src, got := guarded(c, snappyElements(want)), noise[byte](c, len(want))
		if !Unsnappy(got, src) {
			c.Fatalf("%d bytes: refused", len(want))
		}
		same(c, got, want)
		if c.n > 0 && (Unsnappy(got[1:], src) || Unsnappy(got, src[:len(src)-1])) {
			c.Fatalf("%d bytes: accepted a short buffer", len(want))
		}
	})
}

// shortElements returns a block of literals and copies of up to longest bytes. One in so
// many copies may overlap its source, or be near it.
func shortElements(c *trial, longest, nearEvery int) (block, data []byte) {
	for range 5 * c.n {
		length := 1 + c.IntN(longest)
		if len(data) < 100 || c.IntN(3) == 0 {
			length = min(length, 60)
			for range length {
				data = append(data, byte(c.Uint32()))
			}
			block = append(append(block, byte(length-1)<<2), data[len(data)-length:]...)
			continue
		}
		distance := 65 + c.IntN(min(len(data), 1<<16-1)-64)
		if c.IntN(nearEvery) == 0 {
			distance = 1 + c.IntN(70)
		}
		if length >= 4 && length < 12 && distance < 1<<11 {
			block = append(block, byte(distance>>8<<5|(length-4)<<2|1), byte(distance))
		} else {
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|2), uint16(distance))
		}
		for range length {
			data = append(data, data[len(data)-distance])
		}
	}
	return block, data
}

func TestUnsnappyTakesEveryWidthAndDistance(t *testing.T) {
	forLengths(t, func(c *trial) {
		block, want := shortElements(c, []int{1, 16, 17, 32, 33, 64}[c.n%6], 1<<c.IntN(12))
		src, got := guarded(c, block), noise[byte](c, len(want))
		same(c, []bool{Unsnappy(got, src)}, []bool{true})
		same(c, got, want)
		if c.n > 0 {
			same(c, []bool{Unsnappy(got[1+c.IntN(len(got)):], src)}, []bool{false})
			agreesOnDamage(c, got, src)
		}
	})
}

func TestUnsnappyTakesFourByteDistances(t *testing.T) {
	forLengths(t, func(c *trial) {
		want := bytes.Clone(noise[byte](c, 50))
		src := append([]byte{49 << 2}, want...)
		for range c.n {
			length, distance := 1+c.IntN(64), 1+c.IntN(len(want))
			src = binary.LittleEndian.AppendUint32(append(src, byte(length-1)<<2|3), uint32(distance))
			for range length {
				want = append(want, want[len(want)-distance])
			}
		}
		got := noise[byte](c, len(want))
		same(c, []bool{Unsnappy(got, guarded(c, src))}, []bool{true})
		same(c, got, want)
		if c.n > 0 {
			src[51+5*c.IntN(c.n)+4] = 0xff // before the start
			same(c, []bool{Unsnappy(got, guarded(c, src))}, []bool{false})
		}
	})
}

func TestUnsnappyAgreesWithItsTwinOnDamage(t *testing.T) {
	forLengths(t, func(c *trial) {
		src := guarded(c, snappyElements(repetitive(c, 1+c.n*30)))
		agreesOnDamage(c, noise[byte](c, 1+c.n*30), src)
	})
}

func agreesOnDamage(c *trial, got, src []byte) {
	want := make([]byte, len(got))
	for range 8 {
		at := c.IntN(len(src))
		intact := src[at]
		src[at] = byte(c.Uint32())
		var wantOK bool
		portably(func() { wantOK = Unsnappy(want, src) })
		if ok := Unsnappy(got, src); ok != wantOK || ok && !bytes.Equal(got, want) {
			c.Fatalf("%d bytes, damaged at %d: got %v, want %v and the same bytes", len(got), at, ok, wantOK)
		}
		src[at] = intact
	}
}

func BenchmarkUnsnappy(b *testing.B) {
	benchmark(b, "digits", func(c *trial) func() {
		var text []byte
		for range 10 * c.n {
			text = fmt.Appendf(text, "\x0c\x00\x00\x00id%010d", c.IntN(100_000))
		}
		src := snappyElements(text)
		return func() { Unsnappy(text, src) }
	})
}
