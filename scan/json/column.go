package json

import (
	"bytes"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// A column turns the cells of a node into a vector.
type column struct {
	chunk    *chunk
	field    *jsontype.Field
	node     *node
	children []*column
	scalar   scalar

	found         []uint32 // for each wanted slot, its cell or absent
	itemSlots     []uint32
	left          []uint8 // see [textfile.BatchReader]
	buffer, inner vector.Buffer
}

const absent = math.MaxUint32

// A badValue is an error about the value at a place in the chunk.
type badValue struct {
	error
	at uint32
}

func newColumn(c *chunk, f *jsontype.Field) *column {
	col := &column{chunk: c, field: f, node: c.nodes.node(f), scalar: scalarOf(f)}
	col.node.isWhole = col.node.isWhole || f.Origin != jsontype.Declared // a declared struct has chosen its fields
	for _, child := range f.Children {
		col.children = append(col.children, newColumn(c, child))
	}
	return col
}

// read takes slots in rising order.
func (c *column) read(slots []uint32) (v *vector.Vector, err error) {
	const perSlot = 32
	if len(slots) > vector.BatchRows {
		if err := c.chunk.meter.Hold(c, perSlot*len(slots), "a batch with so many items"); err != nil {
			return nil, err
		}
	}
	hasAll := c.find(slots)
	switch c.field.Type.ID() {
	case arrow.STRUCT:
		v, err = fieldsOf(&c.buffer, c.field.Type, c.children, slots)
	case arrow.LIST, arrow.MAP:
		v, err = c.lists()
	case arrow.STRING, arrow.BINARY:
		v, err = c.strings()
	default:
		v, err = c.scalars()
	}
	if err != nil || hasAll {
		return v, err
	}
	for row, at := range c.found {
		if at == absent {
			textfile.SetNull(&c.buffer, v, row)
		}
	}
	return v, nil
}

func (c *column) find(slots []uint32) (hasAll bool) {
	cells := c.node.cells
	c.found = mem.Resize(c.found, len(slots))
	if n := len(slots); n == 0 || int(slots[n-1]) < len(cells) && cells[slots[n-1]].slot == slots[n-1] {
		copy(c.found, slots) // no slot up to the last lacks a cell
		return true
	}
	at, hasAll := 0, true
	for row, slot := range slots {
		for at < len(cells) && cells[at].slot < slot {
			at++
		}
		if at < len(cells) && cells[at].slot == slot {
			c.found[row] = uint32(at)
		} else {
			c.found[row], hasAll = absent, false
		}
	}
	return hasAll
}

func fieldsOf(buffer *vector.Buffer, t arrow.DataType, fields []*column, slots []uint32) (_ *vector.Vector, err error) {
	v := buffer.Fields(t, len(slots), len(fields))
	for i, field := range fields {
		if v.Children[i], err = field.read(slots); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (c *column) lists() (_ *vector.Vector, err error) {
	v, offsets := c.buffer.Lists(c.field.Type, len(c.found), nil)
	slots := c.itemSlots[:0]
	offsets[0] = 0
	for row, at := range c.found {
		if at != absent {
			for slot := c.node.items[at].start; slot < c.node.items[at].end; slot++ {
				slots = append(slots, slot)
			}
		}
		offsets[row+1] = uint32(len(slots))
	}
	c.itemSlots = slots
	m, isMap := c.field.Type.(*arrow.MapType)
	if !isMap {
		v.Children[0], err = c.children[0].read(slots)
	} else if v.Children[0], err = fieldsOf(&c.inner, m.Elem(), c.children, slots); err == nil && v.Children[0].Children[0].Nulls() > 0 {
		err = vector.ErrNullKey
	}
	return v, err
}

// written fills a vector of strings with the values as they are written, but without quotes if it is to drop those.
func (c *column) written(v *vector.Vector, dropsQuotes bool) (areAllStrings bool) {
	text, cells, starts, ends := c.chunk.Rows, c.node.cells, v.Starts[:len(c.found)], v.Ends[:len(c.found)]
	areAllStrings = true
	for row, at := range c.found {
		var value span
		if at != absent {
			value = cells[at].span
			if dropsQuotes && text[value.start] == '"' {
				value = span{value.start + 1, value.end - 1}
			} else {
				areAllStrings = false
			}
		}
		starts[row], ends[row] = value.start, value.end
	}
	return areAllStrings
}

func (c *column) strings() (*vector.Vector, error) {
	k, origin, isBinary := c.chunk, c.field.Origin, c.field.Type.ID() == arrow.BINARY
	v := c.buffer.Spans(c.field.Type, len(c.found), nil)
	isPlain := c.written(v, origin != jsontype.Verbatim) && !isBinary
	for row, at := range c.found {
		text := k.Rows[v.Starts[row]:v.Ends[row]]
		if isPlain && !hasBackslash(text) || at == absent {
			continue
		}
		var ok bool
		start := len(k.data)
		switch first := k.Rows[c.node.cells[at].start]; {
		case first == '"' && origin != jsontype.Verbatim:
			if k.data, ok = jsontext.Unescape(k.data, text); !ok {
				return nil, c.fault(at, fmt.Errorf("column %q: %s has half of a surrogate pair, which is no character",
					c.field.Path(), textfile.Quoted(text)))
			}
		case origin == jsontype.Inferred || origin == jsontype.Unseen || isBinary:
			return nil, c.misfit(at)
		default:
			k.data = compact(k.data, text)
		}
		if spelt := k.data[start:]; isBinary {
			start = len(k.data)
			if k.data, ok = parse.Binary(k.data, spelt); !ok {
				return nil, c.misfit(at)
			}
		}
		v.Starts[row], v.Ends[row] = uint32(start), uint32(len(k.data))
	}
	v.Data = k.data
	return v, nil
}

func hasBackslash(text []byte) bool { return bytes.IndexByte(text, '\\') >= 0 }

func (c *column) scalars() (*vector.Vector, error) {
	v, s := c.buffer.Flat(c.field.Type, len(c.found)), &c.scalar
	c.left = mem.Resize(c.left, v.Len)
	if s.readUsual == nil {
		clear(v.Data)
	} else {
		texts := c.inner.Spans(arrow.BinaryTypes.String, v.Len, c.chunk.Rows)
		c.written(texts, s.takesStrings)
		s.readUsual(v, texts, c.left)
		if bytes.Count(c.left, []byte{0}) == v.Len {
			return v, nil
		}
	}
	for row, at := range c.found {
		if at == absent || s.readUsual != nil && c.left[row] == 0 {
			continue
		}
		text := c.value(at)
		if len(text) == len(`""`) && text[0] == '"' && c.field.Origin == jsontype.Declared {
			textfile.SetNull(&c.buffer, v, row)
		} else if bits, ok := s.parse(text); ok {
			textfile.Store(v, row, bits)
		} else {
			return nil, c.misfit(at)
		}
	}
	return v, nil
}

func (c *column) value(at uint32) []byte {
	return c.chunk.Rows[c.node.cells[at].start:c.node.cells[at].end]
}

func (c *column) misfit(at uint32) error { return c.fault(at, misfit(c.field, c.value(at))) }

func (c *column) fault(at uint32, err error) error { return &badValue{err, c.node.cells[at].start} }
