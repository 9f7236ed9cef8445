package sortkey

import (
	"bytes"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A Decoder makes vectors of the values that keys stand for, in memory that it reuses.
type Decoder struct {
	vector      vector.Vector
	offsets     []uint32
	bits, valid vector.Bitmap
	children    []*Decoder
}

// NewDecoder returns one for keys of values of type t.
func NewDecoder(t arrow.DataType) *Decoder {
	d := &Decoder{vector: vector.Vector{Type: t, Kind: vector.KindOf(t)}}
	if d.vector.Kind.Nested() {
		for _, field := range t.(arrow.NestedType).Fields() {
			child := NewDecoder(field.Type)
			d.children, d.vector.Children = append(d.children, child), append(d.vector.Children, &child.vector)
		}
	}
	return d
}

// Decode reads a flat vector of keys that [Append] has made.
func (d *Decoder) Decode(keys *vector.Vector) *vector.Vector {
	d.reset()
	for row := range keys.Len {
		if keys.IsNull(row) {
			d.addNull()
		} else {
			d.add(keys.Bytes(row))
		}
	}
	d.finish()
	return &d.vector
}

func (d *Decoder) reset() {
	v := &d.vector
	v.Len, v.Data, v.Valid = 0, v.Data[:0], d.valid[:0]
	d.offsets, d.bits = append(d.offsets[:0], 0), d.bits[:0]
	for _, child := range d.children {
		child.reset()
	}
}

func (d *Decoder) finish() {
	v := &d.vector
	switch v.Kind {
	case vector.Bool:
		v.Data = d.bits.Bytes()
	case vector.Bytes, vector.List:
		v.Starts, v.Ends = d.offsets[:v.Len], d.offsets[1:]
	}
	d.valid = v.Valid
	if v.Valid.Count() == v.Len {
		v.Valid = nil
	}
	for _, child := range d.children {
		child.finish()
	}
}

// addRow returns the new row, which is NULL so far.
func (d *Decoder) addRow() int {
	v := &d.vector
	v.Len++
	if kernel.Words(v.Len) > len(v.Valid) {
		v.Valid, d.bits = append(v.Valid, 0), append(d.bits, 0)
	}
	return v.Len - 1
}

func (d *Decoder) addNull() {
	d.addRow()
	switch v := &d.vector; v.Kind {
	case vector.Bytes, vector.List:
		d.offsets = append(d.offsets, d.offsets[len(d.offsets)-1])
	case vector.Union:
		v.Data = append(v.Data, 0)
		fallthrough
	case vector.Struct:
		for _, child := range d.children {
			child.addNull()
		}
	default:
		v.Data = mem.Extend(v.Data, v.Kind.Width())
	}
}

// add reads the value that starts a key, and returns the rest.
func (d *Decoder) add(key []byte) []byte {
	if key[0] == null {
		d.addNull()
		return key[1:]
	}
	v, row := &d.vector, d.addRow()
	v.Valid.Set(row)
	switch key = key[1:]; v.Kind {
	case vector.Bool:
		if key[0] == 1 {
			d.bits.Set(row)
		}
		return key[1:]
	case vector.Bytes:
		return d.addString(key)
	case vector.List:
		for key[0] != listEnd {
			key = d.children[0].add(key)
		}
		d.offsets = append(d.offsets, uint32(v.Children[0].Len))
		return key[1:]
	case vector.Struct:
		for _, child := range d.children {
			key = child.add(key)
		}
		return key
	case vector.Union:
		return d.addUnion(key[0], key[1:])
	}
	return d.addNumber(key)
}

func (d *Decoder) addString(key []byte) []byte {
	for v := &d.vector; ; v.Data = append(v.Data, 0) {
		zero := bytes.IndexByte(key, 0)
		v.Data = append(v.Data, key[:zero]...)
		if key[zero+1] == 0 {
			d.offsets = append(d.offsets, uint32(len(v.Data)))
			return key[zero+2:]
		}
		key = key[zero+2:]
	}
}

func (d *Decoder) addUnion(field byte, key []byte) []byte {
	d.vector.Data = append(d.vector.Data, field)
	for i, child := range d.children {
		if i == int(field) {
			key = child.add(key)
		} else {
			child.addNull()
		}
	}
	return key
}

func (d *Decoder) addNumber(key []byte) []byte {
	v := &d.vector
	width := v.Kind.Width()
	v.Data = appendReversed(v.Data, key[:width])
	number := v.Data[len(v.Data)-width:]
	if isFloat := v.Kind == vector.Float32 || v.Kind == vector.Float64; isFloat && key[0] < signBit {
		for i := range number {
			number[i] = ^number[i]
		}
	} else {
		number[width-1] ^= signOf(v.Kind)
	}
	return key[width:]
}
