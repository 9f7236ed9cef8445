package vector

import (
	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
)

// Kind is how a vector stores its values. Many Arrow types share one kind, so a
// kernel is written per kind: a date is an Int32 and a timestamp an Int64.
type Kind uint8

// The kinds. Each numeric one is stored as the Go type of the same name.
const (
	Unsupported Kind = iota
	Bool             // one bit a value
	Int8
	Int16
	Int32
	Int64 // also decimals of up to MaxShortDecimal digits, unscaled
	Uint8
	Uint16
	Uint32
	Uint64
	Float32 // also half-precision floats
	Float64
	Int128 // longer decimals, unscaled, as decimal128.Num; also intervals, in a form that only ToArrow reads
	Bytes  // strings and binary, of fixed or varying length
	List   // also maps, which are lists of structs
	Struct
	Union
)

// The most digits of a decimal that is stored as an Int64, and of any decimal.
const (
	MaxShortDecimal = 18
	MaxDecimal      = 38
)

// Fixed lists the Go types that hold values of the fixed-width kinds.
type Fixed interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64 | decimal128.Num
}

var kinds = [...]Kind{
	arrow.NULL: Int32, // of a field or an item: see ValueType
	arrow.BOOL: Bool,
	arrow.INT8: Int8, arrow.INT16: Int16, arrow.INT32: Int32, arrow.INT64: Int64,
	arrow.UINT8: Uint8, arrow.UINT16: Uint16, arrow.UINT32: Uint32, arrow.UINT64: Uint64,
	arrow.FLOAT16: Float32, arrow.FLOAT32: Float32, arrow.FLOAT64: Float64,
	arrow.DECIMAL128: Int128, arrow.INTERVAL_MONTH_DAY_NANO: Int128,
	arrow.DATE32: Int32, arrow.TIME32: Int32, arrow.TIME64: Int64, arrow.TIMESTAMP: Int64,
	arrow.STRING: Bytes, arrow.BINARY: Bytes, arrow.FIXED_SIZE_BINARY: Bytes,
	arrow.LIST: List, arrow.MAP: List, arrow.STRUCT: Struct, arrow.SPARSE_UNION: Union,
}

// KindOf returns the kind that stores values of type t. A nested type is supported
// only if all its fields are.
func KindOf(t arrow.DataType) Kind {
	if d, ok := t.(*arrow.Decimal128Type); ok && d.Precision <= MaxShortDecimal {
		return Int64
	}
	id := int(t.ID())
	if id >= len(kinds) || kinds[id].Nested() && !supportsFields(t.(arrow.NestedType)) {
		return Unsupported
	}
	return kinds[id]
}

func supportsFields(t arrow.NestedType) bool {
	fields := t.Fields()
	for _, field := range fields {
		if KindOf(field.Type) == Unsupported {
			return false
		}
	}
	return len(fields) > 0 || t.ID() == arrow.STRUCT
}

var widths = [...]int{
	Int8: 1, Int16: 2, Int32: 4, Int64: 8, Uint8: 1, Uint16: 2, Uint32: 4, Uint64: 8,
	Float32: 4, Float64: 8, Int128: 16, Union: 0,
}

// Width returns the bytes that a value takes, or 0 if k is not numeric.
func (k Kind) Width() int { return widths[k] }

// Nested reports whether values of the kind are made of other values.
func (k Kind) Nested() bool { return k >= List }
