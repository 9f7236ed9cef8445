package optimize

import (
	"slices"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// innerJoins has an outer join leave out the rows that it would fill with NULLs, where a
// condition further up drops those anyway.
func innerJoins(tree logical.Node, _ Options) logical.Node { return tighten(tree, nil) }

// A demand is a condition that rows have to meet later.
type demand struct {
	predicate *expr.Predicate
	columns   []logical.Column // by the predicate's positions
}

func addDemand(demands []demand, condition *sql.Expr, columns []logical.Column) []demand {
	if condition == nil {
		return demands
	}
	predicate, read, err := bindCondition(condition, columns)
	if err != nil {
		return demands
	}
	return append(slices.Clip(demands), demand{predicate, read})
}

// rejectsNulls reports whether a row must fail whose columns of one side are all NULL.
func rejectsNulls(demands []demand, side logical.Node) bool {
	columns := side.Columns()
	return slices.ContainsFunc(demands, func(d demand) bool {
		return d.predicate.Judge(func(position int) expr.Bounds {
			return expr.Bounds{AllNulls: logical.Position(columns, d.columns[position].ID) >= 0}
		}) == expr.KeepsNone
	})
}

func tighten(n logical.Node, demands []demand) logical.Node {
	switch n := n.(type) {
	case *logical.Filter:
		demands = addDemand(demands, n.Condition, n.Columns())
	case *logical.Project:
	case *logical.Join:
		return tightenJoin(n, demands)
	default:
		demands = nil
	}
	return logical.MapInputs(n, func(input logical.Node) logical.Node { return tighten(input, demands) })
}

func tightenJoin(j *logical.Join, demands []demand) logical.Node {
	next := *j
	if next.Kind == logical.FullJoin && rejectsNulls(demands, j.Left) {
		next.Kind = logical.LeftJoin
	} else if next.Kind == logical.FullJoin && rejectsNulls(demands, j.Right) {
		next.Kind = logical.RightJoin
	}
	if next.Kind == logical.LeftJoin && rejectsNulls(demands, j.Right) || next.Kind == logical.RightJoin && rejectsNulls(demands, j.Left) {
		next.Kind = logical.InnerJoin
	}
	var left, right []demand
	if !padsLeft(&next) {
		left = demands
	}
	if isPlainInner(&next) || next.Kind == logical.RightJoin {
		right = demands
	}
	if !j.In {
		on := conjoin(append(keyConditions(j), splitJoin(j)...))
		if dropsUnmatchedLeft(&next) {
			left = addDemand(left, on, bothSides(j))
		}
		if !padsLeft(&next) {
			right = addDemand(right, on, bothSides(j))
		}
	}
	next.Left, next.Right = tighten(j.Left, left), tighten(j.Right, right)
	return &next
}
