package plan

import (
	"slices"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
)

// columnAt returns a reference to a column by position that stands at e's place
// in the text.
func columnAt(e *expr.Expr, name string, index int) *expr.Expr {
	column := e.WithArgs(nil)
	column.Kind, column.Name, column.Index = expr.KindColumn, name, index
	column.Star, column.Distinct, column.Filter = false, false, nil
	return column
}

// mapChildren returns e with each expression right below it replaced.
func mapChildren(e *expr.Expr, replace func(*expr.Expr) (*expr.Expr, error)) (_ *expr.Expr, err error) {
	if e.Kind != expr.KindCall {
		return e, nil
	}
	e = e.WithArgs(slices.Clone(e.Args))
	for i, arg := range e.Args {
		if e.Args[i], err = replace(arg); err != nil {
			return nil, err
		}
	}
	if e.Filter != nil {
		e.Filter, err = replace(e.Filter)
	}
	return e, err
}

func mapColumns(e *expr.Expr, replace func(*expr.Expr) *expr.Expr) *expr.Expr {
	if e.Kind == expr.KindColumn {
		return replace(e)
	}
	e, _ = mapChildren(e, func(child *expr.Expr) (*expr.Expr, error) { return mapColumns(child, replace), nil })
	return e
}

// find returns the outermost node of e that matches, or nil.
func find(e *expr.Expr, matches func(*expr.Expr) bool) *expr.Expr {
	if e == nil || matches(e) {
		return e
	}
	for _, arg := range e.Args {
		if found := find(arg, matches); found != nil {
			return found
		}
	}
	return find(e.Filter, matches)
}

func isAggregate(e *expr.Expr) bool { return e.Kind == expr.KindCall && agg.Lookup(e.Name) != nil }

func hasAggregate(e *expr.Expr) bool { return find(e, isAggregate) != nil }

func hasColumn(e *expr.Expr) bool {
	return find(e, func(e *expr.Expr) bool { return e.Kind == expr.KindColumn }) != nil
}

// refuseAggregates fails if e has an aggregate, which is out of place in where.
func refuseAggregates(e *expr.Expr, where string) error {
	if call := find(e, isAggregate); call != nil {
		return call.Errorf("an aggregate cannot be used in %s", where)
	}
	return nil
}
