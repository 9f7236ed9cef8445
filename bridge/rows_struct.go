package bridge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// bindRow binds the columns to a row of type t, which is a struct or else the value of the only column.
func bindRow(t reflect.Type, columns []arrow.Field) ([]binding, error) {
	bindings, err := bindStruct(t, columns, "")
	if err == nil || t.Kind() == reflect.Struct && !isValue(t) && !isScanner(t) {
		return bindings, err
	} else if len(columns) != 1 {
		return nil, fmt.Errorf("%s takes one column, and the result has %d; use a struct or []any", t, len(columns))
	}
	s := slotOf(reflect.StructField{Name: "the type of the rows", Type: t}, columns[0])
	if setterFor(s) == nil {
		return nil, fmt.Errorf("%s cannot take column %q of type %s", t, s.column.Name, format.TypeName(s.column.Type))
	}
	return []binding{{0, func() setter { return setterFor(s) }}}, nil
}

// isValue reports whether a struct stands for one value.
func isValue(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[Decimal]() || isNullType(t)
}

// bindStruct binds the fields of t to columns, whose names take a prefix in errors.
func bindStruct(t reflect.Type, columns []arrow.Field, prefix string) ([]binding, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is no struct", t)
	}
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	var bindings []binding
	for _, field := range fieldsOf(t, reflect.StructField{}) {
		i, err := value.FindFolded(cmp.Or(field.Tag.Get("sluice"), field.Name), names, fold)
		if err != nil {
			return nil, fmt.Errorf("field %s: the result %w", field.Name, err)
		}
		s := slotOf(field, columns[i])
		s.name, s.column.Name = "field "+field.Name, prefix+names[i]
		if setterFor(s) == nil {
			return nil, fmt.Errorf("field %s of type %s cannot take column %q of type %s",
				field.Name, field.Type, names[i], format.TypeName(s.column.Type))
		}
		bindings = append(bindings, binding{i, func() setter { return setterFor(s) }})
	}
	if len(bindings) == 0 {
		return nil, fmt.Errorf("%s has no exported field to fill", t)
	}
	return bindings, nil
}

// fieldsOf lists the fields to fill, with offsets and indexes from the outermost struct.
func fieldsOf(t reflect.Type, base reflect.StructField) (fields []reflect.StructField) {
	for i := range t.NumField() {
		field := t.Field(i)
		field.Offset, field.Index = base.Offset+field.Offset, slices.Concat(base.Index, field.Index)
		switch tag := field.Tag.Get("sluice"); {
		case tag == "-":
		case field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct && !isValue(field.Type):
			fields = append(fields, fieldsOf(field.Type, field)...)
		case field.IsExported():
			fields = append(fields, field)
		}
	}
	return fields
}

