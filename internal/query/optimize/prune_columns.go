package optimize

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
)

// pruneColumns is projection pushdown: scans and projections give only the columns that are used.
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
		pruned.Output = slices.DeleteFunc(slices.Clone(node.Output), func(column logical.Column) bool { return !needed[column.ID] })
		return &pruned
	case *logical.Project:
		pruned := *node
		pruned.Items = slices.DeleteFunc(slices.Clone(node.Items), func(item logical.Item) bool { return !needed[item.ID] })
		n, needed = &pruned, nil
	}
	below := with(needed, n.Uses())
	return logical.MapInputs(n, func(input logical.Node) logical.Node { return prune(input, below) })
}
