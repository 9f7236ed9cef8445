package csv

import (
	"slices"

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
	c.bad, c.ahead = c.bad[1:], c.ahead[1:]
	if bad.err == nil {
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
	return &scan.RowFault{Err: bad.err, Text: string(c.Rows[c.grid.start(bad.first):c.grid.ends[last+1]])}
}
