// Package nested rewrites the fields of nested Arrow types.
package nested

import "github.com/apache/arrow/go/v14/arrow"

// MapFields returns the list, map, struct or union that has the changed fields of
// t, which for a map are its key and value. Any other type stays as it is.
func MapFields(t arrow.DataType, change func(arrow.Field) arrow.Field) arrow.DataType {
	changed := func(fields []arrow.Field) []arrow.Field {
		for i, field := range fields {
			fields[i] = change(field)
		}
		return fields
	}
	switch t := t.(type) {
	case *arrow.MapType:
		key, value := change(t.KeyField()), change(t.ItemField())
		m := arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
		m.SetItemNullable(value.Nullable)
		m.KeysSorted = t.KeysSorted
		return m
	case arrow.ListLikeType:
		return arrow.ListOfField(change(t.ElemField()))
	case *arrow.StructType:
		return arrow.StructOf(changed(t.Fields())...)
	case arrow.UnionType:
		codes := make([]arrow.UnionTypeCode, len(t.TypeCodes()))
		for i := range codes {
			codes[i] = arrow.UnionTypeCode(i)
		}
		return arrow.SparseUnionOf(changed(t.Fields()), codes)
	default:
		return t
	}
}

// ItemFields returns those of a list of structs, and nothing for any other type.
func ItemFields(t arrow.DataType) []arrow.Field {
	if list, ok := t.(*arrow.ListType); ok {
		if item, ok := list.Elem().(*arrow.StructType); ok {
			return item.Fields()
		}
	}
	return nil
}

// Narrow returns a list of structs whose items have only one of their fields.
func Narrow(list arrow.DataType, field int) *arrow.ListType {
	item := list.(*arrow.ListType).ElemField()
	item.Type = arrow.StructOf(item.Type.(*arrow.StructType).Field(field))
	return arrow.ListOfField(item)
}
