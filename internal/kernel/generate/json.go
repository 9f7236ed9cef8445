package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["json"] = func() {
		for _, set := range []byteSet{narrow{}, wide{}} {
			set.function("jsonTokens", "func(tokens []uint32, text []byte, from int, state *[3]uint64) (found, stop int)")
			jsonTokens(set)
		}
	}
}

// jsonTokens takes whole windows. The words of its state are those of a jsonState.
func jsonTokens(set byteSet) {
	constants := func(chars string) (all []VecVirtual) {
		for _, c := range []byte(chars) {
			all = append(all, byteConstant(set, c))
		}
		return all
	}
	punctuation, spaces, special := constants("{}[]:,"), constants(" \t\n\r"), constants("\"\\\x1f")
	quote, backslash, lastControl := special[0], special[1], special[2]
	state := Mem{Base: Load(Param("state"), GP64())}
	wasInside, isEscaped, wasClosed := state, state.Offset(8), state.Offset(16)
	text, at, last := base("text"), Load(Param("from"), GP64()).(GPVirtual), length("text")
	found, loop, stop := zero(), newLabel("loop"), newLabel("stop")
	SUBQ(U8(64), last)
	Label(loop)
	CMPQ(at, last)
	JGT(LabelRef(stop))
	window := text.Idx(at, 1)

	closers := escapedBytes(set.equal(window, backslash), isEscaped)
	ANDNQ(set.equal(window, quote), closers, closers)
	inside := betweenQuotes(closers, wasInside)
	ANDNQ(closers, inside, closers)

	// A sum carries the bit after each string across the spaces that follow.
	tokens, blank := GP64(), set.equal(window, spaces...)
	LEAQ(Mem{Base: closers, Index: closers, Scale: 1}, tokens)
	ORQ(wasClosed, tokens)
	SHRQ(U8(63), closers)
	ADDQ(blank, tokens)
	ADCQ(U8(0), closers)
	MOVQ(closers, wasClosed)
	ANDNQ(tokens, blank, tokens)

	controls := set.atMost(window, lastControl)
	ANDQ(inside, controls)
	ORQ(controls, tokens)
	ANDNQ(set.equal(window, punctuation...), inside, inside)
	ORQ(inside, tokens)

	out, count := base("tokens"), GP64()
	LEAQ(out.Idx(found, 4), out.Base)
	POPCNTQ(tokens, count)
	ADDQ(count, found)
	set.list(out.Base, tokens, at)
	ADDQ(U8(64), at)
	JMP(LabelRef(loop))
	Label(stop)
	finish(found, at)
}

// escapedBytes returns the bitmap of the bytes that an odd number of backslashes precede. Those are
// every other byte of a run, and a sum clears the runs that start at odd places.
func escapedBytes(backslashes GPVirtual, carry Mem) GPVirtual {
	follows, even, runs, next := GP64(), GP64(), GP64(), zero()
	MOVQ(carry, follows)
	ANDNQ(backslashes, follows, backslashes)
	LEAQ(Mem{Base: follows, Index: backslashes, Scale: 2}, follows)
	MOVQ(U64(0x5555555555555555), even)
	ANDNQ(backslashes, even, runs)
	ANDNQ(runs, follows, runs)
	ADDQ(backslashes, runs)
	ADCQ(U8(0), next)
	MOVQ(next, carry)
	ADDQ(runs, runs)
	XORQ(even, runs)
	ANDQ(follows, runs)
	return runs
}
