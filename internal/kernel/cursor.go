package kernel

import (
	"bytes"

	"github.com/sluice/sluice/internal/mem"
)

// A Cursor is a place in one of many strings that lie in the same bytes. The kernels on
// cursors take one step of a search in all those strings. They keep the cursors that pass in
// their order and in the same memory, and have no branch that depends on a short string.
type Cursor struct {
	At, End   uint32
	Row, Mark uint32 // are the caller's
}

// vectorBytes is the longest text that one comparison of vectors covers.
const vectorBytes = 32

// Seek moves each cursor to the next occurrence of sought, and drops those that have none.
func Seek(cursors []Cursor, src, sought []byte) []Cursor {
	var padded [vectorBytes]byte
	fits := len(sought) > 0 && copy(padded[:], sought) == len(sought)
	kept := 0
	for i := 0; i < len(cursors); i++ {
		if useAVX2 && fits {
			i, kept = seekAVX2(mem.Cast[byte](cursors), src, &padded, len(sought), i, kept)
			if i == len(cursors) {
				break
			}
		}
		c := cursors[i]
		skipped := bytes.Index(src[c.At:c.End], sought)
		c.At += uint32(skipped)
		cursors[kept] = c
		kept += int(Bit(skipped >= 0))
	}
	return cursors[:kept]
}

// A ByteSet is some of the 256 bytes. The zero ByteSet is empty.
type ByteSet struct {
	has     [256]bool
	nibbles [32]byte // for each top bit and low half of a byte, a bit for each value of its other bits
}

// NewByteSet returns the bytes that pass a test.
func NewByteSet(has func(c byte) bool) *ByteSet {
	s := new(ByteSet)
	for c := range s.has {
		s.has[c] = has(byte(c))
		s.nibbles[c>>7<<4|c&15] |= byte(Bit(s.has[c])) << (c >> 4 & 7)
	}
	return s
}

// Has reports whether c is in the set.
func (s *ByteSet) Has(c byte) bool { return s.has[c] }

// Skip moves each cursor past the bytes of a set, and returns how many all have passed.
func Skip(cursors []Cursor, src []byte, set *ByteSet) (passed int) {
	for i := 0; i < len(cursors); i++ {
		if useAVX2 {
			i, passed = skipAVX2(mem.Cast[byte](cursors), src, &set.nibbles, i, passed)
			if i == len(cursors) {
				break
			}
		}
		c := &cursors[i]
		text, n := src[c.At:c.End], 0
		for n < len(text) && set.has[text[n]] {
			n++
		}
		c.At += uint32(n)
		passed += n
	}
	return passed
}

// A Stencil is a short text that has a range of bytes in each place. The zero Stencil is empty.
type Stencil struct {
	ranges [2][vectorBytes]byte // each one's least byte, and how many others it has
	size   int
}

// Len returns the number of places.
func (s *Stencil) Len() int { return s.size }

// Room returns how many more places the stencil can have.
func (s *Stencil) Room() int { return vectorBytes - s.size }

// Add appends a place for the bytes from least to greatest.
func (s *Stencil) Add(least, greatest byte) {
	s.ranges[0][s.size], s.ranges[1][s.size] = least, greatest-least
	s.size++
}

func (s *Stencil) starts(text []byte) bool {
	if len(text) < s.size {
		return false
	}
	for i, c := range text[:s.size] {
		if c-s.ranges[0][i] > s.ranges[1][i] {
			return false
		}
	}
	return true
}

// Expect moves each cursor past the text of a stencil, and drops those that are at another.
func Expect(cursors []Cursor, src []byte, s *Stencil) []Cursor {
	kept := 0
	for i := 0; i < len(cursors); i++ {
		if useAVX2 {
			i, kept = expectAVX2(mem.Cast[byte](cursors), src, &s.ranges, s.size, i, kept)
			if i == len(cursors) {
				break
			}
		}
		c := cursors[i]
		fits := s.starts(src[c.At:c.End])
		c.At += uint32(s.size)
		cursors[kept] = c
		kept += int(Bit(fits))
	}
	return cursors[:kept]
}
