package physical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// joinBounds returns up to two comparisons of the sides, which an index can search by: that
// of an ASOF join, and then those of the condition.
func joinBounds(n *logical.Join, probe, build *joinSide) (bounds []join.Bound) {
	const most = 2
	for _, c := range inequalities(n.Condition, asOfComparison(n)) {
		if len(bounds) == most {
			break
		}
		bound := join.Bound{Above: c.Name[0] == '<', Strict: len(c.Name) == 1}
		x, y := c.Args[0], c.Args[1]
		if !probe.has(x) {
			x, y, bound.Above = y, x, !bound.Above
		}
		if !probe.has(x) || !build.has(y) {
			continue
		}
		// Where they are converted, values that differ may become equal.
		t, converts := commonType(n, x, y)
		if t == nil {
			continue
		} else if converts {
			x, y, bound.Strict = sql.Cast(x, t), sql.Cast(y, t), false
		}
		bound.Probe, bound.Build = probe.place(x, t), build.place(y, t)
		bounds = append(bounds, bound)
	}
	return bounds
}

func asOfComparison(n *logical.Join) []*sql.Expr {
	if n.AsOf == nil {
		return nil
	}
	return []*sql.Expr{sql.Call(n.AsOf.Operator, sql.ColAt(int(n.AsOf.Left)), sql.ColAt(int(n.AsOf.Right)))}
}

// inequalities appends those that must hold for e, which may be nil, to be TRUE.
func inequalities(e *sql.Expr, list []*sql.Expr) []*sql.Expr {
	if e == nil || e.Kind != sql.KindCall {
		return list
	}
	switch e.Name {
	case "and":
		for _, operand := range e.Args {
			list = inequalities(operand, list)
		}
	case "between":
		list = append(list, sql.Call(">=", e.Args[0], e.Args[1]), sql.Call("<=", e.Args[0], e.Args[2]))
	case "<", "<=", ">", ">=":
		list = append(list, e)
	}
	return list
}

// commonType returns the type in which two expressions compare, or nil if an index cannot.
func commonType(n *logical.Join, x, y *sql.Expr) (_ arrow.DataType, converts bool) {
	layout := logical.NewLayout(slices.Concat(n.Left.Columns(), n.Right.Columns()), nil)
	var types []arrow.DataType
	for _, e := range []*sql.Expr{x, y, sql.Call("coalesce", x, y)} {
		bound, err := layout.Bind(e)
		if err != nil || vector.KindOf(bound.Type()).Nested() {
			return nil, false
		}
		types = append(types, bound.Type())
	}
	switch isText := func(t arrow.DataType) bool { return vector.KindOf(t) == vector.Bytes }; {
	case arrow.TypeEqual(types[0], types[1]):
		return types[0], false
	case slices.ContainsFunc(types, isText):
		return nil, false
	}
	return types[2], true
}

// has reports whether e reads columns of the side, and no others.
func (s *joinSide) has(e *sql.Expr) bool {
	ids, own := logical.ColumnsOf(e), s.node.Columns()
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id logical.ColumnID) bool { return logical.Position(own, id) < 0 })
}

// place returns the position of an expression among the items, which it joins unless it is a column.
func (s *joinSide) place(e *sql.Expr, t arrow.DataType) int {
	if e.Kind == sql.KindColumn {
		return logical.Position(s.columns(), logical.ColumnID(e.Index))
	}
	const unnamed = -1 // since nothing refers to it
	s.items = append(s.items, logical.Item{Column: logical.Column{ID: unnamed, Field: arrow.Field{Type: t, Nullable: true}}, Expr: e})
	return len(s.items) - 1
}
