package vector

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
)

// ErrNullKey is for readers to return, since neither Arrow nor JSON can hold such a map.
var ErrNullKey = errors.New("a map has a NULL key")

// Lists returns a vector of n lists or maps that follow each other in items. The
// caller fills the n+1 offsets that are also returned.
func (b *Buffer) Lists(t arrow.DataType, n int, items *Vector) (*Vector, []uint32) {
	v, offsets := b.Offsets(t, n, nil)
	b.children = append(b.children[:0], items)
	v.Kind, v.Children = List, b.children
	return v, offsets
}

// Fields returns a vector of n structs or unions with that many fields. The caller
// fills Children and, for unions, Data.
func (b *Buffer) Fields(t arrow.DataType, n, fields int) *Vector {
	b.children = mem.ExtendTo(b.children, fields)[:fields]
	b.vector = Vector{Type: t, Kind: Struct, Len: n, Children: b.children}
	if t.ID() == arrow.SPARSE_UNION {
		b.data = mem.Resize(b.data, (n+7)/8)
		b.vector.Kind, b.vector.Data = Union, mem.Cast[byte](b.data)[:n]
	}
	return &b.vector
}

// Pack returns the lists of a flat vector over a child that has their items alone,
// in order. A NULL list has none.
func (b *Buffer) Pack(v *Vector) (*Vector, error) {
	out, offsets := b.Lists(v.Type, v.Len, nil)
	out.Valid, offsets[0] = v.Valid, 0
	first, count, scattered := 0, 0, false
	for row, start := range v.Starts {
		if size := int(v.Ends[row] - start); size > 0 && !v.IsNull(row) {
			if count == 0 {
				first = int(start)
			}
			scattered = scattered || int(start) != first+count
			count += size
		}
		offsets[row+1] = uint32(count)
	}
	if count > math.MaxInt32 {
		return nil, ErrTooLarge
	}
	items := &b.partsFor(1)[0]
	if !scattered {
		out.Children[0] = items.Slice(v.Children[0], first, count)
		return out, nil
	}
	if v.hasLongPlainLists(count) {
		out.Children[0] = items.Flat(v.Children[0].Type, count)
		v.copyItems(out.Children[0].Data)
		return out, nil
	}
	b.codes = mem.Resize(b.codes, count)
	for row, start := range v.Starts {
		rows := b.codes[offsets[row]:offsets[row+1]]
		for i := range rows {
			rows[i] = start + uint32(i)
		}
	}
	out.Children[0] = items.Take(v.Children[0], b.codes)
	return out, nil
}

// hasLongPlainLists reports whether lists of so many items in all are best copied as bytes.
func (v *Vector) hasLongPlainLists(count int) bool {
	items := v.Children[0]
	return count >= 8*v.Len && items.Kind.Width() > 0 && items.Dict == nil && items.Valid == nil
}

// copyItems puts the items of such lists one after another.
func (v *Vector) copyItems(dst []byte) {
	items, width := v.Children[0].Data, v.Children[0].Kind.Width()
	for row, start := range v.Starts {
		if !v.IsNull(row) {
			dst = dst[copy(dst, items[int(start)*width:int(v.Ends[row])*width]):]
		}
	}
}

// partsFor returns a buffer for each of n children.
func (b *Buffer) partsFor(n int) []Buffer {
	b.parts = mem.ExtendTo(b.parts, n)
	return b.parts[:n]
}

// nestedNulls returns n rows for the caller to mark as NULL.
func (b *Buffer) nestedNulls(t arrow.DataType, kind Kind, n int) *Vector {
	fields := t.(arrow.NestedType).Fields()
	parts := b.partsFor(len(fields))
	if kind == List {
		v, _ := b.Lists(t, n, parts[0].Nulls(fields[0].Type, 0))
		return v
	}
	v := b.Fields(t, n, len(fields))
	for i, field := range fields {
		v.Children[i] = parts[i].Nulls(field.Type, n)
	}
	return v
}

// UniteNulls makes the current vector, a union, NULL where the field that holds a
// row is. Arrow's unions have no NULLs but those.
func (b *Buffer) UniteNulls() {
	v := &b.vector
	clear(b.Validity())
	for row, field := range v.Data {
		if !v.Children[field].IsNull(row) {
			v.Valid.Set(row)
		}
	}
}
