package agg

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

func isFloat(t arrow.DataType) bool { return arrow.IsFloating(t.ID()) || t.ID() == arrow.FLOAT16 }

func isNumber(t arrow.DataType) bool {
	return isFloat(t) || arrow.IsInteger(t.ID()) || t.ID() == arrow.DECIMAL128 || t.ID() == arrow.NULL
}

func errNotNumber(t arrow.DataType) error {
	return fmt.Errorf("takes a number, not %s", format.TypeName(t))
}

// unitOf returns the stored value of the number 1.
func unitOf(t arrow.DataType) float64 {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		return decimal.FloatPow10(int(d.Scale))
	}
	return 1
}

// widen is [batches.Widen] that also takes bools, and the stored values of wide decimals.
func widen[T int64 | float64](memory *[]T, v *vector.Vector) []T {
	switch v.Kind {
	case vector.Bool:
		*memory = mem.Resize(*memory, v.Len)
		convertBits(*memory, v.Bits())
	case vector.Int128:
		*memory = mem.Resize(*memory, v.Len)
		for i, value := range vector.Values[decimal128.Num](v) {
			lo := int64(value.LowBits())
			(*memory)[i] = T((float64(value.HighBits())-float64(lo>>63))*0x1p64 + float64(lo))
		}
	default:
		return batches.Widen(memory, v)
	}
	return *memory
}

// narrow undoes widen, for values that a type holds.
func narrow(t arrow.DataType, values []float64) *vector.Vector {
	out := new(vector.Buffer).Flat(t, len(values))
	switch width := out.Kind.Width(); out.Kind {
	case vector.Float64:
		copy(vector.Values[float64](out), values)
	case vector.Float32:
		kernel.Convert(vector.Values[float32](out), values)
	default:
		for i, value := range values {
			whole := []decimal128.Num{decimal.FromFloat(value).Num()}
			copy(out.Data[i*width:][:width], mem.Cast[byte](whole))
		}
	}
	return out
}

func convertBits[T kernel.Number](dst []T, bits vector.Bitmap) {
	for i := range dst {
		dst[i] = T(kernel.Bit(bits.Get(i)))
	}
}
