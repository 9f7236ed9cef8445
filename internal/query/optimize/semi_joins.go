package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// semiJoins merges a mark join with a filter on its mark, so that the join itself drops rows.
func semiJoins(tree logical.Node, _ Options) logical.Node {
	return rewriteEach(tree, func(filter *logical.Filter) logical.Node {
		j, ok := filter.Input.(*logical.Join)
		if !ok || j.Kind != logical.MarkJoin {
			return nil
		}
		list, mark := splitFilter(filter), j.Mark.Ref()
		at := slices.IndexFunc(list, func(c conjunct) bool { return same(c.Expr, mark) || same(c.Expr, sql.Call("not", mark)) })
		if at < 0 {
			return nil
		}
		next, matches := *j, same(list[at].Expr, mark)
		next.Kind, next.Mark = logical.AntiJoin, nil
		if matches {
			next.Kind, next.In = logical.SemiJoin, false
		}
		return filtered(extended(&next, logical.Item{Column: *j.Mark, Expr: sql.Lit(matches)}, false), slices.Delete(list, at, at+1))
	})
}

// extended returns a node with one more column.
func extended(n logical.Node, item logical.Item, tolerant bool) logical.Node {
	return &logical.Project{Input: n, Items: append(logical.Keep(n.Columns()...), item), Tolerant: tolerant}
}
