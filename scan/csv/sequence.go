package csv

import (
	"bytes"
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// lookBack is how far from a block's end the search for its last row starts.
const lookBack = 2 << 10

type sequence struct {
	*layout
	*textfile.Blocks
	book       *guess.Book
	notify     func(notice string)
	totalsRows *totalsRows // nil if any last row is data
	ending     *ending     // likewise
}

func newSequence(in *textfile.Input, l *layout, start, blockSize int, memory int64) *sequence {
	return &sequence{layout: l, Blocks: textfile.NewBlocks(in, start, blockSize, memory), book: new(guess.Book)}
}

// foresee returns the doubts that the last bytes of a file leave, beside those known, before its rows are read.
func (s *sequence) foresee(size int, known error) (doubts []error) {
	start := s.Start
	if s.totalsRows != nil {
		start = max(start, s.totalsRows.start)
	}
	if s.File == nil || start >= s.File.Size() {
		return nil
	}
	from := max(start, s.File.Size()-int64(size))
	rows := make([]byte, s.File.Size()-from)
	if err := scan.ReadAt(s.File, rows, from); err != nil {
		return []error{err}
	} else if from > start {
		_, rows = cutLine(rows)
	}
	var g grid
	rows = endLine(rows, rows)
	g.split(rows, 0, s.dialect)
	end := g.start(g.remainder().first)
	if end < len(rows) { // they start inside quotes
		return nil
	} else if f := s.totalsRows; f != nil {
		end = f.endOfRows(&g)
		if err := f.doubtEnd(&g, end); err != nil && (!errors.Is(err, errSubtotals) || !errors.Is(known, errSubtotals)) {
			doubts = append(doubts, err)
		}
	}
	if s.ending != nil && new(*s.ending).add(&g, end) {
		doubts = append(doubts, errEmptyEnd)
	}
	return doubts
}

func (s *sequence) Schema() *arrow.Schema { return s.schema }

// DropsTop implements [guess.Text].
func (s *sequence) DropsTop() bool { return s.totalsRows != nil && s.totalsRows.start > 0 }

// Share implements [guess.Text].
func (s *sequence) Share(book *guess.Book) { s.book = book }

func (s *sequence) Next(used scan.Chunk) (scan.Chunk, error) {
	if s.Ended() {
		return nil, nil
	}
	c, ok := used.(*chunk)
	if ok {
		c.Load() // the blocks after it need its end, even if it was never read
	} else {
		c = new(chunk)
	}
	c.reset(s)
	if err := s.Deal(&c.Block, c); err != nil {
		return nil, err
	}
	return c, nil
}

// Inspect implements [textfile.Cutter].
func (c *chunk) Inspect(text []byte) {
	c.hasQuotes = c.hasQuotes || c.dialect.Quote != 0 && bytes.IndexByte(text, c.dialect.Quote) >= 0
}

// Cut implements [textfile.Cutter].
func (c *chunk) Cut(block []byte) {
	if !c.IsLast && bytes.IndexByte(block, '\n') < 0 && bytes.IndexByte(block, '\r') < 0 {
		c.PassOn()
	} else {
		text := c.Joined()
		c.Inspect(text[:len(text)-len(block)])
		end := len(text)
		if !c.IsLast {
			end = c.lastRowEnd(text)
		} else if end > 0 && !isBreak(text[end-1]) {
			text, end = append(text, '\n'), end+1
		}
		if c.Failure == nil {
			end = c.judgeEnds(text[:end])
		}
		c.Keep(text, end)
	}
	if err := c.CheckCarry(orOpenQuote); err != nil {
		c.Failure = c.faultAt(len(c.Rows), -1, err)
	}
}

// judgeEnds looks for totals and empty rows, and returns how many bytes of rows the chunk keeps.
func (c *chunk) judgeEnds(rows []byte) (end int) {
	f, ending, g := c.sequence.totalsRows, c.sequence.ending, &c.grid
	if f == nil && ending == nil {
		return len(rows)
	} else if f != nil {
		c.top = min(int(max(f.start-c.Offset, 0)), len(rows))
	}
	if c.IsLast || c.top > 0 || !c.endsPlainly() {
		g.split(rows, c.top, c.effectiveDialect())
	}
	if end = g.start(g.remainder().first); end < len(rows) { // findRows reports the quote
		return len(rows)
	} else if f != nil {
		end, c.Failure = f.cut(g, c.top, c.IsLast, c.sequence.notify)
	}
	if ending != nil && c.Failure == nil && ending.add(g, end) && c.IsLast {
		c.Failure = errEmptyEnd
	}
	if c.IsLast && c.Failure == nil {
		c.bottom = len(rows) - end
		return len(rows)
	}
	return end
}

// endsPlainly reports whether the last row that lastRowEnd has split is whole, and data without a label.
func (c *chunk) endsPlainly() bool {
	for r := range c.grid.backward() {
		return r.first > 0 && c.hasData(&c.grid, r) && !isLabel(c.dialect.label(c.grid.line(r)))
	}
	return false
}

// isTotals reports whether a row is dropped as totals, or is an empty one beyond them.
func (c *chunk) isTotals(r row) bool {
	g := &c.grid
	at := g.start(r.first)
	return (at < c.top || at >= len(c.Rows)-c.bottom) && (g.hasOnlyDelimiters(r) || c.sequence.totalsRows.isRow(g, r))
}

// lastRowEnd returns how many bytes of text are whole rows.
func (c *chunk) lastRowEnd(text []byte) int {
	text = bytes.TrimSuffix(text, []byte{'\r'}) // which a line feed may follow
	from := max(len(text)-lookBack, 0)
	if !c.dialect.suitsKernel(text) {
		from = 0
	} else if c.hasQuotes {
		from = fieldStartAfter(c.dialect.Dialect, text, from)
	}
	c.grid.split(text, from, c.effectiveDialect())
	if c.grid.breaks == 0 && from > 0 {
		c.grid.split(text, 0, c.effectiveDialect())
	}
	if c.grid.malformed {
		c.Rows = text
		c.grid.split(text, 0, c.dialect)
		c.Failure = c.quoteFault()
	}
	return c.grid.start(c.grid.remainder().first)
}

// fieldStartAfter returns a place from there on where a field is sure to start, or 0.
// A quote between an ordinary byte and a separator shows one: it either closes a
// field or is the last byte of a bare one.
func fieldStartAfter(d kernel.Dialect, text []byte, from int) int {
	for at := max(from, 1); at < len(text)-1; at++ {
		if text[at] != d.Quote || !d.Separates(text[at+1]) {
			continue
		}
		if before := text[at-1]; before != d.Quote && before != d.Escape && before != ' ' && !d.Separates(before) {
			return at + 2
		}
	}
	return 0
}
