package bridge

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A reader converts a flat vector to Go values that share no memory with it, and
// NULLs to zero values. It serves one worker. The functions that make readers
// return nil for a column that can never be an F.
type reader[F any] func(dst []F, v *vector.Vector) error

// byRow makes a reader of a conversion that says whether the value fits.
func byRow[F any](column arrow.Field, convert func(v *vector.Vector, row int) (F, bool)) reader[F] {
	return func(dst []F, v *vector.Vector) error {
		var zero F
		for row := range dst {
			var ok bool
			if v.IsNull(row) {
				dst[row] = zero
			} else if dst[row], ok = convert(v, row); !ok {
				return NewRowError(column.Name, v, row, fmt.Errorf("does not fit %T", zero))
			}
		}
		return nil
	}
}

// copied reads a column that is stored as F.
func copied[F any](dst []F, v *vector.Vector) error {
	copy(dst, mem.Cast[F](v.Data))
	clearNulls(dst, v)
	return nil
}

func clearNulls[F any](dst []F, v *vector.Vector) {
	if v.Valid == nil {
		return
	}
	var zero F
	for row := range dst {
		if !v.Valid.Get(row) {
			dst[row] = zero
		}
	}
}

func readBool(column arrow.Field) reader[bool] {
	if column.Type.ID() != arrow.BOOL {
		return nil
	}
	return byRow(column, func(v *vector.Vector, row int) (bool, bool) { return v.Bits().Get(row), true })
}

func readInteger[F kernel.Integer | int | uint](column arrow.Field) reader[F] {
	id, unsigned := column.Type.ID(), ^F(0) > 0
	switch {
	case !value.IsNumeric(column.Type):
		return nil
	case arrow.IsInteger(id) && arrow.IsUnsignedInteger(id) == unsigned &&
		vector.KindOf(column.Type).Width() == mem.SizeOf[F]():
		return copied[F]
	}
	return byRow(column, func(v *vector.Vector, row int) (F, bool) {
		i, ok := value.Integer(v, row)
		if !ok && unsigned && v.Kind == vector.Int128 { // it may lie between 2⁶³ and 2⁶⁴
			n, _ := value.NumberAt(v, row)
			n, ok = n.Trim(0)
			return F(n.Lo), ok && n == value.Number{Lo: uint64(F(n.Lo))}
		}
		return F(i), ok && int64(F(i)) == i && (i >= 0 || !unsigned)
	})
}

func readFloat[F float32 | float64](column arrow.Field) reader[F] {
	size := 8 * mem.SizeOf[F]()
	switch {
	case !value.IsNumeric(column.Type):
		return nil
	case value.IsFloat(column.Type) && 8*vector.KindOf(column.Type).Width() == size:
		return copied[F]
	case column.Type.ID() == arrow.DECIMAL128:
		return byRow(column, func(v *vector.Vector, row int) (F, bool) {
			n, _ := value.NumberAt(v, row)
			return F(n.Float(size)), true
		})
	}
	return byRow(column, func(v *vector.Vector, row int) (F, bool) {
		f, ok := value.Float(v, row, size)
		return F(f), ok
	})
}

func readDecimal(column arrow.Field) reader[Decimal] {
	if !value.IsNumeric(column.Type) || value.IsFloat(column.Type) {
		return nil
	}
	return byRow(column, func(v *vector.Vector, row int) (Decimal, bool) {
		n, ok := value.NumberAt(v, row)
		return Decimal{n.Unscaled(), int32(n.Scale)}, ok
	})
}

func readTime(column arrow.Field) reader[time.Time] {
	switch t := column.Type.(type) {
	case *arrow.Date32Type:
		return byRow(column, func(v *vector.Vector, row int) (time.Time, bool) {
			days := vector.Values[int32](v)[row]
			return time.Unix(int64(days)*24*60*60, 0).UTC(), max(days, -days) != format.InfiniteDate
		})
	case *arrow.TimestampType:
		return byRow(column, func(v *vector.Vector, row int) (time.Time, bool) {
			ticks := vector.Values[int64](v)[row]
			return time.Unix(format.Split(ticks, t.Unit)).UTC(), max(ticks, -ticks) != format.InfiniteTimestamp
		})
	default:
		return nil
	}
}

