package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// The fields of a map's entries.
const mapKeys, mapValues = 0, 1

func mapFunctions() table {
	ofMap := func(arguments int, bind binder) function {
		return function{arguments, arguments, func(e *sql.Expr, args []*node) (*node, error) {
			if args[0].typ.ID() != arrow.MAP {
				return nil, refuse(e, args)
			}
			return bind(e, args)
		}}
	}
	part := func(field int) function {
		return ofMap(1, func(e *sql.Expr, args []*node) (*node, error) { return mapPart(e, args[0], field), nil })
	}
	return table{
		"map":               ofList(2, 2, bindMap),
		"map_keys":          part(mapKeys),
		"map_values":        part(mapValues),
		"map_entries":       ofMap(1, bindMapEntries),
		"map_contains":      ofMap(2, bindListSearch),
		"map_extract_value": ofMap(2, bindLookup),
		"cardinality":       ofMap(1, bindListLength),
	}
}

// mapPart gives the keys or the values as a list, without copying them.
func mapPart(e *sql.Expr, x *node, index int) *node {
	field := itemField(x).Type.(*arrow.StructType).Field(index)
	field.Name, field.Nullable = "item", true
	n := node{source: e, name: callName("map part", index), typ: arrow.ListOfField(field), args: []*node{x}}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := relabel(s, args)
		out.Children = args[0].Children[0].Children[index : index+1]
		return out
	})
}

func bindMapEntries(e *sql.Expr, args []*node) (*node, error) {
	return retype(e, args[0], arrow.ListOf(itemField(args[0]).Type)), nil
}

// bindLookup gives the value of a key, or NULL.
func bindLookup(e *sql.Expr, args []*node) (*node, error) {
	keys, sought, err := searchable(e, mapPart(e, args[0], mapKeys), args[1])
	if err != nil {
		return nil, err
	}
	values := mapPart(e, args[0], mapValues)
	n := node{source: e, name: "lookup", args: []*node{keys, sought, values}, costly: true}
	return newPart(n, itemField(values), func(s *Step, args []*vector.Vector) *vector.Vector {
		k := stateOf[itemKeys](s)
		return s.items(args[2], args[2].Children[0], func(row int) int { return k.index(args[0], args[1], row) })
	}), nil
}

func mapOf(key, value arrow.Field) *arrow.MapType {
	return arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
}

// bindMap pairs a list of keys with one of values.
func bindMap(e *sql.Expr, args []*node) (*node, error) {
	args[1] = listOrNull(args[1])
	if args[1].typ.ID() != arrow.LIST {
		return nil, refuse(e, args)
	}
	t := mapOf(itemField(args[0]), itemField(args[1]))
	n := node{source: e, name: callName("map", format.TypeName(t)), typ: t, args: args, costly: true}
	n.fault = says("needs a value for each key, and keys that differ and are not NULL")
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		m := stateOf[struct {
			itemKeys
			packed, taken [2]vector.Buffer
			rows          [2][]uint32
			entries       vector.Buffer
		}](s)
		keys, values := s.pack(&m.packed[0], args[0]), s.pack(&m.packed[1], args[1])
		if keys == nil || values == nil {
			return s.overflow()
		}
		out, offsets := s.buffer.Lists(t, s.rows(), nil)
		m.rows[0], m.rows[1], offsets[0] = m.rows[0][:0], m.rows[1][:0], 0
		for row := range out.Len {
			size := keys.Ends[row] - keys.Starts[row]
			if size != values.Ends[row]-values.Starts[row] || len(m.distinct(keys, row)) != int(size) {
				s.Fail(row)
			} else {
				m.rows[0] = appendRows(m.rows[0], keys.Starts[row], keys.Ends[row])
				m.rows[1] = appendRows(m.rows[1], values.Starts[row], values.Ends[row])
			}
			offsets[row+1] = uint32(len(m.rows[0]))
		}
		entries := m.entries.Fields(t.Elem(), len(m.rows[0]), 2)
		entries.Children[mapKeys] = m.taken[0].Take(keys.Children[0], m.rows[0])
		entries.Children[mapValues] = m.taken[1].Take(values.Children[0], m.rows[1])
		out.Children[0] = entries
		return out
	}), nil
}
