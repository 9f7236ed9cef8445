package query

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// NamesParams reports whether a query's parameters have names.
func NamesParams(text string) bool { return len(sql.ParameterNames(text)) > 0 }

// ArrangeParams puts values, whose names are in lower case, in the order that the query takes them in.
func ArrangeParams[T any](text string, named map[string]T) (values []T, _ error) {
	names := sql.ParameterNames(text)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !slices.Contains(names, name) {
			return nil, Refusal("the query has no parameter $%s%s", name, sql.Suggest(name, names, false))
		}
	}
	for _, name := range names {
		value, ok := named[name]
		if !ok {
			return nil, Refusal("parameter $%s has no value", name)
		}
		values = append(values, value)
	}
	return values, nil
}
