package lake

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// A binding says where one file has the values of a table's field.
type binding struct {
	*Field
	stored   arrow.DataType // nil if it has value in all rows
	value    any
	place    int // among the stored fields of its parent
	children []*binding
	asStored bool  // whether the stored vectors are of the table's type
	misfit   error // if they cannot be made so

	// Of a column or a member of one:
	number, storedNumber int
	within               *binding // the innermost stored struct around it, if any
}

// A binder matches the fields of a table with those of a file.
type binder struct {
	byID     bool
	constant Constants
}

func (b binder) bindAll(fields []Field, stored []arrow.Field, ids []columnar.FieldID) []*binding {
	byID, byName := make(map[int32]int), make(map[string]int, len(stored))
	for place, field := range slices.Backward(stored) {
		if b.byID && ids[place].Known {
			byID[ids[place].ID] = place
		} else {
			byName[field.Name] = place
		}
	}
	find := func(field *Field) int {
		if place, ok := byID[field.ID]; ok {
			return place
		}
		for _, name := range field.Names {
			if place, ok := byName[name]; ok {
				return place
			}
		}
		if b.byID {
			return -1
		}
		return slices.IndexFunc(stored, func(f arrow.Field) bool { // as Spark does
			return slices.ContainsFunc(field.Names, func(name string) bool { return strings.EqualFold(f.Name, name) })
		})
	}
	bindings := make([]*binding, len(fields))
	for i := range fields {
		field := &fields[i]
		if value, ok := b.constant.of(field); ok {
			bindings[i] = bindValue(field, value)
		} else if place := find(field); place < 0 {
			bindings[i] = bindValue(field, field.Default)
		} else {
			bindings[i] = b.bind(field, stored, ids, place)
		}
	}
	return bindings
}

func bindValue(field *Field, value any) *binding {
	b := &binding{Field: field, value: value}
	if field.Type.ID() == arrow.STRUCT {
		members := make([]any, len(field.Children))
		given, _ := value.([]any)
		copy(members, given)
		for i := range members {
			b.children = append(b.children, bindValue(&field.Children[i], members[i]))
		}
	}
	return b
}

func (b binder) bind(field *Field, siblings []arrow.Field, ids []columnar.FieldID, place int) *binding {
	stored := siblings[place].Type
	if stored.ID() == arrow.NULL || field.Type.ID() == arrow.NULL {
		return bindValue(field, nil)
	}
	bound := &binding{Field: field, stored: stored, place: place}
	nested, isNested := stored.(arrow.NestedType)
	switch {
	case !isNested && fits(stored, field.Type):
		bound.asStored = arrow.TypeEqual(stored, field.Type)
		return bound
	case !isNested || stored.ID() != field.Type.ID():
		bound.children = bindValue(field, nil).children
		bound.misfit = fmt.Errorf("the file has %s for %q, which the table says is %s",
			format.TypeName(stored), field.Name, format.TypeName(field.Type))
		for _, child := range bound.children {
			child.misfit = bound.misfit
		}
		return bound
	}
	fields, inner := nested.Fields(), ids[place].Children
	switch stored.ID() {
	case arrow.STRUCT:
		bound.children = b.bindAll(field.Children, fields, inner)
	case arrow.LIST:
		bound.children = []*binding{b.bind(&field.Children[0], fields, inner, 0)}
	default:
		entry := &binding{Field: &field.Children[0], stored: fields[0].Type}
		for i := range entry.Children {
			entry.children = append(entry.children, b.bind(&entry.Children[i], entry.stored.(arrow.NestedType).Fields(), inner[0].Children, i))
		}
		entry.settle()
		bound.children = []*binding{entry}
	}
	bound.settle()
	return bound
}

// settle completes a nested binding from its children.
func (b *binding) settle() {
	b.asStored = arrow.TypeEqual(b.stored, b.Type)
	for i, child := range b.children {
		b.asStored = b.asStored && child.asStored && child.place == i
	}
}

// fits reports whether a flat type can stand for another: it is narrower, or a format's way to store it.
func fits(stored, wanted arrow.DataType) bool {
	from, to := stored.ID(), wanted.ID()
	switch {
	case format.FindForeign(stored) != nil || vector.KindOf(wanted) == vector.Unsupported:
		return false
	case vector.KindOf(stored) == vector.Bytes:
		return vector.KindOf(wanted) == vector.Bytes
	case from == arrow.DECIMAL128 && to == from:
		return stored.(*arrow.Decimal128Type).Scale <= wanted.(*arrow.Decimal128Type).Scale
	case arrow.IsInteger(from):
		return arrow.IsInteger(to) || to == arrow.DECIMAL128 || to == arrow.FLOAT64 || isTicks(stored, wanted)
	default:
		return from == to || from == arrow.FLOAT32 && to == arrow.FLOAT64 ||
			from == arrow.DATE32 && to == arrow.TIMESTAMP || from == arrow.TIME32 && to == arrow.TIME64
	}
}

// isTicks reports whether plain integers are times of day, as they are in ORC.
func isTicks(stored, wanted arrow.DataType) bool {
	return stored.ID() == arrow.INT64 && wanted.ID() == arrow.TIME64
}

