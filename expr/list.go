package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// listFunctions make lists, measure them and take parts of them.
func listFunctions() table {
	return table{
		"list_value,list_pack": {0, unlimited, bindList},
		sql.UnnestName:         {1, 1, bindMisplacedUnnest},
		"array_length":         ofList(1, 1, bindListLength),

		"list_concat,list_cat,array_concat,array_cat":              {2, 2, bindListConcat},
		sql.Subscript + ",list_extract,list_element,array_extract": {2, 2, bindSubscript},
		sql.Slice + ",list_slice,array_slice":                      {3, 3, bindSlice},
	}
}

// bindMisplacedUnnest meets only those that the planner has not made a column of.
func bindMisplacedUnnest(e *sql.Expr, _ []*node) (*node, error) {
	return nil, e.Errorf("unnest can only be used in FROM or in a query's select list, outside aggregates, windows and keys of GROUP BY")
}

type binder = func(e *sql.Expr, args []*node) (*node, error)

// orForLists returns a function that binds in another way if its first argument is a list or a map.
func (f function) orForLists(bind binder) function {
	otherwise := f.bind
	f.bind = func(e *sql.Expr, args []*node) (*node, error) {
		if vector.KindOf(args[0].typ) == vector.List {
			return bind(e, args)
		}
		return otherwise(e, args)
	}
	return f
}

// ofList makes a function whose first argument is a list.
func ofList(least, most int, bind binder) function {
	return function{least, most, func(e *sql.Expr, args []*node) (*node, error) {
		args[0] = listOrNull(args[0])
		if args[0].typ.ID() != arrow.LIST {
			return nil, refuse(e, args)
		}
		return bind(e, args)
	}}
}

func listOrNull(x *node) *node {
	if familyOf(x.typ) == nulls {
		return constant(x.source, arrow.ListOf(arrow.Null), nil)
	}
	return x
}

func itemField(list *node) arrow.Field { return list.typ.(arrow.ListLikeType).ElemField() }

// A gatherer copies values of several vectors into one, to take rows of that.
type gatherer struct {
	values vector.Builder
	rows   []uint32
	buffer vector.Buffer
}

// add reports whether the step had room for the copy.
func (g *gatherer) add(s *Step, v *vector.Vector) bool {
	return s.spend(batches.Size([]*vector.Vector{v}, 0, v.Len)) && g.values.Append(v) == nil
}

// takeOrNull is Take for rows that are 0 where there is nothing to take.
func takeOrNull(b *vector.Buffer, v *vector.Vector, rows []uint32) *vector.Vector {
	if v.Len == 0 {
		return b.Nulls(v.Type, len(rows))
	}
	return b.Take(v, rows)
}

// lists makes lists of rows of items. It calls pick for each row that has no NULL argument.
func (g *gatherer) lists(s *Step, items *vector.Vector, pick func(rows []uint32, row int) []uint32) *vector.Vector {
	out, offsets := s.buffer.Lists(s.node.typ, s.rows(), nil)
	g.rows, offsets[0] = g.rows[:0], 0
	for row := range out.Len {
		if !s.isNull(row) {
			g.rows = pick(g.rows, row)
		}
		offsets[row+1] = uint32(len(g.rows))
	}
	out.Children[0] = g.buffer.Take(items, g.rows)
	return out
}

// pack returns lists that follow each other in a child of their own, or nil if there is
// no room: many rows may share one long list.
func (s *Step) pack(b *vector.Buffer, lists *vector.Vector) *vector.Vector {
	const bytesPerItem = 8
	count := 0
	for row, start := range lists.Starts[:lists.Len] {
		count += int(lists.Ends[row] - start)
	}
	if !s.spend(bytesPerItem * (count - min(count, lists.Children[0].Len))) {
		return nil
	}
	packed, _ := b.Pack(lists)
	return packed
}

// appendRows appends the rows from one up to another.
func appendRows(rows []uint32, from, to uint32) []uint32 {
	for row := from; row < to; row++ {
		rows = append(rows, row)
	}
	return rows
}

func bindList(e *sql.Expr, args []*node) (*node, error) {
	field := arrow.Field{Name: "item", Type: arrow.Null, Nullable: true}
	if len(args) > 0 {
		var err error
		if args, err = unify(e, args); err != nil {
			return nil, err
		}
		field = fieldFor("item", args...)
	}
	t := arrow.ListOfField(field)
	n := node{source: e, name: callName("list", format.TypeName(t)), typ: t, args: args, costly: true}
	n.run = func(s *Step) *vector.Vector {
		g, rows := stateOf[gatherer](s), s.rows()
		g.values.Reset(field.Type)
		for _, arg := range s.flatArgs() {
			if !g.add(s, arg) {
				return s.overflow()
			}
		}
		return g.lists(s, g.values.Vector(), func(picked []uint32, row int) []uint32 {
			for i := range args {
				picked = append(picked, uint32(i*rows+row))
			}
			return picked
		})
	}
	return newCall(n), nil
}

