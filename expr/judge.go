package expr

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
)

type boundsOf = func(column int) Bounds

// outcomes is a set of the truth values that a condition may have in some rows.
type outcomes uint8

const (
	mayBeFalse outcomes = 1 << iota
	mayBeTrue
	mayBeNull
	mayBeAnything = mayBeFalse | mayBeTrue | mayBeNull
)

func outcomeOf(truth bool) outcomes {
	if truth {
		return mayBeTrue
	}
	return mayBeFalse
}

func (o outcomes) negated() outcomes { return o&mayBeNull | o&mayBeFalse<<1 | o&mayBeTrue>>1 }

func (n *node) outcomes(bounds boundsOf) outcomes {
	switch {
	case n.isNull(), n.allNull(bounds):
		return mayBeNull
	case n.isConstant():
		return outcomeOf(n.value == true)
	case n.judge != nil:
		return n.judge(bounds)
	}
	return mayBeAnything
}

// allNull reports whether the bounds prove that n is NULL in every row.
func (n *node) allNull(bounds boundsOf) bool {
	if n.keepsNull {
		for _, column := range n.columns {
			if bounds(column).AllNulls {
				return true
			}
		}
	}
	return false
}

// boundsOn returns what is known of n, which is nothing unless it is a column.
func (n *node) boundsOn(bounds boundsOf) Bounds {
	if n.kind != sql.KindColumn {
		return Bounds{}
	}
	return bounds(n.columns[0])
}

// outcomes tells which answers a test for membership may give within b.
func (s *valueSet) outcomes(t arrow.DataType, b Bounds) outcomes {
	f := familyOf(t)
	least, hasLeast := pointOf(f, b.Min)
	greatest, hasGreatest := pointOf(f, b.Max)
	nan := floatPoint(math.NaN())
	if f == floats && (least == nan || greatest == nan) || hasLeast && hasGreatest && least.compare(greatest) > 0 {
		hasLeast, hasGreatest = false, false
	}
	first, last := 0, len(s.edges)
	if hasLeast {
		first = s.rank(least)
	}
	if hasGreatest {
		// A string bound may have been cut short, so it covers all that it begins.
		last = sort.Search(last, func(i int) bool {
			edge := s.edges[i]
			return edge.compare(greatest) > 0 && (f != texts || b.WholeMax || !strings.HasPrefix(edge.text, greatest.text))
		})
	}
	possible := outcomeOf(s.holdsAt(first))
	if first != last {
		possible = mayBeFalse | mayBeTrue
	}
	if possible == mayBeFalse|mayBeTrue && b.MayHold != nil && !s.mayOccur(t, first, last, b.MayHold) {
		possible = mayBeFalse
	}
	if f == floats {
		possible |= outcomeOf(s.contains(nan))
	}
	if !b.NoNulls {
		possible |= mayBeNull
	}
	return possible
}

// With more probes than these, a Bloom filter would seldom deny them all.
const (
	maxProbes      = 256
	maxProbesInRow = 16 // of consecutive values, which is what IN (1, 2, 3) becomes
)

// mayOccur reports whether mayHold admits a member whose rank is from first to last.
// It is true, unasked, if there are many.
func (s *valueSet) mayOccur(t arrow.DataType, first, last int, mayHold func(any) bool) bool {
	f := familyOf(t)
	if s.below || len(s.edges)%2 == 1 || f == booleans {
		return true
	}
	var probes []any
	for i := first &^ 1; i < last; i += 2 { // the members from edge i on have the rank i+1
		for p, n := s.edges[i], 0; p != s.edges[i+1]; p, n = p.next(f), n+1 {
			if n == maxProbesInRow || len(probes) == maxProbes {
				return true
			}
			switch f {
			case texts:
				probes = append(probes, []byte(p.text))
			case floats:
				value := floatOfRank(p.number)
				if value == 0 || value != value { // each has several forms, which hash differently
					return true
				}
				probes = append(probes, value)
			default:
				probes = append(probes, scalarOf(p.number, t))
			}
		}
	}
	return slices.ContainsFunc(probes, mayHold)
}

// JudgedColumns returns the sorted positions of the columns whose bounds can prove
// that the predicate keeps no row. Indexes of the others are not worth reading.
func (p *Predicate) JudgedColumns() []int {
	columns := p.root.judged()
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (n *node) judged() (columns []int) {
	if n.judge == nil {
		return nil
	}
	for _, arg := range n.args {
		more := arg.judged()
		if arg.kind == sql.KindColumn {
			more = arg.columns
		}
		if len(more) == 0 && n.name == disjunction.name && !arg.isConstant() {
			return nil
		}
		columns = append(columns, more...)
	}
	return columns
}
