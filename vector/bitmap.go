package vector

import (
	"iter"
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// Bitmap has a bit for each row, in Arrow's order. It has just enough words, and
// the bits past the last row are zero.
type Bitmap []uint64

// Resize returns a bitmap for n rows with arbitrary content, in b's memory if
// that is large enough. The caller must write every word.
func (b Bitmap) Resize(n int) Bitmap { return mem.Resize(b, kernel.Words(n)) }

// Get reports whether a row's bit is set.
func (b Bitmap) Get(row int) bool { return b[uint(row)/64]>>(uint(row)%64)&1 != 0 }

// Set sets a row's bit.
func (b Bitmap) Set(row int) { b[uint(row)/64] |= 1 << (uint(row) % 64) }

// Clear clears a row's bit.
func (b Bitmap) Clear(row int) { b[uint(row)/64] &^= 1 << (uint(row) % 64) }

// Count returns the number of set bits.
func (b Bitmap) Count() int { return kernel.Count(b) }

// Ones yields the rows whose bit is set, in order.
func (b Bitmap) Ones() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(w*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// SetRange sets the bits of rows [from, to).
func (b Bitmap) SetRange(from, to int) {
	if from >= to {
		return
	}
	words := b[uint(from)/64 : uint(to-1)/64+1]
	head, tail := ^uint64(0)<<(uint(from)%64), ^uint64(0)>>(63-uint(to-1)%64)
	for w := range words[:len(words)-1] {
		words[w], head = words[w]|head, ^uint64(0)
	}
	words[len(words)-1] |= head & tail
}

// And sets b to x AND y. Like Or, AndNot and Not, it allows b to be an operand.
func (b Bitmap) And(x, y Bitmap) {
	for w := range b {
		b[w] = x[w] & y[w]
	}
}

// Or sets b to x OR y.
func (b Bitmap) Or(x, y Bitmap) {
	for w := range b {
		b[w] = x[w] | y[w]
	}
}

// AndNot sets b to x AND NOT y.
func (b Bitmap) AndNot(x, y Bitmap) {
	for w := range b {
		b[w] = x[w] &^ y[w]
	}
}

// Not sets b to the complement of the n rows of x.
func (b Bitmap) Not(x Bitmap, n int) {
	for w := range b {
		b[w] = ^x[w]
	}
	if n%64 != 0 {
		b[len(b)-1] &= 1<<(n%64) - 1
	}
}

// Put copies n bits of src, from its bit offset on, to the rows from at on,
// whose bits must be clear.
func (b Bitmap) Put(at int, src []byte, offset, n int) {
	const step = 56 // what one unaligned load is sure to hold
	done := 0
	if at%8 == 0 && offset%8 == 0 && n >= 64 {
		done = 8 * copy(b.Bytes()[at/8:][:n/8], src[offset/8:])
	}
	for ; done < n; done += step {
		from, to, count := uint(offset+done), uint(at+done), uint(min(step, n-done))
		word := kernel.LoadWord(src, int(from/8)) >> (from % 8) & (1<<count - 1)
		b[to/64] |= word << (to % 64)
		if to%64+count > 64 {
			b[to/64+1] |= word >> (64 - to%64)
		}
	}
}

// Bytes views the bitmap as bytes, the form that Arrow and Put take.
func (b Bitmap) Bytes() []byte { return mem.Cast[byte](b) }
