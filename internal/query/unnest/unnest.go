// Package unnest gives a row for each item of a list. The items stay where they are, and only
// the other columns are repeated.
package unnest

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Spec gives columns by their positions in the input.
type Spec struct {
	// Schema has the passed columns, an item of each list, and then any ordinal.
	Schema *arrow.Schema
	Passed []int
	// Lists go side by side, and the shorter ones end in NULLs.
	Lists []int
	// Outer gives a row of NULL items where there would be none.
	Outer   bool
	Ordinal bool
}

// Stream has the parts of its input, and keeps the order of its rows.
func Stream(input vector.Stream, spec Spec) vector.Stream { return &stream{input, spec} }

type stream struct {
	input vector.Stream
	spec  Spec
}

func (s *stream) Schema() *arrow.Schema { return s.spec.Schema }

func (s *stream) Open() vector.Cursor {
	return &cursor{Cursor: s.input.Open(), Spec: s.spec, lists: make([]list, len(s.spec.Lists))}
}

// A run is count rows of the result, which come from one row's items from a position on. With
// room for four rows, the lists [a, b], [] and [c, d, e] give two batches:
//
//	{row 0, from 0, count 2}, {row 2, from 0, count 2}     a b c d
//	{row 2, from 2, count 1}                               e
type run struct{ row, from, count uint32 }

type cursor struct {
	vector.Cursor
	Spec

	// The input's batch, and the place in it of the next item.
	lists     []list
	passed    []*vector.Vector
	lengths   []uint32 // how many rows come from each
	rowBytes  int      // of the passed columns, on average
	row, from int

	runs     []run
	parents  []uint32
	mover    batches.Mover
	ordinals vector.Buffer
	out      vector.Batch
}

func (c *cursor) Claim(ctx context.Context) (int, bool, error) {
	c.row, c.from, c.lengths = 0, 0, c.lengths[:0]
	return c.Cursor.Claim(ctx)
}

func (c *cursor) Next(ctx context.Context) (*vector.Batch, error) {
	for {
		if n := c.cut(); n > 0 {
			return c.gather(n), nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		batch, err := c.Cursor.Next(ctx)
		if batch == nil || err != nil {
			return nil, err
		}
		c.begin(batch)
	}
}

func (c *cursor) begin(batch *vector.Batch) {
	c.lengths = mem.Resize(c.lengths, batch.Len)
	kernel.Fill(c.lengths, uint32(kernel.Bit(c.Outer)))
	for i, column := range c.Lists {
		l := &c.lists[i]
		l.measure(batch.Columns[column])
		for row, length := range l.lengths {
			c.lengths[row] = max(c.lengths[row], length)
		}
	}
	c.passed = c.passed[:0]
	for _, column := range c.Passed {
		c.passed = append(c.passed, batch.Columns[column])
	}
	c.row, c.rowBytes = 0, batches.Size(c.passed, 0, batch.Len)/batch.Len
}

// cut finds the runs of the next batch, and counts their rows. There are fewer where the
// repeated values are long, since later stages may copy them.
func (c *cursor) cut() (n int) {
	const batchBytes, longList = 4 << 20, 64
	runs, lengths, row, from := c.runs[:0], c.lengths, c.row, c.from
	for room := batchBytes; row < len(lengths) && n < vector.BatchRows && room > 0; {
		length := int(lengths[row])
		count, bytes := min(length-from, vector.BatchRows-n), c.rowBytes
		if length > longList {
			bytes = batches.Size(c.passed, row, row+1)
		}
		if count*bytes > room {
			count = max(room/bytes, 1)
		}
		runs = append(runs, run{uint32(row), uint32(from), uint32(count)})
		runs = runs[:len(runs)-int(kernel.Bit(count == 0))] // empty lists are too common to predict
		n, room, from = n+count, room-count*bytes, from+count
		if from == length {
			row, from = row+1, 0
		}
	}
	c.runs, c.row, c.from = runs, row, from
	return n
}

func (c *cursor) gather(n int) *vector.Batch {
	c.out.Len, c.out.Columns = n, c.out.Columns[:0]
	if len(c.passed) > 0 {
		c.parents = c.parents[:0]
		for _, r := range c.runs {
			for range r.count {
				c.parents = append(c.parents, r.row)
			}
		}
		c.out.Columns = append(c.out.Columns, c.mover.Take(c.passed, c.parents).Columns...)
	}
	for i := range c.lists {
		c.out.Columns = append(c.out.Columns, c.lists[i].items(c.runs, n))
	}
	if c.Ordinal {
		c.out.Columns = append(c.out.Columns, c.number(n))
	}
	return &c.out
}

// number gives each item's position in the first list, from 1.
func (c *cursor) number(n int) *vector.Vector {
	out := c.ordinals.Flat(arrow.PrimitiveTypes.Int64, n)
	ordinals := vector.Values[int64](out)[:0]
	for _, r := range c.runs {
		for i := range r.count {
			ordinals = append(ordinals, int64(r.from+i+1))
		}
	}
	out.Valid = c.lists[0].present
	return out
}

// A list is a column of lists, with memory for its items.
type list struct {
	*vector.Vector
	lengths []uint32      // 0 for NULL
	present vector.Bitmap // the rows of the last batch that have an item; nil for all

	flat, taken, padded vector.Buffer
	rows                []uint32
	bits                vector.Bitmap
}

// measure turns the list to another column.
func (l *list) measure(v *vector.Vector) {
	l.Vector, l.lengths = l.flat.Flatten(v), mem.Resize(l.lengths, v.Len)
	lengths, starts := l.lengths, l.Starts[:v.Len]
	for row, end := range l.Ends[:v.Len] {
		lengths[row] = end - starts[row]
	}
	if l.Valid != nil {
		for row := range lengths {
			lengths[row] &= -uint32(kernel.Bit(l.Valid.Get(row)))
		}
	}
}

// items gives the n items of some runs. As a rule they follow each other, and are only sliced.
func (l *list) items(runs []run, n int) *vector.Vector {
	first := l.Starts[runs[0].row] + runs[0].from
	next := first
	for _, r := range runs {
		if l.Starts[r.row]+r.from != next || r.from+r.count > l.lengths[r.row] {
			return l.scatteredItems(runs, n)
		}
		next += r.count
	}
	l.present = nil
	return l.taken.Slice(l.Children[0], int(first), n)
}

func (l *list) scatteredItems(runs []run, n int) *vector.Vector {
	l.rows, l.bits = l.rows[:0], l.bits.Resize(n)
	clear(l.bits)
	at := 0
	for _, r := range runs {
		for i := r.from; i < min(r.from+r.count, l.lengths[r.row]); i++ {
			l.rows = append(l.rows, l.Starts[r.row]+i)
			l.bits.Set(at + int(i-r.from))
		}
		at += int(r.count)
	}
	switch l.present = l.bits; len(l.rows) {
	case 0:
		return l.padded.Nulls(l.Children[0].Type, n)
	case n:
		return l.taken.Take(l.Children[0], l.rows)
	}
	return l.padded.Expand(l.taken.Take(l.Children[0], l.rows), l.present, n)
}
