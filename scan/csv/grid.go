package csv

import (
	"iter"
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
)

// A grid is text and the places of its fields.
type grid struct {
	dialect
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
func (g *grid) split(text []byte, from int, d dialect) {
	g.dialect, g.text = d, text
	// The kernel needs room for a field at every byte. Only very long rows make so much text.
	const mostText = 1<<20 + 64<<10
	if len(text)-from > mostText || !d.suitsKernel(text[from:]) {
		g.ends = append(g.ends[:0], math.MaxUint32+uint32(from))
		g.splitSlowly()
		return
	}
	g.ends = mem.Resize(g.ends, 1+kernel.FieldRoom(len(text)-from))
	g.ends[0] = math.MaxUint32 + uint32(from)
	var found int
	found, g.breaks, g.malformed = kernel.FieldEnds(g.ends[1:], text, from, d.Dialect)
	g.ends = g.ends[:1+found]
}

// splitSlowly makes a comment a row of one field.
func (g *grid) splitSlowly() {
	g.ends, g.breaks = g.ends[:1], 0
	for startsRow := true; ; {
		end, ok := g.start(g.fields()), true
		if startsRow && g.isComment(g.text[end:]) {
			line, _ := cutLine(g.text[end:])
			end += len(line)
		} else {
			end, ok = g.fieldEnd(g.text, end)
		}
		g.malformed = !ok
		if !ok || end == len(g.text) {
			return
		}
		startsRow = g.text[end] != g.Delimiter
		g.ends, g.breaks = append(g.ends, uint32(end)), g.breaks+int(kernel.Bit(startsRow))
	}
}

func (g *grid) fields() int { return len(g.ends) - 1 }

func (g *grid) endsRow(field int) bool { return g.text[g.ends[field+1]] != g.Delimiter }

// start returns where a field starts, or the unfinished one after the last.
func (g *grid) start(field int) int {
	at := int(g.ends[field] + 1)
	if at > 0 && at < len(g.text) && g.text[at-1] == '\r' && g.text[at] == '\n' {
		return at + 1
	} else if g.tail != "" && field > 0 && g.text[at-1] == g.Delimiter {
		return at + len(g.tail)
	}
	return at
}

// raw returns a field as it is written.
func (g *grid) raw(field int) []byte { return g.text[g.start(field):g.ends[field+1]] }

// line returns a row as it is written.
func (g *grid) line(r row) []byte { return g.text[g.start(r.first):g.ends[r.first+r.width]] }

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
func (g *grid) remainder() row { return g.rowAround(g.fields(), g.fields()) }

// backward yields the complete rows, from the last.
func (g *grid) backward() iter.Seq[row] {
	return func(yield func(row) bool) {
		for r := g.remainder(); r.first > 0; {
			if r = g.rowAround(r.first-1, r.first); !yield(r) {
				return
			}
		}
	}
}

// rowAround returns the row that has a field, up to the field end.
func (g *grid) rowAround(field, end int) row {
	for field > 0 && !g.endsRow(field-1) {
		field--
	}
	return row{field, end - field}
}

// isBlank reports whether a row is a line of nothing but white space.
func (g *grid) isBlank(r row) bool { return r.width == 1 && len(parse.Trim(g.raw(r.first))) == 0 }

// isRemark reports whether a row is a comment, or the mark with which PostgreSQL may end a dump.
func (g *grid) isRemark(r row) bool {
	return r.width == 1 && (g.isComment(g.raw(r.first)) || g.isDump && string(g.raw(r.first)) == `\.`)
}

// isEmpty reports whether a row has nothing in any field.
func (g *grid) isEmpty(r row) bool {
	for field := r.first; field < r.first+r.width; field++ {
		if len(parse.Trim(g.raw(field))) > 0 {
			return false
		}
	}
	return true
}

func (g *grid) hasOnlyDelimiters(r row) bool { return endOfData(g.line(r), g.Delimiter) == 0 }

// quoteError tells why the field after the last has no end.
func (g *grid) quoteError() error {
	if g.malformed {
		return errMalformed
	}
	return errOpenQuote
}
