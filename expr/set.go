package expr

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A point is a value's place in the order of its type: a text, an unscaled exact
// number, or the rank of a float among all floats.
type point struct {
	number decimal.Int
	text   string
}

func (p point) compare(q point) int {
	switch {
	case p.number == q.number:
		return strings.Compare(p.text, q.text)
	case p.number.Less(q.number):
		return -1
	default:
		return 1
	}
}

// next returns the least point after p.
func (p point) next(f family) point {
	if f == texts {
		return point{text: p.text + "\x00"}
	}
	return point{number: p.number.Plus(one)}
}

// floatPoint gives -0 the rank of 0, and every NaN the one after infinity.
func floatPoint(f float64) point {
	rank := int64(math.Float64bits(math.Abs(f)))
	switch {
	case f != f:
		rank = int64(math.Float64bits(math.Inf(1))) + 1
	case f < 0:
		rank = -rank
	}
	return point{number: decimal.From(rank)}
}

func floatOfRank(rank decimal.Int) float64 {
	if rank.Hi < 0 {
		return -math.Float64frombits(-rank.Lo)
	}
	return math.Float64frombits(rank.Lo)
}

// pointOf places a value as vector.Vector.Scalar gives it, if it suits the family.
func pointOf(f family, scalar any) (p point, ok bool) {
	switch v := scalar.(type) {
	case []byte:
		return point{text: string(v)}, f == texts
	case float64:
		return floatPoint(v), f == floats
	}
	p.number, ok = integerOf(scalar)
	return p, ok && f != texts && f != floats
}

// A valueSet is the values that pass some comparisons with constants. Any AND, OR
// and NOT of such comparisons on one operand is again one set, so that it takes
// one pass to test and can be judged exactly.
//
// Going up through the values, membership starts as below and flips at each edge.
type valueSet struct {
	below bool
	edges []point // ascending
}

// rank counts the edges at or before p.
func (s *valueSet) rank(p point) int {
	return sort.Search(len(s.edges), func(i int) bool { return s.edges[i].compare(p) > 0 })
}

func (s *valueSet) holdsAt(rank int) bool { return s.below != (rank%2 == 1) }

func (s *valueSet) contains(p point) bool { return s.holdsAt(s.rank(p)) }

func (s *valueSet) complement() *valueSet { return &valueSet{!s.below, s.edges} }

// overlap returns the values that are in at least quorum of the sets: 1 for their
// union, all for their intersection.
func overlap(sets []*valueSet, quorum int) *valueSet {
	type change struct {
		at point
		by int
	}
	changes, count := make([]change, 0, 2*len(sets)), 0
	for _, s := range sets {
		by := 1
		if s.below {
			count, by = count+1, -1
		}
		for _, edge := range s.edges {
			changes, by = append(changes, change{edge, by}), -by
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return a.at.compare(b.at) })
	result := &valueSet{below: count >= quorum}
	for i, c := range changes {
		count += c.by
		settled := i+1 == len(changes) || changes[i+1].at != c.at
		if settled && (count >= quorum) != result.holdsAt(len(result.edges)) {
			result.edges = append(result.edges, c.at)
		}
	}
	return result
}

// leastPoint returns the first point that a value of type t can have.
func leastPoint(t arrow.DataType) point {
	switch familyOf(t) {
	case texts:
		return point{}
	case floats:
		return floatPoint(math.Inf(-1))
	}
	least, _ := storageLimits(vector.KindOf(t))
	return point{number: least}
}

// within drops the edges that separate no values of type t.
func (s *valueSet) within(t arrow.DataType) *valueSet {
	first, last := s.rank(leastPoint(t)), len(s.edges)
	switch familyOf(t) {
	case texts:
	case floats:
		last = s.rank(floatPoint(math.NaN()))
	default:
		_, greatest := storageLimits(vector.KindOf(t))
		last = s.rank(point{number: greatest})
	}
	return &valueSet{s.holdsAt(first), s.edges[first:last]}
}

// name is different for each set.
func (s *valueSet) name() string {
	name := []byte("in")
	if s.below {
		name = []byte("not in")
	}
	for _, edge := range s.edges {
		name = binary.AppendUvarint(binary.AppendVarint(name, edge.number.Hi), edge.number.Lo)
		name = append(binary.AppendUvarint(name, uint64(len(edge.text))), edge.text...)
	}
	return string(name)
}

// membership tests whether x is in a set.
func membership(source *sql.Expr, x *node, set *valueSet) *node {
	set = set.within(x.typ)
	match := newMatcher(set, x.typ)
	n := node{source: source, name: set.name(), typ: boolean, args: []*node{x}, set: set}
	n.judge = func(bounds boundsOf) outcomes { return set.outcomes(x.typ, x.boundsOn(bounds)) }
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		match(out.Bits(), args[0], &s.scratch)
		return out
	})
}
