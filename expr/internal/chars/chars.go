// Package chars works on the characters of UTF-8 text, eight bytes at a time where
// they are ASCII. A character is a code point. Text that is not valid is no error:
// each byte that does not continue a character begins one.
package chars

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func word(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }

// IsASCII reports whether all of text is.
func IsASCII(text []byte) bool {
	for ; len(text) >= 64; text = text[64:] {
		half := word(text) | word(text[8:]) | word(text[16:]) | word(text[24:])
		if (half|word(text[32:])|word(text[40:])|word(text[48:])|word(text[56:]))&highBits != 0 {
			return false
		}
	}
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= word(text)
	}
	if cap(text) >= 8 {
		return (all|front(text))&highBits == 0
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&highBits == 0
}

// front returns a text of under eight bytes, with room for them, as a word.
func front(text []byte) uint64 { return word(text[:8]) & (1<<(8*len(text)&63) - 1) }

// starts counts the characters that begin in eight bytes.
func starts(w uint64) int { return 8 - bits.OnesCount64(w&^(w<<1)&highBits) }

// Count returns the number of characters.
func Count(text []byte) (n int) {
	for ; len(text) >= 8; text = text[8:] {
		n += starts(word(text))
	}
	if cap(text) >= 8 {
		return n + starts(front(text)) - 8 + len(text)
	}
	for _, c := range text {
		if utf8.RuneStart(c) {
			n++
		}
	}
	return n
}

// Skip returns the bytes that the first n characters take, or all that there are.
func Skip(text []byte, n int) (size int) {
	if n <= 0 {
		return 0
	}
	for ; n >= 8 && size+8 <= len(text); size += 8 {
		n -= starts(word(text[size:]))
	}
	for ; size < len(text); size++ {
		if utf8.RuneStart(text[size]) {
			n--
			if n < 0 {
				break
			}
		}
	}
	return size
}

// SkipBack returns where the last n characters begin, or -1 if there are fewer.
func SkipBack(text []byte, n int) int {
	at := len(text)
	for n > 0 {
		at--
		if at < 0 {
			break
		}
		if utf8.RuneStart(text[at]) {
			n--
		}
	}
	return at
}

// Case is lower or upper case.
type Case byte

// The cases, as the first of the ASCII letters that each changes.
const (
	Lower Case = 'A'
	Upper Case = 'a'
)

// convert changes the case of those of eight bytes that come before any that is not ASCII.
func (c Case) convert(w uint64) uint64 {
	return w ^ (w+(0x80-uint64(c))*eachByte)&^(w+(0x80-26-uint64(c))*eachByte)&highBits>>2
}

// ConvertASCII changes the case of text in place, and reports whether it was all
// ASCII. If not, it is left in disorder.
func (c Case) ConvertASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 16; text = text[16:] {
		v, w := word(text), word(text[8:])
		binary.LittleEndian.PutUint64(text, c.convert(v))
		binary.LittleEndian.PutUint64(text[8:], c.convert(w))
		all |= v | w
	}
	for i, b := range text {
		all, text[i] = all|uint64(b), byte(c.convert(uint64(b)))
	}
	return all&highBits == 0
}

// shortRunes holds the other case of the characters of two bytes, first the lower.
var shortRunes = sync.OnceValue(func() *[2][0x800]rune {
	var table [2][0x800]rune
	for r := range rune(len(table[0])) {
		table[0][r], table[1][r] = unicode.ToLower(r), unicode.ToUpper(r)
	}
	table[1]['ß'] = 'ẞ'
	return &table
})

// Append appends text with the case of each character changed to one other.
func (c Case) Append(dst, text []byte) []byte {
	short, long := &shortRunes()[0], unicode.LowerCase
	if c == Upper {
		short, long = &shortRunes()[1], unicode.UpperCase
	}
	for len(text) > 0 {
		if text[0] < utf8.RuneSelf && cap(text) >= 8 {
			w := word(text[:8])
			n := min(bits.TrailingZeros64(w&highBits)/8, len(text))
			dst, text = binary.LittleEndian.AppendUint64(dst, c.convert(w))[:len(dst)+n], text[n:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		switch {
		case int(r) < len(short):
			dst = utf8.AppendRune(dst, short[r])
		case size == 1: // not valid
			dst = append(dst, text[0])
		default:
			dst = utf8.AppendRune(dst, unicode.To(long, r))
		}
		text = text[size:]
	}
	return dst
}

// Append is append, but moves a short text as one block where both have room.
func Append(dst, text []byte) []byte {
	const block = 32
	if at := len(dst); len(text) <= block && cap(text) >= block && cap(dst)-at >= block {
		*(*[block]byte)(dst[at : at+block]) = [block]byte(text[:block])
		return dst[:at+len(text)]
	}
	return append(dst, text...)
}

// Index is bytes.Index, with a shorter way for a single byte.
func Index(text, sought []byte) int {
	if len(sought) == 1 {
		return bytes.IndexByte(text, sought[0])
	}
	return bytes.Index(text, sought)
}

// Part returns the place of the n-th part of text between separators, from 1, or
// from -1 at the end. It is empty if there is no such part. An empty separator
// lies between any two characters.
func Part(text, separator []byte, n int64) (from, to int) {
	if n < 0 && len(separator) == 0 {
		n += int64(Count(text)) + 1
	} else if n < 0 {
		n += int64(bytes.Count(text, separator)) + 2
	}
	if n <= 0 {
		return 0, 0
	}
	if len(separator) == 0 {
		from = Skip(text, int(n-1))
		return from, from + Skip(text[from:], 1)
	}
	for {
		size := Index(text[from:], separator)
		switch n--; {
		case n == 0 && size < 0:
			return from, len(text)
		case n == 0:
			return from, from + size
		case size < 0:
			return 0, 0
		}
		from += size + len(separator)
	}
}
