package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["fields"] = func() {
		const results = " (found, rows, stop int)"
		function("bareFields", "func(ends []uint32, text []byte, from int, delimiter uint64)"+results)
		fieldEnds(nil)
		function("quotedFields", "func(ends []uint32, text []byte, from int, delimiter, quote, escape uint64)"+results)
		fieldEnds(quotedBytes)
	}
}

// A window is 64 bytes in two vectors.
type window [2]VecVirtual

func loadWindow(from Mem) window { return window{load(from), load(from.Offset(32))} }

func (w window) equal(to VecVirtual) window {
	return w.with(func(a, b, dst Op) { VPCMPEQB(a, b, dst) }, window{to, to})
}

// with applies an instruction to both halves. VPANDN gives w &^ other.
func (w window) with(instruction func(a, b, dst Op), other window) window {
	result := window{YMM(), YMM()}
	instruction(w[0], other[0], result[0])
	instruction(w[1], other[1], result[1])
	return result
}

// bitmap returns the top bit of each byte.
func (w window) bitmap() GPVirtual {
	low, high := GP64(), GP64()
	VPMOVMSKB(w[0], low.As32())
	VPMOVMSKB(w[1], high.As32())
	SHLQ(U8(32), high)
	ORQ(high, low)
	return low
}

func byteParam(name string) VecVirtual { return broadcast(Load(Param(name), GP64()), 1) }

// A quoting returns the bitmap of a window's quoted bytes, or jumps to stop.
type quoting func(text window, separators Register, stop LabelRef) Register

// fieldEnds takes whole windows from a field's start on, which is not byte 0.
func fieldEnds(newQuoting func() quoting) {
	ends, text, at, last := base("ends"), base("text"), Load(Param("from"), GP64()).(GPVirtual), length("text")
	delimiter, lf, cr := byteParam("delimiter"), splat(0x0a0a0a0a0a0a0a0a), splat(0x0d0d0d0d0d0d0d0d)
	found, rows, loop, stop := zero(), zero(), newLabel("loop"), newLabel("stop")
	var quoted quoting
	if newQuoting != nil {
		quoted = newQuoting()
	}
	SUBQ(U8(64), last)
	Label(loop)
	CMPQ(at, last)
	JGT(LabelRef(stop))
	bytes := loadWindow(text.Idx(at, 1))
	feeds, returns := bytes.equal(lf), bytes.equal(cr)
	breaks := feeds.with(VPANDN, loadWindow(text.Idx(at, 1).Offset(-1)).equal(cr)).with(VPOR, returns)
	var inside Register
	if quoted != nil {
		inside = quoted(bytes, feeds.with(VPOR, returns).with(VPOR, bytes.equal(delimiter)).bitmap(), LabelRef(stop))
	}
	rowEnds, separators := breaks.bitmap(), breaks.with(VPOR, bytes.equal(delimiter)).bitmap()
	if quoted != nil {
		ANDNQ(rowEnds, inside, rowEnds)
		ANDNQ(separators, inside, separators)
	}
	POPCNTQ(rowEnds, rowEnds)
	ADDQ(rowEnds, rows)
	listBits(ends, found, separators, at)
	ADDQ(U8(64), at)
	JMP(LabelRef(loop))
	Label(stop)
	finish(found, rows, at)
}

// listBits appends the places of the set bits, plus at, eight at a time.
func listBits(list Mem, n Register, bitmap, at GPVirtual) {
	out, more := GP64(), newLabel("more")
	LEAQ(list.Idx(n, 4), out)
	count := GP64()
	POPCNTQ(bitmap, count)
	ADDQ(count, n)
	Label(more)
	for i := range 8 {
		TZCNTQ(bitmap, count)
		ADDL(at.As32(), count.As32())
		MOVL(count.As32(), Mem{Base: out, Disp: 4 * i})
		BLSRQ(bitmap, bitmap)
	}
	LEAQ(Mem{Base: out, Disp: 32}, out)
	JNZ(LabelRef(more))
}

// quotedBytes lets each quote open or close in turn. That is right as long as
// quotes open after a separator and close before one, or are doubled, and nothing
// is escaped; any other window is left to Go.
func quotedBytes() quoting {
	quote, escape := byteParam("quote"), byteParam("escape")
	// What the last byte of the window before was; wasInside fills its word.
	wasInside, wasCloser, wasBoundary := zero(), zero(), zero()
	INCQ(wasBoundary)
	shiftIn := func(bitmap, carry Register) Register {
		shifted := GP64()
		LEAQ(Mem{Base: carry, Index: bitmap, Scale: 2}, shifted)
		MOVQ(bitmap, carry)
		SHRQ(U8(63), carry)
		return shifted
	}
	return func(text window, boundaries Register, stop LabelRef) Register {
		isQuote, inside, spare := text.equal(quote), GP64(), GP64()
		quotes := isQuote.bitmap()
		MOVQ(quotes, inside)
		for shift := 1; shift < 64; shift *= 2 {
			MOVQ(inside, spare)
			SHLQ(U8(shift), spare)
			XORQ(spare, inside)
		}
		XORQ(wasInside, inside)
		MOVQ(inside, wasInside)
		SARQ(U8(63), wasInside)
		ORQ(quotes, boundaries)
		ANDNQ(quotes, inside, spare)
		ANDNQ(shiftIn(spare, wasCloser), boundaries, spare)
		JNZ(stop)
		ANDNQ(quotes, shiftIn(boundaries, wasBoundary), spare)
		ORQ(text.equal(escape).with(VPANDN, isQuote).bitmap(), spare)
		TESTQ(inside, spare)
		JNZ(stop)
		return inside
	}
}
