package optimize

import (
	"maps"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// pruneItems has an unnest of a file's list of structs read only the fields that are used.
// Each becomes a list of its own, and those go side by side.
func pruneItems(tree logical.Node, _ Options) logical.Node {
	for _, n := range logical.Nodes(tree) {
		if u, ok := n.(*logical.Unnest); ok {
			for i, list := range u.Lists {
				tree = splitList(tree, list, u.Made[i])
			}
		}
	}
	return tree
}

// A splitting has what takes the place of a list and of its item, for each field that is used.
type splitting struct {
	list         logical.ColumnID
	item         logical.Column
	fields       []int
	lists, items []logical.Column
	scan         logical.Scan // which gives the lists
}

func splitList(tree logical.Node, list logical.ColumnID, item logical.Column) logical.Node {
	s := &splitting{list: list, item: item}
	if item.Type.ID() != arrow.STRUCT || !s.findFields(tree) || !s.narrow(tree) {
		return tree
	}
	return logical.Transform(tree, s.rewrite)
}

// fieldOf returns the place of the item's field that an expression is, or -1.
func (s *splitting) fieldOf(e *sql.Expr) int {
	if _, _, ok := e.Qualified(); ok && logical.ColumnID(e.Args[0].Index) == s.item.ID {
		if at, err := e.ResolveField(s.item.Type.(*arrow.StructType)); err == nil {
			return at
		}
	}
	return -1
}

// findFields reports whether nothing else reads the list, and nothing the whole item.
func (s *splitting) findFields(tree logical.Node) bool {
	fields, whole := map[int]bool{}, with(nil, logical.IDs(tree.Columns()))
	var note func(e *sql.Expr) *sql.Expr
	note = func(e *sql.Expr) *sql.Expr {
		if at := s.fieldOf(e); at >= 0 {
			fields[at] = true
			return e
		} else if e.Kind == sql.KindColumn {
			whole[logical.ColumnID(e.Index)] = true
		}
		return mapArgs(e, note)
	}
	for _, n := range logical.Nodes(tree) {
		uses := mapExprs(n, note).Uses()
		switch n := n.(type) {
		case *logical.Project, *logical.Filter:
			uses = nil
		case *logical.Join:
			uses = (&logical.Join{Keys: n.Keys, AsOf: n.AsOf}).Uses()
		case *logical.Unnest:
			if logical.Position(n.Made, s.item.ID) >= 0 {
				uses = nil
			}
		case *logical.Scan:
			uses = logical.ColumnsOf(n.Filter)
		}
		maps.Copy(whole, with(nil, uses))
	}
	if len(fields) == 0 { // any one tells how many items there are
		fields[0] = true
	}
	s.fields = slices.Sorted(maps.Keys(fields))
	return !whole[s.list] && !whole[s.item.ID]
}

// narrow makes the columns, if the list is a scan's and some of its fields can be left out.
func (s *splitting) narrow(tree logical.Node) bool {
	nodes := logical.Nodes(tree)
	at := slices.IndexFunc(nodes, func(n logical.Node) bool {
		scan, ok := n.(*logical.Scan)
		return ok && logical.Position(scan.Output, s.list) >= 0
	})
	if at < 0 {
		return false
	}
	s.scan = *nodes[at].(*logical.Scan)
	position, next := logical.Position(s.scan.All, s.list), logical.NewID(tree)
	if len(s.fields) >= len(nested.ItemFields(s.scan.All[position].Type)) {
		return false
	}
	for _, field := range s.fields {
		if s.scan.Table = private.Of(s.scan.Table).Narrowed(s.scan.Table, position, field); s.scan.Table == nil {
			return false
		}
		list := logical.Column{ID: next, Field: s.scan.Table.Schema().Field(len(s.scan.All))}
		item := logical.Column{ID: next + 1, Field: s.item.Field}
		item.Type = arrow.StructOf(s.item.Type.(*arrow.StructType).Field(field))
		s.scan.All, s.scan.Output = append(slices.Clip(s.scan.All), list), append(slices.Clip(s.scan.Output), list)
		s.lists, s.items, next = append(s.lists, list), append(s.items, item), next+2
	}
	return true
}

func (s *splitting) rewrite(node logical.Node) logical.Node {
	switch n := mapExprs(node, s.redirect).(type) {
	case *logical.Scan:
		if logical.Position(n.Output, s.list) >= 0 {
			return &s.scan
		}
	case *logical.Project:
		next := *n
		next.Items = nil
		for _, item := range n.Items {
			switch item.ID {
			case s.list:
				next.Items = append(next.Items, logical.Keep(s.lists...)...)
			case s.item.ID:
				next.Items = append(next.Items, logical.Keep(s.items...)...)
			default:
				next.Items = append(next.Items, item)
			}
		}
		return &next
	case *logical.Unnest:
		if at := logical.Position(n.Made, s.item.ID); at >= 0 {
			next := *n
			next.Lists = slices.Concat(n.Lists[:at], logical.IDs(s.lists), n.Lists[at+1:])
			next.Made = slices.Concat(n.Made[:at], s.items, n.Made[at+1:])
			return &next
		}
	default:
		return n
	}
	return node
}

func (s *splitting) redirect(e *sql.Expr) *sql.Expr {
	if at := s.fieldOf(e); at >= 0 {
		return e.WithArgs([]*sql.Expr{s.items[slices.Index(s.fields, at)].Ref(), e.Args[1]})
	}
	return mapArgs(e, s.redirect)
}
