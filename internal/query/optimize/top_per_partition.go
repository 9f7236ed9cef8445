package optimize

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sql"
)

// topPerPartition has a window hold only the first rows of each partition, if it does nothing
// but rank them and a filter above keeps no others. The filter stays.
func topPerPartition(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(filter *logical.Filter) logical.Node {
		w := windowBelow(filter.Input)
		if w == nil || !w.OnlyRanks() {
			return nil
		}
		limited := *w
		for _, call := range w.Calls {
			n := greatestKept(logical.Trace(filter.Input, filter.Condition), call.ID)
			if n < math.MaxInt32 && (limited.Top.N == 0 || n < int64(limited.Top.N)) {
				limited.Top = window.Top{Function: call.Function, N: int(max(n, 1))}
			}
		}
		return logical.Replace(filter, w, &limited)
	})
}

func windowBelow(n logical.Node) *logical.Window {
	switch n := n.(type) {
	case *logical.Window:
		return n
	case *logical.Project, *logical.Filter:
		return windowBelow(n.Inputs()[0])
	default:
		return nil
	}
}

// greatestKept returns a number that a column does not exceed where a condition holds.
func greatestKept(e *sql.Expr, column logical.ColumnID) int64 {
	const unknown = math.MaxInt64
	is := func(arg int) bool { return e.Args[arg].Kind == sql.KindColumn && e.Args[arg].Index == int(column) }
	constant := func(e *sql.Expr) int64 {
		if n, ok := e.Value.(int64); ok && arrow.IsInteger(e.Type.ID()) {
			return max(n, 0)
		}
		return unknown
	}
	each := func(args []*sql.Expr, bound func(*sql.Expr) int64) (bounds []int64) {
		for _, arg := range args {
			bounds = append(bounds, bound(arg))
		}
		return bounds
	}
	within := func(arg *sql.Expr) int64 { return greatestKept(arg, column) }
	switch name := e.Name; {
	case e.Kind != sql.KindCall || len(e.Args) < 2:
		return unknown
	case name == "and":
		return slices.Min(each(e.Args, within))
	case name == "or":
		return slices.Max(each(e.Args, within))
	case is(0) && (name == "=" || name == "<=" || name == "in" || name == "between"):
		return slices.Max(each(e.Args[1:], constant))
	case is(1) && (name == "=" || name == ">="):
		return constant(e.Args[0])
	case is(0) && name == "<":
		return constant(e.Args[1]) - 1
	case is(1) && name == ">":
		return constant(e.Args[0]) - 1
	default:
		return unknown
	}
}
