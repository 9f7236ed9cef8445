package pattern

import (
	"regexp/syntax"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/kernel"
)

// This file runs a program by backtracking, on many strings at once. Each instruction moves
// a list of cursors, one for each string that is still on this path, and drops those that
// fail. A choice tries its first way on a copy of the list, and its second on those that then
// have no match. A cursor's Row is the number of the match that it looks for.

// search looks for each cursor's first match from its place on.
func (s *Searcher) search(cursors []kernel.Cursor) {
	p := s.program
	for len(cursors) > 0 && s.spend(len(cursors)) {
		switch {
		case p.anchored:
			s.capture(0, cursors)
			s.run(s.pastAnchor(), cursors)
			return
		case len(p.prefix) > 0:
			cursors = kernel.Seek(cursors, s.text, p.prefix)
		default:
			kernel.Skip(cursors, s.text, p.dull)
		}
		s.capture(0, cursors)
		cursors = s.try(p.start, cursors)
		if p.lead != nil {
			kernel.Skip(cursors, s.text, p.lead)
		}
		cursors = s.step(cursors, anyCharacter)
	}
}

// pastAnchor returns where to start an anchored program. A first match is looked for where its anchor holds.
func (s *Searcher) pastAnchor() uint32 {
	if o := &s.program.ops[s.program.start]; !s.want.All && o.Op == syntax.InstEmptyWidth && syntax.EmptyOp(o.Arg) == syntax.EmptyBeginText {
		return o.Out
	}
	return s.program.start
}

var anyCharacter = newClass(syntax.Inst{Op: syntax.InstRuneAny, Rune: []rune{0, utf8.MaxRune}})

// spend counts the work of one step, and reports whether the search may go on.
func (s *Searcher) spend(work int) bool {
	const perStep = 4
	s.budget -= work + perStep
	return s.budget >= 0
}

// run marks the matches that the cursors reach from an instruction. It overwrites the cursors.
func (s *Searcher) run(pc uint32, cursors []kernel.Cursor) {
	for len(cursors) > 0 && s.spend(len(cursors)) {
		o := &s.program.ops[pc]
		switch pc = o.Out; {
		case o.stencil != nil:
			cursors, pc = kernel.Expect(cursors, s.text, o.stencil), o.after
		case o.Op == syntax.InstRune:
			cursors = s.step(cursors, o.class)
		case o.possessive:
			s.stride(cursors, o.class)
			pc = o.after
		case o.next != nil:
			s.loopGreedily(o, cursors)
			return
		case o.dull != nil:
			s.skip(cursors, o.dull)
			cursors, pc = s.step(s.try(o.after, cursors), o.class), s.program.ops[o.Arg].Out
		case o.Op == syntax.InstAlt:
			cursors, pc = s.try(o.Out, cursors), o.Arg
		case o.sure:
			s.capture(int(o.Arg), cursors)
		case o.Op == syntax.InstCapture && s.wants(int(o.Arg)):
			s.tryCapture(o, cursors)
			return
		case o.Op == syntax.InstEmptyWidth:
			cursors = s.assert(syntax.EmptyOp(o.Arg), cursors)
		case o.Op == syntax.InstMatch:
			s.accept(cursors)
			return
		case o.Op == syntax.InstFail:
			return
		}
	}
}

// try is run that leaves the cursors in their places. It returns those that find no match.
func (s *Searcher) try(pc uint32, cursors []kernel.Cursor) []kernel.Cursor {
	const deepest, mostCursors = 1 << 12, 1 << 17
	if s.depth == deepest || len(s.stack) > mostCursors {
		s.budget = -1
	}
	base, before := len(s.stack), s.accepted
	s.stack = append(s.stack, cursors...)
	s.depth++
	s.run(pc, s.stack[base:])
	s.depth--
	s.stack = s.stack[:base]
	switch s.accepted - before {
	case 0:
		return cursors
	case len(cursors):
		return nil
	}
	matches := s.matches
	return keepIf(cursors, func(c kernel.Cursor) bool { return !matches[c.Row].found })
}

func (s *Searcher) accept(cursors []kernel.Cursor) {
	s.capture(1, cursors)
	s.accepted += len(cursors)
	matches := s.matches
	for i := range cursors {
		matches[cursors[i].Row].found = true
	}
}

func (s *Searcher) wants(place int) bool { return s.want.Groups>>min(place/2, 63)&1 != 0 }

