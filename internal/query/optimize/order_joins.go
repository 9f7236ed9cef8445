package optimize

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// orderJoins puts joins in the order that estimates make cheapest, however they were written.
// Semi, anti and left joins move too, but keep their right inputs. The keys of inner joins come
// out as conditions.
func orderJoins(tree logical.Node, _ Options) logical.Node {
	sizes := newEstimator(tree)
	var reorder func(logical.Node) logical.Node
	reorder = func(n logical.Node) logical.Node {
		if count := countRelations(n); count <= 2 || count > maxRelations {
			return logical.MapInputs(n, reorder)
		}
		s := newSearch(newJoinGraph(n, reorder), n, sizes)
		b := &joinBuilder{search: s, done: make([]bool, len(s.steps))}
		return &logical.Project{Input: b.build(s.best()), Items: logical.Keep(n.Columns()...)}
	}
	return push(reorder(tree), nil)
}

// A joinBuilder makes the nodes of an order.
type joinBuilder struct {
	*search
	done    []bool  // for each step
	equated []class // so far
}

func (b *joinBuilder) build(o *order) logical.Node {
	n := b.join(o)
	for i, s := range b.steps {
		if b.done[i] || !o.set.has(s.needs) {
			continue
		}
		b.done[i] = true
		if s.column != nil {
			n = extended(n, logical.Item{Column: *s.column, Expr: s.Expr}, s.tolerant)
		} else {
			n = b.filter(n, s.conjunct)
		}
	}
	return n
}

func (b *joinBuilder) join(o *order) logical.Node {
	if o.left == nil {
		return b.relations[bits.TrailingZeros64(uint64(o.set))].Node
	}
	left := b.build(o.left)
	if index, ok := b.attachedAs(o.right); ok {
		return b.relations[index].attached.WithInputs([]logical.Node{left, b.relations[index].Node})
	}
	var n logical.Node = &logical.Join{Left: left, Right: b.build(o.right)}
	for _, l := range b.links {
		if x, y, ok := l.between(o.left.set, o.right.set); ok && l.isTransitive {
			n = b.filter(n, conjunct{Expr: sql.Call("=", x.Expr, y.Expr)})
		}
	}
	return n
}

// filter leaves out an equality that follows from the earlier ones.
func (b *joinBuilder) filter(n logical.Node, c conjunct) logical.Node {
	if b.isTransitive(c.Expr) {
		if slices.ContainsFunc(b.equated, func(equal class) bool { return equal.has(c.Args[0]) && equal.has(c.Args[1]) }) {
			return n
		}
		b.equated = equate(b.equated, c.Expr)
	}
	return filtered(n, []conjunct{c})
}
