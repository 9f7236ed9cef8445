package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// quick runs package regexp's program on ASCII text by plain backtracking. On the
// short values and simple patterns of an import, that is several times faster than
// the package's own engines, and allocates nothing. It gives up after a number of
// steps in proportion to the text, so no pattern takes more than linear time.
type quick struct {
	ops      []op
	start    uint32
	anchored bool
	first    *byteSet // that a match can begin with
	lead     *byteSet // of a loop that it begins with, which tries all later starts in its run

	text   []byte
	places []int
	steps  int // left; negative once it has given up
}

type byteSet [256]bool

type op struct {
	syntax.Inst
	takes *byteSet // of an instruction that takes a character, or of a greedy loop over one
	next  *byteSet // that can follow such a loop
}

const mostOps = 256

// newQuick returns nil for a program that is too large to be worth preparing.
func newQuick(prog *syntax.Prog, groups int) *quick {
	if len(prog.Inst) > mostOps {
		return nil
	}
	q := &quick{ops: make([]op, len(prog.Inst)), start: uint32(prog.Start), places: make([]int, 2*groups+2)}
	for pc, inst := range prog.Inst {
		q.ops[pc].Inst = inst
		if inst.Op >= syntax.InstRune {
			q.ops[pc].Op, q.ops[pc].takes = syntax.InstRune, new(byteSet)
			for c := range rune(utf8.RuneSelf) {
				q.ops[pc].takes[c] = inst.MatchRune(c)
			}
		}
	}
	for pc := range q.ops {
		if o := &q.ops[pc]; o.Op == syntax.InstAlt && q.ops[o.Out].Op == syntax.InstRune && q.ops[o.Out].Out == uint32(pc) {
			o.takes, o.next = q.ops[o.Out].takes, q.firstBytes(o.Arg)
		}
	}
	q.first, q.anchored = q.firstBytes(q.start), prog.StartCond()&syntax.EmptyBeginText != 0
	o := &q.ops[q.start]
	for o.Op == syntax.InstCapture {
		o = &q.ops[o.Out]
	}
	if o.Op == syntax.InstAlt || o.Op == syntax.InstRune && q.ops[o.Out].takes == o.takes {
		q.lead = o.takes
	}
	return q
}

// firstBytes returns the bytes before which the program may match from pc on.
func (q *quick) firstBytes(pc uint32) *byteSet {
	set, seen := new(byteSet), make([]bool, len(q.ops))
	for pending := []uint32{pc}; len(pending) > 0; pending = pending[1:] {
		switch o := &q.ops[pending[0]]; {
		case seen[pending[0]], o.Op == syntax.InstFail:
		case o.Op == syntax.InstEmptyWidth && syntax.EmptyOp(o.Arg)&syntax.EmptyEndText != 0:
		case o.Op == syntax.InstMatch, o.Op == syntax.InstRune:
			for c := range set {
				set[c] = set[c] || o.takes == nil || o.takes[c]
			}
		case o.Op == syntax.InstAlt:
			pending = append(pending, o.Out, o.Arg)
		default:
			pending = append(pending, o.Out)
		}
		seen[pending[0]] = true
	}
	return set
}

// begin starts on a text.
func (q *quick) begin(text []byte) {
	const stepsPerByte, mostSteps = 16, 1 << 16 // which also bounds the stack
	q.text, q.steps = text, min(stepsPerByte*(len(text)+len(q.ops)), mostSteps)
}

func (q *quick) gaveUp() bool { return q.steps < 0 }

// find fills places with the first match from an offset on. Its answer is void if it gave up.
func (q *quick) find(from int) bool {
	for i := range q.places {
		q.places[i] = -1
	}
	text, first := q.text, q.first
	for at := from; at <= len(text) && !q.gaveUp() && (at == 0 || !q.anchored); at++ {
		for !q.anchored && at < len(text) && !first[text[at]] {
			at++
		}
		q.places[0] = at
		if q.run(q.start, at) {
			return true
		}
		for lead := q.lead; lead != nil && at < len(text) && lead[text[at]]; {
			at++
		}
	}
	return false
}

func (q *quick) run(pc uint32, at int) bool {
	for text := q.text; ; {
		o := &q.ops[pc]
		switch pc = o.Out; o.Op {
		case syntax.InstRune:
			if at >= len(text) || !o.takes[text[at]] {
				return false
			}
			at++
		case syntax.InstAlt:
			q.steps--
			if q.gaveUp() {
				return false
			}
			if o.takes != nil {
				return q.loop(o, at)
			}
			if q.run(o.Out, at) {
				return true
			}
			pc = o.Arg
		case syntax.InstCapture:
			before := q.places[o.Arg]
			q.places[o.Arg] = at
			if q.run(o.Out, at) {
				return true
			}
			q.places[o.Arg] = before
			return false
		case syntax.InstEmptyWidth:
			if !o.MatchEmptyWidth(runeAt(text, at-1), runeAt(text, at)) {
				return false
			}
		case syntax.InstMatch:
			q.places[1] = at
			return true
		case syntax.InstFail:
			return false
		}
	}
}

// loop takes as many characters as it can, and then gives them back one by one.
func (q *quick) loop(o *op, from int) bool {
	text, takes, next, at := q.text, o.takes, o.next, from
	for at < len(text) && takes[text[at]] {
		at++
	}
	for q.steps -= at - from; at >= from && !q.gaveUp(); at-- {
		if (at == len(text) || next[text[at]]) && q.run(o.Arg, at) {
			return true
		}
	}
	return false
}

func runeAt(text []byte, at int) rune {
	if at < 0 || at >= len(text) {
		return -1
	}
	return rune(text[at])
}
