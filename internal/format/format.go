// Package format writes values as text, the way DuckDB prints them. Nothing
// depends on the host's zone or locale.
package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// Func appends the text of a row of the flat vector v to dst. It does not look
// at the row's validity. Like all of this package, it may overwrite the spare
// capacity of dst.
type Func func(dst []byte, v *vector.Vector, row int) []byte

// For returns the Func for vectors of type t, or nil if vectors cannot hold t.
// Nested values are written as [JSON].
func For(t arrow.DataType) Func {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return forDecimal(t)
	case *arrow.Date32Type:
		return func(dst []byte, v *vector.Vector, row int) []byte { return Date(dst, vector.Values[int32](v)[row]) }
	case *arrow.Time32Type:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Time(dst, int64(vector.Values[int32](v)[row]), t.Unit)
		}
	case *arrow.Time64Type:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Time(dst, vector.Values[int64](v)[row], t.Unit)
		}
	case *arrow.TimestampType:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Timestamp(dst, vector.Values[int64](v)[row], t.Unit, t.TimeZone != "")
		}
	case *arrow.StringType:
		return func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	case *arrow.MonthDayNanoIntervalType:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Interval(dst, interval.Unpack(vector.Values[decimal128.Num](v)[row]))
		}
	case *UUIDType:
		return uuid
	}
	kind := vector.KindOf(t)
	if kind.Nested() {
		return JSON(t)
	}
	return forKind(kind)
}

func forKind(kind vector.Kind) Func {
	switch kind {
	case vector.Bool:
		return func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendBool(dst, v.Bits().Get(row)) }
	case vector.Int8:
		return integer[int8]
	case vector.Int16:
		return integer[int16]
	case vector.Int32:
		return integer[int32]
	case vector.Int64:
		return integer[int64]
	case vector.Uint8:
		return integer[uint8]
	case vector.Uint16:
		return integer[uint16]
	case vector.Uint32:
		return integer[uint32]
	case vector.Uint64:
		return func(dst []byte, v *vector.Vector, row int) []byte { return Uint(dst, vector.Values[uint64](v)[row]) }
	case vector.Float32:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Float(dst, float64(vector.Values[float32](v)[row]), 32)
		}
	case vector.Float64:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return Float(dst, vector.Values[float64](v)[row], 64)
		}
	case vector.Bytes:
		return func(dst []byte, v *vector.Vector, row int) []byte { return Binary(dst, v.Bytes(row)) }
	default:
		return nil
	}
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst []byte, v *vector.Vector, row int) []byte {
	return Int(dst, int64(vector.Values[T](v)[row]))
}

func forDecimal(t *arrow.Decimal128Type) Func {
	scale := int(t.Scale)
	write := func(dst []byte, v *vector.Vector, row int) []byte {
		if v.Kind == vector.Int64 {
			return Decimal(dst, decimal128.FromI64(vector.Values[int64](v)[row]), scale)
		}
		return Decimal(dst, vector.Values[decimal128.Num](v)[row], scale)
	}
	if t.Precision > t.Scale {
		return write
	}
	return func(dst []byte, v *vector.Vector, row int) []byte { // a type with no whole digits prints none
		point := len(dst)
		for dst = write(dst, v, row); dst[point] != '.'; {
			point++
		}
		return append(dst[:point-1], dst[point:]...)
	}
}

// Binary appends b with \xHH for quotes, backslashes and all but printable ASCII.
func Binary(dst, b []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range b {
		if c < ' ' || c > '~' || c == '\\' || c == '"' || c == '\'' {
			dst = append(dst, '\\', 'x', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// TypeName returns the short name by which users know type t.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StringType:
		return "string"
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("binary(%d)", t.ByteWidth)
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case *arrow.Date32Type:
		return "date"
	case *arrow.Time32Type, *arrow.Time64Type:
		return "time"
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return "timestamptz"
		}
		return "timestamp"
	case *arrow.MonthDayNanoIntervalType, *arrow.DurationType:
		return "interval"
	case *UUIDType:
		return "uuid"
	case *arrow.MapType:
		return "map<" + fieldTypeName(t.KeyField()) + ", " + fieldTypeName(t.ItemField()) + ">"
	case arrow.ListLikeType:
		return "list<" + fieldTypeName(t.ElemField()) + ">"
	case *arrow.StructType:
		return "struct<" + fieldNames(t, true) + ">"
	case arrow.UnionType:
		return "union<" + fieldNames(t, false) + ">"
	default:
		return t.String()
	}
}

func fieldTypeName(field arrow.Field) string {
	if IsJSON(field) {
		return "json"
	}
	return TypeName(TypeOf(field))
}

func fieldNames(t arrow.NestedType, named bool) string {
	var names []string
	for _, field := range t.Fields() {
		name := fieldTypeName(field)
		if named {
			name = Printable(field.Name) + " " + name
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
