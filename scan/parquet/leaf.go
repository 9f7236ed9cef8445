package parquet

import (
	"fmt"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/vector"
)

// A leaf says how a column's values are stored and what they mean.
type leaf struct {
	index    int // among the chunks of a row group
	physical format.Type
	width    int            // bytes of a plain value; 0 for booleans and byte arrays
	stored   arrow.DataType // the type of the vectors that pages decode to
	logical  arrow.DataType
	convert  converter // from stored to logical; nil if they are the same
	// unordered is set if bounds say nothing of the values, as under an annotation that
	// does not give them an order, or that was not applied.
	unordered bool
}

const int96Size = 12

func newLeaf(element *format.SchemaElement, index int, times *timeRules) (*leaf, error) {
	l := &leaf{index: index, physical: element.Type.V}
	switch l.physical {
	case format.Boolean:
		l.stored = arrow.FixedWidthTypes.Boolean
	case format.Int32:
		l.stored, l.width = arrow.PrimitiveTypes.Int32, 4
	case format.Int64:
		l.stored, l.width = arrow.PrimitiveTypes.Int64, 8
	case format.Float:
		l.stored, l.width = arrow.PrimitiveTypes.Float32, 4
	case format.Double:
		l.stored, l.width = arrow.PrimitiveTypes.Float64, 8
	case format.ByteArray:
		l.stored = arrow.BinaryTypes.Binary
	case format.Int96:
		l.stored, l.width = arrow.BinaryTypes.Binary, int96Size
		l.logical, l.convert = &arrow.TimestampType{Unit: times.clock.Unit}, times.int96
		return l, nil
	case format.FixedLenByteArray:
		l.width = int(element.TypeLength.V)
		if l.width <= 0 || l.width > maxPageSize {
			return nil, fmt.Errorf("its values have a length of %d", l.width)
		}
		l.stored = &arrow.FixedSizeBinaryType{ByteWidth: l.width}
	default:
		return nil, fmt.Errorf("its physical type %d is unknown", l.physical)
	}
	l.logical = l.stored
	l.annotate(annotationOf(element), times)
	if l.convert == nil && l.logical.ID() != arrow.DECIMAL256 {
		l.stored = l.logical
	}
	return l, nil
}

// annotate applies a logical type. One that is unknown, or that does not go with
// the physical type, leaves the values as they are stored, for [foreignRules] to judge.
func (l *leaf) annotate(annotation format.LogicalTypeValue, times *timeRules) {
	switch a := annotation.(type) {
	case nil, *format.BsonType, *format.UUIDType:
		return
	case *format.NullType: // which goes with any type that a table's other files have
		l.logical, l.convert = arrow.Null, noValues
	case *format.StringType, *format.EnumType, *format.JsonType:
		if l.physical == format.ByteArray {
			l.logical = arrow.BinaryTypes.String
		}
	case *format.IntType:
		if l.physical == format.Int32 || l.physical == format.Int64 {
			l.annotateInteger(a)
			return
		}
	case *format.DecimalType:
		l.annotateDecimal(a)
	case *format.Float16Type:
		if l.width == 2 {
			l.logical, l.convert = arrow.FixedWidthTypes.Float16, halfFloats
		}
	case *format.DateType:
		if l.physical == format.Int32 {
			l.logical, l.convert = arrow.FixedWidthTypes.Date32, times.dates()
		}
	case *format.TimeType:
		if unit, ok := unitOf(a.Unit); ok && l.physical == format.Int32 && unit == arrow.Millisecond {
			l.logical = &arrow.Time32Type{Unit: unit}
		} else if ok && l.physical == format.Int64 && unit != arrow.Millisecond {
			l.logical = &arrow.Time64Type{Unit: unit}
		}
	case *format.TimestampType:
		if unit, ok := unitOf(a.Unit); ok && l.physical == format.Int64 {
			t := &arrow.TimestampType{Unit: unit}
			l.logical = t
			if a.IsAdjustedToUTC {
				t.TimeZone, l.convert = "UTC", times.timestamps(unit)
			}
		}
	}
	l.unordered = l.logical == l.stored
}

func (l *leaf) annotateInteger(a *format.IntType) {
	types := &arrow.PrimitiveTypes
	switch {
	case l.physical == format.Int64 && !a.IsSigned:
		l.logical = types.Uint64
	case l.physical != format.Int32:
	case a.BitWidth == 8 && a.IsSigned:
		l.logical, l.convert = types.Int8, resize[int8]
	case a.BitWidth == 8:
		l.logical, l.convert = types.Uint8, resize[uint8]
	case a.BitWidth == 16 && a.IsSigned:
		l.logical, l.convert = types.Int16, resize[int16]
	case a.BitWidth == 16:
		l.logical, l.convert = types.Uint16, resize[uint16]
	case !a.IsSigned:
		l.logical = types.Uint32
	}
}

func (l *leaf) annotateDecimal(a *format.DecimalType) {
	t, isBytes := &arrow.Decimal128Type{Precision: a.Precision, Scale: a.Scale}, vector.KindOf(l.stored) == vector.Bytes
	switch short := a.Precision <= vector.MaxShortDecimal; {
	case a.Precision < 1 || a.Scale < 0 || a.Scale > a.Precision:
	case isBytes && a.Precision > vector.MaxDecimal:
		l.logical = &arrow.Decimal256Type{Precision: a.Precision, Scale: a.Scale}
	case isBytes:
		l.logical, l.convert = t, bigEndianDecimals
	case l.physical == format.Int32 && short:
		l.logical, l.convert = t, resize[int64]
	case l.physical == format.Int64 && short:
		l.logical = t
	}
}

func unitOf(unit format.TimeUnit) (_ arrow.TimeUnit, ok bool) {
	if unit.Value == nil {
		return 0, false
	}
	switch unit.Value.Duration() {
	case time.Millisecond:
		return arrow.Millisecond, true
	case time.Microsecond:
		return arrow.Microsecond, true
	default:
		return arrow.Nanosecond, true
	}
}

// toLogical returns stored values, which have no NULL, in the logical type.
func (l *leaf) toLogical(stored *vector.Vector, buffer *vector.Buffer) (*vector.Vector, error) {
	if l.convert == nil {
		return stored, nil
	}
	logical := buffer.Flat(l.logical, stored.Len)
	return logical, l.convert(logical, stored)
}
