package optimize

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
)

// pruneColumns is projection pushdown: scans, projections and aggregations give only the
// columns that are used.
func pruneColumns(tree logical.Node, _ Options) logical.Node {
	return prune(tree, with(nil, logical.IDs(tree.Columns())))
}

type columnSet map[logical.ColumnID]bool

func with(set columnSet, ids []logical.ColumnID) columnSet {
	more := make(columnSet, len(set)+len(ids))
	maps.Copy(more, set)
	for _, id := range ids {
		more[id] = true
	}
	return more
}

func prune(n logical.Node, needed columnSet) logical.Node {
	switch node := n.(type) {
	case *logical.Scan:
		pruned := *node
		pruned.Output = only(node.Output, needed)
		return &pruned
	case *logical.Reuse:
		return node.Only(needed)
	case *logical.With: // whose query has to give what is left of its uses
		body := node.WithInputs([]logical.Node{prune(node.Body, needed), node.Query})
		return node.WithInputs([]logical.Node{body.Inputs()[0], prune(node.Query, with(nil, body.Uses()))})
	case *logical.Union:
		n, needed = node.Only(needed), nil
	case *logical.Project:
		pruned := *node
		pruned.Items = slices.DeleteFunc(slices.Clone(node.Items), func(item logical.Item) bool { return !needed[item.ID] })
		n, needed = &pruned, nil
	case *logical.Aggregate:
		pruned := *node
		pruned.Calls = slices.DeleteFunc(slices.Clone(node.Calls), func(call logical.Call) bool { return !needed[call.ID] })
		if len(pruned.Keys)+len(pruned.Calls) > 0 {
			n = &pruned
		}
		needed = nil
	case *logical.Unnest:
		pruned := *node
		pruned.Dropped = slices.DeleteFunc(logical.IDs(node.Input.Columns()), func(id logical.ColumnID) bool { return needed[id] })
		n = &pruned
	case *logical.Join:
		if node.Kind == logical.MarkJoin && !needed[node.Mark.ID] {
			return prune(node.Left, needed)
		}
		n = node.Only(needed)
	}
	below := with(needed, n.Uses())
	return logical.MapInputs(n, func(input logical.Node) logical.Node { return prune(input, below) })
}
