package optimize

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// A joinGraph is a part of a tree with the order of its joins taken out: the relations that it
// joins, and steps that may come as soon as the relations that they need are there.
//
//	FROM a JOIN b ON a.k = b.k LEFT JOIN c ON b.j = c.j WHERE a.x < coalesce(c.x, 0)
//
//	relations  a; b; c, which is attached by its left join, and needs {b}
//	steps      a.k = b.k, which needs {a, b}; a.x < coalesce(c.x, 0), which needs {a, c}
//
// What can fail needs all relations that were below it, and so sees no row that it did not.
type joinGraph struct {
	relations []relation
	steps     []step // in the order of their meaning
	columns   []logical.Column
	needs     map[logical.ColumnID]relationSet
	classes   []class
}

// A relationSet has a bit for each relation of a graph.
type relationSet uint64

const maxRelations = 64

func (s relationSet) has(others relationSet) bool { return s&others == others }

// A relation is an input of the joins.
type relation struct {
	logical.Node
	// attached is nil for a side of an inner join. Else it is the join whose right input this is.
	attached *logical.Join
	needs    relationSet // on the left of that join
}

// A step is a conjunct, or else a computed column.
type step struct {
	conjunct
	column *logical.Column
	needs  relationSet
}

// A class is expressions that the conjuncts make equal.
type class []*sql.Expr

// isMovable reports whether n is a join that may change places with others, perhaps below
// filters and projections.
func isMovable(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Filter, *logical.Project:
		return isMovable(n.Inputs()[0])
	case *logical.Join:
		return !n.Ordered && !padsLeft(n)
	}
	return false
}

func countRelations(n logical.Node) (count int) {
	if !isMovable(n) {
		return 1
	}
	for _, input := range n.Inputs() {
		count += countRelations(input)
	}
	return count
}

// newJoinGraph has each relation replaced by its optimized form.
func newJoinGraph(root logical.Node, optimize func(logical.Node) logical.Node) *joinGraph {
	g := &joinGraph{needs: make(map[logical.ColumnID]relationSet)}
	all := g.add(root, optimize)
	used := columnSet{}
	for _, r := range g.relations {
		if r.attached != nil {
			used = with(used, r.attached.Uses())
		}
	}
	for _, s := range g.steps {
		used = with(used, logical.ColumnsOf(s.Expr))
	}
	for i, s := range g.steps {
		if s.column != nil && !used[s.column.ID] { // it is computed last, for the fewest rows
			g.steps[i].needs = all
		} else if s.column == nil && isEquality(s.Expr) {
			g.addEquality(s.Expr)
		}
	}
	return g
}

// add takes a node apart, and returns its relations.
func (g *joinGraph) add(n logical.Node, optimize func(logical.Node) logical.Node) (below relationSet) {
	if !isMovable(n) {
		return g.addRelation(relation{Node: optimize(n)}, n.Columns())
	}
	below = g.add(n.Inputs()[0], optimize)
	var conjuncts []conjunct
	switch n := n.(type) {
	case *logical.Filter:
		conjuncts = splitFilter(n)
	case *logical.Project:
		input := n.Input.Columns()
		for _, item := range n.Items {
			if logical.Position(input, item.ID) < 0 {
				g.addStep(step{conjunct: conjunct{item.Expr, canFail(item.Expr, input), n.Tolerant}, column: &item.Column}, below)
			}
		}
	case *logical.Join:
		if !isPlainInner(n) {
			return below | g.attach(n, optimize(n.Right), below)
		}
		below |= g.add(n.Right, optimize)
		conjuncts = append(keyConditions(n), splitJoin(n)...)
	}
	for _, c := range conjuncts {
		g.addStep(step{conjunct: c}, below)
	}
	return below
}

func (g *joinGraph) addRelation(r relation, columns []logical.Column) relationSet {
	own := relationSet(1) << len(g.relations)
	g.relations, g.columns = append(g.relations, r), append(g.columns, columns...)
	for _, column := range columns {
		g.needs[column.ID] = own
	}
	return own
}

func (g *joinGraph) attach(j *logical.Join, right logical.Node, left relationSet) relationSet {
	r := relation{right, j, g.needsOf(j.Uses())}
	if r.needs == 0 || j.Kind == logical.SingleJoin || j.Condition != nil && canFail(j.Condition, bothSides(j)) {
		r.needs = left
	}
	return g.addRelation(r, j.Columns()[len(j.Left.Columns()):])
}

func (g *joinGraph) addStep(s step, below relationSet) {
	s.needs = g.needsOf(logical.ColumnsOf(s.Expr))
	if s.canFail || s.needs == 0 {
		s.needs = below
	}
	g.steps = append(g.steps, s)
	if s.column != nil {
		g.columns, g.needs[s.column.ID] = append(g.columns, *s.column), s.needs
	}
}

func (g *joinGraph) needsOf(ids []logical.ColumnID) (needs relationSet) {
	for _, id := range ids {
		needs |= g.needs[id]
	}
	return needs
}

// isTransitive reports whether e equates two columns of one type, so that what equals one equals the other.
func (g *joinGraph) isTransitive(e *sql.Expr) bool {
	if !isCall(e, "=") || e.Args[0].Kind != sql.KindColumn || e.Args[1].Kind != sql.KindColumn {
		return false
	}
	ids := logical.ColumnsOf(e)
	return arrow.TypeEqual(columnOf(g.columns, ids[0]).Type, columnOf(g.columns, ids[1]).Type)
}

func (g *joinGraph) addEquality(e *sql.Expr) {
	if g.isTransitive(e) {
		g.classes = equate(g.classes, e)
	}
}

// equate merges the classes of an equality's operands.
func equate(classes []class, equality *sql.Expr) (merged []class) {
	var joined class
	for _, operand := range equality.Args {
		if !slices.ContainsFunc(classes, func(c class) bool { return c.has(operand) }) {
			joined = append(joined, operand)
		}
	}
	for _, c := range classes {
		if slices.ContainsFunc(equality.Args, c.has) {
			joined = append(joined, c...)
		} else {
			merged = append(merged, c)
		}
	}
	return append(merged, joined)
}

func (c class) has(e *sql.Expr) bool {
	return slices.ContainsFunc(c, func(member *sql.Expr) bool { return same(member, e) })
}
