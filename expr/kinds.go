package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// kernels are the loops for one kind of vector. Those that make no sense for the
// kind are nil. This is the one place that turns a kind into a Go type.
type kernels struct {
	pointAt    func(v *vector.Vector, row int) point
	matchSpans func([]span) matcher
	relate     func(r relation, dst vector.Bitmap, x, y *vector.Vector)
	calculate  func(operator byte, t arrow.DataType) Kernel
	// convert fills dst, of any numeric kind, by Go's rules and without checks.
	convert func(dst, src *vector.Vector)
	abs     Kernel
	bits    func(operator string) Kernel
}

var kernelsOf = [...]kernels{
	vector.Bool:    {relate: relateBooleans, convert: convertBooleans},
	vector.Int8:    integerKernels[int8](),
	vector.Int16:   integerKernels[int16](),
	vector.Int32:   integerKernels[int32](),
	vector.Int64:   integerKernels[int64](),
	vector.Uint8:   integerKernels[uint8](),
	vector.Uint16:  integerKernels[uint16](),
	vector.Uint32:  integerKernels[uint32](),
	vector.Uint64:  integerKernels[uint64](),
	vector.Float32: floatKernels[float32](),
	vector.Float64: floatKernels[float64](),
	vector.Int128: {
		longDecimalAt, matchLongDecimals, relateLongDecimals, calculateLongDecimals, convertLongDecimals,
		each(decimal.Int.Abs), nil,
	},
	vector.Bytes: {pointAt: textAt, relate: relateTexts},
}

func integerKernels[T kernel.Integer]() kernels {
	pointAt := func(v *vector.Vector, row int) point { return point{number: decimal.From(valuesOf[T](v)[row])} }
	return kernels{pointAt, matchIntegers[T], relateNumbers[T], calculateIntegers[T], convertNumbers[T], absIntegers[T], bitsOf[T]}
}

func floatKernels[T kernel.Float]() kernels {
	pointAt := func(v *vector.Vector, row int) point { return floatPoint(float64(valuesOf[T](v)[row])) }
	return kernels{pointAt, matchFloats[T], relateNumbers[T], calculateFloats[T], convertNumbers[T], absFloats[T], nil}
}

func longDecimalAt(v *vector.Vector, row int) point {
	return point{number: valuesOf[decimal.Int](v)[row]}
}

func textAt(v *vector.Vector, row int) point { return point{text: mem.String(v.Bytes(row))} }

func convertNumbers[T kernel.Number](dst, src *vector.Vector) { convertValues(dst, valuesOf[T](src)) }

func convertValues[T kernel.Number](dst *vector.Vector, values []T) {
	switch dst.Kind {
	case vector.Float32:
		kernel.Convert(valuesOf[float32](dst), values)
	case vector.Float64:
		kernel.Convert(valuesOf[float64](dst), values)
	case vector.Int8, vector.Uint8:
		kernel.Convert(valuesOf[int8](dst), values)
	case vector.Int16, vector.Uint16:
		kernel.Convert(valuesOf[int16](dst), values)
	case vector.Int32, vector.Uint32:
		kernel.Convert(valuesOf[int32](dst), values)
	case vector.Int64, vector.Uint64:
		kernel.Convert(valuesOf[int64](dst), values)
	default:
		wide := valuesOf[decimal.Int](dst)[:len(values)]
		for i, v := range values {
			wide[i] = decimal.Int{Lo: uint64(v), Hi: -int64(kernel.Bit(v < 0))}
		}
	}
}

// convertEach is convert for kinds that Go cannot convert. It goes by way of
// blocks of T.
func convertEach[T kernel.Number](dst *vector.Vector, value func(row int) T) {
	var block [256]T
	for from, width := 0, dst.Kind.Width(); from < dst.Len; from += len(block) {
		part := vector.Vector{Kind: dst.Kind, Len: min(len(block), dst.Len-from), Data: dst.Data[from*width:]}
		for i := range part.Len {
			block[i] = value(from + i)
		}
		convertValues(&part, block[:part.Len])
	}
}

func convertBooleans(dst, src *vector.Vector) {
	convertEach(dst, func(row int) uint64 { return kernel.Bit(src.Bits().Get(row)) })
}

func convertLongDecimals(dst, src *vector.Vector) {
	switch values := valuesOf[decimal.Int](src); dst.Kind {
	case vector.Int128:
		copy(dst.Data, src.Data)
	case vector.Float32, vector.Float64:
		convertEach(dst, func(row int) float64 { return values[row].Float64() })
	default:
		convertEach(dst, func(row int) uint64 { return values[row].Lo })
	}
}
