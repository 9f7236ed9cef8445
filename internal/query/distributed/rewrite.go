package distributed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/wording"
)

// A tree is cut at its exchange: the first aggregation or window that its main table's rows
// meet. What lies below runs on splits of that table, with all of each lookup, and what lies
// above on one division of the keys:
//
//	project ...                                  merge:    project ...
//	  aggregate sum(qty) by region      =>                   gather the pieces of one division
//	    project region, qty                      partial:  project region, qty   (then reduced and exchanged)
//	      scan sales                                         scan sales, a share
//
// A window's rows are exchanged as they are. A tree without an exchange runs whole on each
// division's share of the table.

// spine lists the nodes from the root down to the main table.
func spine(tree logical.Node) []logical.Node {
	if inputs := tree.Inputs(); len(inputs) > 0 {
		return append([]logical.Node{tree}, spine(inputs[0])...)
	}
	return []logical.Node{tree}
}

func exchangeOf(q *query.Query) logical.Node {
	if !q.FollowsFirst() {
		return nil
	}
	return exchangeIn(q.Tree)
}

// exchangeIn returns nil for a tree that has none.
func exchangeIn(tree logical.Node) logical.Node {
	for _, node := range spine(tree) {
		switch n := node.(type) {
		case *logical.Aggregate:
			if n.Input.Properties().RowByRow {
				return n
			}
		case *logical.Window:
			if n.Input.Properties().RowByRow && len(n.Partition) > 0 && !slices.ContainsFunc(spine(n), isSort) {
				return n
			}
		}
	}
	return nil
}

// isSort is for the order that a window's peers would lose in an exchange.
func isSort(n logical.Node) bool {
	_, ok := n.(*logical.Sort)
	return ok
}

// keysOf returns the columns by which an exchange divides its rows, without those that follow from the others.
func keysOf(exchange logical.Node) []logical.ColumnID {
	switch n := exchange.(type) {
	case *logical.Aggregate:
		return n.Keys[:len(n.Keys)-n.Implied]
	case *logical.Window:
		return n.Partition
	default:
		return nil
	}
}

// indivisible says why the rows of a query have to meet in one task, or returns "".
func indivisible(q *query.Query, mode bridge.Mode, key []string) string {
	exchange := exchangeOf(q)
	keys := keysOf(exchange)
	if !q.FollowsFirst() {
		return "it has no single main table to cut"
	} else if groups, ok := exchange.(*logical.Aggregate); ok && len(groups.Keys) == 0 {
		return "it has no GROUP BY"
	}
	for _, n := range spine(q.Tree) {
		if n == exchange {
			break
		} else if reason := needsAllRows(n, keys); reason != "" {
			return reason
		}
	}
	columns := q.Tree.Columns()
	isOutOfKey := func(id logical.ColumnID) bool {
		at := logical.Position(columns, id)
		return at < 0 || !slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, columns[at].Name) })
	}
	switch {
	case mode == bridge.Replace:
		return "a table is replaced in one transaction"
	case mode == bridge.Upsert && (exchange == nil || slices.ContainsFunc(keys, isOutOfKey)):
		return wording.Of("rows of one --key could lie in several divisions, unless that has all the keys of a GROUP BY or PARTITION BY")
	default:
		return ""
	}
}

// needsAllRows says why a node cannot run on the rows of some keys, or of some files if keys is nil.
func needsAllRows(node logical.Node, keys []logical.ColumnID) string {
	switch n := node.(type) {
	case *logical.Project, *logical.Filter, *logical.Unnest, *logical.With:
		return ""
	case *logical.Sort, *logical.Limit:
		return "ORDER BY, LIMIT and OFFSET look at all rows"
	case *logical.Aggregate:
		if len(n.Calls) == 0 {
			return "DISTINCT looks at all groups"
		}
	case *logical.Join:
		if n.Kind != logical.RightJoin && n.Kind != logical.FullJoin {
			return ""
		}
	case *logical.Window:
		if keys != nil && !slices.ContainsFunc(keys, func(key logical.ColumnID) bool { return !slices.Contains(n.Partition, key) }) {
			return ""
		}
	default:
		if n.Properties().RowByRow {
			return ""
		}
	}
	name, _ := node.Describe()
	return fmt.Sprintf("its %s may look at all rows", name)
}

// belowJoins is the rewrite that leaves the main table, with as much of its filter as is written before any join.
func belowJoins(tree logical.Node) logical.Node {
	nodes := spine(tree)
	for at := len(nodes) - 1; at > 0; at-- {
		if len(nodes[at-1].Inputs()) > 1 {
			return nodes[at]
		}
	}
	return tree
}

// within returns the rewrite that has a tree read only a share of its table.
func within(share pushdown.Share) query.Rewrite {
	return func(tree logical.Node) logical.Node {
		return query.ChangeMains(tree, func(s *logical.Scan) { s.Pushdown.Share = &share })
	}
}

// belowExchange is the rewrite for a partial task.
func belowExchange(tree logical.Node) logical.Node {
	exchange := exchangeIn(tree)
	below := exchange.Inputs()[0]
	if w, ok := exchange.(*logical.Window); ok {
		below = &logical.Project{Input: below, Items: logical.Keep(exchanged(tree, w)...)}
	}
	for _, n := range slices.Backward(spine(tree)) {
		if with, ok := n.(*logical.With); ok {
			below = with.WithInputs([]logical.Node{below, with.Query})
		}
	}
	return below
}

// exchanged returns the columns of a window's input that are of use, with its keys first.
func exchanged(tree logical.Node, w *logical.Window) (columns []logical.Column) {
	used := logical.IDs(tree.Columns())
	for _, n := range spine(tree) {
		used = append(used, n.Uses()...)
		if n == w {
			break
		}
	}
	input := w.Input.Columns()
	for _, id := range slices.Concat(w.Partition, logical.IDs(input)) {
		if slices.Contains(used, id) && logical.Position(columns, id) < 0 {
			columns = append(columns, input[logical.Position(input, id)])
		}
	}
	return columns
}

// aboveExchange is the rewrite for a merge.
func (pieces knownPieces) aboveExchange(tree logical.Node) logical.Node {
	exchange := exchangeIn(tree)
	if w, ok := exchange.(*logical.Window); ok {
		rows := &gatherRows{exchanged(tree, w), w.Input.Properties().Repeatable, pieces}
		return logical.Replace(tree, w.Input, rows)
	}
	return logical.Replace(tree, exchange, &gather{exchange.(*logical.Aggregate), pieces})
}
