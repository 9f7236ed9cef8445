package pattern

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/kernel"
)

// A program is package regexp's, with what a [Searcher] needs to take many bytes in one step.
// ^https?://([^/]+) becomes:
//
//	0 begin of text      3 stencil "://"    6 greedy loop over [^/]
//	1 stencil "http"     4 capture 2        7 capture 3
//	2 "s://" or else 3   5 class [^/]       8 match
type program struct {
	ops      []op
	start    uint32
	anchored bool
	prefix   []byte          // of each match
	dull     *kernel.ByteSet // the bytes that no match begins with
	lead     *kernel.ByteSet // of a loop that it begins with, which tries all later starts in its run
}

type op struct {
	syntax.Inst
	class *class // of a character, or of a loop over one

	stencil *kernel.Stencil // of this character and some that follow
	after   uint32          // where the stencil or the loop leads

	next       *kernel.ByteSet // that can follow a greedy loop
	dull       *kernel.ByteSet // that a lazy loop takes, and that cannot follow it
	possessive bool            // whether nothing can follow the loop but at its longest
	sure       bool            // whether each match passes this capture once, so that it is never undone
}

// A class is a set of characters.
type class struct {
	inst  syntax.Inst
	bytes *kernel.ByteSet // its ASCII characters, and the other bytes if it has all other characters
	mixed bool            // whether it may have only some of those
}

const mostOps = 256

// newProgram returns nil for an expression that is too large to be worth preparing.
func newProgram(tree *syntax.Regexp) *program {
	tree = tree.Simplify()
	prog, err := syntax.Compile(tree)
	if err != nil || len(prog.Inst) > mostOps {
		return nil
	}
	p := &program{ops: make([]op, len(prog.Inst)), start: uint32(prog.Start), anchored: prog.StartCond()&syntax.EmptyBeginText != 0}
	repeats := map[int]int{}
	countGroups(repeats, tree, 1)
	for pc, inst := range prog.Inst {
		p.ops[pc].Inst = inst
		p.ops[pc].sure = inst.Op == syntax.InstCapture && repeats[int(inst.Arg/2)] == 1
		if inst.Op >= syntax.InstRune {
			p.ops[pc].Op, p.ops[pc].class = syntax.InstRune, newClass(inst)
		}
	}
	for pc := range p.ops {
		switch o := &p.ops[pc]; o.Op {
		case syntax.InstRune:
			o.stencil, o.after = p.stencilAt(uint32(pc))
		case syntax.InstAlt:
			p.prepareLoop(uint32(pc))
		}
	}
	prefix, _ := prog.Prefix()
	first := p.firstBytes(p.start)
	p.prefix, p.lead = []byte(prefix), p.leadingLoop()
	p.dull = kernel.NewByteSet(func(c byte) bool { return !first.Has(c) })
	return p
}

// countGroups adds 1 for each group that a match passes once, and more for the others.
func countGroups(repeats map[int]int, tree *syntax.Regexp, weight int) {
	switch tree.Op {
	case syntax.OpCapture:
		repeats[tree.Cap] += weight
	case syntax.OpConcat:
	default:
		weight = 2
	}
	for _, sub := range tree.Sub {
		countGroups(repeats, sub, weight)
	}
}

func newClass(inst syntax.Inst) *class {
	n := len(inst.Rune)
	allWide := n > 1 && inst.Rune[n-2] <= utf8.RuneSelf && inst.Rune[n-1] == unicode.MaxRune
	return &class{
		inst: inst,
		bytes: kernel.NewByteSet(func(c byte) bool {
			return c < utf8.RuneSelf && inst.MatchRune(rune(c)) || c >= utf8.RuneSelf && allWide
		}),
		mixed: !allWide && n > 0 && (inst.Rune[n-1] >= utf8.RuneSelf || foldsCase(inst)),
	}
}

func foldsCase(inst syntax.Inst) bool { return syntax.Flags(inst.Arg)&syntax.FoldCase != 0 }

// mayStart reports whether a character of the class may begin with a byte.
func (c *class) mayStart(b byte) bool { return c.bytes.Has(b) || c.mixed && b >= utf8.RuneSelf }

// stencilAt joins the characters from pc on that are each fixed, or one range of ASCII.
func (p *program) stencilAt(pc uint32) (_ *kernel.Stencil, after uint32) {
	s := new(kernel.Stencil)
	for o := &p.ops[pc]; o.Op == syntax.InstRune && !foldsCase(o.Inst) && s.Room() >= utf8.UTFMax; o = &p.ops[pc] {
		if len(o.Rune) == 2 && o.Rune[1] < utf8.RuneSelf {
			s.Add(byte(o.Rune[0]), byte(o.Rune[1]))
		} else if len(o.Rune) != 1 || !addRune(s, o.Rune[0]) {
			break
		}
		pc = o.Out
	}
	if s.Len() == 0 {
		return nil, 0
	}
	return s, pc
}

// addRune refuses the character that also stands for bytes which are not UTF-8.
func addRune(s *kernel.Stencil, r rune) (ok bool) {
	if r == utf8.RuneError || !utf8.ValidRune(r) {
		return false
	}
	for _, c := range utf8.AppendRune(nil, r) {
		s.Add(c, c)
	}
	return true
}

// prepareLoop completes a choice that repeats one character.
func (p *program) prepareLoop(pc uint32) {
	repeats := func(body uint32) bool { return p.ops[body].Op == syntax.InstRune && p.ops[body].Out == pc }
	switch o := &p.ops[pc]; {
	case repeats(o.Out):
		o.class, o.after, o.next = p.ops[o.Out].class, o.Arg, p.firstBytes(o.Arg)
		o.possessive = true
		for c := range 256 {
			o.possessive = o.possessive && (!o.class.mayStart(byte(c)) || !o.next.Has(byte(c)))
		}
	case repeats(o.Arg):
		next := p.firstBytes(o.Out)
		o.class, o.after = p.ops[o.Arg].class, o.Out
		o.dull = kernel.NewByteSet(func(c byte) bool { return o.class.bytes.Has(c) && !next.Has(c) })
	}
}

// firstBytes returns the bytes before which the program may match from pc on. It has
// all bytes that are not ASCII, or none.
func (p *program) firstBytes(pc uint32) *kernel.ByteSet {
	var set [256]bool
	seen := make([]bool, len(p.ops))
	for pending := []uint32{pc}; len(pending) > 0; pending = pending[1:] {
		switch o := &p.ops[pending[0]]; {
		case seen[pending[0]], o.Op == syntax.InstFail:
		case o.Op == syntax.InstEmptyWidth && syntax.EmptyOp(o.Arg)&syntax.EmptyEndText != 0:
		case o.Op == syntax.InstMatch, o.Op == syntax.InstRune:
			for c := range set {
				set[c] = set[c] || o.class == nil || o.class.mayStart(byte(c))
			}
		case o.Op == syntax.InstAlt:
			pending = append(pending, o.Out, o.Arg)
		default:
			pending = append(pending, o.Out)
		}
		seen[pending[0]] = true
	}
	return kernel.NewByteSet(func(c byte) bool { return set[c] })
}

func (p *program) leadingLoop() *kernel.ByteSet {
	o := &p.ops[p.start]
	for o.Op == syntax.InstCapture {
		o = &p.ops[o.Out]
	}
	if o.Op == syntax.InstRune && p.ops[o.Out].class == o.class || o.Op == syntax.InstAlt && o.class != nil {
		return o.class.bytes
	}
	return nil
}
