package parquet

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// asJSON reports whether t is a nested type that Parquet lacks.
func asJSON(t arrow.DataType) bool {
	s, isStruct := t.(*arrow.StructType)
	return t.ID() == arrow.SPARSE_UNION || isStruct && len(s.Fields()) == 0
}

// describe returns the file's schema, depth first, and its leaves.
func describe(schema *arrow.Schema) (elements []meta.SchemaElement, leaves []leaf, err error) {
	d := describer{elements: []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(schema.NumFields()))}}}
	for _, f := range schema.Fields() {
		if err := d.field(f.Name, f, meta.Optional, place{}); err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return d.elements, d.leaves, nil
}

// A place is where in the schema an element lies, with the greatest levels there.
type place struct {
	path                   []string
	repetition, definition int
}

// A leaf is a column of the file, which has values of one physical type.
type leaf struct {
	place
	physical meta.Type
}

type describer struct {
	elements []meta.SchemaElement
	leaves   []leaf
}

func (d *describer) add(e meta.SchemaElement, name string, how meta.FieldRepetitionType, in place) place {
	e.Name, e.RepetitionType = name, thrift.New(how)
	d.elements, in.path = append(d.elements, e), append(slices.Clip(in.path), name)
	if how != meta.Required {
		in.definition++
	}
	if how == meta.Repeated {
		in.repetition++
	}
	return in
}

func group(children int) meta.SchemaElement {
	return meta.SchemaElement{NumChildren: thrift.New(int32(children))}
}

// annotated gives an element a logical type, also in the form that old readers know.
func annotated(e meta.SchemaElement, t meta.LogicalTypeValue, old ...deprecated.ConvertedType) meta.SchemaElement {
	e.LogicalType.Value = t
	if len(old) > 0 {
		e.ConvertedType = thrift.New(old[0])
	}
	return e
}

func (d *describer) field(name string, f arrow.Field, how meta.FieldRepetitionType, in place) error {
	if !vector.KindOf(f.Type).Nested() || asJSON(f.Type) {
		e, err := leafOf(format.TypeOf(f))
		d.leaves = append(d.leaves, leaf{d.add(e, name, how, in), e.Type.V})
		return err
	}
	switch t := f.Type.(type) {
	case *arrow.MapType:
		in = d.add(annotated(group(1), &meta.MapType{}, deprecated.Map), name, how, in)
		in = d.add(group(2), "key_value", meta.Repeated, in)
		if err := d.field("key", t.KeyField(), meta.Required, in); err != nil {
			return err
		}
		return d.field("value", t.ItemField(), meta.Optional, in)
	case *arrow.ListType:
		in = d.add(annotated(group(1), &meta.ListType{}, deprecated.List), name, how, in)
		return d.field("element", t.ElemField(), meta.Optional, d.add(group(1), "list", meta.Repeated, in))
	}
	fields := f.Type.(*arrow.StructType).Fields()
	in = d.add(group(len(fields)), name, how, in)
	for i, child := range fields {
		if slices.ContainsFunc(fields[:i], func(other arrow.Field) bool { return other.Name == child.Name }) {
			return fmt.Errorf("it has two fields named %q", child.Name)
		}
		if err := d.field(child.Name, child, meta.Optional, in); err != nil {
			return err
		}
	}
	return nil
}

func stored(t meta.Type) meta.SchemaElement { return meta.SchemaElement{Type: thrift.New(t)} }

func fixed(width int) meta.SchemaElement {
	return meta.SchemaElement{Type: thrift.New(meta.FixedLenByteArray), TypeLength: thrift.New(int32(width))}
}

func leafOf(t arrow.DataType) (meta.SchemaElement, error) {
	if asJSON(t) {
		return annotated(stored(meta.ByteArray), &meta.JsonType{}, deprecated.Json), nil
	}
	width, integer := vector.KindOf(t).Width(), stored(meta.Int32)
	if width == 8 {
		integer = stored(meta.Int64)
	}
	switch t := t.(type) {
	case *arrow.NullType:
		return annotated(stored(meta.Int32), &meta.NullType{}), nil
	case *arrow.BooleanType:
		return stored(meta.Boolean), nil
	case *arrow.Float16Type, *arrow.Float32Type:
		return stored(meta.Float), nil
	case *arrow.Float64Type:
		return stored(meta.Double), nil
	case *arrow.StringType:
		return annotated(stored(meta.ByteArray), &meta.StringType{}, deprecated.UTF8), nil
	case *arrow.BinaryType:
		return stored(meta.ByteArray), nil
	case *format.UUIDType:
		return annotated(fixed(16), &meta.UUIDType{}), nil
	case *arrow.MonthDayNanoIntervalType: // which has no logical type
		e := fixed(12)
		e.ConvertedType = thrift.New(deprecated.Interval)
		return e, nil
	case *arrow.FixedSizeBinaryType:
		return fixed(t.ByteWidth), nil
	case *arrow.Date32Type:
		return annotated(integer, &meta.DateType{}, deprecated.Date), nil
	case *arrow.TimestampType:
		old := map[arrow.TimeUnit][]deprecated.ConvertedType{
			arrow.Millisecond: {deprecated.TimestampMillis}, arrow.Microsecond: {deprecated.TimestampMicros},
		}[max(t.Unit, arrow.Millisecond)]
		return annotated(integer, &meta.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: unitOf(t.Unit)}, old...), nil
	case arrow.TemporalWithUnit:
		return annotated(integer, &meta.TimeType{Unit: unitOf(t.TimeUnit())}), nil
	case *arrow.Decimal128Type:
		return decimalOf(t)
	}
	signed, old := !arrow.IsUnsignedInteger(t.ID()), deprecated.Uint8
	if signed {
		old = deprecated.Int8
	}
	old += deprecated.ConvertedType(bits.TrailingZeros(uint(width)))
	return annotated(integer, &meta.IntType{BitWidth: int8(8 * width), IsSigned: signed}, old), nil
}

func unitOf(unit arrow.TimeUnit) meta.TimeUnit {
	switch unit {
	case arrow.Nanosecond:
		return meta.TimeUnit{Value: &meta.NanoSeconds{}}
	case arrow.Microsecond:
		return meta.TimeUnit{Value: &meta.MicroSeconds{}}
	default:
		return meta.TimeUnit{Value: &meta.MilliSeconds{}}
	}
}

func decimalOf(t *arrow.Decimal128Type) (meta.SchemaElement, error) {
	e := fixed(16)
	switch {
	case t.Scale < 0 || t.Scale > t.Precision:
		return e, fmt.Errorf("a Parquet file cannot hold type %s", t)
	case t.Precision <= 9:
		e = stored(meta.Int32)
	case t.Precision <= vector.MaxShortDecimal:
		e = stored(meta.Int64)
	}
	e.Scale, e.Precision = thrift.New(t.Scale), thrift.New(t.Precision)
	return annotated(e, &meta.DecimalType{Scale: t.Scale, Precision: t.Precision}, deprecated.Decimal), nil
}
