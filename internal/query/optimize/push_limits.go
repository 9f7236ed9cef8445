package optimize

import "github.com/sluice/sluice/internal/query/logical"

// pushLimits takes a limit before the projection below it, so that no work and no error
// comes of the rows that it drops.
func pushLimits(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(limit *logical.Limit) logical.Node {
		project, ok := limit.Input.(*logical.Project)
		if !ok || project.Tolerant {
			return nil
		}
		return project.WithInputs([]logical.Node{&logical.Limit{Input: project.Input, Range: limit.Range}})
	})
}
