package hashtable

import (
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// sortedSpan is the least range for which a batch above all earlier keys is not chance.
const sortedSpan = 256

// A domain numbers the values that a key column may take: a dictionary's entries,
// or the integers from base on. NULL, if it occurs, comes after them.
type domain struct {
	dictionary uint64 // its ID, or 0 for integers
	base       int64
	size       int
	nullable   bool
}

func (d domain) radix() int { return d.size + int(kernel.Bit(d.nullable)) }

// covering returns a domain for the values of v: d itself, if possible.
func (d domain) covering(v *vector.Vector) (_ domain, ok bool) {
	d.nullable = d.nullable || v.Nulls() > 0
	if v.Dict != nil {
		return domain{dictionary: v.Dict.ID, size: v.Dict.Values.Len, nullable: d.nullable}, true
	}
	least, greatest, ok := rangeOf(v)
	if !ok {
		return d, false
	}
	last := d.base + int64(d.size) - 1
	switch span := greatest - least; {
	case d.dictionary == 0 && least >= d.base && greatest <= last:
		return d, true
	case d.dictionary != 0 || d.size == 0,
		least >= last && span >= sortedSpan: // sorted keys do not come back
		return domain{base: least, size: int(min(span+1, maxSlots+1)), nullable: d.nullable}, span < maxSlots
	}
	least, greatest = min(least, d.base), max(greatest, last)
	span := greatest - least
	if span >= maxSlots {
		return d, false
	}
	// Some slack makes a range that keeps growing start afresh only now and then.
	if least < d.base {
		least -= span / 8
	}
	if greatest > last {
		greatest += span / 8
	}
	d.base, d.size = least, int(greatest-least+1)
	return d, true
}

func hasRange(kind vector.Kind) bool {
	return kind != vector.Bytes && kind != vector.Float32 && kind != vector.Float64 && kind != vector.Int128
}

func rangeOf(v *vector.Vector) (least, greatest int64, ok bool) {
	switch v.Kind {
	case vector.Bool:
		return 0, 1, true
	case vector.Int8, vector.Uint8:
		return minMax[int8](v)
	case vector.Int16, vector.Uint16:
		return minMax[int16](v)
	case vector.Int32, vector.Uint32:
		return minMax[int32](v)
	case vector.Int64, vector.Uint64:
		return minMax[int64](v)
	default:
		return 0, 0, false
	}
}

// minMax refuses values so large that arithmetic on their range could overflow.
func minMax[T int8 | int16 | int32 | int64](v *vector.Vector) (least, greatest int64, ok bool) {
	lo, hi := kernel.MinMax(vector.Values[T](v))
	return int64(lo), int64(hi), int64(lo) > math.MinInt64/2 && int64(hi) < math.MaxInt64/2
}

// digits returns the number of each row's value, in dst or in v's own memory.
func (d domain) digits(dst []uint32, v *vector.Vector, scratch *vector.Bitmap) []uint32 {
	switch width := v.Kind.Width(); {
	case v.Dict != nil && (v.Valid == nil || !d.nullable):
		return v.Codes
	case v.Dict != nil:
		copy(dst, v.Codes)
	case v.Kind == vector.Bool:
		bits := v.Bits()
		for row := range dst {
			dst[row] = uint32(int64(kernel.Bit(bits.Get(row))) - d.base)
		}
	case width == 1:
		subtract(dst, vector.Values[int8](v), d.base)
	case width == 2:
		subtract(dst, vector.Values[int16](v), d.base)
	case width == 4:
		subtract(dst, vector.Values[int32](v), d.base)
	default:
		subtract(dst, vector.Values[int64](v), d.base)
	}
	if v.Valid != nil {
		*scratch = scratch.Resize(v.Len)
		scratch.Not(v.Valid, v.Len)
		for row := range scratch.Ones() {
			dst[row] = uint32(d.size)
		}
	}
	return dst
}

func subtract[T int8 | int16 | int32 | int64](dst []uint32, values []T, base int64) {
	dst = dst[:len(values)]
	for row, value := range values {
		dst[row] = uint32(int64(value) - base)
	}
}
