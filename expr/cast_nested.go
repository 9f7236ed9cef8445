package expr

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// convertNested converts x to a nested type, part by part, or returns nil. A string is read as JSON.
func convertNested(e *sql.Expr, x *node, t arrow.DataType, lenient bool) *node {
	switch id := t.ID(); {
	case arrow.TypeEqual(x.typ, t) && format.TypeName(x.typ) == format.TypeName(t): // the name shows the marks
		return x
	case familyOf(x.typ) == nulls:
		return constant(e, t, nil)
	case x.typ.ID() == arrow.STRING && id != arrow.SPARSE_UNION:
		return convertNested(e, openJSON(e, x, t), t, lenient)
	case x.typ.ID() != id || id == arrow.SPARSE_UNION:
		return nil
	case id == arrow.STRUCT:
		return convertStruct(e, x, t.(*arrow.StructType), lenient)
	}
	item, field := itemOf(e, x), t.(arrow.ListLikeType).ElemField()
	if t, isMap := t.(*arrow.MapType); isMap {
		key := convertField(e, fieldOf(e, item, mapKeys), t.KeyField(), false) // which must not become NULL
		value := convertField(e, fieldOf(e, item, mapValues), t.ItemField(), lenient)
		if key == nil || value == nil {
			return nil
		}
		return mapItems(e, x, newStruct(e, field.Type, []*node{key, value}, item), t)
	}
	item = convertField(e, item, field, lenient)
	if item == nil {
		return nil
	}
	return mapItems(e, x, item, t)
}

// convertField converts a part of a nested value. Unlike a whole one, a JSON string loses its quotes.
func convertField(e *sql.Expr, x *node, field arrow.Field, lenient bool) *node {
	switch {
	case format.IsJSON(field):
		return asJSON(e, x, lenient)
	case x.json && field.Type.ID() == arrow.STRING:
		return jsonText(e, x)
	case field.Type.ID() == arrow.NULL && familyOf(x.typ) == nulls:
		return x
	}
	return convertPart(e, x, field.Type, lenient)
}

// convertStruct leaves out the fields that t lacks, and has NULL for those that x does.
func convertStruct(e *sql.Expr, x *node, t *arrow.StructType, lenient bool) *node {
	sources := pairFields(x.typ.(*arrow.StructType).Fields(), t.Fields())
	if !slices.ContainsFunc(sources, func(source int) bool { return source >= 0 }) {
		return nil
	}
	values := make([]*node, len(sources))
	for i, source := range sources {
		if source < 0 {
			values[i] = constant(e, t.Field(i).Type, nil)
		} else if values[i] = convertField(e, fieldOf(e, x, source), t.Field(i), lenient); values[i] == nil {
			return nil
		}
	}
	return newStruct(e, t, values, x)
}

// pairFields finds each of some fields among others, or gives -1. Those of a row go by position.
func pairFields(among, fields []arrow.Field) (positions []int) {
	for _, field := range fields {
		positions = append(positions, fieldNamed(among, field.Name))
	}
	if len(among) == len(fields) && slices.Contains(positions, -1) && (isRow(among) || isRow(fields)) {
		for i := range positions {
			positions[i] = i
		}
	}
	return positions
}

// itemOf stands for the items of a list, as the one column of a batch of their own.
func itemOf(e *sql.Expr, list *node) *node {
	field := itemField(list)
	if field.Type.ID() == arrow.NULL {
		return constant(e, arrow.Null, nil)
	}
	item := &node{kind: sql.KindColumn, source: e, typ: field.Type, columns: []int{0}, keepsNull: true}
	item.markAs(field)
	return item
}

// mapItems gives lists of type t, whose items are an expression of [itemOf]. An item that fails
// fails its list.
func mapItems(e *sql.Expr, list, item *node, t arrow.DataType) *node {
	n := node{source: e, name: callName("map items", item.key(), format.TypeName(t)), typ: t, args: []*node{list}}
	if item.kind == sql.KindColumn {
		return newScalar(n, relabel)
	}
	n.costly = true
	if item.canFail {
		n.fault = says("has an item that is no " + sql.Valid(t.(arrow.ListLikeType).Elem()))
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		m := stateOf[struct {
			program *program
			batch   vector.Batch
		}](s)
		if m.program == nil {
			m.program, m.batch.Columns = newProgram(item), make([]*vector.Vector, 1)
		}
		lists := s.pack(&s.view, args[0])
		if lists == nil {
			return s.overflow()
		}
		m.batch.Len, m.batch.Columns[0] = lists.Children[0].Len, lists.Children[0]
		root := m.program.runOne(&m.batch)
		s.program.overflowed = cmp.Or(s.program.overflowed, m.program.overflowed)
		row := 0
		for failed := range root.failed.Ones() {
			for int(lists.Ends[row]) <= failed {
				row++
			}
			s.Fail(row)
		}
		lists.Type, lists.Children[0] = t, root.flat()
		return lists
	})
}

// unifiedNested is [unifiedType] for two nested types. Structs get the fields of both.
func unifiedNested(a, b arrow.DataType) arrow.DataType {
	switch {
	case arrow.TypeEqual(a, b):
		return a
	case a.ID() != b.ID():
		return nil
	}
	unifiable := true
	both := func(a, b arrow.Field) arrow.Field {
		field := unifiedField(a, b)
		if field.Type == nil {
			field.Type, unifiable = arrow.Null, false
		}
		return field
	}
	var t arrow.DataType
	switch a := a.(type) {
	case *arrow.ListType:
		t = arrow.ListOfField(both(a.ElemField(), b.(*arrow.ListType).ElemField()))
	case *arrow.MapType:
		b := b.(*arrow.MapType)
		t = mapOf(both(a.KeyField(), b.KeyField()), both(a.ItemField(), b.ItemField()))
	case *arrow.StructType:
		fields, others := a.Fields(), b.(*arrow.StructType).Fields()
		if len(fields) != len(others) && (isRow(fields) || isRow(others)) {
			return nil
		}
		for i, at := range pairFields(fields, others) {
			if at < 0 {
				fields = append(fields, others[i])
			} else {
				fields[at] = both(fields[at], others[i])
			}
		}
		for i := range fields {
			fields[i].Nullable = true
		}
		t = arrow.StructOf(fields...)
	}
	if !unifiable {
		return nil
	}
	return t
}

// unifiedField has a nil type if there is none. A string takes the other's type, as a literal would.
func unifiedField(a, b arrow.Field) arrow.Field {
	t := unifiedType(a.Type, b.Type)
	switch {
	case a.Type.ID() == arrow.NULL, t == nil && a.Type.ID() == arrow.STRING:
		a.Type, a.Metadata = b.Type, b.Metadata
	case b.Type.ID() == arrow.NULL, t == nil && b.Type.ID() == arrow.STRING:
	case !a.Metadata.Equal(b.Metadata):
		a.Type, a.Metadata = t, arrow.Metadata{}
	default:
		a.Type = t
	}
	a.Nullable = true
	return a
}
