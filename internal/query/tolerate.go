package query

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
)

// tolerate makes a bad row of each row of a main table that cannot be read or computed, where that
// would stop the run. A lookup's still does, since other rows depend on it. Up to most bad
// rows are held back for the operators that cannot pass them on.
func tolerate(tree logical.Node, most int64) logical.Node {
	if with, ok := tree.(*logical.With); ok {
		return with.WithInputs([]logical.Node{tolerate(with.Body, most), with.Query})
	}
	top := tree // the first node that makes rows of its own
	for len(top.Inputs()) == 1 && !top.Properties().Blocks {
		top = top.Inputs()[0]
	}
	switch {
	case tree.Properties().Streams:
		return tolerant(tree, most)
	case top.Properties().Blocks:
		return &logical.BadRows{Input: tolerant(tree, most), Release: logical.ReleaseEarly}
	default: // a run that has stopped at a bad row has loaded some, which have to stay the first
		return &logical.BadRows{Input: tolerant(tree, most), Release: logical.ReleaseLate}
	}
}

// offsetsStream reports whether a tree ends in an OFFSET of rows that are neither grouped nor sorted.
func offsetsStream(tree logical.Node) (found bool) {
	for ; len(tree.Inputs()) == 1 && !tree.Properties().Blocks; tree = tree.Inputs()[0] {
		limit, ok := tree.(*logical.Limit)
		found = found || ok && limit.Range.Offset > 0
	}
	return found && !tree.Properties().Blocks
}

func tolerant(node logical.Node, most int64) logical.Node {
	inputs := slices.Clone(node.Inputs())
	for i, input := range inputs {
		if _, isUnion := node.(*logical.Union); i > 0 && !isUnion {
			break
		}
		inputs[i] = tolerant(input, most)
		if !passesBadRows(node) && givesBadRows(inputs[i]) {
			inputs[i] = &logical.BadRows{Input: inputs[i], Most: most}
		}
	}
	switch n := node.(type) {
	case *logical.Scan:
		next := *n
		next.Pushdown.Tolerant = true
		return &next
	case *logical.Filter:
		next := *n
		next.Input, next.Tolerant = inputs[0], true
		return &next
	case *logical.Project:
		next := *n
		next.Input, next.Tolerant = inputs[0], true
		return &next
	case *logical.Join:
		return tolerantJoin(n.WithInputs(inputs).(*logical.Join))
	default:
		return node.WithInputs(inputs)
	}
}

// tolerantJoin has a filter test what an inner join's ON has beside its keys, since a join makes no bad rows.
func tolerantJoin(j *logical.Join) logical.Node {
	if j.Kind != logical.InnerJoin || j.AsOf != nil || j.Condition == nil || len(j.Keys) == 0 {
		return j
	}
	keyed := *j
	keyed.Condition = nil
	return &logical.Filter{Input: &keyed, Condition: j.Condition, CanFail: true, Tolerant: true}
}

func passesBadRows(n logical.Node) bool {
	switch n.(type) {
	case *logical.Filter, *logical.Project, *logical.Unnest, *logical.Union:
		return true
	case *logical.Limit: // above a sort, stored positions count on their coming last
		return !slices.ContainsFunc(logical.Nodes(n), func(below logical.Node) bool { return below.Properties().Blocks })
	default:
		return false
	}
}

func givesBadRows(n logical.Node) bool {
	_, isScan := n.(*logical.Scan)
	return isScan || passesBadRows(n)
}
