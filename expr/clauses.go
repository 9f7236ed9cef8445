package expr

import (
	"cmp"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Where is [Filter] for a condition as text, such as "qty > ?", and the values of
// its parameters.
func Where(s vector.Stream, condition string, values ...any) (vector.Stream, error) {
	e, err := Parse(condition, values...)
	if err != nil {
		return nil, err
	}
	predicate, err := BindPredicate(e, s.Schema())
	if err != nil {
		return nil, err
	}
	return Filter(s, predicate), nil
}

// Select is [Project] for a list as text, such as "region, price * qty AS revenue",
// and the values of its parameters.
func Select(s vector.Stream, list string, values ...any) (vector.Stream, error) {
	items, err := sql.ParseItems(list, values...)
	if err != nil {
		return nil, err
	}
	names, exprs := make([]string, len(items)), make([]*Bound, len(items))
	for i, item := range items {
		names[i] = cmp.Or(item.Alias, item.Expr.String())
		if exprs[i], err = Bind(item.Expr, s.Schema()); err != nil {
			return nil, err
		}
	}
	return Project(s, names, exprs), nil
}
