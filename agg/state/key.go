package state

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

var timeType = reflect.TypeFor[time.Time]()

// A keyPart is the place of one column in a Go key.
type keyPart struct {
	field    int          // of the key, or -1 for all of it
	value    reflect.Type // without the Null type around it
	nullable bool
}

// keyParts takes a key type apart.
func keyParts(t reflect.Type) (parts []keyPart) {
	add := func(field int, t reflect.Type) {
		if isNullType(t) {
			parts = append(parts, keyPart{field, t.Field(0).Type, true})
		} else {
			parts = append(parts, keyPart{field, t, false})
		}
	}
	if t.Kind() != reflect.Struct || t == timeType || isNullType(t) {
		add(-1, t)
		return parts
	}
	for i := range t.NumField() {
		add(i, t.Field(i).Type)
	}
	return parts
}

// isNullType recognises sql.Null and its like without linking database/sql.
func isNullType(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

// A keyColumn is a keyPart with its column of one trigger's input.
type keyColumn struct {
	keyPart
	name  string
	index int
	set   setter
}

// A setter copies a value of a flat vector, and reports whether it fits. It never
// makes two values one, which would join their groups.
type setter func(dst reflect.Value, v *vector.Vector, row int) bool

func bindKey(part keyPart, schema *arrow.Schema, name string) (keyColumn, error) {
	index, err := findColumn(schema, name)
	if err != nil {
		return keyColumn{}, err
	}
	t := schema.Field(index).Type
	set := setterFor(part.value, t)
	if set == nil {
		err = fmt.Errorf("a key of type %s cannot take column %q of type %s", part.value, name, format.TypeName(t))
	}
	return keyColumn{part, name, index, set}, err
}

// findColumn ignores case, unless that leaves a choice.
func findColumn(schema *arrow.Schema, name string) (int, error) {
	var names []string
	var alike []int
	for i, field := range schema.Fields() {
		names = append(names, field.Name)
		if strings.EqualFold(field.Name, name) {
			alike = append(alike, i)
		}
	}
	if len(alike) == 0 {
		return 0, fmt.Errorf("the input has no column %q, only %q", name, names)
	}
	if len(alike) > 1 {
		alike = slices.DeleteFunc(alike, func(i int) bool { return names[i] != name })
	}
	if len(alike) != 1 {
		return 0, fmt.Errorf("the input has several columns that match %q: it has %q", name, names)
	}
	return alike[0], nil
}

// fill sets the column's part of a key.
func (c *keyColumn) fill(key reflect.Value, v *vector.Vector, row int) error {
	if c.field >= 0 {
		key = key.Field(c.field)
	}
	switch null := v.IsNull(row); {
	case null && !c.nullable:
		return fmt.Errorf("column %q has a NULL, which needs a key of type sql.Null[%s]", c.name, c.value)
	case null:
		key.SetZero()
		return nil
	case c.nullable:
		key.Field(1).SetBool(true)
		key = key.Field(0)
	}
	if !c.set(key, v, row) {
		return fmt.Errorf("column %q has %s, which does not fit a key of type %s", c.name, format.For(v.Type)(nil, v, row), c.value)
	}
	return nil
}

func setterFor(t reflect.Type, column arrow.DataType) setter {
	id, kind, zero := column.ID(), vector.KindOf(column), reflect.Zero(t)
	switch {
	case t == timeType && isTime(column):
		return setTime
	case t.Kind() == reflect.String && id == arrow.DECIMAL128:
		return decimalSetter(column.(*arrow.Decimal128Type))
	case t.Kind() == reflect.Bool && kind == vector.Bool:
		return func(dst reflect.Value, v *vector.Vector, row int) bool { dst.SetBool(v.Bits().Get(row)); return true }
	case t.Kind() == reflect.String && kind == vector.Bytes:
		return func(dst reflect.Value, v *vector.Vector, row int) bool {
			dst.SetString(mem.String(v.Bytes(row))) // the key is encoded at once
			return true
		}
	case (zero.CanInt() || zero.CanUint()) && arrow.IsInteger(id):
		return setInteger
	case zero.CanFloat() && (kind == vector.Float32 || kind == vector.Float64) && int(t.Size()) >= kind.Width():
		return func(dst reflect.Value, v *vector.Vector, row int) bool {
			dst.SetFloat(v.Scalar(row).(float64))
			return true
		}
	}
	return nil
}

func setInteger(dst reflect.Value, v *vector.Vector, row int) bool {
	n := integerAt(v, row)
	if n < 0 && dst.CanUint() != (v.Kind == vector.Uint64) {
		return false
	}
	if dst.CanUint() {
		dst.SetUint(uint64(n))
		return dst.Uint() == uint64(n)
	}
	dst.SetInt(n)
	return dst.Int() == n
}

// integerAt wraps a uint64.
func integerAt(v *vector.Vector, row int) int64 {
	width := v.Kind.Width()
	word, unused := kernel.LoadWord(v.Data, row*width), 64-8*width
	if v.Kind >= vector.Uint8 {
		return int64(word << unused >> unused)
	}
	return int64(word) << unused >> unused
}

func setTime(dst reflect.Value, v *vector.Vector, row int) (ok bool) {
	*dst.Addr().Interface().(*time.Time), ok = timeOf(v.Type, integerAt(v, row))
	return ok
}

// decimalSetter gives a decimal's text without trailing zeros, so that a key stays
// the same when a later input has another scale.
func decimalSetter(t *arrow.Decimal128Type) setter {
	text := format.For(t)
	return func(dst reflect.Value, v *vector.Vector, row int) bool {
		digits := text(nil, v, row)
		if t.Scale > 0 {
			digits = bytes.TrimSuffix(bytes.TrimRight(digits, "0"), []byte("."))
		}
		dst.SetString(string(digits))
		return true
	}
}
