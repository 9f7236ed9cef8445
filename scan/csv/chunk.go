package csv

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A chunk is the rows that end in one block.
type chunk struct {
	*layout
	textfile.Block
	progress

	grid    grid
	firsts  []uint32 // the first field of each row: some of steps, or found
	steps   []uint32 // the multiples of a width
	found   []uint32
	picked  []uint32 // of the batch's firsts
	buffers []vector.Buffer
	texts   vector.Buffer // of the column that is being converted
	left    []uint8       // see textfile.BatchReader
	scratch []byte

	numerals []int64 // see respell and checkCodes
}

// progress is what a chunk forgets when it is used again.
type progress struct {
	sequence *sequence

	isSplit           bool
	hasQuotes         bool
	isChecked, isUTF8 bool
	top, bottom       int // the bytes at either end of the rows that have totals, and no data

	data  []byte   // the rows, and after them the batch's unescaped strings
	batch []uint32 // of firsts
	ahead []uint32 // of firsts
	bad   []badRow // among those, in order
}

func (c *chunk) reset(s *sequence) {
	c.layout, c.progress = s.layout, progress{sequence: s}
	if more := s.schema.NumFields() - len(c.buffers); more > 0 {
		c.buffers = append(c.buffers, make([]vector.Buffer, more)...)
	}
}

// effectiveDialect spares text without quotes the search for them.
func (c *chunk) effectiveDialect() dialect {
	d := c.dialect
	if !c.hasQuotes {
		d.Quote, d.Escape = 0, 0
	}
	return d
}

func (c *chunk) Advance(limit int) (int, error) {
	if !c.isSplit {
		c.Load()
		c.grid.split(c.Rows, 0, c.effectiveDialect())
		if err := c.doubt(); err != nil {
			c.firsts, c.Failure = nil, err
		} else if !c.findRegularRows() {
			c.Failure = cmp.Or(c.findRows(), c.Failure)
		}
		c.ahead, c.isSplit = c.firsts, true
	}
	n := min(limit, c.goodAhead())
	if n == 0 && len(c.bad) > 0 {
		return 0, c.takeBad()
	}
	c.batch, c.ahead, c.data = c.ahead[:n], c.ahead[n:], c.Rows
	if n == 0 {
		return 0, c.Failure
	}
	return n, nil
}

// findRegularRows succeeds if all rows have the usual number of fields. They do if
// there are enough fields for that and a line break ends each so many. One that ends
// like the header is left to findRows.
func (c *chunk) findRegularRows() bool {
	g, width := &c.grid, len(c.columns)+int(kernel.Bit(c.trailing))
	if c.skipEmpty || c.top+c.bottom > 0 || width == 0 ||
		width == 1 && (g.isDump || g.comment != "") || g.fields() != g.breaks*width || g.start(g.fields()) != len(g.text) {
		return false
	}
	ends, headerEnd := g.ends, byte('\n') // which ends no row's text
	if c.header != nil {
		headerEnd = c.header[len(c.header)-1]
	}
	for last := width; ; last += width {
		last = nextOddEnd(g.text, ends, last, width, g.Delimiter, headerEnd)
		if last >= len(ends) {
			break
		} else if g.text[ends[last]] == g.Delimiter || c.header != nil && bytes.HasSuffix(g.text[:ends[last]], c.header) {
			return false
		}
	}
	if c.trailing {
		for first := width; first < len(ends); first += width {
			if ends[first] != ends[first-1]+1+uint32(len(g.tail)) {
				return false
			}
		}
	}
	if len(c.steps) > 1 && c.steps[1] != uint32(width) {
		c.steps = c.steps[:0]
	}
	for len(c.steps) < g.breaks {
		c.steps = append(c.steps, uint32(len(c.steps)*width))
	}
	c.firsts = c.steps[:g.breaks]
	return true
}

// nextOddEnd steps through ends until one is at a delimiter, or follows a certain byte.
// On its own, its loop keeps all in registers.
//
//go:noinline
func nextOddEnd(text []byte, ends []uint32, i, step int, delimiter, before byte) int {
	shifted := text[min(1, len(text)):]
	text = text[:len(shifted)]
	for ; uint(i) < uint(len(ends)); i += step {
		if at := uint(ends[i] - 1); at >= uint(len(shifted)) || text[at] == before || shifted[at] == delimiter {
			break
		}
	}
	return i
}

// findRows also notes the ragged ones.
func (c *chunk) findRows() error {
	g := &c.grid
	c.firsts = c.found[:0]
	defer func() { c.found = c.firsts }()
	for r := range g.rows() {
		switch {
		case c.ignores(g, r) || c.isTotals(r):
		case repeats(g.line(r), c.header):
			return c.faultAt(g.start(r.first), -1, errRepeated)
		case c.fits(g, r):
			c.firsts = append(c.firsts, uint32(r.first))
		default:
			c.firsts, c.bad = append(c.firsts, uint32(r.first)), append(c.bad, badRow{row: r})
		}
	}
	if g.start(g.remainder().first) < len(g.text) {
		return c.quoteFault()
	}
	return nil
}

// quoteFault tells why the field after the grid's last has no end.
func (c *chunk) quoteFault() error {
	return c.faultAt(c.grid.start(c.grid.fields()), c.grid.remainder().width, c.grid.quoteError())
}

// LineOf returns the line on which a row of the batch starts.
func (c *chunk) LineOf(row int) (int64, error) { return c.LineAt(c.grid.start(int(c.batch[row]))) }

// faultAt names the line of a byte of the rows, and the column unless that is negative.
func (c *chunk) faultAt(at, column int, cause error) error {
	line, err := c.LineAt(at)
	if err != nil {
		return err
	}
	if column < 0 || column >= len(c.columns) {
		return fmt.Errorf("line %d: %w", line, cause)
	}
	return fmt.Errorf("line %d, column %q: %w", line, c.columns[column].name, cause)
}
