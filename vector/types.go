package vector

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/nested"
)

// ValueType returns the type that vectors of a column of type t have. At any
// depth, dictionary and extension types give way to those of their values, and
// Arrow's other forms of strings, lists, unions, dates and intervals to the usual ones. A
// column of the null type is one of int32.
func ValueType(t arrow.DataType) arrow.DataType {
	t = storedType(t)
	if t.ID() == arrow.NULL {
		return arrow.PrimitiveTypes.Int32
	}
	return t
}

func storedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return storedType(t.ValueType)
	case arrow.ExtensionType:
		return storedType(t.StorageType())
	case *arrow.LargeStringType:
		return arrow.BinaryTypes.String
	case *arrow.LargeBinaryType:
		return arrow.BinaryTypes.Binary
	case *arrow.Date64Type:
		return arrow.PrimitiveTypes.Date32
	case *arrow.DurationType, *arrow.MonthIntervalType, *arrow.DayTimeIntervalType:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	}
	return nested.MapFields(t, func(field arrow.Field) arrow.Field {
		field.Type = storedType(field.Type)
		return field
	})
}
