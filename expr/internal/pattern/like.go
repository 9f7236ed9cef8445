// Package pattern matches text against LIKE patterns and regular expressions.
package pattern

import (
	"bytes"
	"errors"
	"slices"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
)

// Like is a LIKE pattern, cut at each %.
type Like struct {
	pieces []piece
	text   []byte // of all pieces
}

// A piece is a text in which anyChar stands for each _.
type piece struct {
	text  []byte
	plain int // the bytes before the first anyChar
}

const anyChar = 0xff // which UTF-8 never has

// The faults of a LIKE pattern.
var (
	errEscape = errors.New("the escape must be one ASCII character, or empty")
	errEnd    = errors.New("the pattern ends with its escape character")
)

// Reset makes l another pattern, in the same memory.
func (l *Like) Reset(pattern, escape []byte) error {
	if len(escape) > 1 {
		return errEscape
	}
	l.pieces, l.text = l.pieces[:0], slices.Grow(l.text[:0], len(pattern))
	start := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case len(escape) == 1 && c == escape[0]:
			i++
			if i == len(pattern) {
				return errEnd
			}
			l.text = append(l.text, pattern[i])
		case c == '_':
			l.text = append(l.text, anyChar)
		case c != '%':
			l.text = append(l.text, c)
		case start < len(l.text) || len(l.pieces) == 0:
			l.pieces, start = append(l.pieces, newPiece(l.text[start:])), len(l.text)
		}
	}
	l.pieces = append(l.pieces, newPiece(l.text[start:]))
	return nil
}

func newPiece(text []byte) piece {
	plain, _, _ := bytes.Cut(text, []byte{anyChar})
	return piece{text, len(plain)}
}

// Shape is a kind of pattern that needs no general matcher.
type Shape uint8

// The shapes.
const (
	General  Shape = iota
	Equal          // text
	Prefix         // text%
	Suffix         // %text
	Contains       // %text%
)

// Shape returns the pattern's shape and its text. For a General one, that is the
// text which all matches begin with.
func (l *Like) Shape() (Shape, []byte) {
	first, last := l.pieces[0], l.pieces[len(l.pieces)-1]
	switch n := len(l.pieces); {
	case bytes.IndexByte(l.text, anyChar) >= 0:
	case n == 1:
		return Equal, l.text
	case n == 2 && len(last.text) == 0:
		return Prefix, l.text
	case n == 2 && len(first.text) == 0:
		return Suffix, l.text
	case n == 3 && len(first.text)+len(last.text) == 0:
		return Contains, l.text
	}
	return General, first.text[:first.plain]
}

// Match reports whether all of text fits the pattern. Each piece between the first
// and the last takes its earliest place, so nothing is tried twice.
func (l *Like) Match(text []byte) bool {
	size := l.pieces[0].matchStart(text)
	if size < 0 || len(l.pieces) == 1 {
		return size == len(text)
	}
	text = text[size:]
	last := &l.pieces[len(l.pieces)-1]
	end := len(text) - len(last.text)
	if last.plain < len(last.text) {
		end = chars.SkipBack(text, chars.Count(last.text))
	}
	if end < 0 || last.matchStart(text[end:]) < 0 {
		return false
	}
	text = text[:end]
	for i := 1; i < len(l.pieces)-1; i++ {
		end = l.pieces[i].find(text)
		if end < 0 {
			return false
		}
		text = text[end:]
	}
	return true
}

// Filter is Match for many strings in src. It keeps the cursors of those that fit, at any place.
func (l *Like) Filter(cursors []kernel.Cursor, src []byte) []kernel.Cursor {
	if bytes.IndexByte(l.text, anyChar) >= 0 || len(l.pieces) == 1 {
		return l.filterSingly(cursors, src)
	}
	last := len(l.pieces) - 1
	cursors = chars.CutSuffix(chars.CutPrefix(cursors, src, l.pieces[0].text), src, l.pieces[last].text)
	for _, p := range l.pieces[1:last] {
		cursors = chars.SeekPast(cursors, src, p.text)
	}
	return cursors
}

// filterSingly matches each string that has the plain texts of the pattern in their order.
func (l *Like) filterSingly(cursors []kernel.Cursor, src []byte) []kernel.Cursor {
	for i := range cursors {
		cursors[i].Mark = cursors[i].At
	}
	for i, p := range l.pieces {
		if i == 0 {
			cursors, p.text = chars.CutPrefix(cursors, src, p.text[:p.plain]), p.text[p.plain:]
		}
		for plain := range bytes.SplitSeq(p.text, []byte{anyChar}) {
			if len(plain) > 0 {
				cursors = chars.SeekPast(cursors, src, plain)
			}
		}
	}
	return slices.DeleteFunc(cursors, func(c kernel.Cursor) bool { return !l.Match(src[c.Mark:c.End]) })
}

// matchStart returns the bytes that the piece takes from the start of text, or -1.
func (p *piece) matchStart(text []byte) int {
	if p.plain > 0 && !bytes.HasPrefix(text, p.text[:p.plain]) {
		return -1
	}
	at := p.plain
	for _, c := range p.text[at:] {
		switch {
		case at == len(text) || c != anyChar && c != text[at]:
			return -1
		case c == anyChar:
			at += chars.Skip(text[at:], 1)
		default:
			at++
		}
	}
	return at
}

// find returns where the piece's first match in text ends, or -1.
func (p *piece) find(text []byte) int {
	for at := 0; at < len(text); at += chars.Skip(text[at:], 1) {
		skipped := chars.Index(text[at:], p.text[:p.plain])
		at += skipped
		if skipped < 0 {
			break
		}
		if p.plain == len(p.text) {
			return at + p.plain
		}
		if size := p.matchStart(text[at:]); size >= 0 {
			return at + size
		}
	}
	return -1
}