// bindListConcat takes NULL for an empty list, but || does not.
func bindListConcat(e *sql.Expr, args []*node) (*node, error) {
	args[0], args[1] = listOrNull(args[0]), listOrNull(args[1])
	if args[0].typ.ID() != arrow.LIST || args[1].typ.ID() != arrow.LIST {
		return nil, e.Errorf("cannot apply %s to %s and %s; cast to string to join JSON", e.Name, typeName(args[0].typ), typeName(args[1].typ))
	}
	args, err := unify(e, args)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: e.Name, typ: args[0].typ, args: args, costly: true}
	if e.Name == "||" {
		return newScalar(n, concatLists), nil
	}
	n.run = func(s *Step) *vector.Vector { return concatLists(s, s.flatArgs()) }
	return newCall(n), nil
}

func concatLists(s *Step, args []*vector.Vector) *vector.Vector {
	m := stateOf[struct {
		gatherer
		packed [2]vector.Buffer
	}](s)
	x, y := s.pack(&m.packed[0], args[0]), s.pack(&m.packed[1], args[1])
	m.values.Reset(itemField(s.node).Type)
	if x == nil || y == nil || !m.add(s, x.Children[0]) || !m.add(s, y.Children[0]) {
		return s.overflow()
	}
	second := uint32(x.Children[0].Len)
	return m.lists(s, m.values.Vector(), func(rows []uint32, row int) []uint32 {
		return appendRows(appendRows(rows, x.Starts[row], x.Ends[row]), second+y.Starts[row], second+y.Ends[row])
	})
}

func bindListLength(e *sql.Expr, args []*node) (*node, error) {
	return newScalar(node{source: e, name: "list length", typ: bigint, args: args}, byteLength), nil
}

func bindSubscript(e *sql.Expr, args []*node) (*node, error) {
	x := listOrNull(args[0])
	index, isInteger := args[1].value.(int64)
	switch fields, isStruct := x.typ.(*arrow.StructType); {
	case x.typ.ID() == arrow.MAP:
		return bindLookup(e, args)
	case isStruct && isInteger && isRow(fields.Fields()) && 1 <= index && int(index) <= len(fields.Fields()):
		return fieldOf(e, x, int(index-1)), nil
	case x.json && isInteger:
		return extractJSON(e, x, jsontext.Path{{Kind: jsontext.Item, Index: int(index)}}, false), nil
	case isStruct, x.json:
		return bindField(e, args)
	case x.typ.ID() != arrow.LIST:
		return bindSlice(e, append(args, args[1]))
	}
	args, err := coerce(e, []*node{x, args[1]}, x.typ, bigint)
	if err != nil {
		return nil, err
	}
	return newPart(node{source: e, name: "item", args: args}, itemField(x), func(s *Step, args []*vector.Vector) *vector.Vector {
		lists, indexes := args[0], valuesOf[int64](args[1])
		return s.items(lists, lists.Children[0], func(row int) int {
			return fromStart(indexes[row], int(lists.Ends[row]-lists.Starts[row])) - 1
		})
	}), nil
}

// fromStart turns a position that counts from -1 at the end into one that counts from 1.
func fromStart(position int64, length int) int {
	if position < 0 {
		return clampCount(position) + length + 1
	}
	return clampCount(position)
}

// items returns one of each list's items, or NULL where find gives a position outside
// the list. Those count from 0. The items may be a field of the lists' own.
func (s *Step) items(lists, items *vector.Vector, find func(row int) int) *vector.Vector {
	s.picked = mem.Resize(s.picked, lists.Len)
	clear(s.picked)
	for row, start := range lists.Starts[:lists.Len] {
		if s.isNull(row) {
			continue
		}
		if at := find(row); 0 <= at && at < int(lists.Ends[row]-start) {
			s.picked[row] = start + uint32(at)
		} else {
			s.SetNull(row)
		}
	}
	return takeOrNull(&s.buffer, items, s.picked)
}

// bindSlice includes both ends.
func bindSlice(e *sql.Expr, args []*node) (*node, error) {
	t, compute := arrow.DataType(varchar), sliceText
	if args[0].typ.ID() == arrow.LIST {
		t, compute = args[0].typ, sliceList
	}
	converted, err := coerce(e, args, t, bigint, bigint)
	if err != nil {
		return nil, e.Errorf("%s takes a list or a string, and whole numbers in brackets", e)
	}
	return newScalar(node{source: e, name: "slice", typ: t, args: converted}, compute), nil
}

// sliceBounds returns the items [from, to) that the positions first and last enclose.
func sliceBounds(first, last int64, length int) (from, to int) {
	from = min(max(fromStart(first, length), 1)-1, length)
	return from, max(min(fromStart(last, length), length), from)
}

func sliceList(s *Step, args []*vector.Vector) *vector.Vector {
	lists, firsts, lasts := args[0], valuesOf[int64](args[1]), valuesOf[int64](args[2])
	out := s.buffer.Spans(lists.Type, lists.Len, nil)
	out.Kind, out.Children = vector.List, lists.Children
	for row, start := range lists.Starts[:lists.Len] {
		from, to := sliceBounds(firsts[row], lasts[row], int(lists.Ends[row]-start))
		out.Starts[row], out.Ends[row] = start+uint32(from), start+uint32(to)
	}
	return out
}

func sliceText(s *Step, args []*vector.Vector) *vector.Vector {
	firsts, lasts := valuesOf[int64](args[1]), valuesOf[int64](args[2])
	return s.between(args[0], func(row int) (from, to int, fromEnd bool) {
		from, to = sliceBounds(firsts[row], lasts[row], chars.Count(args[0].Bytes(row)))
		return from, to, false
	})
}
