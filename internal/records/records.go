// Package records makes Arrow records of Go structs.
package records

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/vector"
)

// A column has the values of one field.
type column struct {
	arrow.Field
	index []int // the way to the field
	add   adder
}

type adder func(array.Builder, reflect.Value)

// Of returns a record for each batch of some structs.
func Of[T any](rows []T) (array.RecordReader, error) {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("rows must be structs, not %s", t)
	}
	columns, err := columnsOf(t, nil)
	if err != nil {
		return nil, err
	} else if columns == nil {
		return nil, fmt.Errorf("%s has no exported field", t)
	}
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	var all []arrow.Record
	for batch := range slices.Chunk(rows, vector.BatchRows) {
		values := reflect.ValueOf(batch)
		for i, c := range columns {
			for row := range batch {
				c.add(builder.Field(i), values.Index(row).FieldByIndex(c.index))
			}
		}
		all = append(all, builder.NewRecord())
	}
	return array.NewRecordReader(builder.Schema(), all)
}

func columnsOf(t reflect.Type, above []int) (columns []column, _ error) {
	for i := range t.NumField() {
		field := t.Field(i)
		index, tag := append(slices.Clip(above), i), field.Tag.Get("sluice")
		switch typ, add := convert(field.Type); {
		case tag == "-":
		case field.Anonymous && field.Type.Kind() == reflect.Struct && typ == nil:
			embedded, err := columnsOf(field.Type, index)
			if err != nil {
				return nil, err
			}
			columns = append(columns, embedded...)
		case !field.IsExported():
		case typ == nil:
			return nil, fmt.Errorf("no column can hold field %s of type %s; tag it `sluice:\"-\"`, or pass Arrow records", field.Name, field.Type)
		default:
			columns = append(columns, column{arrow.Field{Name: cmp.Or(tag, field.Name), Type: typ, Nullable: true}, index, add})
		}
	}
	return columns, nil
}

func adding[T any](get func(reflect.Value) T) adder {
	return func(b array.Builder, v reflect.Value) { b.(interface{ Append(T) }).Append(get(v)) }
}

// convert returns a nil type if no column holds values of t.
func convert(t reflect.Type) (arrow.DataType, adder) {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return arrow.FixedWidthTypes.Timestamp_us, adding(func(v reflect.Value) arrow.Timestamp {
			return arrow.Timestamp(v.Interface().(time.Time).UnixMicro())
		})
	case t == reflect.TypeFor[arrow.Date32]():
		return arrow.FixedWidthTypes.Date32, adding(func(v reflect.Value) arrow.Date32 { return arrow.Date32(v.Int()) })
	case t.Kind() == reflect.Bool:
		return arrow.FixedWidthTypes.Boolean, adding(reflect.Value.Bool)
	case zero.CanInt():
		return arrow.PrimitiveTypes.Int64, adding(reflect.Value.Int)
	case zero.CanUint():
		return arrow.PrimitiveTypes.Uint64, adding(reflect.Value.Uint)
	case t.Kind() == reflect.Float32:
		return arrow.PrimitiveTypes.Float32, adding(func(v reflect.Value) float32 { return float32(v.Float()) })
	case t.Kind() == reflect.Float64:
		return arrow.PrimitiveTypes.Float64, adding(reflect.Value.Float)
	case t.Kind() == reflect.String:
		return arrow.BinaryTypes.String, adding(reflect.Value.String)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return arrow.BinaryTypes.Binary, orNull(adding(reflect.Value.Bytes), func(v reflect.Value) (reflect.Value, bool) { return v, !v.IsNil() })
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		typ, add := convert(t.Elem())
		return typ, orNull(add, func(v reflect.Value) (reflect.Value, bool) { return v.Elem(), !v.IsNil() })
	case t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid":
		typ, add := convert(t.Field(0).Type)
		return typ, orNull(add, func(v reflect.Value) (reflect.Value, bool) { return v.Field(0), v.Field(1).Bool() })
	default:
		return nil, nil
	}
}

func orNull(add adder, unwrap func(reflect.Value) (_ reflect.Value, isValid bool)) adder {
	return func(b array.Builder, v reflect.Value) {
		if value, isValid := unwrap(v); isValid {
			add(b, value)
		} else {
			b.AppendNull()
		}
	}
}
