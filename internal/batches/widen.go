package batches

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Widen returns the values of a flat vector of integers or floats as T, in v's own memory or in
// *scratch. A uint64 keeps its bits as an int64.
func Widen[T int64 | float64](scratch *[]T, v *vector.Vector) []T {
	if isFloat := T(1)/2 != 0; v.Kind.Width() == 8 && isFloat == (v.Kind == vector.Float64) {
		return vector.Values[T](v)
	}
	*scratch = mem.Resize(*scratch, v.Len)
	switch wide := *scratch; v.Kind {
	case vector.Int8:
		kernel.Convert(wide, vector.Values[int8](v))
	case vector.Int16:
		kernel.Convert(wide, vector.Values[int16](v))
	case vector.Int32:
		kernel.Convert(wide, vector.Values[int32](v))
	case vector.Int64:
		kernel.Convert(wide, vector.Values[int64](v))
	case vector.Uint8:
		kernel.Convert(wide, vector.Values[uint8](v))
	case vector.Uint16:
		kernel.Convert(wide, vector.Values[uint16](v))
	case vector.Uint32:
		kernel.Convert(wide, vector.Values[uint32](v))
	case vector.Uint64:
		kernel.Convert(wide, vector.Values[uint64](v))
	default:
		kernel.Convert(wide, vector.Values[float32](v))
	}
	return *scratch
}