// meaning returns the type that stored flat values have by the table's word, before any widening.
func (b *binding) meaning() arrow.DataType {
	stored, isTimestamp := b.stored.(*arrow.TimestampType)
	switch {
	case isTimestamp:
		return &arrow.TimestampType{Unit: stored.Unit, TimeZone: b.Type.(*arrow.TimestampType).TimeZone}
	case isTicks(b.stored, b.Type):
		return b.Type
	default:
		return b.stored
	}
}

// converter is for a field that is stored.
func (b *binding) converter() (_ convert.Func, err error) {
	switch {
	case b.misfit != nil:
		return nil, b.misfit
	case b.asStored:
		return convert.Keep, nil
	case !vector.KindOf(b.stored).Nested():
		return b.flatConverter()
	}
	children := make([]convert.Child, len(b.children))
	for i, child := range b.children {
		children[i].Place = child.place
		if child.stored == nil {
			children[i].Value, err = child.dictionary()
		} else {
			children[i].Convert, err = child.converter()
		}
		if err != nil {
			return nil, err
		}
	}
	return convert.Nested(vector.ValueType(b.Type), children), nil
}

func (b *binding) flatConverter() (_ convert.Func, err error) {
	meaning := b.meaning()
	first, second := convert.Func(convert.Keep), convert.Func(convert.Keep)
	if fixed, ok := b.Type.(*arrow.FixedSizeBinaryType); ok {
		first = checkWidth(fixed.ByteWidth)
	} else if !arrow.TypeEqual(meaning, b.stored) {
		first = convert.Relabel(meaning)
	}
	if !arrow.TypeEqual(meaning, b.Type) {
		second, err = convert.Flat(meaning, b.Type)
	}
	return func(v *vector.Vector) (*vector.Vector, error) {
		v, err := first(v)
		if err != nil {
			return nil, err
		}
		return second(v)
	}, err
}

func checkWidth(width int) convert.Func {
	var flat vector.Buffer
	return func(v *vector.Vector) (*vector.Vector, error) {
		v = flat.Flatten(v)
		for row := range v.Len {
			if got := len(v.Bytes(row)); got != width && !v.IsNull(row) {
				return nil, fmt.Errorf("a value has %d bytes, and the table says that each has %d", got, width)
			}
		}
		return v, nil
	}
}

// keepsValues reports whether the stored values are equal to the table's, as scalars.
func (b *binding) keepsValues() bool {
	return b.stored != nil && b.misfit == nil && (b.asStored || arrow.TypeEqual(b.meaning(), b.Type))
}

// restate gives the bounds of stored values the table's type.
func (b *binding) restate(bounds expr.Bounds) expr.Bounds {
	switch {
	case b.misfit != nil:
		return expr.Bounds{}
	case b.keepsValues():
		return bounds
	default:
		return convert.Bounds(b.meaning(), b.Type, bounds)
	}
}

func boundsOfConstant(value any) expr.Bounds {
	switch value := value.(type) {
	case nil:
		return expr.Bounds{AllNulls: true}
	case []any:
		return expr.Bounds{NoNulls: true}
	case float64:
		if math.IsNaN(value) {
			return expr.Bounds{NoNulls: true}
		}
	}
	return expr.Bounds{Min: value, Max: value, NoNulls: true, WholeMax: true}
}

// dictionary returns the value of a field that is not stored, or nil for NULL.
func (b *binding) dictionary() (*vector.Dictionary, error) {
	if b.value == nil {
		return nil, b.misfit
	}
	v, err := vectorOf(vector.ValueType(b.Type), b.value)
	if err != nil {
		return nil, err
	}
	constant := new(vector.Dictionary)
	constant.Reset(v, math.MaxInt32)
	return constant, nil
}

// vectorOf returns a flat vector of one value.
func vectorOf(t arrow.DataType, value any) (_ *vector.Vector, err error) {
	var buffer vector.Buffer
	nested, isNested := t.(arrow.NestedType)
	parts, hasParts := value.([]any)
	switch {
	case value == nil:
		return buffer.Nulls(t, 1), nil
	case isNested != hasParts || t.ID() == arrow.STRUCT && len(parts) != len(nested.Fields()):
		return nil, errors.New("the table's default value is not of the field's type")
	case !isNested:
		return convert.Evaluate(sql.Constant(t, value))
	case t.ID() == arrow.STRUCT:
		v := buffer.Fields(t, 1, len(parts))
		for i, field := range nested.Fields() {
			if v.Children[i], err = vectorOf(field.Type, parts[i]); err != nil {
				return nil, err
			}
		}
		return v, nil
	}
	var items vector.Builder
	itemType := nested.Fields()[0].Type
	items.Reset(itemType)
	for _, part := range parts {
		item, err := vectorOf(itemType, part)
		if err == nil {
			err = items.Append(item)
		}
		if err != nil {
			return nil, err
		}
	}
	v, offsets := buffer.Lists(t, 1, items.Vector())
	offsets[0], offsets[1] = 0, uint32(len(parts))
	return v, nil
}
