package optimize

import "github.com/sluice/sluice/internal/query/logical"

// pushFilters is predicate pushdown: a scan skips by its filter what statistics rule out, and
// decodes the other columns only for the rows that pass.
func pushFilters(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(filter *logical.Filter) logical.Node {
		scan, ok := filter.Input.(*logical.Scan)
		if !ok || scan.Filter != nil {
			return nil
		}
		filtered := *scan
		filtered.Filter = filter.Condition
		if filter.Tolerant && filter.CanFail { // a tolerant scan leaves out the conditions that can fail
			return filter.WithInputs([]logical.Node{&filtered})
		}
		return &filtered
	})
}
