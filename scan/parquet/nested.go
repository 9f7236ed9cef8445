package parquet

import (
	"errors"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"

	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/vector"
)

// A nestedColumn reads a list, a map or a struct from the chunks of its leaves.
type nestedColumn struct {
	root          *assembler
	leaves, spare []*entryReader
}

// An assembler makes the vector of one node. The levels of any leaf below the node
// describe it, so it uses the first.
type assembler struct {
	*node
	typ       arrow.DataType // of its vectors
	slotLevel uint8          // the least definition level of an entry that has a row in the vector
	reader    *entryReader
	parts     []*assembler

	slots, items, scratch vector.Bitmap
	out                   vector.Buffer
}

func (f *file) openNested(group int, n *node, used scan.Column) (_ scan.Column, err error) {
	c := new(nestedColumn)
	if old, ok := used.(*nestedColumn); ok {
		c.spare, old.leaves = old.leaves, nil
	}
	c.root, err = c.open(f, group, n, 0)
	c.spare = nil
	return c, err
}

func (c *nestedColumn) open(f *file, group int, n *node, slotLevel uint8) (*assembler, error) {
	a := &assembler{node: n, typ: n.field.Type, slotLevel: slotLevel}
	if text.FindForeign(a.typ) != nil {
		a.typ = vector.ValueType(a.typ)
	}
	switch {
	case n.leaf != nil:
		if len(c.leaves) < len(c.spare) {
			a.reader = c.spare[len(c.leaves)]
		} else {
			a.reader = new(entryReader)
		}
		c.leaves = append(c.leaves, a.reader)
		return a, a.reader.reset(f, group, n, slotLevel)
	case len(n.children) == 0:
		return nil, errors.New("it has a group without columns")
	case !n.isStruct():
		slotLevel = n.defined + 1
	}
	for _, child := range n.children {
		part, err := c.open(f, group, child, slotLevel)
		if err != nil {
			return nil, err
		}
		a.parts = append(a.parts, part)
	}
	a.reader = a.parts[0].reader
	return a, nil
}

// SetMeter implements [budget.Metered].
func (c *nestedColumn) SetMeter(m *budget.Meter) {
	for _, leaf := range c.leaves {
		leaf.SetMeter(m)
	}
}

func (c *nestedColumn) Span(row int64) (int, error) {
	span := maxEntries
	for _, leaf := range c.leaves {
		rows, err := leaf.span(row, leaf.pages.meter.BatchBytes()/len(c.leaves))
		if err != nil {
			return 0, err
		}
		span = min(span, rows)
	}
	return span, nil
}

func (c *nestedColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	return c.root.read(row, n, picked)
}

var errLevels = errors.New("its levels contradict each other")

func (a *assembler) read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	if a.leaf != nil {
		return a.reader.read(row, n, picked)
	}
	first, err := a.parts[0].read(row, n, picked)
	if err != nil {
		return nil, err
	}
	a.slots = a.markSlots(a.slots, a.slotLevel, a.lists)
	if !a.isStruct() {
		return a.assembleLists(first)
	}
	v := a.out.Fields(a.typ, a.slots.Count(), len(a.parts))
	v.Children[0] = first
	for i, part := range a.parts {
		if i > 0 {
			if v.Children[i], err = part.read(row, n, picked); err != nil {
				return nil, err
			}
		}
		if v.Children[i].Len != v.Len {
			return nil, errLevels
		}
	}
	return a.withNulls(v), nil
}

// markSlots marks the entries that start a row of a vector inside so many lists.
func (a *assembler) markSlots(dst vector.Bitmap, slotLevel, lists uint8) vector.Bitmap {
	dst = atLeast(dst, a.reader.definition, slotLevel)
	if lists < a.reader.node.lists {
		a.scratch = between(a.scratch, a.reader.repetition, 0, lists)
		dst.And(dst, a.scratch)
	}
	return dst
}

func (a *assembler) withNulls(v *vector.Vector) *vector.Vector {
	if a.defined > a.slotLevel && v.Len > 0 {
		a.scratch = atLeast(a.scratch, a.reader.definition, a.defined)
		kernel.CompactBits(a.out.Validity(), a.scratch, a.slots)
		if v.Nulls() == 0 {
			v.Valid = nil
		}
	}
	return v
}

func (a *assembler) assembleLists(items *vector.Vector) (*vector.Vector, error) {
	if a.field.Type.ID() == arrow.MAP && items.Children[0].Nulls() > 0 {
		return nil, vector.ErrNullKey
	}
	a.items = a.markSlots(a.items, a.defined+1, a.lists+1)
	a.scratch = between(a.scratch, a.reader.repetition, a.lists+1, a.lists+1)
	v, offsets := a.out.Lists(a.typ, a.slots.Count(), items)
	row, count, afterEmpty := 0, 0, uint64(0)
	for w, slots := range a.slots {
		word := a.items[w]
		// An entry that continues a list must be an item, and so must the list's first.
		if a.scratch[w]&^word|a.scratch[w]&(slots&^word<<1|afterEmpty) != 0 {
			return nil, errLevels
		}
		afterEmpty = slots &^ word >> 63
		for ; slots != 0; slots, row = slots&(slots-1), row+1 {
			offsets[row] = uint32(count + bits.OnesCount64(word&(slots&-slots-1)))
		}
		count += bits.OnesCount64(word)
	}
	offsets[row] = uint32(count)
	if count != items.Len {
		return nil, errLevels
	}
	return a.withNulls(v), nil
}
