package vector

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// ErrTooLarge reports strings or lists that Arrow's 32-bit offsets cannot address.
var ErrTooLarge = errors.New("the strings or lists of one batch exceed 2 GiB")

// Builder copies vectors, one after another, into a flat vector that depends on
// no other memory. Its children are flat too, and its strings and lists follow each
// other from offset 0. Call Reset before use.
type Builder struct {
	vector    Vector
	data      []byte
	bits      Bitmap // the values, if they are Bool
	valid     Bitmap // filled from the first NULL on
	offsets   []uint32
	flattened Buffer

	parts    []Builder // for the children
	children []*Vector
	packed   *Buffer // for lists
}

// Reset empties the builder for values of type t, and keeps its memory.
func (b *Builder) Reset(t arrow.DataType) {
	b.data, b.bits, b.valid, b.offsets = b.data[:0], b.bits[:0], b.valid[:0], append(b.offsets[:0], 0)
	if b.vector.Kind.Nested() && t == b.vector.Type { // listing its fields would allocate
		b.vector = Vector{Type: t, Kind: b.vector.Kind}
		for i := range b.parts {
			b.parts[i].Reset(b.parts[i].vector.Type)
		}
		return
	}
	b.vector = Vector{Type: t, Kind: KindOf(t)}
	b.parts = b.parts[:0]
	if b.vector.Kind.Nested() {
		fields := t.(arrow.NestedType).Fields()
		b.parts = slices.Grow(b.parts, len(fields))[:len(fields)]
		for i, field := range fields {
			b.parts[i].Reset(field.Type)
		}
	}
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.vector.Len }

// Size returns the bytes that the rows take.
func (b *Builder) Size() int {
	size := len(b.data) + 8*(len(b.bits)+len(b.valid)) + 4*len(b.offsets)
	for i := range b.parts {
		size += b.parts[i].Size()
	}
	return size
}

// Reserve makes room for factor times the rows so far, if they are like them.
func (b *Builder) Reserve(factor float64) {
	more := func(n int) int { return int(float64(n) * max(factor-1, 0)) }
	b.data = mem.Extend(b.data, more(len(b.data)))[:len(b.data)]
	b.offsets = mem.Extend(b.offsets, more(len(b.offsets)-1))[:len(b.offsets)]
	for i := range b.parts {
		b.parts[i].Reserve(factor)
	}
}

// Append copies the rows of v, which has the builder's type.
func (b *Builder) Append(v *Vector) error {
	v = b.flattened.Flatten(v)
	at, end := b.vector.Len, b.vector.Len+v.Len
	switch v.Kind {
	case Bool:
		b.bits = mem.ExtendTo(b.bits, kernel.Words(end))
		b.bits.Put(at, v.Data, 0, v.Len)
	case Bytes:
		if err := b.appendStrings(v); err != nil {
			return err
		}
	case List, Struct, Union:
		if err := b.appendNested(v); err != nil {
			return err
		}
	default:
		b.appendData(v.Data)
	}
	b.appendValidity(v, at, end)
	b.vector.Len = end
	return nil
}

func (b *Builder) appendData(data []byte) {
	b.data = mem.Extend(b.data, len(data))
	copy(b.data[len(b.data)-len(data):], data)
}

func (b *Builder) appendValidity(v *Vector, at, end int) {
	first := len(b.valid) == 0
	if first && v.Nulls() == 0 {
		return
	}
	b.valid = mem.ExtendTo(b.valid, kernel.Words(end))
	if first {
		b.valid.SetRange(0, at)
	}
	if v.Valid == nil {
		b.valid.SetRange(at, end)
	} else {
		b.valid.Put(at, v.Valid.Bytes(), 0, v.Len)
	}
}

func (b *Builder) appendStrings(v *Vector) error {
	b.offsets = mem.Extend(b.offsets, v.Len)
	ends := b.offsets[len(b.offsets)-v.Len:]
	size := len(b.data)
	if v.contiguous() {
		kernel.Add(ends, v.Ends[:v.Len], []uint32{uint32(size) - v.Starts[0]})
		size += int(v.Ends[v.Len-1] - v.Starts[0])
	} else {
		for i, start := range v.Starts {
			size += int(v.Ends[i] - start)
			ends[i] = uint32(size)
		}
	}
	if size > math.MaxInt32 {
		b.offsets = b.offsets[:len(b.offsets)-v.Len]
		return ErrTooLarge
	}
	if v.contiguous() {
		b.appendData(v.Data[v.Starts[0]:v.Ends[v.Len-1]])
		return nil
	}
	at := len(b.data)
	b.data = mem.Extend(b.data, size-at)
	kernel.Concatenate(b.data[at:], v.Data, v.Starts, v.Ends)
	return nil
}

func (b *Builder) appendNested(v *Vector) (err error) {
	if v.Kind == List {
		if b.appendPlainLists(v) {
			return nil
		}
		if b.packed == nil {
			b.packed = new(Buffer)
		}
		if v, err = b.packed.Pack(v); err != nil {
			return err
		}
		before := b.parts[0].Len()
		if before+v.Children[0].Len > math.MaxInt32 {
			return ErrTooLarge
		}
		b.offsets = mem.Extend(b.offsets, v.Len)
		kernel.Add(b.offsets[len(b.offsets)-v.Len:], v.Ends, []uint32{uint32(before)})
	}
	b.appendData(v.Data)
	for i, child := range v.Children {
		if err := b.parts[i].Append(child); err != nil {
			return err
		}
	}
	return nil
}

// appendPlainLists spares long lists of numbers the copy that packing them takes.
func (b *Builder) appendPlainLists(v *Vector) (ok bool) {
	items, old := &b.parts[0], len(b.offsets)
	before, end := items.Len(), items.Len()
	b.offsets = mem.Extend(b.offsets, v.Len)
	for row, start := range v.Starts {
		if !v.IsNull(row) {
			end += int(v.Ends[row] - start)
		}
		b.offsets[old+row] = uint32(end)
	}
	if end > math.MaxInt32 || !v.hasLongPlainLists(end-before) {
		b.offsets = b.offsets[:old]
		return false
	}
	width := items.vector.Kind.Width()
	items.data = mem.Extend(items.data, (end-before)*width)
	v.copyItems(items.data[before*width:])
	items.appendValidity(v.Children[0], before, end)
	items.vector.Len = end
	return true
}

// contiguous reports whether v has strings whose spans are Arrow's offsets.
func (v *Vector) contiguous() bool {
	return v.Len > 0 && cap(v.Starts) > v.Len && &v.Starts[:2][1] == &v.Ends[0]
}

// Vector returns the rows so far. It is valid until the next Append or Reset.
func (b *Builder) Vector() *Vector {
	v := &b.vector
	v.Data = b.data
	switch v.Kind {
	case Bool:
		v.Data = b.bits.Bytes()
	case Bytes, List:
		v.Starts, v.Ends = b.offsets[:v.Len], b.offsets[1:]
	}
	if v.Kind.Nested() {
		b.children = b.children[:0]
		for i := range b.parts {
			b.children = append(b.children, b.parts[i].Vector())
		}
		v.Children = b.children
	}
	if len(b.valid) > 0 {
		v.Valid = b.valid
	}
	return v
}

// Clone returns a flat copy of v that depends on no other memory.
func (v *Vector) Clone() (*Vector, error) {
	var b Builder
	b.Reset(v.Type)
	if err := b.Append(v); err != nil {
		return nil, err
	}
	clone := *b.Vector()
	return &clone, nil
}
