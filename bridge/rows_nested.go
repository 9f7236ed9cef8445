package bridge

import (
	"errors"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// intoNested returns a setter for a slot that is a slice, a map or a struct.
func intoNested(s slot) setter {
	fill := fillerFor(s)
	if fill == nil || s.valid != 0 {
		return nil
	}
	var present vector.Selection
	var dense vector.Buffer
	return func(rows reflect.Value, v *vector.Vector) error {
		if !s.pointer && s.value.Kind() == reflect.Struct && v.Nulls() > 0 {
			return s.nullError(v)
		}
		all := v
		if v.Valid != nil {
			present.Reset(v.Valid, v.Len)
			v = dense.Select(v, &present)
		}
		values := makeSlice(s.value, v.Len)
		if err := fill(values, v); err != nil {
			if all.Valid == nil {
				return err
			}
			return moved(err, func(row int) int { return int(present.Rows()[row]) })
		}
		next := 0
		for row := range all.Len {
			place := s.placeIn(rows, row)
			if all.IsNull(row) {
				place.SetZero()
				continue
			}
			value := values.Index(next)
			next++
			if s.pointer {
				value = value.Addr()
			}
			place.Set(value)
		}
		return nil
	}
}

// fillerFor returns a setter for rows that are the slot's values, and that gets no
// NULL. It returns nil if the slot cannot take its column.
func fillerFor(s slot) setter {
	switch t := s.column.Type.(type) {
	case *arrow.ListType:
		if s.value.Kind() == reflect.Slice {
			return fillSlices(s.part(s.value.Elem(), t.ElemField()))
		}
	case *arrow.MapType:
		if s.value.Kind() == reflect.Map && isKey(s.value.Key(), t.KeyType()) {
			return fillMaps(s.part(s.value.Key(), t.KeyField()), s.part(s.value.Elem(), t.ItemField()))
		}
	case *arrow.StructType:
		if s.value == reflect.TypeFor[map[string]any]() {
			return fillObjects(s.column)
		}
		return fillStructs(s)
	}
	return nil
}

// isKey reports whether what a column gives for Go type t can always be hashed.
func isKey(t reflect.Type, column arrow.DataType) bool {
	return t.Kind() == reflect.String || t.Kind() != reflect.Interface && !vector.KindOf(column).Nested()
}

// part returns the setter of a slice of t for the items, keys or values of s.
func (s slot) part(t reflect.Type, column arrow.Field) setter {
	column.Name = s.column.Name
	return setterFor(slotOf(reflect.StructField{Name: s.name + "[]", Type: t}, column))
}

func makeSlice(of reflect.Type, n int) reflect.Value {
	return reflect.MakeSlice(reflect.SliceOf(of), n, n)
}

// moved renumbers the row that an error blames.
func moved(err error, to func(row int) int) error {
	if blamed, ok := errors.AsType[*RowError](err); ok {
		blamed.Row = int64(to(int(blamed.Row-1))) + 1
	}
	return err
}

// setItems fills a slice from the items of packed lists, or from a field of those.
func setItems(set setter, values reflect.Value, items, lists *vector.Vector) error {
	return moved(set(values, new(vector.Buffer).Flatten(items)), func(item int) int {
		row, _ := slices.BinarySearch(lists.Ends, uint32(item+1))
		return row
	})
}

func fillSlices(set setter) setter {
	if set == nil {
		return nil
	}
	var packed vector.Buffer
	return func(rows reflect.Value, v *vector.Vector) (err error) {
		if v, err = packed.Pack(v); err != nil {
			return err
		}
		items := reflect.MakeSlice(rows.Type().Elem(), v.Children[0].Len, v.Children[0].Len)
		for row, start := range v.Starts {
			rows.Index(row).Set(items.Slice3(int(start), int(v.Ends[row]), int(v.Ends[row])))
		}
		return setItems(set, items, v.Children[0], v)
	}
}

func fillMaps(setKeys, setValues setter) setter {
	if setKeys == nil || setValues == nil {
		return nil
	}
	var packed vector.Buffer
	return func(rows reflect.Value, v *vector.Vector) (err error) {
		if v, err = packed.Pack(v); err != nil {
			return err
		}
		t, entries := rows.Type().Elem(), v.Children[0]
		keys, values := makeSlice(t.Key(), entries.Len), makeSlice(t.Elem(), entries.Len)
		if err := setItems(setKeys, keys, entries.Children[0], v); err != nil {
			return err
		}
		if err := setItems(setValues, values, entries.Children[1], v); err != nil {
			return err
		}
		for row, start := range v.Starts {
			m := reflect.MakeMapWithSize(t, int(v.Ends[row]-start))
			for i := int(start); i < int(v.Ends[row]); i++ {
				m.SetMapIndex(keys.Index(i), values.Index(i))
			}
			rows.Index(row).Set(m)
		}
		return nil
	}
}

func fillStructs(s slot) setter {
	fields := s.column.Type.(*arrow.StructType).Fields()
	bindings, err := bindStruct(s.value, fields, s.column.Name+".")
	if err != nil {
		return nil
	}
	setters := newSetters(bindings)
	return func(rows reflect.Value, v *vector.Vector) error { return setters.set(rows, v.Children) }
}

// eachField returns a function that converts each field of structs or unions as
// for an any, and visits the values.
func eachField(column arrow.Field) func(v *vector.Vector, visit func(field int, values []any)) error {
	var readers []reader[any]
	for _, field := range column.Type.(arrow.NestedType).Fields() {
		field.Name = column.Name + "." + field.Name
		readers = append(readers, readAny(field))
	}
	var flattened vector.Buffer
	return func(v *vector.Vector, visit func(field int, values []any)) error {
		values := make([]any, v.Len)
		for i, read := range readers {
			if err := read(values, flattened.Flatten(v.Children[i])); err != nil {
				return err
			}
			visit(i, values)
		}
		return nil
	}
}

func fillObjects(column arrow.Field) setter {
	fields, each := column.Type.(*arrow.StructType).Fields(), eachField(column)
	return func(rows reflect.Value, v *vector.Vector) error {
		objects := rows.Interface().([]map[string]any)
		for row := range objects {
			objects[row] = make(map[string]any, len(fields))
		}
		return each(v, func(field int, values []any) {
			for row, value := range values {
				objects[row][fields[field].Name] = value
			}
		})
	}
}

func readUnion(column arrow.Field) reader[any] {
	each := eachField(column)
	return func(dst []any, v *vector.Vector) error {
		defer clearNulls(dst, v)
		return each(v, func(field int, values []any) {
			for row, value := range values {
				if int(v.Data[row]) == field {
					dst[row] = value
				}
			}
		})
	}
}

// readNested reads lists as []any, and maps and structs as map[string]any.
func readNested[F []any | map[string]any](column arrow.Field) reader[F] {
	set := intoNested(slot{column: column, value: reflect.TypeFor[F]()})
	return func(dst []F, v *vector.Vector) error { return set(reflect.ValueOf(dst), v) }
}
