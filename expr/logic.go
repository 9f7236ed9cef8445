package expr

import (
	"slices"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A connective is AND or OR. They differ in which value decides a row.
type connective struct {
	name     string
	decisive bool
}

var conjunction, disjunction = connective{"and", false}, connective{"or", true}

func bindAnd(e *sql.Expr, args []*node) (*node, error) { return conjunction.bind(e, args) }

func bindOr(e *sql.Expr, args []*node) (*node, error) { return disjunction.bind(e, args) }

// condition reads a node as a truth value. A number is TRUE unless it is zero.
func condition(n *node) (*node, error) {
	switch f := familyOf(n.typ); {
	case f == booleans && n.kind != sql.KindColumn:
		return n, nil
	case f == booleans, f == nulls, f.numeric(), isTextLiteral(n):
		return compare(n.source, "!=", n, constant(n.source, boolean, false))
	}
	return nil, n.source.Errorf("expected a condition, found a value of type %s", format.TypeName(n.typ))
}

func (c connective) bind(e *sql.Expr, args []*node) (*node, error) {
	for i, arg := range args {
		var err error
		if args[i], err = condition(arg); err != nil {
			return nil, err
		}
	}
	return c.join(e, args), nil
}

// operands returns what n joins with c, which may be just n.
func (c connective) operands(n *node) []*node {
	if n.name == c.name {
		return n.args
	}
	return []*node{n}
}

func (c connective) join(e *sql.Expr, conditions []*node) *node {
	var args []*node
	for _, n := range conditions {
		if !n.isConstant() || n.value != !c.decisive {
			args = append(args, c.operands(n)...)
		}
	}
	switch args = c.mergeSets(e, args); len(args) {
	case 0:
		return constant(e, boolean, !c.decisive)
	case 1:
		return args[0]
	}
	keepsNull := !slices.ContainsFunc(args, func(arg *node) bool {
		return !arg.keepsNull || !slices.Equal(arg.columns, args[0].columns)
	})
	return newCall(node{
		source: e, name: c.name, typ: boolean, args: args, keepsNull: keepsNull, run: c.run,
		judge: func(bounds boundsOf) outcomes { return c.judge(args, bounds) },
	})
}

// mergeSets replaces the tests of one operand against constants by a single test.
func (c connective) mergeSets(e *sql.Expr, args []*node) (merged []*node) {
	places, sets := map[string]int{}, make([][]*valueSet, len(args))
	for _, arg := range args {
		if arg.set == nil {
			merged = append(merged, arg)
			continue
		}
		key := arg.args[0].key()
		if _, seen := places[key]; !seen {
			places[key], merged = len(merged), append(merged, arg)
		}
		sets[places[key]] = append(sets[places[key]], arg.set)
	}
	for place, group := range sets {
		if quorum := len(group); quorum > 1 {
			if c.decisive {
				quorum = 1
			}
			merged[place] = membership(e, merged[place].args[0], overlap(group, quorum))
		}
	}
	return merged
}

func (c connective) run(s *Step) *vector.Vector {
	out := s.Result()
	open := out.Bits() // the rows that no operand has decided
	setAll(open, out.Len)
	var flip uint64 // makes a decisive bit 1
	if !c.decisive {
		flip = ^flip
	}
	for i := range s.args {
		if isEmpty(open) {
			break
		}
		v := s.argFor(i, open)
		for w, word := range v.Bits()[:len(open)] {
			word ^= flip
			if v.Valid != nil {
				word &= v.Valid[w]
			}
			open[w] &^= word
		}
		s.restrict(out, v.Valid)
	}
	if known := out.Valid; known != nil { // a row is NULL only if it is also open
		valid := s.buffer.Validity()
		valid.AndNot(open, known)
		valid.Not(valid, out.Len)
	}
	if c.decisive {
		open.Not(open, out.Len)
	}
	return out
}

func (c connective) judge(args []*node, bounds boundsOf) outcomes {
	decisive := outcomeOf(c.decisive)
	some, all := outcomes(0), mayBeAnything
	for _, arg := range args {
		possible := arg.outcomes(bounds)
		if possible == decisive {
			return decisive
		}
		some, all = some|possible, all&possible
	}
	return some&(decisive|mayBeNull) | all&decisive.negated()
}

func bindNot(e *sql.Expr, args []*node) (*node, error) {
	x, err := condition(args[0])
	if err != nil {
		return nil, err
	}
	return negate(e, x), nil
}

func negate(e *sql.Expr, x *node) *node {
	if x.set != nil {
		return membership(e, x.args[0], x.set.complement())
	}
	n := node{source: e, name: "not", typ: boolean, args: []*node{x}}
	n.judge = func(bounds boundsOf) outcomes { return x.outcomes(bounds).negated() }
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		out.Bits().Not(args[0].Bits(), out.Len)
		return out
	})
}

func bindNullTest(e *sql.Expr, args []*node) (*node, error) {
	return nullTest(e, args[0], e.Name == sql.IsNull), nil
}

// nullTest tests whether x's being NULL is as wanted.
func nullTest(e *sql.Expr, x *node, wanted bool) *node {
	if x.isConstant() {
		return constant(e, boolean, x.isNull() == wanted)
	}
	n := node{source: e, name: sql.IsNotNull, typ: boolean, args: []*node{x}}
	if wanted {
		n.name = sql.IsNull
	}
	n.run = func(s *Step) *vector.Vector {
		out := s.Result()
		setAll(out.Bits(), out.Len)
		copy(out.Bits(), s.args[0].eval().Valid)
		if wanted {
			out.Bits().Not(out.Bits(), out.Len)
		}
		s.inherit(s.args[0])
		return out
	}
	n.judge = func(bounds boundsOf) outcomes {
		switch {
		case x.allNull(bounds):
			return outcomeOf(wanted)
		case x.boundsOn(bounds).NoNulls:
			return outcomeOf(!wanted)
		}
		return mayBeFalse | mayBeTrue
	}
	return newCall(n)
}
