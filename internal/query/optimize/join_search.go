package optimize

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// What a row costs a join, beside one that it gives.
const (
	buildCost = 3
	probeCost = 0.5
)

// exhaustive is the most parts of which all orders are tried.
const exhaustive = 10

// An order is a way to join some relations.
type order struct {
	set         relationSet
	left, right *order // nil for one relation
	rows        float64
	crosses     int // joins without a key, each of which counts for more than any cost
	cost        float64
}

func (o *order) beats(other *order) bool {
	return other == nil || cmp.Or(cmp.Compare(o.crosses, other.crosses), cmp.Compare(o.cost, other.cost)) < 0
}

// A search weighs the orders of a graph's joins.
type search struct {
	*joinGraph
	rows   []float64 // of each relation
	rates  []float64 // for each attached relation, its join's matchRate
	shares []float64 // for each step, of the rows that it keeps
	links  []link
}

// A link is equal expressions, any two of which can be a join's key.
type link struct {
	ends         []end // that of the largest table first
	distinct     float64
	isTransitive bool
}

type end struct {
	*sql.Expr
	needs     relationSet
	tableRows float64
}

func newSearch(g *joinGraph, root logical.Node, sizes estimator) *search {
	s := &search{joinGraph: g, rates: make([]float64, len(g.relations))}
	all := estimate{rows: 1, domains: maps.Clone(sizes.of(root).domains)}
	for _, r := range g.relations {
		rows := sizes.of(r.Node).rows
		s.rows, all.rows = append(s.rows, rows), max(all.rows, rows)
		for _, column := range r.Columns() {
			if all.domains[column.ID] == nil {
				all.domains[column.ID] = func() domain { return newDomain(rows, nil) }
			}
		}
	}
	for i, r := range g.relations {
		if r.attached != nil {
			s.rates[i] = matchRate(r.attached, all)
		}
	}
	for _, c := range g.classes {
		s.addLink(c, all, true)
	}
	for _, step := range g.steps {
		share := 1.0
		if step.column == nil && !isEquality(step.Expr) {
			share = all.selectivity(step.Expr, g.columns)
		} else if step.column == nil && !g.isTransitive(step.Expr) {
			s.addLink(step.Args, all, false)
		}
		s.shares = append(s.shares, share)
	}
	return s
}

func (s *search) addLink(equal class, all estimate, isTransitive bool) {
	l := link{distinct: unknownRows, isTransitive: isTransitive}
	for _, e := range equal {
		d := all.domainOf(e)
		l.ends, l.distinct = append(l.ends, end{e, s.needsOf(logical.ColumnsOf(e)), d.tableRows}), min(l.distinct, d.distinct)
	}
	slices.SortStableFunc(l.ends, func(a, b end) int { return cmp.Compare(b.tableRows, a.tableRows) })
	s.links = append(s.links, l)
}

// between returns an end in each of two sets.
func (l *link) between(left, right relationSet) (x, y *end, ok bool) {
	for i := range slices.Backward(l.ends) {
		if e := &l.ends[i]; left.has(e.needs) {
			x = e
		} else if right.has(e.needs) {
			y = e
		}
	}
	return x, y, x != nil && y != nil
}

// best joins the cheapest pair until few parts are left, and then tries all orders of those.
func (s *search) best() *order {
	var parts []*order
	for i, rows := range s.rows {
		parts = append(parts, &order{set: 1 << i, rows: rows})
	}
	for len(parts) > exhaustive {
		var cheapest *order
		for _, left := range parts {
			for _, right := range parts {
				if o, ok := s.join(left, right); ok && o.beats(cheapest) {
					cheapest = new(o)
				}
			}
		}
		parts = append(slices.DeleteFunc(parts, func(o *order) bool { return cheapest.set.has(o.set) }), cheapest)
	}
	best := make([]*order, 1<<len(parts)) // for each subset of the parts
	for i, part := range parts {
		best[1<<i] = part
	}
	for subset := range best {
		for left := (subset - 1) & subset; left > 0; left = (left - 1) & subset {
			if o, ok := s.join(best[left], best[subset&^left]); ok && o.beats(best[subset]) {
				best[subset] = new(o)
			}
		}
	}
	return best[len(best)-1]
}

// attachedAs returns the index of an order's only relation, if that is an attached one.
func (s *search) attachedAs(o *order) (index int, ok bool) {
	index = bits.TrailingZeros64(uint64(o.set))
	return index, o.left == nil && s.relations[index].attached != nil
}

// join weighs one join, if it is possible. The right input of an inner one is the smaller.
func (s *search) join(left, right *order) (o order, ok bool) {
	if left == nil || right == nil || left == right {
		return o, false
	} else if _, isAttached := s.attachedAs(left); isAttached {
		return o, false
	}
	o = order{set: left.set | right.set, left: left, right: right, crosses: left.crosses + right.crosses}
	built, probed := right.rows, left.rows
	if index, isAttached := s.attachedAs(right); isAttached {
		r := s.relations[index]
		ok, o.rows = left.set.has(r.needs), joinRows(r.attached, left.rows, right.rows, s.rates[index])
		if buildsLeft(r.attached, left.rows, right.rows) {
			built, probed = probed, built
		}
	} else if ok = right.rows <= left.rows; ok {
		combinations, isKeyed := s.combinations(left.set, right.set)
		o.rows = left.rows * right.rows / combinations
		if !isKeyed {
			o.crosses++
		}
	}
	if !ok {
		return o, false
	}
	o.cost = left.cost + right.cost + buildCost*built + probeCost*probed + o.rows
	for i, step := range s.steps {
		if o.set.has(step.needs) && !left.set.has(step.needs) && (right.left == nil || !right.set.has(step.needs)) {
			o.rows *= s.shares[i]
		}
	}
	o.rows = min(max(o.rows, 1), unknownRows*unknownRows)
	return o, ok
}

// combinations counts the values that the keys between two sets can take together. Keys
// between the same two tables have no more than the smaller has rows.
func (s *search) combinations(left, right relationSet) (count float64, isKeyed bool) {
	type pair struct {
		tables relationSet
		count  float64
	}
	pairs := make([]pair, 0, 4)
	for i := range s.links {
		x, y, ok := s.links[i].between(left, right)
		if !ok {
			continue
		}
		at := slices.IndexFunc(pairs, func(p pair) bool { return p.tables == x.needs|y.needs })
		if at < 0 {
			at, pairs = len(pairs), append(pairs, pair{x.needs | y.needs, 1})
		}
		pairs[at].count = min(pairs[at].count*s.links[i].distinct, x.tableRows, y.tableRows)
	}
	count = 1
	for _, p := range pairs {
		count *= p.count
	}
	return count, len(pairs) > 0
}
