package vector

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// Buffer is reusable memory for one vector at a time. Each method that returns a
// vector overwrites the previous one, and so must not be given that as input.
// The result may share memory with the input. The zero Buffer is ready for use.
type Buffer struct {
	vector       Vector
	data         []uint64
	valid        Bitmap
	starts, ends []uint32
	codes        []uint32
	children     []*Vector
	parts        []Buffer // for the children
}

// Flat returns a vector of n fixed-width or Bool values for the caller to fill.
func (b *Buffer) Flat(t arrow.DataType, n int) *Vector {
	kind := KindOf(t)
	size := n * kind.Width()
	if kind == Bool {
		size = kernel.Words(n) * 8
	}
	b.data = mem.Resize(b.data, (size+7)/8)
	return b.View(t, n, mem.Cast[byte](b.data)[:size])
}

// View returns a vector of the n fixed-width or Bool values that lie in data.
func (b *Buffer) View(t arrow.DataType, n int, data []byte) *Vector {
	b.vector = Vector{Type: t, Kind: KindOf(t), Len: n, Data: data}
	return &b.vector
}

// Spans returns a vector of n strings that lie in data. The caller fills Starts
// and Ends.
func (b *Buffer) Spans(t arrow.DataType, n int, data []byte) *Vector {
	b.starts, b.ends = mem.Resize(b.starts, n), mem.Resize(b.ends, n)
	b.vector = Vector{Type: t, Kind: Bytes, Len: n, Data: data, Starts: b.starts, Ends: b.ends}
	return &b.vector
}

// Offsets is Spans for strings that follow each other: the caller fills the n+1
// offsets that are also returned.
func (b *Buffer) Offsets(t arrow.DataType, n int, data []byte) (*Vector, []uint32) {
	b.starts = mem.Resize(b.starts, n+1)
	b.vector = Vector{Type: t, Kind: Bytes, Len: n, Data: data, Starts: b.starts[:n], Ends: b.starts[1:]}
	return &b.vector, b.starts
}

// Coded returns a vector of n entries of dict. The caller fills Codes.
func (b *Buffer) Coded(dict *Dictionary, n int) *Vector {
	b.codes = mem.Resize(b.codes, n)
	b.vector = Vector{Type: dict.Values.Type, Kind: dict.Values.Kind, Len: n, Dict: dict, Codes: b.codes}
	return &b.vector
}

// Constant returns a vector that repeats the one entry of dict n times.
func (b *Buffer) Constant(dict *Dictionary, n int) *Vector {
	v := b.Coded(dict, n)
	clear(v.Codes)
	return v
}

// Nulls returns a flat vector of n NULLs.
func (b *Buffer) Nulls(t arrow.DataType, n int) *Vector {
	var v *Vector
	if kind := KindOf(t); kind.Nested() {
		v = b.nestedNulls(t, kind, n)
	} else {
		v = b.like(&Vector{Type: t, Kind: kind}, n)
	}
	clear(v.Data)
	clear(v.Starts)
	clear(v.Ends)
	clear(b.Validity())
	return v
}

// Validity gives the current vector a validity bitmap for the caller to fill.
func (b *Buffer) Validity() Bitmap {
	b.valid = b.valid.Resize(b.vector.Len)
	b.vector.Valid = b.valid
	return b.valid
}

// like returns an unfilled vector of n rows with the type and form of v.
func (b *Buffer) like(v *Vector, n int) *Vector {
	switch {
	case v.Dict != nil:
		return b.Coded(v.Dict, n)
	case v.Kind == Bytes:
		return b.Spans(v.Type, n, v.Data)
	case v.Kind == List:
		out := b.Spans(v.Type, n, nil)
		b.children = append(b.children[:0], v.Children[0])
		out.Kind, out.Children = List, b.children
		return out
	case v.Kind.Nested():
		return b.Fields(v.Type, n, len(v.Children))
	default:
		return b.Flat(v.Type, n)
	}
}
