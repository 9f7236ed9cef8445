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
		function("jsonValues", "func(ends, starts []uint32, text []byte, prefix *[32]byte, size, kind int) (misses int)")
		jsonValues()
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

// jsonValues has a loop for each JSONKind.
func jsonValues() {
	const reach = 32 + 65
	ends, starts, n, text, last := base("ends"), base("starts"), length("starts"), base("text"), length("text")
	prefix, size := load(Mem{Base: Load(Param("prefix"), GP64())}), Load(Param("size"), GP64())
	kind, misses := Load(Param("kind"), GP64()), zero()
	SUBQ(U8(reach), last)
	for k, pass := range []func(text Mem) func(at GPVirtual, miss LabelRef){nil, passString, passNumber} {
		when(kind, k, func() {
			value := func(GPVirtual, LabelRef) {}
			if pass != nil {
				value = pass(text)
			}
			i, at, same, equal := zero(), GP64(), GP64(), YMM()
			loop, next, miss, stop := newLabel("loop"), newLabel("next"), newLabel("miss"), newLabel("stop")
			Label(loop)
			CMPQ(i, n)
			JGE(LabelRef(stop))
			MOVL(starts.Idx(i, 4), at.As32())
			CMPQ(at, last)
			JGT(LabelRef(miss))
			VPCMPEQB(text.Idx(at, 1), prefix, equal)
			VPMOVMSKB(equal, same.As32())
			NOTL(same.As32())
			BZHIQ(size, same, same)
			JNZ(LabelRef(miss))
			ADDQ(size, at)
			value(at, LabelRef(miss))
			Label(next)
			MOVL(at.As32(), ends.Idx(i, 4))
			INCQ(i)
			JMP(LabelRef(loop))
			Label(miss)
			XORL(at.As32(), at.As32())
			INCQ(misses)
			JMP(LabelRef(next))
			Label(stop)
			finish(misses)
		})
	}
	finish(misses)
}

func passString(text Mem) func(at GPVirtual, miss LabelRef) {
	quote, backslash, lastControl := byteConstant(narrow{}, '"'), byteConstant(narrow{}, '\\'), byteConstant(narrow{}, 0x1f)
	return func(at GPVirtual, miss LabelRef) {
		special := byHalves(text.Idx(at, 1), func(half Mem, found VecVirtual) {
			bytes, other := load(half), YMM()
			VPMINUB(bytes, lastControl, found)
			VPCMPEQB(bytes, found, found)
			for _, c := range []VecVirtual{quote, backslash} {
				VPCMPEQB(bytes, c, other)
				VPOR(other, found, found)
			}
		})
		TZCNTQ(special, special)
		JCS(miss)
		LEAQ(Mem{Base: at, Index: special, Scale: 1, Disp: 1}, at)
		CMPB(text.Idx(at, 1).Offset(-1), U8('"'))
		JNE(miss)
	}
}

func passNumber(text Mem) func(at GPVirtual, miss LabelRef) {
	naught, nine := byteConstant(narrow{}, '0'), byteConstant(narrow{}, 9)
	return func(at GPVirtual, miss LabelRef) {
		is, digits, count, values, least, whole := zero(), GP64(), GP64(), YMM(), YMM(), newLabel("whole")
		CMPB(text.Idx(at, 1), U8('-'))
		SETEQ(is.As8())
		ADDQ(is, at)
		VPSUBB(naught, load(text.Idx(at, 1)), values)
		VPMINUB(values, nine, least)
		VPCMPEQB(values, least, least)
		VPMOVMSKB(least, digits.As32())
		CMPB(text.Idx(at, 1), U8('0')) // which no digit may follow
		SETEQ(is.As8())
		ADDL(is.As32(), is.As32())
		TESTQ(is, digits)
		JNZ(miss)
		NOTQ(digits)
		run := func() {
			TZCNTQ(digits, count)
			JZ(miss)
			ADDQ(count, at)
		}
		run()
		CMPB(text.Idx(at, 1), U8('.'))
		JNE(LabelRef(whole))
		INCQ(at)
		INCQ(count)
		SARXQ(count, digits, digits)
		run()
		Label(whole)
	}
}