func readDuration(column arrow.Field) reader[time.Duration] {
	if interval.Is(column.Type) {
		return byRow(column, func(v *vector.Vector, row int) (time.Duration, bool) {
			bits := vector.Values[decimal128.Num](v)[row]
			length := time.Duration(interval.Length(bits))
			return length * time.Microsecond, interval.Unpack(bits).Months == 0 && length.Abs() <= math.MaxInt64/time.Microsecond
		})
	}
	if id := column.Type.ID(); id != arrow.TIME32 && id != arrow.TIME64 {
		return nil
	}
	tick := column.Type.(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	most := math.MaxInt64 / tick
	return byRow(column, func(v *vector.Vector, row int) (time.Duration, bool) {
		ticks := time.Duration(value.Stored(v, row))
		return ticks * tick, -most <= ticks && ticks <= most
	})
}

func concatenated(v *vector.Vector) []byte {
	all := make([]byte, value.StringBytes(v))
	kernel.Concatenate(all, v.Data, v.Starts, v.Ends)
	return all
}

func readBytes(column arrow.Field) reader[[]byte] {
	if vector.KindOf(column.Type) != vector.Bytes {
		return nil
	}
	return func(dst [][]byte, v *vector.Vector) error {
		rest := concatenated(v)
		for row, start := range v.Starts {
			size := v.Ends[row] - start
			dst[row], rest = rest[:size:size], rest[size:]
		}
		clearNulls(dst, v)
		return nil
	}
}

func readString(column arrow.Field) reader[string] {
	var checker value.TextChecker
	if t := format.TypeOf(column); vector.KindOf(t) != vector.Bytes || format.IsUUID(t) {
		text := format.For(t)
		var scratch []byte
		read := byRow(column, func(v *vector.Vector, row int) (string, bool) {
			scratch = text(scratch[:0], v, row)
			return string(scratch), true
		})
		return func(dst []string, v *vector.Vector) error {
			return cmp.Or(read(dst, v), checkText(&checker, column.Name, v))
		}
	}
	return func(dst []string, v *vector.Vector) error {
		rest := mem.String(concatenated(v))
		for row, start := range v.Starts {
			size := v.Ends[row] - start
			dst[row], rest = rest[:size], rest[size:]
		}
		clearNulls(dst, v)
		return checkText(&checker, column.Name, v)
	}
}

func readAny(column arrow.Field) reader[any] {
	switch column.Type.ID() {
	case arrow.BOOL:
		return boxed(readBool(column))
	case arrow.UINT64:
		return boxed(readInteger[uint64](column))
	case arrow.FLOAT16, arrow.FLOAT32:
		return boxed(readFloat[float32](column))
	case arrow.FLOAT64:
		return boxed(readFloat[float64](column))
	case arrow.DECIMAL128:
		return boxed(readDecimal(column))
	case arrow.STRING, arrow.INTERVAL_MONTH_DAY_NANO:
		return boxed(readString(column))
	case arrow.LIST:
		return boxed(readNested[[]any](column))
	case arrow.MAP, arrow.STRUCT:
		return boxed(readNested[map[string]any](column))
	case arrow.SPARSE_UNION:
		return readUnion(column)
	case arrow.NULL:
		return func(dst []any, _ *vector.Vector) error { clear(dst); return nil }
	case arrow.BINARY, arrow.FIXED_SIZE_BINARY:
		if format.IsUUID(format.TypeOf(column)) {
			return boxed(readString(column))
		}
		return boxed(readBytes(column))
	case arrow.DATE32, arrow.TIMESTAMP:
		return boxed(readTime(column))
	case arrow.TIME32, arrow.TIME64:
		return boxed(readDuration(column))
	default:
		return boxed(readInteger[int64](column))
	}
}

func boxed[F any](read reader[F]) reader[any] {
	var values []F
	return func(dst []any, v *vector.Vector) error {
		values = mem.Resize(values, v.Len)
		err := read(values, v)
		for row := range values {
			dst[row] = values[row]
		}
		clearNulls(dst, v)
		return err
	}
}
