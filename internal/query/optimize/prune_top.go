package optimize

import (
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/logical"
)

// pruneTop tells a scan of a top-N whose first key is one of its columns. It then leaves out
// the groups that their statistics, or zone maps, put too late.
func pruneTop(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(top *logical.Sort) logical.Node {
		project, scan, ok := projectedScan(top.Input)
		rows := top.Range.Offset + top.Range.Limit
		if !ok || top.Range.Limit <= 0 || rows < 0 {
			return nil
		}
		key := top.Keys[0]
		column, ok := project.Source(key.Column)
		if !ok {
			return nil
		}
		pruned := *scan
		pruned.Pushdown.Top = &pushdown.Top{
			Column: logical.Position(scan.All, column), Descending: key.Descending, NullsFirst: key.NullsFirst, Rows: rows,
		}
		return logical.Replace(top, scan, &pruned)
	})
}
