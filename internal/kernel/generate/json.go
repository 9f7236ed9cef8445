package main

import (
	"bytes"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["json"] = func() {
		for _, set := range []byteSet{narrow{}, wide{}} {
			set.function("jsonTokens", "func(tokens []uint32, text []byte, from int, state *[4]uint64) (found, stop int)")
			jsonTokens(set)
		}
	}
}

// jsonTokens takes whole windows. The words of its state are those of a jsonState.
func jsonTokens(set byteSet) {
	tableOf := func(chars string) VecVirtual { // which differ in their low four bits
		table := bytes.Repeat([]byte{0x80}, 16)
		for _, c := range []byte(chars) {
			table[c%16] = c
		}
		return set.table(bytes.Repeat(table, 4))
	}
	punctuation, spaces := []VecVirtual{tableOf("{}:,"), tableOf("[]")}, tableOf(" \t\n\r")
	quote, backslash, ones := byteConstant(set, '"'), byteConstant(set, '\\'), byteConstant(set, 0xff)
	lastControl, usualEscapes := byteConstant(set, 0x1f), tableOf(`"\/fnt`)
	state := Mem{Base: Load(Param("state"), GP64())}
	wasInside, isEscaped, wasClosed, unusual := GP64(), GP64(), state.Offset(16), state.Offset(24)
	MOVQ(state, wasInside)
	MOVQ(state.Offset(8), isEscaped)
	text, at, last := base("text"), Load(Param("from"), GP64()).(GPVirtual), length("text")
	found, loop, stop := zero(), newLabel("loop"), newLabel("stop")
	SUBQ(U8(64), last)
	Label(loop)
	CMPQ(at, last)
	JGT(LabelRef(stop))
	window := text.Idx(at, 1)

	escaped, closers := escapedBytes(set.equal(window, backslash), isEscaped), set.equal(window, quote)
	ANDNQ(closers, escaped, closers)
	ANDNQ(escaped, set.among(window, usualEscapes), escaped)
	ORQ(escaped, unusual)
	inside := betweenQuotes(closers, wasInside, ones)
	ANDNQ(closers, inside, closers)

	// A sum carries the bit after each string across the spaces that follow.
	tokens, blank := GP64(), set.among(window, spaces)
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
	ANDNQ(set.among(window, punctuation...), inside, inside)
	ORQ(inside, tokens)

	out, count := base("tokens"), GP64()
	LEAQ(out.Idx(found, 4), out.Base)
	POPCNTQ(tokens, count)
	ADDQ(count, found)
	set.list(out.Base, tokens, at)
	ADDQ(U8(64), at)
	JMP(LabelRef(loop))
	Label(stop)
	MOVQ(wasInside, state)
	MOVQ(isEscaped, state.Offset(8))
	finish(found, at)
}

// escapedBytes returns the bitmap of the bytes that an odd number of backslashes precede. Those are
// every other byte of a run, and a sum clears the runs that start at odd places.
func escapedBytes(backslashes GPVirtual, carry GPVirtual) GPVirtual {
	follows, even, runs := GP64(), GP64(), GP64()
	ANDNQ(backslashes, carry, backslashes)
	LEAQ(Mem{Base: carry, Index: backslashes, Scale: 2}, follows)
	MOVQ(U64(0x5555555555555555), even)
	ANDNQ(backslashes, even, runs)
	ANDNQ(runs, follows, runs)
	XORL(carry.As32(), carry.As32())
	ADDQ(backslashes, runs)
	ADCQ(U8(0), carry)
	ADDQ(runs, runs)
	XORQ(even, runs)
	ANDQ(follows, runs)
	return runs
}
