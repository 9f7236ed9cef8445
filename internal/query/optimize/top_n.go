package optimize

import "github.com/sluice/sluice/internal/query/logical"

// topN merges a limit into the sort below it, which then holds only that many rows.
func topN(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(limit *logical.Limit) logical.Node {
		sort, ok := limit.Input.(*logical.Sort)
		if !ok || sort.Range != logical.AllRows {
			return nil
		}
		return &logical.Sort{Input: sort.Input, Keys: sort.Keys, Range: limit.Range}
	})
}
