package logical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sql"
)

// An expression carries the values that it may give unchanged, as lag(a) and coalesce(a, b) do.

// choosers are the aggregates that give one value of their first argument, chosen by the values themselves.
var choosers = []string{"max", "min", "mode", "quantile", "quantile_disc"}

func givesAValue(aggregate string) bool {
	return isPicker(aggregate) || slices.Contains(choosers, names.BuiltIn(aggregate))
}

// carried returns the places of the arguments that a call carries.
func carried(e *sql.Expr) (places []int) {
	if e.Kind != sql.KindCall {
		return nil
	}
	name, args := e.Name, e.Args
	if isWindow(e) {
		name, args = e.Window.Function, e.Args[:e.Window.Args]
	}
	name = names.BuiltIn(name)
	for i := range args {
		var carries bool
		switch f := windowFunctions[name]; name {
		case "coalesce", "ifnull", "greatest", "least":
			carries = true
		case "case", "if":
			carries = i%2 == 1 || i == len(args)-1
		case "cast", "try_cast":
			carries = e.Type != nil && e.Type.ID() == arrow.STRING
		case "lag", "lead":
			carries = i != 1
		default:
			carries = i == 0 && (name == "nullif" || givesAValue(name) || f != nil && f.result == nil)
		}
		if carries {
			places = append(places, i)
		}
	}
	return places
}

// carriedLeaves returns the columns and subqueries whose values an expression may give.
func carriedLeaves(e *sql.Expr) (leaves []*sql.Expr) {
	if e.Kind == sql.KindColumn || e.Kind == sql.KindCall && e.Name == sql.ScalarQuery {
		return []*sql.Expr{e}
	}
	for _, i := range carried(e) {
		leaves = append(leaves, carriedLeaves(e.Args[i])...)
	}
	return leaves
}

// carry follows what a block's item carries, and notes the source's columns that it comes from.
func (d descent) carry(s *sql.Query, item *sql.Expr) {
	for _, leaf := range carriedLeaves(item) {
		from := s.From
		if sub, ok := leaf.Value.(*sql.Query); ok && sub.Items[0].Expr != nil {
			from, leaf = &sql.Subquery{Query: sub}, sql.Col(nameOfItem(sub.Items[0].Expr, sub.Items[0].Alias))
		} else if ok {
			continue
		}
		if names := d.names(from, leaf); names != nil {
			d.carried[names[len(names)-1]] = true
		}
	}
}

// carriers returns, for each column of a tree, those whose values it may have.
func carriers(tree Node) map[ColumnID][]ColumnID {
	from := make(map[ColumnID][]ColumnID)
	for _, node := range Nodes(tree) {
		switch n := node.(type) {
		case *Project:
			for _, item := range n.Items {
				for _, leaf := range carriedLeaves(withoutCastsToText(item.Expr)) {
					from[item.ID] = append(from[item.ID], ColumnID(leaf.Index))
				}
			}
		case *Aggregate:
			for _, call := range n.Calls {
				if givesAValue(call.Function) {
					from[call.ID] = append(from[call.ID], call.Args[0])
				}
			}
		case *Window:
			for _, call := range n.Calls {
				if call.Function == window.NthValue {
					from[call.ID] = call.Args // the value, and any default
				} else if givesAValue(call.Function) {
					from[call.ID] = call.Args[:1]
				}
			}
		case *Union:
			for _, sources := range n.Sources {
				for i, column := range n.Output {
					from[column.ID] = append(from[column.ID], sources[i])
				}
			}
		case *Reuse:
			for _, item := range n.Items {
				from[item.ID] = append(from[item.ID], item.Of)
			}
		}
	}
	return from
}

// withoutCastsToText sees through those that make a value without a twin go with one.
func withoutCastsToText(e *sql.Expr) *sql.Expr {
	if e.Kind == sql.KindCall && e.Name == "cast" && e.Type.ID() == arrow.STRING {
		return withoutCastsToText(e.Args[0])
	}
	e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return withoutCastsToText(child), nil })
	return e
}
