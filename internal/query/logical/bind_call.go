package logical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// constantsFrom has, for each aggregate that takes constants, the place of the first among its arguments.
var constantsFrom = map[string]int{
	"approx_quantile": 1, "quantile": 1, "quantile_cont": 1, "quantile_disc": 1,
	"group_concat": 1, "listagg": 1, "string_agg": 1,
	"max": 1, "min": 1, "arg_max": 2, "arg_min": 2, "max_by": 2, "min_by": 2,
}

// ignoresOrder lists the aggregates in which an ORDER BY changes nothing.
var ignoresOrder = []string{"avg", "bool_and", "bool_or", "count", "count_if", "max", "mean", "min", "sum"}

// listings are the aggregates that take an ORDER BY, and without one order by their values.
var listings = []string{"array_agg", "group_concat", "list", "listagg", "string_agg"}

// bindCall returns the call of an aggregate, whose column has no id so far. It gets
// a column for each expression that the call reads from compute.
func bindCall(e *sql.Expr, compute func(*sql.Expr) (Column, error)) (Call, error) {
	call := Call{Function: e.Name, Distinct: e.Distinct}
	var inputs []Column
	input := func(e *sql.Expr) (ColumnID, error) {
		column, err := compute(e)
		if Position(inputs, column.ID) < 0 {
			inputs = append(inputs, column)
		}
		return column.ID, err
	}
	if e.Filter != nil {
		filter, err := input(sql.Chain("and", []*sql.Expr{e.Filter, sql.Lit(true)})) // which makes it a condition
		if err != nil {
			return call, err
		}
		call.Filter = &filter
	}
	args, constants, order := splitArguments(e)
	for _, arg := range args {
		id, err := input(arg)
		if err != nil {
			return call, err
		}
		call.Args = append(call.Args, id)
	}
	for _, key := range order {
		id, err := input(key.Expr)
		if err != nil {
			return call, err
		}
		call.Order = append(call.Order, SortKey{Column: id, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	for _, constant := range constants {
		value, err := constantOf(constant, e.Name)
		if err != nil {
			return call, err
		}
		call.Constants = append(call.Constants, value)
	}
	layout := NewLayout(inputs, nil)
	steps, err := agg.NewSteps(layout.Schema, agg.Spec{Calls: []agg.Call{call.Place(layout)}, Workers: 1})
	if err != nil {
		return call, e.Errorf("%v", err)
	}
	call.Field = steps.Schema().Field(0)
	return call, nil
}

func splitArguments(e *sql.Expr) (args, constants []*sql.Expr, order []sql.Order) {
	args, order = e.SplitOrder()
	name := names.BuiltIn(e.Name)
	isQuantile := name == "quantile_cont" || name == "quantile_disc"
	switch {
	case slices.Contains(ignoresOrder, name):
		order = nil
	case len(order) != 1:
	case name == "mode" && len(args) == 0 && !order[0].Descending:
		return []*sql.Expr{order[0].Expr}, nil, nil
	case isQuantile && len(args) == 1 && order[0].Descending:
		return []*sql.Expr{order[0].Expr}, []*sql.Expr{sql.Call("-", sql.Cast(args[0], arrow.PrimitiveTypes.Float64))}, nil
	case isQuantile && len(args) == 1:
		return []*sql.Expr{order[0].Expr}, args, nil
	}
	if from, ok := constantsFrom[name]; ok && from < len(args) {
		return args[:from], args[from:], order
	}
	return args, nil, order
}

// constantOf returns a string, a float64, a list of those, or else a value that no aggregate takes.
func constantOf(e *sql.Expr, function string) (any, error) {
	if hasColumn(e) || hasAggregate(e) {
		return nil, e.Errorf("%s takes a constant here", function)
	}
	bound, err := expr.Bind(e, arrow.NewSchema(nil, nil))
	if err != nil {
		return nil, err
	}
	switch t := bound.Type().ID(); {
	case t == arrow.LIST:
		bound, err = expr.Bind(sql.Cast(e, arrow.ListOf(arrow.PrimitiveTypes.Float64)), arrow.NewSchema(nil, nil))
	case t == arrow.DECIMAL128 || arrow.IsInteger(t):
		bound, err = expr.Bind(sql.Cast(e, arrow.PrimitiveTypes.Float64), arrow.NewSchema(nil, nil))
	}
	if err != nil {
		return nil, err
	}
	row, err := expr.NewEvaluator(bound).Eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, e.Errorf("%s: %v", function, err)
	}
	value := row.Columns[0].Scalar(0)
	if text, ok := value.([]byte); ok {
		return string(text), nil
	}
	return value, nil
}
