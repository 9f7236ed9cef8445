package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["fields"] = func() {
		const results = " (found, rows, stop int)"
		for _, set := range []byteSet{narrow{}, wide{}} {
			set.function("bareFields", "func(ends []uint32, text []byte, from int, delimiter uint64)"+results)
			fieldEnds(set, nil)
			set.function("quotedFields", "func(ends []uint32, text []byte, from int, delimiter, quote, escape uint64)"+results)
			fieldEnds(set, quotedBytes)
		}
	}
}

// A byteSet is the instructions for a window of 64 bytes.
type byteSet interface {
	function(name, signature string)
	broadcast(r Register) VecVirtual
	// equal returns the bitmap of the bytes that are any of the given ones.
	equal(window Mem, to ...VecVirtual) GPVirtual
	// table loads 64 bytes, of which each 16 are the same.
	table(data []byte) VecVirtual
	// among returns the bitmap of the bytes that any of some tables has at their low four bits.
	among(window Mem, tables ...VecVirtual) GPVirtual
	// atMost returns the bitmap of the bytes that do not exceed the given one.
	atMost(window Mem, limit VecVirtual) GPVirtual
	// list writes the places of the set bits, plus at, and perhaps up to 15 more numbers.
	list(out Register, bitmap, at GPVirtual)
}

type narrow struct{}

func (narrow) function(name, signature string) { function(name, signature) }

func (narrow) broadcast(r Register) VecVirtual { return broadcast(r, 1) }

func (narrow) equal(window Mem, to ...VecVirtual) GPVirtual {
	return byHalves(window, func(half Mem, found VecVirtual) {
		other := YMM()
		VPCMPEQB(half, to[0], found)
		for _, next := range to[1:] {
			VPCMPEQB(half, next, other)
			VPOR(other, found, found)
		}
	})
}

func (narrow) table(data []byte) VecVirtual { return load(constants(newLabel("table"), data[:32])()) }

func (narrow) among(window Mem, tables ...VecVirtual) GPVirtual {
	return byHalves(window, func(half Mem, found VecVirtual) {
		text, other := load(half), YMM()
		VPSHUFB(text, tables[0], found)
		VPCMPEQB(text, found, found)
		for _, next := range tables[1:] {
			VPSHUFB(text, next, other)
			VPCMPEQB(text, other, other)
			VPOR(other, found, found)
		}
	})
}

func (narrow) atMost(window Mem, limit VecVirtual) GPVirtual {
	return byHalves(window, func(half Mem, found VecVirtual) {
		VPMAXUB(half, limit, found)
		VPCMPEQB(found, limit, found)
	})
}

// byHalves returns the bitmap of the bytes that a test finds in each half of a window.
func byHalves(window Mem, test func(half Mem, found VecVirtual)) GPVirtual {
	halves := []GPVirtual{GP64(), GP64()}
	for half, bitmap := range halves {
		found := YMM()
		test(window.Offset(32*half), found)
		VPMOVMSKB(found, bitmap.As32())
	}
	SHLQ(U8(32), halves[1])
	ORQ(halves[1], halves[0])
	return halves[0]
}

func (narrow) list(out Register, bitmap, at GPVirtual) {
	place, more := GP64(), newLabel("more")
	Label(more)
	for i := range 8 {
		TZCNTQ(bitmap, place)
		ADDL(at.As32(), place.As32())
		MOVL(place.As32(), Mem{Base: out, Disp: 4 * i})
		BLSRQ(bitmap, bitmap)
	}
	LEAQ(Mem{Base: out, Disp: 32}, out)
	JNZ(LabelRef(more))
}

type wide struct{}

func (wide) function(name, signature string) { wideFunction(name, signature) }

func (wide) broadcast(r Register) VecVirtual { return wideBroadcast(r, 1) }

func (wide) equal(window Mem, to ...VecVirtual) GPVirtual {
	text, found, other, bitmap := wideLoad(window), K(), K(), GP64()
	VPCMPEQB(text, to[0], found)
	for _, next := range to[1:] {
		VPCMPEQB(text, next, other)
		KORQ(other, found, found)
	}
	KMOVQ(found, bitmap)
	return bitmap
}

func (wide) table(data []byte) VecVirtual { return wideConstant(data) }

func (wide) among(window Mem, tables ...VecVirtual) GPVirtual {
	text, entries, found, other, bitmap := wideLoad(window), ZMM(), K(), K(), GP64()
	VPSHUFB(text, tables[0], entries)
	VPCMPEQB(text, entries, found)
	for _, next := range tables[1:] {
		VPSHUFB(text, next, entries)
		VPCMPEQB(text, entries, other)
		KORQ(other, found, found)
	}
	KMOVQ(found, bitmap)
	return bitmap
}

