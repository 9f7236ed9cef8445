package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// An automaton tells whether ASCII text has a match, with one table look-up a byte.
// Each state is the set of places that the program may have reached, and is made when
// a text first leads to it.
type automaton struct {
	*program
	states  []state
	next    [][utf8.RuneSelf]uint8 // by state and byte
	numbers map[placeSet]uint8
}

type placeSet [mostOps / 64]uint64

func (s *placeSet) has(pc uint32) bool { return s[pc/64]>>(pc%64)&1 != 0 }

type state struct {
	places   placeSet
	endMatch bool // whether a text that ends here has a match
}

// The numbers below firstState end a search, or interrupt it.
const (
	unmade = iota
	matched
	failed
	tooMany
	firstState
)

// newAutomaton returns nil for a program that looks at lines or words.
func newAutomaton(p *program) *automaton {
	for _, o := range p.ops {
		if o.Op == syntax.InstEmptyWidth && syntax.EmptyOp(o.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
			return nil
		}
	}
	a := &automaton{program: p, states: make([]state, firstState), numbers: map[placeSet]uint8{}}
	a.next = make([][utf8.RuneSelf]uint8, firstState)
	var places placeSet
	if a.reach(&places, p.start, syntax.EmptyBeginText) {
		return nil // every text matches, which any way finds at once
	}
	a.number(places)
	return a
}

// reach adds the places that follow pc without a byte, and reports whether one is the match.
func (a *automaton) reach(places *placeSet, pc uint32, context syntax.EmptyOp) bool {
	if places.has(pc) {
		return false
	}
	places[pc/64] |= 1 << (pc % 64)
	switch o := &a.ops[pc]; o.Op {
	case syntax.InstMatch:
		return true
	case syntax.InstRune, syntax.InstFail:
		return false
	case syntax.InstAlt:
		return a.reach(places, o.Out, context) || a.reach(places, o.Arg, context)
	case syntax.InstEmptyWidth:
		return syntax.EmptyOp(o.Arg)&^context == 0 && a.reach(places, o.Out, context)
	default:
		return a.reach(places, o.Out, context)
	}
}

func (a *automaton) number(places placeSet) uint8 {
	if number, ok := a.numbers[places]; ok {
		return number
	}
	number := uint8(len(a.states))
	if int(number) != len(a.states) {
		return tooMany
	}
	s := state{places: places}
	var atEnd placeSet
	for pc := range uint32(len(a.ops)) {
		s.endMatch = s.endMatch || places.has(pc) && a.reach(&atEnd, pc, syntax.EmptyEndText)
	}
	a.states, a.next, a.numbers[places] = append(a.states, s), append(a.next, [utf8.RuneSelf]uint8{}), number
	return number
}

// follow returns the state after a byte.
func (a *automaton) follow(from uint8, c byte) uint8 {
	var places placeSet
	for pc := range uint32(len(a.ops)) {
		if o := &a.ops[pc]; a.states[from].places.has(pc) && o.Op == syntax.InstRune && o.class.bytes.Has(c) && a.reach(&places, o.Out, 0) {
			return matched
		}
	}
	if !a.anchored {
		a.reach(&places, a.start, 0) // which cannot match at once, or every text would
	}
	if places == (placeSet{}) {
		return failed
	}
	return a.number(places)
}

// match leaves open an empty text, one that is not ASCII, and one that needs too many states.
func (a *automaton) match(text []byte) (found, decided bool) {
	at, table := uint8(firstState), a.next
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false, false
		}
		next := table[at][c]
		if next < firstState {
			if next == unmade {
				next = a.follow(at, c)
				table = a.next
				table[at][c] = next
			}
			if next < firstState {
				return next == matched, next != tooMany
			}
		}
		at = next
	}
	return a.states[at].endMatch, len(text) > 0
}
