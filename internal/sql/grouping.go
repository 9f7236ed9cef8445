package sql

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/lex"
)

// MaxGroupingSets is how many sets of keys a GROUP BY may have: a CUBE of 12.
const MaxGroupingSets = 1 << 12

// groupBy reads the keys after GROUP BY. Each element stands for some sets, and the clause
// for every way to join one set of each.
func (p *parser) groupBy(s *Query) {
	sets := [][]int{nil}
	for _, element := range list(p, func() [][]int { return p.groupingElement(s) }) {
		sets = p.cross(sets, element)
	}
	if len(sets) > 1 || len(s.GroupBy) == 0 {
		s.GroupingSets = sets
	}
}

func (p *parser) cross(left, right [][]int) (sets [][]int) {
	if !p.allowsSets(len(left) * len(right)) {
		return nil
	}
	for _, a := range left {
		for _, b := range right {
			sets = append(sets, slices.Concat(a, b))
		}
	}
	return sets
}

func (p *parser) allowsSets(n int) bool {
	if n > MaxGroupingSets {
		p.fail(p.Start, fmt.Sprintf("GROUP BY has more than %d sets of keys", MaxGroupingSets))
	}
	return p.err == nil
}

func (p *parser) groupingElement(s *Query) (sets [][]int) {
	defer p.descend()()
	keys := func() []int { return p.keys(s) }
	switch {
	case p.Is("ROLLUP") && p.Peek().Is("("):
		levels := enclosed(p, keys)
		for n := len(levels); n >= 0 && p.allowsSets(len(levels)+1); n-- {
			sets = append(sets, slices.Concat(levels[:n]...))
		}
	case p.Is("CUBE") && p.Peek().Is("("):
		sets = [][]int{nil}
		for _, dimension := range enclosed(p, keys) {
			sets = p.cross(sets, [][]int{dimension, nil})
		}
	case p.Is("GROUPING") && p.Peek().Is("SETS"):
		p.Take()
		count := 0
		sets = slices.Concat(enclosed(p, func() [][]int {
			element := p.groupingElement(s)
			count += len(element)
			p.allowsSets(count)
			return element
		})...)
	default:
		sets = [][]int{keys()}
	}
	return sets
}

// enclosed passes over a word, and reads the list in parentheses after it.
func enclosed[T any](p *parser, element func() T) []T {
	p.Take()
	p.expect("(")
	defer p.expect(")")
	return list(p, element)
}

// keys adds a key to s.GroupBy, or any number in parentheses, and returns their places.
func (p *parser) keys(s *Query) (places []int) {
	key := func() int {
		s.GroupBy = append(s.GroupBy, p.key())
		return len(s.GroupBy) - 1
	}
	if !p.atTuple() {
		return []int{key()}
	}
	p.Take()
	if !p.Is(")") {
		places = list(p, key)
	}
	p.expect(")")
	return places
}

// atTuple tells (a, b) and () from an expression that starts with a parenthesis.
func (p *parser) atTuple() bool {
	ahead := p.Scanner
	if !ahead.Accept("(") || ahead.Is("SELECT") {
		return false
	}
	for open, isEmpty := 1, true; ahead.Kind != lex.End && ahead.Kind != lex.Invalid; isEmpty = false {
		switch at := ahead.Take(); {
		case at.Is("("), at.Is("["), at.Is("{"):
			open++
		case open == 1 && (at.Is(",") || at.Is(")")):
			return at.Is(",") || isEmpty
		case at.Is(")"), at.Is("]"), at.Is("}"):
			open--
		}
	}
	return false
}
