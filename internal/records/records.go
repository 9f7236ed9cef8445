// Package records makes Arrow records of Go structs.
package records

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"
	"unicode"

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

type adder func(array.Builder, reflect.Value) error

// Of returns a record for each batch of some structs.
func Of[T any](rows []T) (array.RecordReader, error) {
	b, err := newBuilder[T]()
	if err != nil {
		return nil, err
	}
	var all []arrow.Record
	err = b.each(func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}, func(record arrow.Record) error {
		all = append(all, record)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return array.NewRecordReader(b.Schema(), all)
}

// A builder makes records of structs, or of pointers to them.
type builder[T any] struct {
	*array.RecordBuilder
	columns []column
}

func newBuilder[T any]() (*builder[T], error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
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
	return &builder[T]{array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), columns}, nil
}

// each copies a row as it comes, so the iterator may reuse its memory.
func (b *builder[T]) each(rows iter.Seq2[T, error], take func(arrow.Record) error) (err error) {
	var row T
	place, count := reflect.ValueOf(&row).Elem(), 0
	for row, err = range rows {
		if err != nil {
			return err
		}
		count++
		if err := b.add(reflect.Indirect(place)); err != nil {
			return fmt.Errorf("row %d: %w", count, err)
		} else if count%vector.BatchRows != 0 {
			continue
		} else if err := take(b.NewRecord()); err != nil {
			return err
		}
	}
	if count%vector.BatchRows == 0 {
		return nil
	}
	return take(b.NewRecord())
}

func (b *builder[T]) add(row reflect.Value) error {
	if !row.IsValid() {
		return errors.New("it is nil")
	}
	for i, c := range b.columns {
		if err := c.add(b.Field(i), row.FieldByIndex(c.index)); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	return nil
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
			columns = append(columns, column{arrow.Field{Name: cmp.Or(tag, snakeCase(field.Name)), Type: typ, Nullable: true}, index, add})
		}
	}
	return columns, nil
}

// snakeCase makes user_id of UserID, http_status of HTTPStatus and urls of URLs.
func snakeCase(name string) string {
	var words []rune
	letters := []rune(name + "__")
	for i, letter := range letters[:len(letters)-2] {
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' {
			isPlural := letters[i+1] == 's' && !unicode.IsLower(letters[i+2])
			if !unicode.IsUpper(letters[i-1]) || unicode.IsLower(letters[i+1]) && !isPlural {
				words = append(words, '_')
			}
		}
		words = append(words, unicode.ToLower(letter))
	}
	return string(words)
}

func adding[T any](get func(reflect.Value) T) adder {
	return func(b array.Builder, v reflect.Value) error {
		b.(interface{ Append(T) }).Append(get(v))
		return nil
	}
}

func addText(b array.Builder, v reflect.Value) error {
	text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	b.(*array.StringBuilder).BinaryBuilder.Append(text)
	return err
}

func addingItems(add adder) adder {
	return func(b array.Builder, v reflect.Value) (err error) {
		list := b.(*array.ListBuilder)
		list.Append(!v.IsNil())
		for i := 0; i < v.Len() && err == nil; i++ {
			err = add(list.ValueBuilder(), v.Index(i))
		}
		return err
	}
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
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return arrow.BinaryTypes.String, addText
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return arrow.BinaryTypes.Binary, orNull(adding(reflect.Value.Bytes), func(v reflect.Value) (reflect.Value, bool) { return v, !v.IsNil() })
	case t.Kind() == reflect.Slice && !isList(t.Elem()):
		typ, add := convert(t.Elem())
		if typ == nil {
			return nil, nil
		}
		return arrow.ListOf(typ), addingItems(add)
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

func isList(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Slice
}

func orNull(add adder, unwrap func(reflect.Value) (_ reflect.Value, isValid bool)) adder {
	return func(b array.Builder, v reflect.Value) error {
		if value, isValid := unwrap(v); isValid {
			return add(b, value)
		}
		b.AppendNull()
		return nil
	}
}
