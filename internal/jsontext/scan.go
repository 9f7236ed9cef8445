// Package jsontext checks JSON, finds values in it by their paths, and rewrites them, all
// without building a tree. As DuckDB does, it also takes NaN, Infinity and a comma after
// the last item.
//
// The functions that scan take a place in the text and return the place after what they
// have read, or a negative one if that is not valid.
package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 1000

const invalid = -1

// A Span is the bytes [From, To) of a text. The zero Span stands for no value.
type Span struct{ From, To uint32 }

// Of returns the span's bytes.
func (s Span) Of(text []byte) []byte { return text[s.From:s.To] }

// Valid reports whether text is one JSON value.
func Valid(text []byte) bool { return new(Finder).Find(text) }

// value scans any value, and notes the places of those that are sought within it.
func (f *Finder) value(text []byte, at int, sought *branch, depth int) (end int) {
	if uint(at) >= uint(len(text)) {
		return invalid
	}
	switch text[at] {
	case '"':
		end, _ = scanString(text, at)
	case '{':
		end = f.object(text, at, sought, depth+1)
	case '[':
		end = f.array(text, at, sought, depth+1)
	default:
		end = scanAtom(text, at)
	}
	if sought != nil {
		f.found[sought.slot] = Span{uint32(at), uint32(end)}
	}
	return end
}

func (f *Finder) object(text []byte, at int, sought *branch, depth int) int {
	if depth > MaxDepth {
		return invalid
	}
	var usual []usualKey
	if sought != nil {
		usual = sought.usual
	}
	for position := 0; ; position++ {
		var member *branch
		if position < len(usual) && usual[position].isAt(text, at) {
			member, at = usual[position].member, at+usual[position].size
		} else if next := skipSpace(text, at+1); byteAt(text, next) == '}' {
			return next + 1
		} else {
			member, at = f.key(text, at, sought, position)
		}
		if member != nil && f.found[member.slot] != (Span{}) { // the first of equal keys counts
			member = nil
		}
		at = skipSpace(text, at)
		if member == nil && byteAt(text, at) == '"' {
			at, _ = scanString(text, at)
		} else {
			at = f.value(text, at, member, depth)
		}
		at = skipSpace(text, at)
		if c := byteAt(text, at); c == '}' {
			return at + 1
		} else if c != ',' {
			return invalid
		}
	}
}

// key scans from a brace or a comma past the next colon, and returns the key's branch, if it has one.
func (f *Finder) key(text []byte, start int, sought *branch, position int) (member *branch, end int) {
	at := skipSpace(text, start+1)
	if byteAt(text, at) != '"' {
		return nil, invalid
	}
	end, escaped := scanString(text, at)
	colon := skipSpace(text, end)
	if byteAt(text, colon) != ':' {
		return nil, invalid
	}
	if sought != nil {
		member = f.member(sought, text[at:end], escaped)
		sought.remember(position, text[start:colon+1], member)
	}
	return member, colon + 1
}

func (f *Finder) array(text []byte, at int, sought *branch, depth int) int {
	at = skipSpace(text, at+1)
	for index := 0; depth <= MaxDepth && byteAt(text, at) != ']'; index++ {
		at = skipSpace(text, f.value(text, at, sought.item(index), depth))
		if byteAt(text, at) != ',' {
			break
		}
		at = skipSpace(text, at+1)
	}
	if depth > MaxDepth || byteAt(text, at) != ']' {
		return invalid
	}
	return at + 1
}

// byteAt returns 0 for a place outside the text.
func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

func skipSpace(text []byte, at int) int {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint(at) < uint(len(text)) && text[at] <= ' ' && uint64(spaces)>>text[at]&1 != 0 {
		at++
	}
	return at
}

// ones has a 1 in each byte of a word, and highBits its top bit.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

// wordAt loads eight bytes, with zeros for those past the end.
func wordAt(text []byte, at int) (word uint64) {
	if at+8 <= len(text) {
		return binary.LittleEndian.Uint64(text[at:])
	}
	for i := len(text) - 1; i >= at; i-- {
		word = word<<8 | uint64(text[i])
	}
	return word
}

// scanString looks for quotes, backslashes and control characters in eight bytes at a time.
func scanString(text []byte, at int) (end int, escaped bool) {
	for at++; ; {
		word := wordAt(text, at)
		quoteOrControl := (word ^ 2*ones) - 0x21*ones // flipping that bit makes a quote 0x20, next to the controls
		special := (quoteOrControl | ((word ^ '\\'*ones) - ones)) &^ word & highBits
		if special == 0 {
			at += 8
			continue
		}
		switch at += bits.TrailingZeros64(special) / 8; byteAt(text, at) {
		case '"':
			return at + 1, escaped
		case '\\':
			if byteAt(text, at+1) == '"' {
				at, escaped = at+2, true
				continue
			} else if _, size := readEscape(text[at:]); size > 0 {
				at, escaped = at+size, true
				continue
			}
		}
		return invalid, escaped
	}
}

// scanAtom scans a number or a word.
func scanAtom(text []byte, at int) int {
	start := at
	if text[at] == '-' {
		at++
	}
	switch first := byteAt(text, at); {
	case first == '0':
		at++
	case first-'0' <= 9:
		at = scanDigits(text, at)
	default:
		return scanWord(text, start, at)
	}
	if byteAt(text, at) == '.' {
		at = scanDigits(text, at+1)
	}
	if byteAt(text, at)|0x20 == 'e' {
		at++
		if byteAt(text, at) == '+' || byteAt(text, at) == '-' {
			at++
		}
		at = scanDigits(text, at)
	}
	return at
}

func scanDigits(text []byte, start int) int {
	for at := start; ; at += 8 {
		word := wordAt(text, at) ^ '0'*ones
		if others := ((word + (0x80-10)*ones) | word) & highBits; others != 0 {
			at += bits.TrailingZeros64(others) / 8
			if at == start {
				return invalid
			}
			return at
		}
	}
}

// scanWord is given the places before and after any sign.
func scanWord(text []byte, start, at int) int {
	for _, word := range [...]string{"null", "true", "false"} {
		if end := start + len(word); end <= len(text) && string(text[start:end]) == word {
			return end
		}
	}
	for _, word := range [...]string{"nan", "infinity", "inf"} {
		if end := at + len(word); end <= len(text) && bytes.EqualFold(text[at:end], []byte(word)) {
			return end
		}
	}
	return invalid
}
