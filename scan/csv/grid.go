package csv

import (
	"bytes"
	"iter"
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
)

// A grid is text and the places of its fields.
type grid struct {
	kernel.Dialect
	text []byte
	// Field i lies between ends[i] and ends[i+1]. The first entry is one before the
	// first field, which for byte 0 wraps.
	ends      []uint32
	breaks    int  // the number of complete rows
	malformed bool // whether the field after the last is
}

// A row is some consecutive fields of a grid.
type row struct{ first, width int }

// split finds the fields of text[from:].
func (g *grid) split(text []byte, from int, d kernel.Dialect) {
	g.Dialect, g.text = d, text
	g.ends = mem.Resize(g.ends, 1+kernel.FieldRoom(len(text)-from))
	g.ends[0] = math.MaxUint32 + uint32(from)
	var found int
	found, g.breaks, g.malformed = kernel.FieldEnds(g.ends[1:], text, from, d)
	g.ends = g.ends[:1+found]
}

func (g *grid) fields() int { return len(g.ends) - 1 }

func (g *grid) endsRow(field int) bool { return g.text[g.ends[field+1]] != g.Delimiter }

// start returns where a field starts, or the unfinished one after the last.
func (g *grid) start(field int) int {
	at := int(g.ends[field] + 1)
	if at > 0 && at < len(g.text) && g.text[at-1] == '\r' && g.text[at] == '\n' {
		return at + 1
	}
	return at
}

// raw returns a field as it is written.
func (g *grid) raw(field int) []byte { return g.text[g.start(field):g.ends[field+1]] }

// rows yields the complete rows.
func (g *grid) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		first := 0
		for field := range g.fields() {
			if g.endsRow(field) {
				if !yield(row{first, field + 1 - first}) {
					return
				}
				first = field + 1
			}
		}
	}
}

// remainder returns what follows the complete rows.
func (g *grid) remainder() row {
	first := g.fields()
	for first > 0 && !g.endsRow(first-1) {
		first--
	}
	return row{first, g.fields() - first}
}

// isBlank reports whether a row is a line of nothing but white space.
func (g *grid) isBlank(r row) bool { return r.width == 1 && len(parse.Trim(g.raw(r.first))) == 0 }

// isEmpty reports whether a row has nothing in any field.
func (g *grid) isEmpty(r row) bool {
	for field := r.first; field < r.first+r.width; field++ {
		if len(parse.Trim(g.raw(field))) > 0 {
			return false
		}
	}
	return true
}

// unquote returns where the text of the field text[start:end] lies.
func unquote(d kernel.Dialect, text []byte, start, end uint32) (_, _ uint32, isQuoted bool) {
	opening := start
	for opening < end && text[opening] == ' ' {
		opening++
	}
	if opening == end || text[opening] != d.Quote || d.Quote == 0 {
		return start, end, false
	}
	for end--; text[end] == ' '; {
		end--
	}
	return opening + 1, end, true
}

func isEscaped(d kernel.Dialect, inside []byte) bool {
	return bytes.IndexByte(inside, d.Quote) >= 0 || d.Escape != 0 && bytes.IndexByte(inside, d.Escape) >= 0
}

// unescape appends what the inside of a quoted field stands for. An escape before
// anything but a quote or another escape stays, as in a Windows path.
func unescape(d kernel.Dialect, dst, inside []byte) []byte {
	special := func(c byte) bool { return c == d.Quote || c == d.Escape && c != 0 }
	for i := 0; i < len(inside); i++ {
		if special(inside[i]) && i+1 < len(inside) && special(inside[i+1]) {
			i++
		}
		dst = append(dst, inside[i])
	}
	return dst
}

// quoteError tells why the field after the last has no end.
func (g *grid) quoteError() error {
	if g.malformed {
		return errMalformed
	}
	return errOpenQuote
}
