package openmldb

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/calendar"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A conversion turns a flat vector into the stored form of a type, or finds the first
// row that does not fit; bad is -1 if all do. What it leaves under a NULL is arbitrary.
type conversion func(c *converter, v *vector.Vector) (stored *vector.Vector, bad int)

// A converter is the memory that a conversion reuses.
type converter struct {
	buffer   vector.Buffer
	integers []int64
	text     []byte
}

// conversionFor returns nil for types that never convert.
func conversionFor(from arrow.DataType, to Type) conversion {
	kind, stored := vector.KindOf(from), vector.KindOf(types[to].stored)
	switch {
	case kind == vector.Unsupported:
		return nil
	case from.ID() == arrow.NULL:
		return func(c *converter, v *vector.Vector) (*vector.Vector, int) {
			return c.buffer.Nulls(types[to].stored, v.Len), -1
		}
	case to.isString() && kind == vector.Bytes && !format.IsUUID(from):
		return unchanged
	case to.isString():
		return printed(format.For(from))
	case to == Bool && kind == vector.Bool:
		return byInteger(to, func(v *vector.Vector, row int) (int64, bool) {
			return int64(v.Bits()[row/64] >> (row % 64) & 1), true
		})
	case to == Date && from.ID() == arrow.DATE32:
		return byInteger(to, packDate)
	case to == Timestamp && from.ID() == arrow.TIMESTAMP:
		return fromTicks(from.(*arrow.TimestampType).Unit)
	case to == Timestamp && from.ID() == arrow.DATE32:
		return byInteger(to, func(v *vector.Vector, row int) (int64, bool) {
			millis, ok := value.DateMillis(value.Stored(v, row))
			return millis, ok && millis >= 0
		})
	case to == Timestamp && arrow.IsInteger(from.ID()):
		return byInteger(to, func(v *vector.Vector, row int) (int64, bool) {
			millis, ok := value.Integer(v, row)
			return millis, ok && millis >= 0
		})
	case to == Bool || to == Date || to == Timestamp || !value.IsNumeric(from):
		return nil
	case kind == stored && from.ID() != arrow.DECIMAL128:
		return unchanged
	case to == Float || to == Double:
		return toFloats(to)
	default:
		spare := 64 - 8*stored.Width()
		return byInteger(to, func(v *vector.Vector, row int) (int64, bool) {
			i, ok := value.Integer(v, row)
			return i, ok && i<<spare>>spare == i
		})
	}
}

func unchanged(_ *converter, v *vector.Vector) (*vector.Vector, int) { return v, -1 }

func byInteger(to Type, at func(v *vector.Vector, row int) (int64, bool)) conversion {
	return func(c *converter, v *vector.Vector) (*vector.Vector, int) {
		c.integers = mem.Resize(c.integers, v.Len)
		for row := range c.integers {
			var ok bool
			if c.integers[row], ok = at(v, row); !ok && !v.IsNull(row) {
				return nil, row
			}
		}
		stored := c.buffer.Flat(types[to].stored, v.Len)
		storeIntegers(stored, c.integers)
		return stored, -1
	}
}

func storeIntegers(v *vector.Vector, integers []int64) {
	switch v.Kind {
	case vector.Int8:
		kernel.Convert(vector.Values[int8](v), integers)
	case vector.Int16:
		kernel.Convert(vector.Values[int16](v), integers)
	case vector.Int32:
		kernel.Convert(vector.Values[int32](v), integers)
	default:
		copy(vector.Values[int64](v), integers)
	}
}

func packDate(v *vector.Vector, row int) (packed int64, ok bool) {
	year, month, day := calendar.Date(int64(vector.Values[int32](v)[row]))
	return int64((year-1900)<<16 | (month-1)<<8 | day), 1900 <= year && year <= 9999
}

// fromTicks takes a timestamp without a zone as one in UTC.
func fromTicks(unit arrow.TimeUnit) conversion {
	return func(c *converter, v *vector.Vector) (*vector.Vector, int) {
		stored := c.buffer.Flat(types[Timestamp].stored, v.Len)
		ticks, millis := vector.Values[int64](v), vector.Values[int64](stored)
		for row, tick := range ticks {
			var exact bool
			millis[row], exact = value.Millis(tick, unit)
			if (tick < 0 || !exact) && !v.IsNull(row) {
				return nil, row
			}
		}
		return stored, -1
	}
}

func toFloats(to Type) conversion {
	return func(c *converter, v *vector.Vector) (*vector.Vector, int) {
		stored := c.buffer.Flat(types[to].stored, v.Len)
		for row := range v.Len {
			f, ok := value.Float(v, row, 8*stored.Kind.Width())
			if !ok && !v.IsNull(row) {
				return nil, row
			}
			storeFloat(stored, row, f)
		}
		return stored, -1
	}
}

func storeFloat(v *vector.Vector, row int, f float64) {
	if v.Kind == vector.Float32 {
		vector.Values[float32](v)[row] = float32(f)
	} else {
		vector.Values[float64](v)[row] = f
	}
}

func printed(write format.Func) conversion {
	return func(c *converter, v *vector.Vector) (*vector.Vector, int) {
		stored, offsets := c.buffer.Offsets(types[String].stored, v.Len, nil)
		c.text, offsets[0] = c.text[:0], 0
		for row := range v.Len {
			if !v.IsNull(row) {
				c.text = write(c.text, v, row)
			}
			if len(c.text) > math.MaxInt32 {
				return nil, row
			}
			offsets[row+1] = uint32(len(c.text))
		}
		stored.Data = c.text
		return stored, -1
	}
}
