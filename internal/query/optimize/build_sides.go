package optimize

import "github.com/sluice/sluice/internal/query/logical"

// buildSides has each join make its hash table of the smaller input.
func buildSides(tree logical.Node, _ Options) logical.Node {
	sizes := newEstimator(tree)
	return rewriteEach(tree, func(j *logical.Join) logical.Node {
		if !buildsLeft(j, sizes.of(j.Left).rows, sizes.of(j.Right).rows) {
			return nil
		}
		next := *j
		next.BuildsLeft = true
		return &next
	})
}

// buildsLeft asks for a clear gain where the join would have to note which of the table's
// rows have matched.
func buildsLeft(j *logical.Join, left, right float64) bool {
	if !dropsUnmatchedLeft(j) || j.Kind == logical.SemiJoin {
		left *= 2
	}
	return left < right && !j.Ordered && j.AsOf == nil
}
