package orc

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A spanner is a decoder whose values may be large.
type spanner interface {
	// span returns how many of the next n values, at least one, take about size bytes.
	span(n, size int) (int, error)
}

// spanOf returns the span that suits all of some decoders, which share the size.
func spanOf(n, size int, decoders ...decoder) (_ int, err error) {
	for _, d := range decoders {
		if s, ok := d.(spanner); ok && err == nil {
			n, err = s.span(n, size/len(decoders))
		}
	}
	return n, err
}

// fitting returns how many lengths, at least one, add up to no more than limit.
// If all do, it returns n.
func fitting(lengths []uint32, limit, n int) int {
	if _, sum := kernel.Sum(lengths); sum <= uint64(limit) {
		return n
	}
	count := 0
	for sum := int(lengths[0]); sum <= limit; sum += int(lengths[count]) {
		count++
	}
	return max(count, 1)
}

// structs have no stream but that of their NULLs.
type structs struct {
	dataType arrow.DataType
	fields   []decoder
	out      vector.Buffer
}

func (c *column) openStructs(t arrow.DataType, n *node) (_ *structs, err error) {
	d := reuse[structs](c)
	d.dataType, d.fields = t, make([]decoder, len(n.children))
	for i, child := range n.children {
		if d.fields[i], err = c.open(child); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *structs) span(n, size int) (int, error) { return spanOf(n, size, d.fields...) }

func (d *structs) skip(n int) error {
	for _, field := range d.fields {
		if err := field.skip(n); err != nil {
			return err
		}
	}
	return nil
}

func (d *structs) read(n int, picked *vector.Selection) (_ *vector.Vector, err error) {
	v := d.out.Fields(d.dataType, countPicked(n, picked), len(d.fields))
	for i, field := range d.fields {
		if v.Children[i], err = field.read(n, picked); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func countPicked(n int, picked *vector.Selection) int {
	if picked == nil {
		return n
	}
	return picked.Count
}

// lists are a stream of lengths, and their items one after another. Those of a map
// are structs of its keys and values.
type lists struct {
	column   *column
	dataType arrow.DataType
	lengths  lengthQueue
	items    decoder

	bits        vector.Bitmap
	pickedItems vector.Selection
	out, empty  vector.Buffer
	piece       vector.Selection
	joined      vector.Builder
}

func (c *column) openLists(n *node) (_ decoder, err error) {
	d := reuse[lists](c)
	d.column, d.dataType, d.lengths.ahead = c, n.dataType, nil
	if t, ok := n.dataType.(*arrow.MapType); ok {
		d.items, err = c.openStructs(t.Elem(), n)
	} else {
		d.items, err = c.open(n.children[0])
	}
	openRuns(c, &d.lengths.integerRuns, n, lengthStream, false)
	c.follow(n, &d.lengths)
	c.looksAhead = true
	return d, err
}

func (d *lists) span(n, size int) (int, error) {
	const leastItemSize = 64 // allows for the text of an output
	lengths, err := d.lengths.peek(n)
	_, sum := kernel.Sum(lengths)
	if err != nil || sum == 0 {
		return n, err
	}
	items, err := spanOf(int(min(sum, uint64(size/leastItemSize+1))), size, d.items)
	return fitting(lengths, items, n), err
}

func (d *lists) skip(n int) error {
	sum, err := d.lengths.skipSum(n)
	if err != nil {
		return err
	}
	return d.items.skip(int(sum))
}

func (d *lists) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	lengths, err := d.lengths.take(n)
	if err != nil {
		return nil, err
	}
	_, sum := kernel.Sum(lengths)
	if sum > maxBatchItems {
		return nil, fmt.Errorf("its lists have %d items in one batch, and the limit is %d", sum, maxBatchItems)
	}
	const itemSize = 24 // its value or offsets, and their copies
	if err := d.column.meter.Hold(d, itemSize*int(sum), "a row of lists"); err != nil {
		return nil, err
	}
	v, offsets := d.out.Lists(d.dataType, countPicked(n, picked), nil)
	if picked == nil {
		fillOffsets(offsets, lengths)
	} else {
		picked = d.pickItems(offsets, lengths, int(sum), picked)
	}
	if offsets[v.Len] == 0 {
		return d.withoutItems(v), d.items.skip(int(sum))
	}
	if v.Children[0], err = d.readItems(int(sum), picked); err != nil {
		return nil, err
	}
	if d.dataType.ID() == arrow.MAP && v.Children[0].Children[0].Nulls() > 0 {
		return nil, vector.ErrNullKey
	}
	return v, nil
}

// readItems takes very many items in steps, so that memory grows only as fast as
// they prove to be there.
func (d *lists) readItems(n int, picked *vector.Selection) (*vector.Vector, error) {
	const step = 1 << 20
	if n <= step {
		return d.items.read(n, picked)
	}
	d.joined.Reset(d.dataType.(arrow.ListLikeType).Elem())
	for done := 0; done < n; done += step {
		if err := d.appendItems(done, min(step, n-done), picked); err != nil {
			return nil, err
		}
	}
	return d.joined.Vector(), nil
}

func (d *lists) appendItems(from, n int, picked *vector.Selection) error {
	if picked != nil {
		d.piece.ResetRange(picked, from, n)
		if d.piece.Count == 0 {
			return d.items.skip(n)
		}
		picked = &d.piece
	}
	v, err := d.items.read(n, picked)
	if err != nil {
		return err
	}
	size := d.joined.Size() + batches.Size([]*vector.Vector{v}, 0, v.Len)
	if err := d.column.meter.Hold(&d.joined, 2*size, "a row of lists"); err != nil {
		return err
	}
	return d.joined.Append(v)
}

func (d *lists) withoutItems(v *vector.Vector) *vector.Vector {
	v.Children[0] = d.empty.Nulls(d.dataType.(arrow.ListLikeType).Elem(), 0)
	return v
}

// pickItems fills the offsets of the picked lists, and picks their items.
func (d *lists) pickItems(offsets, lengths []uint32, items int, picked *vector.Selection) *vector.Selection {
	d.bits = d.bits.Resize(items)
	clear(d.bits)
	offsets[0] = 0
	at := 0
	for row, length := range lengths {
		if picked.Bits.Get(row) {
			d.bits.SetRange(at, at+int(length))
			offsets[1], offsets = offsets[0]+length, offsets[1:]
		}
		at += int(length)
	}
	d.pickedItems.Reset(d.bits, items)
	return &d.pickedItems
}

// unions are a stream of tags. Each field has the values of its tag alone, as if
// the other rows were NULL.
type unions struct {
	dataType arrow.DataType
	tags     byteRuns
	fields   []decoder
	spread   []spreader

	all  []byte
	held vector.Bitmap
	out  vector.Buffer
}

func (c *column) openUnions(n *node) (decoder, error) {
	fields, err := c.openStructs(nil, n)
	if err != nil {
		return nil, err
	}
	d := reuse[unions](c)
	d.dataType, d.fields, d.spread = n.dataType, fields.fields, make([]spreader, len(n.children))
	for i, child := range n.children {
		d.spread[i].values, d.spread[i].dataType = d.fields[i], child.dataType
	}
	d.tags.reset(c.source(n, dataStream))
	c.follow(n, &d.tags)
	return d, nil
}

func (d *unions) span(n, size int) (int, error) { return spanOf(n, size, d.fields...) }

// eachField consumes n tags, and visits each field with the rows that it holds.
func (d *unions) eachField(n int, visit func(field int, held vector.Bitmap) error) error {
	d.all, d.held = mem.Resize(d.all, n), d.held.Resize(n)
	if err := d.tags.read(d.all); err != nil {
		return err
	}
	if _, greatest := kernel.MinMax(d.all); int(greatest) >= len(d.fields) {
		return fmt.Errorf("tag %d is outside a union of %d types", greatest, len(d.fields))
	}
	for field := range d.fields {
		kernel.InRange(d.held, d.all, byte(field), byte(field))
		if err := visit(field, d.held); err != nil {
			return err
		}
	}
	return nil
}

func (d *unions) skip(n int) (err error) {
	for ; n > 0 && err == nil; n -= vector.BatchRows {
		err = d.eachField(min(n, vector.BatchRows), func(field int, held vector.Bitmap) error {
			return d.fields[field].skip(held.Count())
		})
	}
	return err
}

func (d *unions) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	v := d.out.Fields(d.dataType, countPicked(n, picked), len(d.fields))
	err := d.eachField(n, func(field int, held vector.Bitmap) (err error) {
		v.Children[field], err = d.spread[field].readOver(held, n, picked)
		return err
	})
	if err != nil {
		return nil, err
	}
	if picked == nil {
		copy(v.Data, d.all)
	} else {
		batches.Pick(v.Data, d.all, picked)
	}
	d.out.UniteNulls()
	return v, nil
}
