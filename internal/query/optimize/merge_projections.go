package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// mergeProjections makes one projection of two in a row, so that the later passes see
// through subqueries.
func mergeProjections(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(upper *logical.Project) logical.Node {
		lower, ok := upper.Input.(*logical.Project)
		if !ok {
			return nil
		}
		merged := &logical.Project{Input: lower.Input, Items: slices.Clone(upper.Items), Tolerant: upper.Tolerant || lower.Tolerant}
		columns := lower.Columns()
		for i, item := range upper.Items {
			if item.Expr.Kind == sql.KindColumn {
				merged.Items[i].Expr = lower.Items[logical.Position(columns, logical.ColumnID(item.Expr.Index))].Expr
			} else if merged.Items[i].Expr, ok = inline(item.Expr, lower); !ok {
				return nil
			}
		}
		return merged
	})
}