// capture notes where the cursors are, if that place is wanted.
func (s *Searcher) capture(place int, cursors []kernel.Cursor) {
	if !s.wants(place) {
		return
	}
	places, width := s.places[place:], s.width
	for i := range cursors {
		places[int(cursors[i].Row)*width] = cursors[i].At
	}
}

// tryCapture goes on after a capture, and undoes it for the cursors that then fail.
func (s *Searcher) tryCapture(o *op, cursors []kernel.Cursor) {
	places := s.places[o.Arg:]
	for i, c := range cursors {
		cursors[i].Mark = places[int(c.Row)*s.width]
	}
	s.capture(int(o.Arg), cursors)
	for _, c := range s.try(o.Out, cursors) {
		places[int(c.Row)*s.width] = c.Mark
	}
}

// assert keeps the cursors that are at some edge of the text, a line or a word.
func (s *Searcher) assert(edge syntax.EmptyOp, cursors []kernel.Cursor) []kernel.Cursor {
	if edge == syntax.EmptyEndText {
		return keepIf(cursors, func(c kernel.Cursor) bool { return c.At == c.End })
	}
	return keepIf(cursors, func(c kernel.Cursor) bool { return edge&^s.edgesAt(c) == 0 })
}

// keepIf has no branch that depends on the test.
func keepIf(cursors []kernel.Cursor, test func(kernel.Cursor) bool) []kernel.Cursor {
	kept := 0
	for _, c := range cursors {
		cursors[kept] = c
		kept += int(kernel.Bit(test(c)))
	}
	return cursors[:kept]
}

func (s *Searcher) edgesAt(c kernel.Cursor) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if c.At > s.matches[c.Row].start {
		before = rune(s.text[c.At-1])
	}
	if c.At < c.End {
		after = rune(s.text[c.At])
	}
	return syntax.EmptyOpContext(before, after)
}

// step moves the cursors past one character of a class, and drops those that are at no such.
func (s *Searcher) step(cursors []kernel.Cursor, of *class) []kernel.Cursor {
	kept, text, set := 0, s.text, of.bytes
	for _, c := range cursors {
		if c.At == c.End {
			continue
		}
		size, has := uint32(1), set.Has(text[c.At])
		if text[c.At] >= utf8.RuneSelf {
			size, has = of.starts(text[c.At:c.End])
		}
		c.At += size
		cursors[kept] = c
		kept += int(kernel.Bit(has))
	}
	return cursors[:kept]
}

// starts returns the size of the first character of a text, and whether the class has it.
func (c *class) starts(text []byte) (size uint32, has bool) {
	r, n := utf8.DecodeRune(text)
	return uint32(n), c.bytes.Has(text[0]) || c.mixed && text[0] >= utf8.RuneSelf && c.inst.MatchRune(r)
}

func (s *Searcher) skip(cursors []kernel.Cursor, set *kernel.ByteSet) {
	const bytesPerStep = 4
	s.budget -= kernel.Skip(cursors, s.text, set) / bytesPerStep
}

// stride moves the cursors past as many characters of a class as they can.
func (s *Searcher) stride(cursors []kernel.Cursor, over *class) {
	s.skip(cursors, over.bytes)
	for i := 0; over.mixed && i < len(cursors); i++ {
		for c := &cursors[i]; c.At < c.End; s.budget-- {
			size, has := over.starts(s.text[c.At:c.End])
			if !has {
				break
			}
			c.At += size
		}
	}
}

// loopGreedily takes as many characters as it can, and then gives them back.
func (s *Searcher) loopGreedily(o *op, cursors []kernel.Cursor) {
	for i := range cursors {
		cursors[i].Mark = cursors[i].At
	}
	s.stride(cursors, o.class)
	for len(cursors) > 0 && s.spend(len(cursors)) {
		cursors = s.giveBack(s.try(o.after, cursors), o.next)
	}
}

// giveBack moves the cursors back to a character that begins with one of some bytes. It drops
// those that have none from their Mark on.
func (s *Searcher) giveBack(cursors []kernel.Cursor, next *kernel.ByteSet) []kernel.Cursor {
	kept := 0
	for _, c := range cursors {
		taken := s.text[c.Mark:c.At]
		at := len(taken) - 1
		for at >= 0 && !next.Has(taken[at]) {
			at--
		}
		s.budget -= len(taken) - at
		if at < 0 {
			continue
		}
		_, size := utf8.DecodeLastRune(taken[:at+1])
		c.At = c.Mark + uint32(at+1-size)
		cursors[kept] = c
		kept++
	}
	return cursors[:kept]
}
