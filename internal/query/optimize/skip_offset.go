package optimize

import (
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/logical"
)

// skipOffset has a scan without a filter start after as much of an OFFSET as footers count.
func skipOffset(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(limit *logical.Limit) logical.Node {
		scan, ok := limit.Input.(*logical.Scan)
		if !ok || scan.Filter != nil || !scan.IsWhole() || limit.Range.Offset == 0 {
			return nil
		}
		skipping, rest := *scan, limit.Range
		for file := range scan.Table.Files() {
			rows, counted := private.Of(scan.Table).Subset(scan.Table, []int{file}).Rows()
			if !counted || rest.Offset == 0 {
				break
			}
			skipping.Skip += min(rows, rest.Offset)
			rest.Offset -= min(rows, rest.Offset)
		}
		if rest == logical.AllRows {
			return &skipping
		}
		return &logical.Limit{Input: &skipping, Range: rest}
	})
}
