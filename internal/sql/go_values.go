package sql

import (
	"database/sql/driver"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/decimal128"
)

// Decimal has the fields of bridge.Decimal.
type Decimal struct {
	Unscaled decimal128.Num
	Scale    int32
}

// Plain copies a Go value into the form that [Lit] and plans know. A pointer becomes what it points to,
// a [driver.Valuer] its value, and any slice but one of bytes a []any.
func Plain(value any) any { return plain(value, MaxDepth) }

func plain(value any, depth int) any {
	v := reflect.ValueOf(value)
	valuer, isValuer := value.(driver.Valuer)
	switch kind := v.Kind(); {
	case depth == 0:
		return struct{}{} // which is no literal
	case kind == reflect.Invalid, kind == reflect.Pointer && v.IsNil():
		return nil
	case kind <= reflect.Float64, kind == reflect.String:
		return value
	case kind == reflect.Pointer && (!isValuer || v.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]())):
		return plain(v.Elem().Interface(), depth-1)
	case v.CanConvert(reflect.TypeFor[Decimal]()):
		return v.Convert(reflect.TypeFor[Decimal]()).Interface()
	case isValuer:
		given, err := valuer.Value()
		if err != nil {
			return struct{ error }{err} // which is no literal either
		}
		return plain(given, depth-1)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return slices.Clone(v.Bytes())
	case kind == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(v.Index(i).Interface(), depth-1)
		}
		return items
	}
	return value
}