// isNullType recognises sql.Null[T], sql.NullString and their like without
// linking database/sql.
func isNullType(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 &&
		t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

// A slot is where the values of a column go in a struct.
type slot struct {
	column  arrow.Field
	name    string       // for messages
	value   reflect.Type // without the pointer or Null type around it
	offset  uintptr
	index   []int // the way to the field, for reflection
	pointer bool
	valid   uintptr // the offset of a Null type's flag, or 0
}

func slotOf(field reflect.StructField, column arrow.Field) slot {
	s := slot{column: column, name: field.Name, value: field.Type, offset: field.Offset, index: field.Index}
	if t := field.Type; t.Kind() == reflect.Pointer {
		s.value, s.pointer = t.Elem(), true
	} else if isNullType(t) {
		s.value, s.valid = t.Field(0).Type, s.offset+t.Field(1).Offset
	}
	return s
}

// setterFor returns nil if the slot cannot take its column.
func setterFor(s slot) setter {
	if isScanner(s.value) && !isNullType(s.value) {
		if set := intoNested(s); set != nil { // a slice or a struct takes a nested value as it is
			return set
		}
		return intoScanner(s)
	} else if s.column.Type.ID() == arrow.NULL {
		return s.setNulls
	}
	switch s.value {
	case reflect.TypeFor[time.Time]():
		return into(s, readTime(s.column))
	case reflect.TypeFor[time.Duration]():
		return into(s, readDuration(s.column))
	case reflect.TypeFor[Decimal]():
		return into(s, readDecimal(s.column))
	case reflect.TypeFor[any]():
		return into(s, readAny(s.column))
	}
	if s.value.Kind() != reflect.String && vector.KindOf(s.column.Type).Nested() {
		return intoNested(s)
	}
	switch s.value.Kind() {
	case reflect.Bool:
		return into(s, readBool(s.column))
	case reflect.Int:
		return into(s, readInteger[int](s.column))
	case reflect.Int8:
		return into(s, readInteger[int8](s.column))
	case reflect.Int16:
		return into(s, readInteger[int16](s.column))
	case reflect.Int32:
		return into(s, readInteger[int32](s.column))
	case reflect.Int64:
		return into(s, readInteger[int64](s.column))
	case reflect.Uint:
		return into(s, readInteger[uint](s.column))
	case reflect.Uint8:
		return into(s, readInteger[uint8](s.column))
	case reflect.Uint16:
		return into(s, readInteger[uint16](s.column))
	case reflect.Uint32:
		return into(s, readInteger[uint32](s.column))
	case reflect.Uint64:
		return into(s, readInteger[uint64](s.column))
	case reflect.Float32:
		return into(s, readFloat[float32](s.column))
	case reflect.Float64:
		return into(s, readFloat[float64](s.column))
	case reflect.String:
		return into(s, readString(s.column))
	case reflect.Slice:
		if s.value.Elem().Kind() == reflect.Uint8 {
			return into(s, readBytes(s.column))
		}
	}
	return nil
}

// into returns a setter for a slot whose value has the layout of F.
func into[F any](s slot, read reader[F]) setter {
	if read == nil {
		return nil
	}
	takesNull := s.pointer || s.valid != 0 || s.value.Kind() == reflect.Interface
	var values []F
	return func(rows reflect.Value, v *vector.Vector) error {
		if !takesNull && v.Nulls() > 0 {
			return s.nullError(v)
		}
		if s.pointer {
			values = nil // the rows keep them
		}
		values = mem.Resize(values, v.Len)
		if err := read(values, v); err != nil {
			return err
		}
		if s.pointer {
			setPointers(mem.FieldsOf[*F](rows, s.offset), values, v)
			return nil
		}
		fields := mem.FieldsOf[F](rows, s.offset)
		for row := range values {
			*fields.At(row) = values[row]
		}
		if s.valid != 0 {
			flags := mem.FieldsOf[bool](rows, s.valid)
			for row := range values {
				*flags.At(row) = !v.IsNull(row)
			}
		}
		return nil
	}
}

// setNulls is the setter for a column of the null type, which goes with any type.
func (s slot) setNulls(rows reflect.Value, v *vector.Vector) error {
	hasNil := slices.Contains([]reflect.Kind{reflect.Interface, reflect.Slice, reflect.Map}, s.value.Kind())
	if !s.pointer && s.valid == 0 && !hasNil && v.Len > 0 {
		return s.nullError(v)
	}
	for row := range v.Len {
		s.placeIn(rows, row).SetZero()
	}
	return nil
}

func (s slot) placeIn(rows reflect.Value, row int) reflect.Value {
	place := rows.Index(row)
	for _, i := range s.index {
		place = place.Field(i)
	}
	return place
}

func setPointers[F any](fields mem.Fields[*F], values []F, v *vector.Vector) {
	for row := range values {
		if v.IsNull(row) {
			*fields.At(row) = nil
		} else {
			*fields.At(row) = &values[row]
		}
	}
}

func (s slot) nullError(v *vector.Vector) error {
	row := 0
	for !v.IsNull(row) {
		row++
	}
	return NewRowError(s.column.Name, v, row, fmt.Errorf("needs %s to be a pointer or a sql.Null", s.name))
}
