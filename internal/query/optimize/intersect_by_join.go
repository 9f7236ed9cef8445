package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// intersectByJoin has an INTERSECT look up the rows of a large side in a small one, and group
// only those that it finds. Counting both sides would make a group of every distinct row.
func intersectByJoin(tree logical.Node, _ Options) logical.Node {
	const leastReduction = 2
	sizes := newEstimator(tree)
	return rewriteEach(tree, func(a *logical.Aggregate) logical.Node {
		u, ok := a.Input.(*logical.Union)
		keys := a.Columns()[:len(a.Keys)]
		if !ok || !a.Intersects || !arePlainKeys(keys) {
			return nil
		}
		large, small := 0, 1
		if sizes.of(u.Branches[large]).rows < sizes.of(u.Branches[small]).rows {
			large, small = small, large
		}
		j := &logical.Join{Kind: logical.SemiJoin, Left: u.Branches[large], Right: u.Branches[small]}
		found, probed := &logical.Project{Input: j}, []logical.Column{}
		for _, key := range keys {
			at := logical.Position(u.Output, key.ID)
			own := columnOf(j.Left.Columns(), u.Sources[large][at])
			j.Keys = append(j.Keys, logical.JoinKey{Left: own.ID, Right: u.Sources[small][at], NullsEqual: true})
			found.Items, probed = append(found.Items, logical.Item{Column: key, Expr: own.Ref()}), append(probed, own)
		}
		if groups, ok := sizes.of(j.Left).groups(probed); !ok || leastReduction*sizes.of(j.Right).rows > groups {
			return nil
		}
		counted := &logical.Project{Input: &logical.Aggregate{Input: found, Keys: a.Keys}, Items: logical.Keep(keys...)}
		for _, count := range a.Calls {
			counted.Items = append(counted.Items, logical.Item{Column: count.Column, Expr: sql.Cast(sql.Lit(1), count.Type)})
		}
		return pruneColumns(counted, Options{})
	})
}

func arePlainKeys(keys []logical.Column) bool {
	return !slices.ContainsFunc(keys, func(key logical.Column) bool { return !isPlainKey(key.Type) })
}
