package json

import (
	"bytes"
	"errors"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// A form is how a file parts its rows.
type form uint8

const (
	lines   form = iota // one on each line
	array               // the items of one array
	objects             // one after another, on any lines, as jq prints them
)

// A span is the bytes or the items [start, end).
type span struct{ start, end uint32 }

// formOf also returns where the first row may start.
func formOf(head []byte) (_ form, start int) {
	text := skipBlank(head)
	start = len(head) - len(text)
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	line = bytes.TrimSpace(line)
	switch {
	case len(text) == 0:
		return lines, start
	case text[0] == '[' && bytes.IndexAny(line[skipSpaces(line, 1):], "{]") == 0, string(line) == "[":
		return array, start + 1
	case string(line) == "{":
		return objects, start
	}
	var w walker
	for size := len(line); ; size = min(2*size+1, len(text)) {
		_ = w.reserve(nil, text[:size]) // which without a meter only spares the garbage of growing
		w.index(text[:size], 0)
		if end, ok := w.object(nil, 0, 0); ok {
			after := int(w.tokens[end]) + 1
			if after > len(line) || bytes.HasPrefix(line[skipSpaces(line, after):], []byte{'{'}) {
				return objects, start
			}
			return lines, start
		} else if !w.isCut || size == len(text) {
			return lines, start
		}
	}
}

// skipBlank drops a byte-order mark and white space.
func skipBlank(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte(textfile.ByteOrderMark))
	return text[skipSpaces(text, 0):]
}

func skipSpaces(text []byte, at int) int {
	for at < len(text) && kernel.IsJSONSpace(text[at]) {
		at++
	}
	return at
}

// trim drops the white space around text[start:end].
func trim(text []byte, start, end int) span {
	for start < end && kernel.IsJSONSpace(text[end-1]) {
		end--
	}
	return span{uint32(skipSpaces(text[:end], start)), uint32(end)}
}

// rowAt is trim for a row, which has a byte-order mark before it where files were joined.
func rowAt(text []byte, start, end int) span {
	if end-start < 2 || text[start] != '{' || text[end-1] != '}' {
		row := trim(text, start, end)
		return trim(text, int(row.end)-len(skipBlank(text[row.start:row.end])), int(row.end))
	}
	return span{uint32(start), uint32(end)}
}

// appendLines appends those that are not blank.
func appendLines(rows []span, text []byte) []span {
	for start, end := 0, 0; start < len(text); start = end + 1 {
		end = len(text)
		if length := bytes.IndexByte(text[start:], '\n'); length >= 0 {
			end = start + length
		}
		if row := rowAt(text, start, end); row.start < row.end {
			rows = append(rows, row)
		}
	}
	return rows
}

// What keeps rows from being told apart, where lines do not.
var (
	errTangled    = errors.New("the JSON is broken, so that the rows from here on cannot be told apart")
	errUnfinished = errors.New("the file ends before its JSON does")
	errAfterArray = errors.New("text follows the end of the array")
)

// A splitter finds rows by their brackets. It sees the text in order, from the start of a row on.
type splitter struct {
	isArray, hasRows, isClosed bool
	tokens                     []uint32
}

// split appends the whole rows, and returns where the rest starts or the error lies.
func (s *splitter) split(rows []span, text []byte, isLast bool) (_ []span, rest int, _ error) {
	s.tokens, _ = kernel.AppendJSONTokens(s.tokens[:0], text, 0)
	depth := 0
	for i := 0; i < len(s.tokens) && !s.isClosed; i++ {
		switch at := int(s.tokens[i]); text[at] {
		case ':':
		case '{', '[':
			depth++
		case ',':
			if depth == 0 && s.isArray {
				rows, rest, s.hasRows = append(rows, trim(text, rest, at)), at+1, true
			}
		case '}', ']':
			depth--
			switch {
			case depth == 0 && !s.isArray:
				rows, rest = append(rows, rowAt(text, rest, at+1)), at+1
			case depth >= 0:
			case !s.isArray || text[at] != ']':
				return rows, at, errTangled
			default:
				if last := trim(text, rest, at); s.hasRows || last.start < last.end {
					rows = append(rows, last)
				}
				rest, s.isClosed = at+1, true
			}
		default:
			return rows, at, errTangled
		}
	}
	switch rest = skipSpaces(text, rest); {
	case s.isClosed && rest < len(text):
		return rows, rest, errAfterArray
	case isLast && (rest < len(text) || s.isArray && !s.isClosed):
		return rows, rest, errUnfinished
	}
	return rows, rest, nil
}

// findsRow reports whether a row or an error lies in a text. It looks at little more than that takes.
func (s *splitter) findsRow(text []byte) bool {
	for size := 1 << 10; ; size *= 4 {
		if rows, _, err := s.split(nil, text[:min(size, len(text))], false); len(rows) > 0 || err != nil || s.isClosed {
			return true
		} else if size >= len(text) {
			return false
		}
	}
}
