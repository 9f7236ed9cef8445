package agg

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// cells hold a copy of one value for each group.
type cells interface {
	Resize(n int)
	State() State
	Size() int
	// assign sets group ids[row] to that row of v, for each of rows in turn.
	assign(ids, rows []uint32, v *vector.Vector) error
}

func newCells(t arrow.DataType) cells {
	switch kind := vector.KindOf(t); kind.Width() {
	case 1:
		return &fixedCells[uint8]{Array[uint8]{Type: t}}
	case 2:
		return &fixedCells[uint16]{Array[uint16]{Type: t}}
	case 4:
		return &fixedCells[uint32]{Array[uint32]{Type: t}}
	case 8:
		return &fixedCells[uint64]{Array[uint64]{Type: t}}
	case 16:
		return &fixedCells[decimal128.Num]{Array[decimal128.Num]{Type: t}}
	default:
		if kind == vector.Bool {
			return new(boolCells)
		}
		return &stringCells{typ: t}
	}
}

type fixedCells[T vector.Fixed] struct{ Array[T] }

func (c *fixedCells[T]) assign(ids, rows []uint32, v *vector.Vector) error {
	values := vector.Values[T](v)
	for _, row := range rows {
		c.Values[ids[row]] = values[row]
	}
	return nil
}

type boolCells struct{ Array[uint8] }

func (c *boolCells) assign(ids, rows []uint32, v *vector.Vector) error {
	bits := v.Bits()
	for _, row := range rows {
		c.Values[ids[row]] = uint8(kernel.Bit(bits.Get(int(row))))
	}
	return nil
}

func (c *boolCells) State() State { return c.stateAsBools() }

// stateAsBools is State for an array of the bytes 0 and 1.
func (a *Array[T]) stateAsBools() State {
	a.out[0] = a.view.Flat(arrow.FixedWidthTypes.Boolean, len(a.Values))
	kernel.InRange(a.out[0].Bits(), mem.Cast[uint8](a.Values), 1, 1)
	return a.out[:]
}

// stringCells keep their strings in one buffer, among those that they have replaced.
type stringCells struct {
	typ          arrow.DataType
	starts, ends []uint32 // a start of 0 means no string yet
	text         []byte
	live         int // bytes of text in use

	spare []byte // the buffer before the last tidy, if that is small
	last  []uint32
	taken vector.Buffer
	view  vector.Buffer
	out   [1]*vector.Vector
}

func (c *stringCells) Resize(n int) {
	if n == 0 || c.text == nil {
		c.text, c.live = append(c.text[:0], 0), 0
	}
	c.starts, c.ends = resized(c.starts, n), resized(c.ends, n)
}

func (c *stringCells) Size() int { return len(c.text) + 8*len(c.starts) }

func (c *stringCells) State() State {
	v := c.view.Spans(c.typ, 0, c.text)
	v.Len, v.Starts, v.Ends = len(c.starts), c.starts, c.ends
	c.out[0] = v
	return c.out[:]
}

// assign appends the strings in one go, and only the last for each group.
func (c *stringCells) assign(ids, rows []uint32, v *vector.Vector) error {
	starts, ends, live := c.starts, c.ends[:len(c.starts)], c.live
	for _, row := range rows {
		id := ids[row]
		live -= int(ends[id] - starts[id])
		starts[id], ends[id] = row, row
	}
	c.last = mem.Resize(c.last, len(rows))
	last, n := c.last, 0
	for _, row := range rows {
		last[n] = row
		n += int(kernel.Bit(starts[ids[row]] == row))
	}
	values, at := c.taken.Take(v, last[:n]), len(c.text)
	end := at
	for i, row := range last[:n] {
		starts[ids[row]] = uint32(end)
		end += int(values.Ends[i] - values.Starts[i])
		ends[ids[row]] = uint32(end)
	}
	if end > math.MaxUint32 {
		return vector.ErrTooLarge
	}
	c.text, c.live = mem.Extend(c.text, end-at), live+end-at
	kernel.Concatenate(c.text[at:], v.Data, values.Starts, values.Ends)
	return c.tidy()
}

// set overwrites a string where the new one fits. It must be followed by tidy, once for a batch.
func (c *stringCells) set(id uint32, value []byte) {
	start, held := int(c.starts[id]), int(c.ends[id]-c.starts[id])
	if start == 0 || len(value) > held {
		start, c.text = len(c.text), mem.Extend(c.text, len(value))
	}
	copy(c.text[start:], value)
	c.starts[id], c.ends[id] = uint32(start), uint32(start+len(value))
	c.live += len(value) - held
}

// tidy drops the strings that have been replaced, once they take half the buffer.
func (c *stringCells) tidy() error {
	switch {
	case c.live >= math.MaxInt32 || len(c.text) > math.MaxUint32:
		return vector.ErrTooLarge
	case len(c.text) < 2*c.live+1<<20:
		return nil
	}
	const mostSpare = 32 << 20
	text, at := mem.Resize(c.spare, len(c.text))[:1+c.live], uint32(1)
	kernel.Concatenate(text[1:], c.text, c.starts, c.ends)
	for id, start := range c.starts {
		if start != 0 {
			c.starts[id], at = at, at+c.ends[id]-start
			c.ends[id] = at
		}
	}
	c.text, c.spare = text, c.text
	if cap(c.spare) > mostSpare {
		c.spare = nil
	}
	return nil
}
