package logical

import (
	"slices"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/sql"
)

// columnAt returns a reference to a column by its id or position, that stands at e's place
// in the text.
func columnAt(e *sql.Expr, name string, index int) *sql.Expr {
	column := e.WithArgs(nil)
	column.Kind, column.Name, column.Index = sql.KindColumn, name, index
	column.Star, column.Distinct, column.Filter, column.Window = false, false, nil, nil
	return column
}

// mapChildren returns e with each expression right below it replaced.
func mapChildren(e *sql.Expr, replace func(*sql.Expr) (*sql.Expr, error)) (_ *sql.Expr, err error) {
	if e.Kind != sql.KindCall {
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

// ColumnsOf lists the columns that e reads, which may be nil.
func ColumnsOf(e *sql.Expr) (ids []ColumnID) {
	find(e, func(e *sql.Expr) bool {
		if e.Kind == sql.KindColumn {
			ids = append(ids, ColumnID(e.Index))
		}
		return false
	})
	return ids
}

// Trace returns a column of a node as an expression of what the first node below it gives
// that is no projection: a scan's columns or an aggregation's, say.
func Trace(n Node, e *sql.Expr) *sql.Expr {
	switch n := n.(type) {
	case *Project:
		columns := n.Columns()
		return Trace(n.Input, MapColumns(e, func(column *sql.Expr) *sql.Expr {
			return n.Items[Position(columns, ColumnID(column.Index))].Expr
		}))
	case *Unnest:
		return Trace(n.Input, MapColumns(e, n.source))
	case *Filter, *Sort, *Limit, *BadRows:
		return Trace(n.Inputs()[0], e)
	default:
		return e
	}
}

// Ref returns the expression that is just the column.
func (c Column) Ref() *sql.Expr { return columnAt(sql.Col(c.Name), c.Name, int(c.ID)) }

// MapColumns returns e with each column replaced.
func MapColumns(e *sql.Expr, replace func(*sql.Expr) *sql.Expr) *sql.Expr {
	if e.Kind == sql.KindColumn {
		return replace(e)
	}
	e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return MapColumns(child, replace), nil })
	return e
}

// find returns the outermost node of e that matches, or nil.
func find(e *sql.Expr, matches func(*sql.Expr) bool) *sql.Expr {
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

func isAggregate(e *sql.Expr) bool {
	return e.Kind == sql.KindCall && agg.Lookup(e.Name) != nil || isGrouping(e)
}

func hasAggregate(e *sql.Expr) bool { return find(e, isAggregate) != nil }

func hasColumn(e *sql.Expr) bool {
	return find(e, func(e *sql.Expr) bool { return e.Kind == sql.KindColumn }) != nil
}

// refuseAggregates fails if e has an aggregate, which is out of place in where.
func refuseAggregates(e *sql.Expr, where string) error {
	if call := find(e, isAggregate); call != nil {
		return call.Errorf("an aggregate cannot be used in %s", where)
	}
	return nil
}
