package block

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// ErrDamaged continues a sentence that names the file.
var ErrDamaged = errors.New("is damaged or incomplete")

// Decoder decodes blocks, for one goroutine. The zero Decoder is ready for use.
type Decoder struct {
	rest    []byte
	damaged bool
	vectors []vector.Vector
	batch   vector.Batch
}

// Decode returns a batch of flat columns, of which those without a type are nil.
// It shares the block's memory, and is valid until the next call. The block starts
// at a multiple of eight bytes in memory.
func (d *Decoder) Decode(block []byte, types []arrow.DataType) (*vector.Batch, error) {
	d.rest, d.damaged, d.vectors = block, false, mem.ExtendTo(d.vectors, len(types))
	d.batch.Len, d.batch.Columns = d.number(), d.batch.Columns[:0]
	for i, t := range types {
		v := d.vector(&d.vectors[i], t)
		d.require(v == nil || v.Len == d.batch.Len)
		d.batch.Columns = append(d.batch.Columns, v)
	}
	if d.damaged || len(d.rest) > 0 || d.batch.Len < 0 {
		return nil, ErrDamaged
	}
	return &d.batch, nil
}

func (d *Decoder) require(ok bool) bool {
	d.damaged = d.damaged || !ok
	return !d.damaged
}

func (d *Decoder) vector(v *vector.Vector, t arrow.DataType) *vector.Vector {
	n := d.number()
	if !d.require((n < 0) == (t == nil) && n <= math.MaxInt32) || n < 0 {
		return nil
	}
	*v = vector.Vector{Type: t, Kind: vector.KindOf(t), Len: n}
	if valid := d.section(); len(valid) > 0 && d.require(len(valid) == 8*kernel.Words(n)) {
		v.Valid = mem.Cast[uint64](valid)
		d.require(n%64 == 0 || v.Valid[n/64]>>(n%64) == 0)
	}
	v.Data = d.section()
	offsets := mem.Cast[uint32](d.section())
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			v.Children = append(v.Children, d.vector(new(vector.Vector), field.Type))
		}
	}
	if !d.damaged && d.require(isWhole(v, offsets)) && len(offsets) > 0 {
		v.Starts, v.Ends = offsets[:n], offsets[1:]
	}
	return v
}

// isWhole reports whether every row of a vector can be read.
func isWhole(v *vector.Vector, offsets []uint32) bool {
	spans := func(limit int) bool {
		return len(offsets) == 0 && v.Len == 0 || len(offsets) == v.Len+1 && slices.IsSorted(offsets) && int(offsets[v.Len]) <= limit
	}
	switch v.Kind {
	case vector.Bytes:
		return spans(len(v.Data))
	case vector.List:
		return spans(v.Children[0].Len)
	case vector.Bool:
		return len(offsets) == 0 && len(v.Data) == 8*kernel.Words(v.Len) && (v.Len%64 == 0 || v.Bits()[v.Len/64]>>(v.Len%64) == 0)
	case vector.Union:
		if len(v.Data) != v.Len || v.Len > 0 && int(slices.Max(v.Data)) >= len(v.Children) {
			return false
		}
		fallthrough
	case vector.Struct:
		return len(offsets) == 0 && !slices.ContainsFunc(v.Children, func(child *vector.Vector) bool { return child.Len != v.Len })
	default:
		return len(offsets) == 0 && len(v.Data) == v.Len*v.Kind.Width()
	}
}

func (d *Decoder) number() int {
	if !d.require(len(d.rest) >= 8) {
		return 0
	}
	n := binary.LittleEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return int(n)
}

func (d *Decoder) section() []byte {
	size := d.number()
	switch {
	case !d.require(size >= -8*len(zeros) && size <= len(d.rest)&^7):
		return nil
	case size < 0:
		return mem.Cast[byte](zeros[:])[:-size:-size]
	}
	data := d.rest[:size:size]
	d.rest = d.rest[(size+7)&^7:]
	return data
}
