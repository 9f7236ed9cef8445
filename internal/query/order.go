package query

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
)

// Repeatable returns a tree whose rows come in one order, whatever the workers and the memory.
// keys are the columns by which two runs' rows can be compared. Any that the tree lacks come
// after its own.
//
// Groups are sorted by their keys, and joins and unions keep the order of their inputs. Where
// neither serves, the rows are sorted by their values.
func Repeatable(tree logical.Node) (_ logical.Node, keys []logical.ColumnID) {
	if with, ok := tree.(*logical.With); ok {
		body, keys := Repeatable(with.Body)
		return with.WithInputs([]logical.Node{body, settleLimits(with.Query)}), keys
	} else if groups := keyedBelow(tree); groups != nil {
		return orderByKey(logical.Replace(tree, groups, settleLimits(groups)))
	}
	columns := slices.Clone(tree.Columns())
	if slices.ContainsFunc(logical.Nodes(tree), sums) { // the last digits of floats may then differ between runs
		columns = slices.DeleteFunc(columns, isFloat)
	}
	return inOrder(settleLimits(tree)), logical.IDs(columns)
}

func sums(n logical.Node) bool {
	_, sorts := n.(*logical.Sort)
	return n.Properties().Blocks && !sorts
}

func isFloat(c logical.Column) bool { return arrow.IsFloating(c.Type.ID()) }

// settleLimits has each limit keep the same rows in every run.
func settleLimits(tree logical.Node) logical.Node {
	return logical.Transform(tree, func(n logical.Node) logical.Node {
		if _, ok := n.(*logical.Limit); ok {
			return logical.MapInputs(n, inOrder)
		}
		return n
	})
}

func inOrder(n logical.Node) logical.Node {
	if ordered := keepOrder(n); ordered != nil {
		return ordered
	}
	return sortBy(n, valuesOf(n))
}

// valuesOf returns the columns that tell a node's rows apart, with the floats last.
func valuesOf(n logical.Node) (exact []logical.ColumnID) {
	var floats []logical.ColumnID
	columns := n.Columns()
	for _, id := range logical.Distinguishing(n) {
		if isFloat(columns[logical.Position(columns, id)]) {
			floats = append(floats, id)
		} else {
			exact = append(exact, id)
		}
	}
	return append(exact, floats...)
}

// keepOrder is inOrder without a sort by values on top. It returns nil where that is needed.
func keepOrder(node logical.Node) logical.Node {
	if node.Properties().Repeatable {
		return node
	} else if keyedBelow(node) != nil {
		ordered, _ := orderByKey(node)
		return ordered
	}
	switch n := node.(type) {
	case *logical.Union, *logical.Limit:
		return logical.MapInputs(n, inOrder)
	case *logical.Sort:
		if input := keepOrder(n.Input); input != nil {
			return n.WithInputs([]logical.Node{input})
		}
		return breakTies(n, n.Input, valuesOf(n.Input))
	case *logical.Join:
		ordered := *n
		ordered.Left = keepOrder(n.Left)
		if ordered.Left == nil || isCross(n.Left) {
			return nil
		}
		ordered.Right, ordered.Ordered = inOrder(n.Right), true
		return &ordered
	case *logical.Project, *logical.Filter, *logical.Window, *logical.Unnest:
		if input := keepOrder(n.Inputs()[0]); input != nil {
			return n.WithInputs([]logical.Node{input})
		}
	}
	return nil
}

// isCross is for FROM a, b, c. Only the optimizer knows which of those to join first.
func isCross(n logical.Node) bool {
	j, ok := n.(*logical.Join)
	return ok && j.Kind == logical.InnerJoin && len(j.Keys) == 0 && j.Condition == nil && j.AsOf == nil
}

// keyedBelow returns the node that has made a tree's rows if some of its columns tell them
// apart, as the keys of groups do, or else nil.
func keyedBelow(n logical.Node) logical.Node {
	switch n.(type) {
	case *logical.Project, *logical.Filter, *logical.Sort, *logical.Limit:
		return keyedBelow(n.Inputs()[0])
	}
	if n.Properties().HasKey {
		return n
	}
	return nil
}

// orderByKey sorts such a tree's rows last by those columns, and returns them.
func orderByKey(tree logical.Node) (logical.Node, []logical.ColumnID) {
	tree, keys := carryKey(tree)
	return sortByKey(tree, keys), keys
}

// carryKey passes the key up to n, and adds it to any sort on the way.
func carryKey(node logical.Node) (logical.Node, []logical.ColumnID) {
	if keyedBelow(node) == node {
		return node, node.Properties().Key
	}
	input, keys := carryKey(node.Inputs()[0])
	switch n := node.(type) {
	case *logical.Project:
		return carry(n, input, keys), keys
	case *logical.Sort:
		return breakTies(n, input, keys), keys
	case *logical.Limit: // which has to keep the same rows each time
		input = sortByKey(input, keys)
	}
	return node.WithInputs([]logical.Node{input}), keys
}

// carry returns a projection of another input, which also keeps some columns of it.
func carry(n *logical.Project, input logical.Node, columns []logical.ColumnID) *logical.Project {
	carrying, own, below := *n, n.Columns(), input.Columns()
	carrying.Input, carrying.Items = input, slices.Clone(n.Items)
	for _, column := range columns {
		if logical.Position(own, column) < 0 {
			carrying.Items = append(carrying.Items, logical.Keep(below[logical.Position(below, column)])...)
		}
	}
	return &carrying
}

func sortByKey(n logical.Node, keys []logical.ColumnID) logical.Node {
	if n.Properties().Repeatable {
		return n
	}
	return sortBy(n, keys)
}

func sortBy(n logical.Node, columns []logical.ColumnID) logical.Node {
	if len(columns) == 0 {
		return n
	}
	return breakTies(&logical.Sort{Range: logical.AllRows}, n, columns)
}

// breakTies returns a sort of another input, with some more columns as its last keys.
func breakTies(s *logical.Sort, input logical.Node, columns []logical.ColumnID) *logical.Sort {
	keys, has := slices.Clip(s.Keys), s.Uses()
	for _, column := range columns {
		if !slices.Contains(has, column) {
			keys = append(keys, logical.SortKey{Column: column})
		}
	}
	return &logical.Sort{Input: input, Keys: keys, Range: s.Range}
}
