package csv

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/guess"
)

const (
	headroom = 4 << 10 // before a block, for the end of the block before
	lookBack = 2 << 10 // how far from a block's end the search for its last row starts
)

// A sequence deals out blocks of one size. Each is read, by Next from a stream and
// by its worker from a file, and then cut: it takes the unfinished row from the
// block before, and leaves its own to the one after. Only cutting happens in order.
type sequence struct {
	*layout
	file      scan.Seekable // nil for a stream
	stream    io.Reader
	close     func()
	blockSize int
	offset    int64 // of the next block
	ended     bool
	memory    int64 // the budget that a row must fit

	book   *guess.Book
	lines  lineCounter
	notify func(notice string)

	cutting sync.Mutex
	uncut   []*chunk
	carry   []byte   // the unfinished row, after any that may prove to be the totals
	line    int64    // of the carry in a stream; a file's lines are counted only for an error
	err     error    // that ended the cutting
	footing *footing // nil if any last row is data
	ending  *ending  // likewise
}

func newSequence(in *input, l *layout, start, blockSize int) *sequence {
	s := &sequence{layout: l, book: new(guess.Book), close: in.close, blockSize: blockSize, offset: int64(start)}
	if in.whole {
		s.file = bytes.NewReader(in.head)
	} else if s.file = in.file; s.file == nil {
		s.stream, s.line = in.from(start), 1+countBreaks(in.head[:start])
	}
	return s
}

// foresee returns the doubts that the last bytes of a file leave, before its rows are read.
func (s *sequence) foresee(size int) (doubts []error) {
	if s.file == nil || s.offset >= s.file.Size() {
		return nil
	}
	from := max(s.offset, s.file.Size()-int64(size))
	rows := make([]byte, s.file.Size()-from)
	if err := scan.ReadAt(s.file, rows, from); err != nil {
		return []error{err}
	} else if from > s.offset {
		_, rows = cutLine(rows)
	}
	if f := s.footing; f != nil {
		_, line := f.lastLine(rows)
		end := f.endOfRows(rows)
		if end < len(rows) && !f.skips {
			doubts = append(doubts, f.refusal("last", line))
		}
		rows = rows[:end]
	}
	if s.ending != nil && new(*s.ending).add(rows) {
		doubts = append(doubts, errEmptyEnd)
	}
	return doubts
}

func (s *sequence) Schema() *arrow.Schema { return s.schema }

// DropsTop implements [guess.Text].
func (s *sequence) DropsTop() bool { return s.footing != nil && s.footing.start > 0 }

// Share implements [guess.Text].
func (s *sequence) Share(book *guess.Book) { s.book = book }

func (s *sequence) Close() { s.close() }

func (s *sequence) Next(used scan.Chunk) (scan.Chunk, error) {
	if s.ended {
		return nil, nil
	}
	c, ok := used.(*chunk)
	if ok {
		c.load() // the blocks after it need its end, even if it was never read
	} else {
		c = new(chunk)
	}
	c.reset(s)
	if s.file != nil {
		c.size = int(min(int64(s.blockSize), s.file.Size()-s.offset))
		c.isLast = s.offset+int64(c.size) == s.file.Size()
	} else {
		var err error
		if c.size, c.isLast, err = fill(s.stream, c.block(s.blockSize)); err != nil {
			c.isCut = true
			return nil, err
		}
	}
	s.offset, s.ended = s.offset+int64(c.size), c.isLast
	s.cutting.Lock()
	defer s.cutting.Unlock()
	s.uncut = append(s.uncut, c)
	return c, nil
}

// block returns the memory for the chunk's block. The room after it takes unescaped
// strings, and is not touched otherwise.
func (c *chunk) block(size int) []byte {
	c.memory = mem.Resize(c.memory, 2*(headroom+size))
	return c.memory[headroom : headroom+size]
}

