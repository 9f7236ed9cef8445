package vector

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// Flatten returns v without its dictionary, or v itself if it has none. Strings
// and the items of lists stay where they are, and children keep their form.
func (b *Buffer) Flatten(v *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	flat := b.Take(&v.Dict.Values, v.Codes)
	flat.Valid = v.Valid
	return flat
}

// Take returns the given rows of v, in that order and in v's form.
func (b *Buffer) Take(v *Vector, rows []uint32) *Vector {
	return b.move(v, len(rows), motion{way: gather, rows: rows})
}

// Select returns the picked rows of v in v's form, or v itself if s is nil.
func (b *Buffer) Select(v *Vector, s *Selection) *Vector {
	switch {
	case s == nil:
		return v
	case s.Sparse():
		return b.Take(v, s.Rows())
	default:
		return b.move(v, s.Count, motion{way: compact, mask: s.Bits})
	}
}

// Expand undoes Select: it spreads v over those of n rows whose bit in present
// is set, and makes the others NULL. Files store their values without the NULLs.
func (b *Buffer) Expand(v *Vector, present Bitmap, n int) *Vector {
	return b.move(v, n, motion{way: expand, mask: present})
}

// Slice returns the rows [from, from+n) of v. It copies nothing but bitmaps.
func (b *Buffer) Slice(v *Vector, from, n int) *Vector {
	b.vector = *v
	out := &b.vector
	out.Len = n
	switch width := v.Kind.Width(); {
	case v.Dict != nil:
		out.Codes = v.Codes[from : from+n]
	case v.Kind == Bytes || v.Kind == List:
		out.Starts, out.Ends = v.Starts[from:from+n], v.Ends[from:from+n]
	case v.Kind.Nested():
		b.like(v, n)
		if v.Kind == Union {
			out.Data = v.Data[from : from+n]
		}
		for i := range b.partsFor(len(v.Children)) {
			out.Children[i] = b.parts[i].Slice(v.Children[i], from, n)
		}
	case v.Kind == Bool:
		clear(b.Flat(v.Type, n).Data)
		out.Bits().Put(0, v.Data, from, n)
	default:
		out.Data = v.Data[from*width : (from+n)*width]
	}
	if v.Valid != nil {
		clear(b.Validity())
		out.Valid.Put(0, v.Valid.Bytes(), from, n)
	}
	return out
}

// A motion rearranges rows. It applies to each array of a vector in turn, and
// needs to know only the width of the elements.
type motion struct {
	way  uint8
	rows []uint32 // for gather
	mask Bitmap   // for compact and expand
}

const (
	gather = iota
	compact
	expand
)

func (b *Buffer) move(v *Vector, n int, m motion) *Vector {
	out := b.like(v, n)
	switch width := v.Kind.Width(); {
	case v.Dict != nil:
		moveArray(out.Codes, v.Codes, m)
	case v.Kind == Bytes || v.Kind == List:
		moveArray(out.Starts, v.Starts, m)
		moveArray(out.Ends, v.Ends, m)
	case v.Kind.Nested():
		if v.Kind == Union {
			moveArray(out.Data, v.Data, m)
		}
		for i := range b.partsFor(len(v.Children)) {
			out.Children[i] = b.parts[i].move(v.Children[i], n, m)
		}
	case v.Kind == Bool:
		moveBits(out.Bits(), v.Bits(), m)
	case width == 1:
		moveArray(out.Data, v.Data, m)
	case width == 2:
		moveValues[uint16](out, v, m)
	case width == 4:
		moveValues[uint32](out, v, m)
	case width == 8:
		moveValues[uint64](out, v, m)
	default:
		moveValues[[2]uint64](out, v, m)
	}
	if v.Valid != nil {
		moveBits(b.Validity(), v.Valid, m)
	} else if m.way == expand {
		copy(b.Validity(), m.mask)
	}
	return out
}

func moveValues[T any](dst, src *Vector, m motion) {
	moveArray(mem.Cast[T](dst.Data), mem.Cast[T](src.Data), m)
}

func moveArray[T any](dst, src []T, m motion) {
	switch m.way {
	case gather:
		kernel.Gather(dst, src, m.rows)
	case compact:
		kernel.Compact(dst, src, m.mask)
	case expand:
		kernel.Expand(dst, src, m.mask)
	}
}

func moveBits(dst, src Bitmap, m motion) {
	switch m.way {
	case gather:
		kernel.GatherBits(dst, src, m.rows)
	case compact:
		kernel.CompactBits(dst, src, m.mask)
	case expand:
		kernel.ExpandBits(dst, src, m.mask)
	}
}
