package optimize

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/window"
)

// windowByJoin computes aggregates of whole partitions by grouping, and joins them to a second
// scan of the table. No row is then held or moved. It leaves alone a tree with several windows,
// since each takes its peers in the order that the one below gives.
func windowByJoin(tree logical.Node, _ Options) logical.Node {
	const leastReduction = 10
	w, ok := logical.Find[*logical.Window](tree)
	if !ok || slices.ContainsFunc(logical.Nodes(tree), func(n logical.Node) bool { _, is := n.(*logical.Window); return is && n != w }) {
		return tree
	}
	columns := w.Input.Columns()
	groups := &logical.Aggregate{Input: w.Input, Keys: w.Partition}
	for _, call := range w.Calls {
		if !window.IsWhole(call.Start, call.End, len(w.Order) > 0) || dependsOnOrder(call.Call, columns) {
			return tree
		}
		groups.Calls = append(groups.Calls, call.Call)
	}
	keys := groups.Columns()[:len(groups.Keys)]
	if !arePlainKeys(keys) || !readsAgainCheaply(w.Input) {
		return tree
	}
	size := newEstimator(tree).of(w.Input)
	if partitions, ok := size.groups(keys); !ok || leastReduction*partitions > size.rows {
		return tree
	}
	totals := &logical.Project{Input: groups, Items: logical.Keep(groups.Columns()...)}
	j := &logical.Join{Kind: logical.InnerJoin, Left: w.Input, Right: totals, Ordered: true}
	for i, key := range keys {
		totals.Items[i].ID = logical.NewID(tree) + logical.ColumnID(i)
		j.Keys = append(j.Keys, logical.JoinKey{Left: key.ID, Right: totals.Items[i].ID, NullsEqual: true})
	}
	return pruneColumns(logical.Replace(tree, w, j), Options{})
}

// dependsOnOrder includes sums of floats, whose last digits a window keeps the same in every run.
func dependsOnOrder(c logical.Call, columns []logical.Column) bool {
	return resistsParts(c) || slices.ContainsFunc(c.Args, func(id logical.ColumnID) bool {
		return arrow.IsFloating(columnOf(columns, id).Type.ID())
	})
}

// readsAgainCheaply reports whether a node only projects files whose columns can be read apart.
// A filter may cost more than a window over the rows that it leaves.
func readsAgainCheaply(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Project:
		return readsAgainCheaply(n.Input)
	case *logical.Scan:
		_, hasFooters := n.Table.Rows()
		return hasFooters && n.IsWhole() && n.Filter == nil
	}
	return false
}
