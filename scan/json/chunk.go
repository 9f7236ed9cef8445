package json

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A chunk is the rows that end in one block.
type chunk struct {
	textfile.Block
	progress
	rows   []span
	walker walker
	meter  *budget.Meter

	request *jsontype.Request // that these are for:
	nodes   tree
	columns map[int]*column // by their fields' numbers

	counting, picked []uint32 // slots
}

// progress is what a chunk forgets when it is used again.
type progress struct {
	sequence         *sequence
	isWanted, isRead bool
	first, next      int      // the batch's rows
	bad              []badRow // from first on, in order
	data             []byte   // the rows, and after them the batch's unescaped strings

	blame func(row int, cause error) error // of documents, which have no sequence and no lines
}

// A badRow is to give an error in place of a row.
type badRow struct {
	row   int
	fault error
}

// Inspect implements [textfile.Cutter].
func (*chunk) Inspect([]byte) {}

// Cut implements [textfile.Cutter]. Loads store the numbers of chunks, so which block a row belongs
// to must not change: that of its line feed, of the comma or the bracket after it, or of its last byte.
func (c *chunk) Cut(block []byte) {
	orElse := ""
	switch last := bytes.LastIndexByte(block, '\n'); {
	case c.sequence.form != lines:
		text := c.Joined()
		rows, rest, err := c.sequence.splitter.split(c.rows, text, c.IsLast)
		c.Keep(text, rest)
		c.rows, orElse = rows, ", or a bracket in it is never closed"
		if err != nil {
			c.Failure = c.faultAt(rest, err)
			return
		}
	case c.IsLast:
		text := c.Joined()
		c.Keep(text, len(text))
	case last < 0:
		c.PassOn()
	default:
		text := c.Joined()
		c.Keep(text, len(text)-len(block)+last+1)
	}
	if err := c.CheckCarry(orElse); err != nil {
		c.Failure = c.faultAt(len(c.Rows), err)
	}
}

// SetMeter implements [budget.Metered].
func (c *chunk) SetMeter(meter *budget.Meter) { c.meter = meter }

// Want implements [jsontype.Chunk].
func (c *chunk) Want(request *jsontype.Request) {
	c.isWanted = true
	if request == c.request {
		return
	}
	c.request, c.nodes, c.columns = request, tree{}, map[int]*column{}
	c.nodes.node(request.Row).isWhole = request.IsStar
	for _, field := range request.Fields {
		c.columns[field.Number] = newColumn(c, field)
	}
}

func (c *chunk) Advance(limit int) (int, error) {
	if err := c.start(); err != nil {
		return 0, err
	}
	c.first, c.data = c.next, c.Rows
	const mostValues = 1 << 19 // so that a table of many columns has short batches
	end := min(c.first+min(limit, 1+mostValues/len(c.nodes)), len(c.rows))
	if len(c.bad) > 0 {
		end = min(end, c.bad[0].row)
	}
	if err := c.walk(end); err != nil {
		return 0, err
	}
	switch {
	case c.next > c.first:
		return c.next - c.first, nil
	case len(c.bad) > 0:
		fault := c.bad[0].fault
		c.bad, c.next = c.bad[1:], c.next+1
		return 0, fault
	default:
		return 0, c.Failure
	}
}

func (c *chunk) start() error {
	if !c.isWanted {
		all, err := c.sequence.all()
		if err != nil {
			return err
		}
		c.Want(all)
	}
	if !c.isRead {
		c.isRead = true
		c.Load()
		if c.sequence.form == lines {
			c.rows = appendLines(c.rows, c.Rows)
		}
	}
	return nil
}

// walk fills the nodes with the rows before end, or before a bad one.
func (c *chunk) walk(end int) error {
	c.nodes.clear()
	w, root := &c.walker, c.nodes[c.request.Row]
	for c.next < end {
		from, last := c.rows[c.next].start, c.next
		for last+1 < end && c.rows[last+1].end-from <= stretch {
			last++
		}
		if err := w.reserve(c.meter, c.Rows[from:c.rows[last].end]); err != nil {
			return c.faultAt(int(from), err)
		}
		w.index(c.Rows[:c.rows[last].end], int(from))
		for token := 0; c.next <= last; c.next++ {
			var ok bool
			if token, ok = w.row(root, uint32(c.next-c.first), c.rows[c.next], token); !ok {
				c.markBad(c.next, c.faultAt(w.explain(c.rows[c.next])))
				return nil
			}
		}
	}
	return nil
}

func (c *chunk) Read(number int, picked *vector.Selection) (*vector.Vector, error) {
	n := c.next - c.first
	for len(c.counting) < n {
		c.counting = append(c.counting, uint32(len(c.counting)))
	}
	slots := c.counting[:n]
	if picked != nil {
		c.picked = mem.Resize(c.picked, picked.Count)
		batches.Pick(c.picked, slots, picked)
		slots = c.picked
	}
	v, err := c.columns[number].read(slots)
	if bad, ok := err.(*badValue); ok { //nolint:errorlint // it is never wrapped
		row := sort.Search(len(c.rows), func(row int) bool { return c.rows[row].end > bad.at })
		c.markBad(row, c.faultAt(int(bad.at), bad.error))
		c.next = c.first
		return nil, c.bad[0].fault
	}
	return v, err
}

// markBad takes a row before any that is known to be bad.
func (c *chunk) markBad(row int, err error) {
	if c.blame != nil {
		err = c.blame(row, err)
	} else {
		err = &scan.RowFault{Err: err, Text: string(c.Rows[c.rows[row].start:c.rows[row].end])}
	}
	c.bad = slices.Insert(c.bad, 0, badRow{row, err})
}

// LineOf returns the line on which a row of the batch starts.
func (c *chunk) LineOf(row int) (int64, error) { return c.LineAt(int(c.rows[c.first+row].start)) }

// faultAt names the line of a byte of the rows.
func (c *chunk) faultAt(at int, cause error) error {
	if c.blame != nil {
		return cause
	}
	line, err := c.LineAt(at)
	if err != nil {
		return err
	}
	return fmt.Errorf("line %d: %w", line, cause)
}
