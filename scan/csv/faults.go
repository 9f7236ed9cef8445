package csv

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/sluice/sluice/scan"
)

// A badRow is one of a chunk's firsts that is to give an error in place of a row.
type badRow struct {
	row       // whose width is known only if it is ragged
	err error // nil if it is
}

// goodAhead counts the rows before the next bad one.
func (c *chunk) goodAhead() int {
	if len(c.bad) == 0 {
		return len(c.ahead)
	}
	n, _ := slices.BinarySearch(c.ahead, uint32(c.bad[0].first))
	return n
}

// takeBad moves past the bad row that is next.
func (c *chunk) takeBad() error {
	bad := c.bad[0]
	if c.bad, c.ahead = c.bad[1:], c.ahead[1:]; bad.err == nil {
		bad.err = c.faultAt(c.grid.start(bad.first), -1, c.ragged(&c.grid, bad.row))
	}
	return c.rowFault(bad)
}

// markBad notes a bad row of the batch, and puts the batch back.
func (c *chunk) markBad(first uint32, err error) error {
	bad := badRow{row{first: int(first)}, err}
	c.bad, c.ahead = slices.Insert(c.bad, 0, bad), c.batch[:len(c.batch)+len(c.ahead)]
	return c.rowFault(bad)
}

func (c *chunk) rowFault(bad badRow) error {
	last := bad.first
	for !c.grid.endsRow(last) {
		last++
	}
	return &scan.RowFault{Err: bad.err, Text: string(c.whole[c.grid.start(bad.first):c.grid.ends[last+1]])}
}

// A lineCounter finds the lines of a file's bytes. It counts from the place that
// it was last asked for, so that many bad rows cost one more reading of the file.
type lineCounter struct {
	mu             sync.Mutex
	offset, breaks int64
}

func (l *lineCounter) lineAt(file io.ReaderAt, offset int64) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A byte more before the stretch tells whether that starts inside a CRLF.
	from, to := min(offset, l.offset), max(offset, l.offset)
	block, breaks := make([]byte, 1+min(to-from, 1<<20)), int64(0)
	for from < to {
		start := max(from-1, 0)
		text := block[:min(int64(len(block)), to-start)]
		if err := scan.ReadAt(file, text, start); err != nil {
			return 0, err
		}
		breaks += countBreaks(text) - countBreaks(text[:from-start])
		from = start + int64(len(text))
	}
	l.breaks += int64(cmp.Compare(offset, l.offset)) * breaks
	l.offset = offset
	return 1 + l.breaks, nil
}
