package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// carryConstants repeats for one side's key how the other's compares with constants, so that
// both scans skip by it.
func carryConstants(tree logical.Node, options Options) logical.Node {
	// A constant comes up to a join from its inputs, and goes down into them from there.
	return carryAcross(logical.MapInputs(carryAcross(tree), func(input logical.Node) logical.Node { return carryConstants(input, options) }))
}

func carryAcross(n logical.Node) logical.Node {
	j, ok := n.(*logical.Join)
	if !ok {
		return n
	}
	next := *j
	for i, key := range j.Keys {
		if j.In && i == len(j.Keys)-1 { // where NULLs matter
			break
		}
		if !padsLeft(j) {
			next.Right = carry(j.Left, key.Left, next.Right, key.Right)
		}
		if dropsUnmatchedLeft(j) {
			next.Left = carry(j.Right, key.Right, next.Left, key.Left)
		}
	}
	return &next
}

func carry(from logical.Node, source logical.ColumnID, to logical.Node, target logical.ColumnID) logical.Node {
	var list []conjunct
	for _, c := range comparisons(from, source) {
		columns := to.Columns()
		c = c.renamed(func(logical.ColumnID) logical.Column { return columnOf(columns, target) })
		if !includes(comparisons(to, target), c.Expr) && !canFail(c.Expr, columns) {
			list = append(list, c)
		}
	}
	if len(list) == 0 {
		return to
	}
	return push(to, list)
}

// comparisons returns those with constants that a node's column meets, unless it is NULL.
func comparisons(n logical.Node, id logical.ColumnID) (list []conjunct) {
	if logical.Position(n.Columns(), id) < 0 {
		return nil
	}
	var condition *sql.Expr
	switch n := n.(type) {
	case *logical.Scan:
		condition = n.Filter
	case *logical.Filter:
		condition = n.Condition
	case *logical.Project, *logical.Join, *logical.Aggregate, *logical.Sort, *logical.Limit, *logical.BadRows:
	default:
		return nil
	}
	for _, input := range n.Inputs() {
		list = append(list, comparisons(input, id)...)
	}
	for _, e := range operands("and", condition) {
		if slices.Contains([]string{"=", "<", "<=", ">", ">=", "between", "in"}, e.Name) &&
			slices.Equal(logical.ColumnsOf(e), []logical.ColumnID{id}) && e.Kind == sql.KindCall && e.Args[0].Kind == sql.KindColumn {
			list = append(list, conjunct{Expr: e})
		}
	}
	return list
}
