package expr

import (
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sortkey"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// keyFunctions are the planner's, which groups and sorts nested values by their sort keys.
func keyFunctions() table {
	return table{
		sql.ToSortKey:   {1, 1, func(e *sql.Expr, args []*node) (*node, error) { return sortKey(e, args[0]), nil }},
		sql.FromSortKey: {1, 1, bindFromSortKey},
	}
}

// sortKey is NULL for NULL.
func sortKey(e *sql.Expr, x *node) *node {
	n := node{source: e, name: "sort key", typ: blob, args: []*node{x}, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte { return sortkey.Append(dst, args[0], row) })
	})
}

func bindFromSortKey(e *sql.Expr, args []*node) (*node, error) {
	if e.Type == nil {
		return nil, e.UnknownFunction(nil)
	}
	n := node{source: e, name: callName("from sort key", format.TypeName(e.Type)), typ: e.Type, args: args}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		if s.state == nil {
			s.state = sortkey.NewDecoder(e.Type)
		}
		return s.state.(*sortkey.Decoder).Decode(args[0])
	}), nil
}

// compareNested takes a NULL within a value for equal to another, and greater than the rest.
func compareNested(e *sql.Expr, operator string, x, y *node) (*node, error) {
	if !isTextLiteral(x) && !isTextLiteral(y) && unifiedType(x.typ, y.typ) == nil {
		return nil, e.Errorf("cannot compare %s with %s", typeName(x.typ), typeName(y.typ))
	}
	both, err := unify(e, []*node{x, y})
	if err != nil {
		return nil, err
	}
	return compare(e, operator, sortKey(e, both[0]), sortKey(e, both[1]))
}