// load reads and cuts the chunk's block. It does the same for those before it whose
// workers have not got so far, and so never waits for more than a read.
func (c *chunk) load() {
	s := c.sequence
	c.read()
	s.cutting.Lock()
	defer s.cutting.Unlock()
	for !c.isCut {
		next := s.uncut[0]
		s.uncut = slices.Delete(s.uncut, 0, 1)
		if next.read(); s.err != nil {
			next.failure = s.err
		} else if next.failure == nil {
			s.cut(next)
		}
		s.err, next.isCut = next.failure, true
	}
}

func (c *chunk) read() {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.isRead {
		return
	}
	c.isRead = true
	if file := c.sequence.file; file != nil && c.size > 0 {
		c.failure = scan.ReadAt(file, c.block(c.size), c.offset)
	}
	c.hasQuotes = c.dialect.Quote != 0 && c.size > 0 && bytes.IndexByte(c.memory[headroom:][:c.size], c.dialect.Quote) >= 0
}

// cut gives a chunk whole rows.
func (s *sequence) cut(c *chunk) {
	if c.size == 0 {
		c.block(0)
	}
	text := c.memory[headroom : headroom+c.size]
	c.offset, c.line = c.offset-int64(len(s.carry)), s.line
	if !c.isLast && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		s.carry = append(s.carry, text...)
	} else {
		c.hasQuotes = c.hasQuotes || s.dialect.Quote != 0 && bytes.IndexByte(s.carry, s.dialect.Quote) >= 0
		text = c.prepend(s.carry)
		end := len(text)
		if !c.isLast {
			end = c.lastRowEnd(text)
		} else if end > 0 && !isBreak(text[end-1]) {
			text, end = append(text, '\n'), end+1
		}
		if s.footing != nil && c.failure == nil {
			rows, top := end, min(int(max(s.footing.start-c.offset, 0)), end) // which are totals
			end, c.failure = s.footing.cut(text[top:rows], c.isLast, s.notify)
			if end += top; c.isLast && end < rows {
				text = text[:end]
			}
		}
		c.whole, s.carry = text[:end], append(s.carry[:0], text[end:]...)
	}
	if s.file == nil {
		s.line += countBreaks(c.whole)
	}
	if s.footing != nil && c.offset < s.footing.start {
		n := min(int(s.footing.start-c.offset), len(c.whole))
		c.offset, c.line, c.whole = c.offset+int64(n), c.line+countBreaks(c.whole[:n]), c.whole[n:]
	}
	if err := s.checkCarry(); err != nil {
		c.failure = c.faultAt(len(c.whole), -1, err)
	}
	if s.ending != nil && c.failure == nil && s.ending.add(c.whole) && c.isLast {
		c.failure = errEmptyEnd
	}
}

// checkCarry refuses an unfinished row that has grown too long.
func (s *sequence) checkCarry() error {
	const copies = 5 // in the carry, in a chunk with room to unescape it, and their old memory
	if len(s.carry) > maxRowBytes {
		return errLongRow
	}
	if memory.Check(s.memory, "a row", int64(copies*len(s.carry))) != nil {
		return fmt.Errorf("the row is longer than the %dMB that --memory allows, or a quote in it is never closed; "+
			"with --memory 128MB or more a row may have %d MiB", len(s.carry)/1e6, maxRowBytes>>20)
	}
	return nil
}

// prepend returns the chunk's block with carry before it.
func (c *chunk) prepend(carry []byte) []byte {
	if len(carry) <= headroom {
		copy(c.memory[headroom-len(carry):], carry)
		return c.memory[headroom-len(carry) : headroom+c.size]
	}
	size := len(carry) + c.size
	c.memory = mem.Extend(c.memory[:headroom+c.size], 2*size)
	copy(c.memory[len(carry):], c.memory[headroom:headroom+c.size])
	copy(c.memory, carry)
	return c.memory[:size]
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
	if c.grid.split(text, from, c.effectiveDialect()); c.grid.breaks == 0 && from > 0 {
		c.grid.split(text, 0, c.effectiveDialect())
	}
	if c.grid.malformed {
		c.whole = text
		c.grid.split(text, 0, c.dialect)
		c.failure = c.quoteFault()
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
