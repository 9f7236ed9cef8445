package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
)

// joinKeys makes keys of the equalities in each join's condition. One that can fail is then
// computed for all rows of its side, so it becomes a key only where there is no other.
func joinKeys(tree logical.Node, _ Options) logical.Node {
	next := logical.NewID(tree)
	var lift func(n logical.Node, above []conjunct) logical.Node
	lift = func(n logical.Node, above []conjunct) logical.Node {
		switch node := n.(type) {
		case *logical.Filter:
			above = append(splitFilter(node), above...)
		case *logical.Project:
		case *logical.Join:
			if node.AsOf != nil || padsLeft(node) {
				above = nil
			}
			n = withKeys(node, above, &next)
			if node.Kind == logical.InnerJoin {
				above = append(splitJoin(node), above...)
			}
		default:
			above = nil
		}
		first := true
		return logical.MapInputs(n, func(input logical.Node) logical.Node {
			if j, ok := n.(*logical.Join); ok && !first && !isPlainInner(j) {
				above = nil
			}
			first = false
			return lift(input, above)
		})
	}
	return lift(tree, nil)
}

// dropSpareKeys leaves only the keys that tell the groups of one side apart, and returns the others as
// conjuncts. A runtime filter can then pass that side's aggregation.
func dropSpareKeys(j *logical.Join) (spare []conjunct) {
	unique := slices.Concat(j.Left.Properties().Key, j.Right.Properties().Key)
	var kept []logical.JoinKey
	for i, c := range keyConditions(j) {
		if key := j.Keys[i]; slices.Contains(unique, key.Left) || slices.Contains(unique, key.Right) {
			kept = append(kept, key)
		} else {
			spare = append(spare, c)
		}
	}
	isKept := func(id logical.ColumnID) bool {
		return slices.ContainsFunc(kept, func(key logical.JoinKey) bool { return key.Left == id || key.Right == id })
	}
	if kept == nil || j.In || j.AsOf != nil || slices.ContainsFunc(unique, func(id logical.ColumnID) bool { return !isKept(id) }) {
		return nil
	}
	j.Keys = kept
	return spare
}

// withKeys takes the conjuncts further up that the join's rows have to meet.
func withKeys(j *logical.Join, above []conjunct, next *logical.ColumnID) *logical.Join {
	own := splitJoin(j)
	safe, fallible := divide(own, func(c conjunct) bool { return !c.canFail })
	keyed := *j
	keyed.Condition = conjoin(safe)
	keyed = *logical.LiftKeys(&keyed, next)
	if len(keyed.Keys) > 0 {
		keyed.Condition = conjoin(slices.Concat(dropSpareKeys(&keyed), splitJoin(&keyed), fallible))
		return &keyed
	}
	left, right, both := j.Left.Columns(), j.Right.Columns(), bothSides(j)
	for _, c := range above {
		if j.Kind == logical.InnerJoin && isEquality(c.Expr) && readsOnly(c.Expr, both) && !includes(own, c.Expr) &&
			(readsOnly(c.Args[0], left) && readsOnly(c.Args[1], right) || readsOnly(c.Args[0], right) && readsOnly(c.Args[1], left)) {
			own = append(slices.Clip(own), c)
		}
	}
	keyed = *j
	keyed.Condition = conjoin(own)
	keyed = *logical.LiftKeys(&keyed, next)
	keyed.Left, keyed.Right = tolerateKeys(keyed.Left, j.Left), tolerateKeys(keyed.Right, j.Right)
	return &keyed
}

// tolerateKeys has the keys that were added to a side make bad rows where they fail, if the side holds such rows back.
func tolerateKeys(keyed, side logical.Node) logical.Node {
	hold, holds := logical.Find[*logical.BadRows](side)
	if keyed == side || !holds {
		return keyed
	}
	keys := *keyed.(*logical.Project)
	keys.Tolerant = true
	return &logical.BadRows{Input: &keys, Most: hold.Most}
}