func (wide) atMost(window Mem, limit VecVirtual) GPVirtual {
	found, bitmap := K(), GP64()
	VPCMPUB(isNotBelow, window, limit, found)
	KMOVQ(found, bitmap)
	return bitmap
}

func (wide) list(out Register, bitmap, at GPVirtual) {
	places, sixteen, first, set, more := wideConstant(counting(64)), ZMM(), wideBroadcast(at, 4), K(), newLabel("more")
	KMOVQ(bitmap, set)
	VPCOMPRESSB(places, set, places)
	POPCNTQ(bitmap, bitmap)
	Label(more)
	VPMOVZXBD(places.AsX(), sixteen)
	VPADDD(first, sixteen, sixteen)
	VMOVDQU32(sixteen, Mem{Base: out})
	VALIGNQ(U8(2), places, places, places)
	ADDQ(U8(64), out)
	SUBQ(U8(16), bitmap)
	JG(LabelRef(more))
}

func byteParam(set byteSet, name string) VecVirtual { return set.broadcast(Load(Param(name), GP64())) }

func byteConstant(set byteSet, value byte) VecVirtual {
	r := GP64()
	MOVQ(U32(value), r)
	return set.broadcast(r)
}

// A quoting returns the bitmap of a window's quoted bytes, or jumps to stop.
type quoting func(window Mem, boundaries Register, stop LabelRef) Register

// fieldEnds takes whole windows from a field's start on, which is not byte 0.
func fieldEnds(set byteSet, newQuoting func(byteSet) quoting) {
	delimiter, lf, cr := byteParam(set, "delimiter"), byteConstant(set, '\n'), byteConstant(set, '\r')
	var quoted quoting
	if newQuoting != nil {
		quoted = newQuoting(set)
	}
	text, at, last := base("text"), Load(Param("from"), GP64()).(GPVirtual), length("text")
	found, rows, loop, stop := zero(), zero(), newLabel("loop"), newLabel("stop")
	SUBQ(U8(64), last)
	Label(loop)
	CMPQ(at, last)
	JGT(LabelRef(stop))
	window := text.Idx(at, 1)
	var inside Register
	if quoted != nil {
		inside = quoted(window, set.equal(window, lf, cr, delimiter), LabelRef(stop))
	}
	rowEnds := set.equal(window.Offset(-1), cr)
	ANDNQ(set.equal(window, lf), rowEnds, rowEnds)
	ORQ(set.equal(window, cr), rowEnds)
	separators := set.equal(window, delimiter)
	ORQ(rowEnds, separators)
	if quoted != nil {
		ANDNQ(rowEnds, inside, rowEnds)
		ANDNQ(separators, inside, separators)
	}
	POPCNTQ(rowEnds, rowEnds)
	ADDQ(rowEnds, rows)
	out := base("ends")
	LEAQ(out.Idx(found, 4), out.Base)
	POPCNTQ(separators, rowEnds)
	ADDQ(rowEnds, found)
	set.list(out.Base, separators, at)
	ADDQ(U8(64), at)
	JMP(LabelRef(loop))
	Label(stop)
	finish(found, rows, at)
}

// quotedBytes lets each quote open or close in turn. That is right as long as
// quotes open after a separator and close before one, or are doubled, and nothing
// is escaped; any other window is left to Go.
func quotedBytes(set byteSet) quoting {
	quote, escape := byteParam(set, "quote"), byteParam(set, "escape")
	ones := byteConstant(set, 0xff)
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
	return func(window Mem, boundaries Register, stop LabelRef) Register {
		quotes, spare := set.equal(window, quote), GP64()
		inside := betweenQuotes(quotes, wasInside, ones)
		ORQ(quotes, boundaries)
		ANDNQ(quotes, inside, spare)
		ANDNQ(shiftIn(spare, wasCloser), boundaries, spare)
		JNZ(stop)
		ANDNQ(quotes, shiftIn(boundaries, wasBoundary), spare)
		ANDNQ(set.equal(window, escape), quotes, quotes)
		ORQ(quotes, spare)
		TESTQ(inside, spare)
		JNZ(stop)
		return inside
	}
}

// betweenQuotes returns the bitmap of the bytes from each opening quote up to its closing one.
// wasInside has the last bit of the window before in all of its own, and ones has all bits set.
func betweenQuotes(quotes Register, wasInside Op, ones VecVirtual) GPVirtual {
	inside, product := GP64(), XMM()
	VMOVQ(quotes, product)
	VPCLMULQDQ(U8(0), ones.AsX(), product, product) // each bit becomes the parity of those up to it
	VMOVQ(product, inside)
	XORQ(wasInside, inside)
	MOVQ(inside, wasInside)
	SARQ(U8(63), wasInside)
	return inside
}
