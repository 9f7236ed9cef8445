package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// These show that their operands are meant as numbers, or do not care how those are written.
var (
	arithmetic = []string{"+", "-", "*", "/", "//", "%", "**", "^", "<", "<=", ">", ">=", "between", "abs", "round", "is null", "is not null"}
	summing    = []string{"sum", "avg", "count", "median", "stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"}
)

// MarkQuantities tells the scans of a new tree which columns it only computes with. In
// those, a CSV file's 4.1 and 4.10 are one number, and cannot be two codes.
func MarkQuantities(tree Node) {
	nodes, shown := Nodes(tree), IDs(tree.Columns())
	for _, n := range nodes {
		shown = append(shown, usedAsValues(n)...)
	}
	isQuantity := make(map[*scan.Table][]bool) // several scans may read one table
	for _, n := range nodes {
		if s, ok := n.(*Scan); ok {
			if isQuantity[s.Table] == nil {
				isQuantity[s.Table] = slices.Repeat([]bool{true}, s.Table.Schema().NumFields())
			}
			s.Pushdown.IsQuantity = isQuantity[s.Table]
			for i, column := range s.All {
				s.Pushdown.IsQuantity[i] = s.Pushdown.IsQuantity[i] && !slices.Contains(shown, column.ID)
			}
		}
	}
}

// usedAsValues lists the columns that a node does more with than to compute or to pass on.
func usedAsValues(n Node) (ids []ColumnID) {
	switch n := n.(type) {
	case *Scan:
		return outsideArithmetic(n.Filter)
	case *Filter:
		return outsideArithmetic(n.Condition)
	case *Project:
		for _, item := range n.Items {
			if item.Expr.Kind != sql.KindColumn || ColumnID(item.Expr.Index) != item.ID {
				ids = append(ids, outsideArithmetic(item.Expr)...)
			}
		}
		return ids
	case *Aggregate:
		others := *n
		others.Calls = slices.DeleteFunc(slices.Clone(n.Calls), func(c Call) bool {
			return slices.Contains(summing, names.BuiltIn(c.Function)) && !c.Distinct
		})
		return others.Uses()
	default:
		return n.Uses()
	}
}

func outsideArithmetic(e *sql.Expr) (ids []ColumnID) {
	if e == nil || e.Kind != sql.KindCall {
		return ColumnsOf(e)
	}
	for _, arg := range e.Args {
		if arg.Kind != sql.KindColumn || !slices.Contains(arithmetic, e.Name) {
			ids = append(ids, outsideArithmetic(arg)...)
		}
	}
	return ids
}
