// Package jsontype gives a table of JSON files one schema, with which all of them are read.
//
// A file's sample shows a shape: an Arrow type that may still be open. The null type stands where
// there was no value, and [Mixed] where there were several kinds. Shapes merge across files, and
// the result is settled into [Field]s. Users store shapes, in outlines.
package jsontype

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Name is that of the format.
const Name = "JSON"

// Mixed is the shape of values that stay JSON text.
var Mixed arrow.DataType = arrow.BinaryTypes.LargeString

// Merge returns the shape that holds the values of two.
func Merge(a, b arrow.DataType) arrow.DataType { return merger{}.merge(a, b) }

// Extend is Merge for a shape with which rows have been read. Its strings do not become [Mixed],
// since they would gain quotes without a change of type to show it.
func Extend(known, fresh arrow.DataType) arrow.DataType {
	return merger{keepsStrings: true}.merge(known, fresh)
}

// Widen is Merge for a source that never ends, in which one stray value must not turn a column into
// text for good. Fields are added, and numbers and times widen. In any other conflict known stays.
func Widen(known, fresh arrow.DataType) arrow.DataType {
	return merger{keepsKinds: true}.merge(known, fresh)
}

// Fill is Widen that only adds fields, and gives types to those that were all NULL.
func Fill(known, fresh arrow.DataType) arrow.DataType {
	return merger{keepsKinds: true, keepsTypes: true}.merge(known, fresh)
}

type merger struct{ keepsStrings, keepsKinds, keepsTypes bool }

func (m merger) merge(a, b arrow.DataType) arrow.DataType {
	both := func(ids ...arrow.Type) bool { return slices.Contains(ids, a.ID()) && slices.Contains(ids, b.ID()) }
	switch {
	case a.ID() == arrow.NULL:
		return b
	case b.ID() == arrow.NULL, m.keepsStrings && a.ID() == arrow.STRING:
		return a
	case both(arrow.STRUCT):
		return m.structs(a.(*arrow.StructType).Fields(), b.(*arrow.StructType).Fields())
	case m.keepsKinds && a.ID() == arrow.STRUCT:
		return a
	case both(arrow.STRUCT, arrow.MAP):
		return arrow.MapOf(arrow.BinaryTypes.String, m.merge(ValuesOf(a), ValuesOf(b)))
	case both(arrow.LIST):
		return arrow.ListOf(m.merge(a.(*arrow.ListType).Elem(), b.(*arrow.ListType).Elem()))
	case m.keepsTypes, arrow.TypeEqual(a, b):
		return a
	case both(arrow.INT32, arrow.INT64): // the narrow types are Avro's
		return arrow.PrimitiveTypes.Int64
	case both(arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64):
		return arrow.PrimitiveTypes.Float64
	case both(arrow.INT32, arrow.INT64, arrow.DECIMAL128):
		return &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: max(scaleOf(a), scaleOf(b))}
	case both(arrow.TIME64):
		return arrow.FixedWidthTypes.Time64ns
	case both(arrow.DATE32, arrow.TIMESTAMP) && timestampOf(a).TimeZone == timestampOf(b).TimeZone:
		return &arrow.TimestampType{Unit: max(timestampOf(a).Unit, timestampOf(b).Unit), TimeZone: timestampOf(a).TimeZone}
	case m.keepsKinds:
		return a
	case both(arrow.STRING, arrow.DATE32, arrow.TIMESTAMP, arrow.TIME64):
		return arrow.BinaryTypes.String
	default:
		return Mixed
	}
}

func scaleOf(t arrow.DataType) int32 {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		return d.Scale
	}
	return 0
}

func timestampOf(t arrow.DataType) *arrow.TimestampType {
	if timestamp, ok := t.(*arrow.TimestampType); ok {
		return timestamp
	}
	return &arrow.TimestampType{Unit: arrow.Microsecond}
}

// ValuesOf returns the shape that holds all the values of a struct or a map.
func ValuesOf(object arrow.DataType) (values arrow.DataType) {
	if m, ok := object.(*arrow.MapType); ok {
		return m.ItemType()
	}
	values = arrow.Null
	for _, field := range object.(*arrow.StructType).Fields() {
		values = Merge(values, field.Type)
	}
	return values
}

// structs matches fields by name. Case matters only where one side has names that differ in nothing else.
func (m merger) structs(fields, others []arrow.Field) arrow.DataType {
	names, otherNames := namesOf(fields), namesOf(others)
	for _, other := range others {
		at := names.Find(other.Name)
		if at >= 0 && otherNames.Find(fields[at].Name) == otherNames.Find(other.Name) {
			fields[at].Type = m.merge(fields[at].Type, other.Type)
		} else {
			fields = append(fields, other)
		}
	}
	return arrow.StructOf(fields...)
}

// Names finds a name as it is spelt, or else the only one that differs from it in case.
type Names struct{ exact, folded map[string]int }

func namesOf(fields []arrow.Field) (names Names) {
	for _, field := range fields {
		names.add(field.Name)
	}
	return names
}

func (n *Names) add(name string) {
	if n.exact == nil {
		n.exact, n.folded = map[string]int{}, map[string]int{}
	}
	at, folded := len(n.exact), strings.ToLower(name)
	n.exact[name] = at
	if _, isTaken := n.folded[folded]; isTaken {
		at = -1
	}
	n.folded[folded] = at
}

// Find returns the name's position, or -1.
func (n Names) Find(name string) int {
	if at, ok := n.exact[name]; ok {
		return at
	} else if at, ok := n.folded[strings.ToLower(name)]; ok {
		return at
	}
	return -1
}
