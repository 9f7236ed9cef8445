package main

import (
	"bytes"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["strings"] = func() {
		concatenate()
		packStrings()
		spansEqual()
		prefixes()
		contains()
		repeatsEvery()
	}
}

// firstBytes returns the address from which a vector has ones in its first n bytes,
// once n is subtracted. n is at most 64.
func firstBytes(name string) Mem {
	return constants(name, append(bytes.Repeat([]byte{0xff}, 64), make([]byte, 64)...))().Offset(64)
}

// lastStart returns the last offset in a slice parameter that has size bytes from it
// on, which is negative if there is none.
func lastStart(param string, size int) Register {
	last := length(param)
	SUBQ(U8(size), last)
	return last
}

// concatenate moves 16 or 64 bytes at a time, which the next span overwrites. It loads the
// spans that come later early, and leaves the last ones and any that is near an end.
func concatenate() {
	const ahead = 16
	function("concatenate", "func(dst, src []byte, starts, ends []uint32, at, step int) (spans, end int)")
	selector := Load(Param("step"), GP64())
	for _, step := range []int{16, 64} {
		when(selector, step, func() {
			dst, src, starts, ends, at := base("dst"), base("src"), base("starts"), base("ends"), Load(Param("at"), GP64())
			lastIn, lastOut, spans, stop := lastStart("src", step), lastStart("dst", step), length("starts"), newLabel("stop")
			i, span, more := zero(), newLabel("span"), newLabel("more")
			SUBQ(U8(ahead), spans)
			Label(span)
			CMPQ(i, spans)
			JGE(LabelRef(stop))
			from, end, next := GP64(), GP64(), GP64()
			MOVL(starts.Idx(i, 4).Offset(4*ahead), from.As32())
			PREFETCHT0(src.Idx(from, 1))
			if step == 64 {
				PREFETCHT0(src.Idx(from, 1).Offset(63))
			}
			MOVL(starts.Idx(i, 4), from.As32())
			MOVL(ends.Idx(i, 4), end.As32())
			CMPQ(end, lastIn)
			JG(LabelRef(stop))
			MOVQ(end, next)
			SUBQ(from, next)
			JB(LabelRef(stop))
			ADDQ(at, next)
			CMPQ(next, lastOut)
			JG(LabelRef(stop))
			Label(more)
			for offset := 0; offset < step; offset += 32 {
				v := vectorOf(min(step, 32))
				VMOVDQU(src.Idx(from, 1).Offset(offset), v)
				VMOVDQU(v, dst.Idx(at, 1).Offset(offset))
			}
			ADDQ(U8(step), at)
			ADDQ(U8(step), from)
			CMPQ(from, end)
			JB(LabelRef(more))
			MOVQ(next, at)
			INCQ(i)
			JMP(LabelRef(span))
			Label(stop)
			finish(i, at)
		})
	}
	finish(zero(), Load(Param("at"), GP64()))
}

// packStrings also stops where it would read past the end.
func packStrings() {
	function("packStrings", "func(dst []uint64, stride int, src []byte, starts, ends []uint32) int")
	dst, stride, src, starts, ends := base("dst"), Load(Param("stride"), GP64()), base("src"), base("starts"), base("ends")
	masks, last, stop := firstBytes("packMasks"), lastStart("src", 16), newLabel("stop")
	done := eachBlock(length("starts"), 1, func(i Register) {
		start, size, text := GP64(), GP64(), XMM()
		MOVL(starts.Idx(i, 4), start.As32())
		MOVL(ends.Idx(i, 4), size.As32())
		SUBL(start.As32(), size.As32())
		CMPL(size.As32(), U8(16))
		JAE(LabelRef(stop))
		CMPQ(start, last)
		JG(LabelRef(stop))
		VMOVDQU(src.Idx(start, 1), text)
		MOVQ(size, start)
		NEGQ(start)
		VPAND(masks.Idx(start, 1), text, text)
		VPINSRB(U8(15), size.As32(), text, text)
		VMOVDQU(text, dst)
		ADDQ(stride, dst.Base)
	})
	Label(stop)
	finish(done)
}

// spansEqual takes 64 bytes at a time. It stops at a pair that differs, or for which
// it would read past an end.
func spansEqual() {
	function("spansEqual", "func(a, b []byte, inA, inB, lengths []uint32) int")
	lastA, lastB, stop := lastStart("a", 64), lastStart("b", 64), newLabel("stop")
	a, b, masks := base("a"), base("b"), firstBytes("spanMasks")
	done := eachBlock(length("lengths"), 1, func(i Register) {
		atA, atB, left, block, more, next := GP64(), GP64(), GP64(), newLabel("block"), newLabel("more"), newLabel("next")
		MOVL(base("inA").Idx(i, 4), atA.As32())
		MOVL(base("inB").Idx(i, 4), atB.As32())
		MOVL(base("lengths").Idx(i, 4), left.As32())
		NEGQ(left)
		Label(block)
		CMPQ(atA, lastA)
		JG(LabelRef(stop))
		CMPQ(atB, lastB)
		JG(LabelRef(stop))
		low, high := load(a.Idx(atA, 1)), load(a.Idx(atA, 1).Offset(32))
		VPXOR(b.Idx(atB, 1), low, low)
		VPXOR(b.Idx(atB, 1).Offset(32), high, high)
		differ := func() {
			VPOR(low, high, high)
			VPTEST(high, high)
			JNZ(LabelRef(stop))
		}
		CMPQ(left, I8(-64))
		JL(LabelRef(more))
		VPAND(masks.Idx(left, 1), low, low)
		VPAND(masks.Idx(left, 1).Offset(32), high, high)
		differ()
		JMP(LabelRef(next))
		Label(more)
		differ()
		for _, r := range []Register{atA, atB, left} {
			ADDQ(U8(64), r)
		}
		JMP(LabelRef(block))
		Label(next)
	})
	Label(stop)
	finish(done)
}

// prefixes takes the spans' starts as indexes.
func prefixes() {
	function("prefixes", "func(dst []uint64, src []byte, indexes, ends []uint32, last uint64) int")
	dst, src, ends, ones, reversed := base("dst"), base("src"), base("ends"), splat(1<<64-1), YMM()
	VBROADCASTI128(constants("reversed", []byte{7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8})(), reversed)
	finish(eachIndexBlock(func(i Register, block Mem) {
		for j := 0; j < indexBlock; j += 4 {
			words, past := gatherVector(src, block.Offset(4*j), 1, 8), YMM()
			VMOVDQU(ends.Idx(i, 4).Offset(4*j), past.AsX())
			VPSUBD(block.Offset(4*j), past.AsX(), past.AsX())
			VPMOVZXDQ(past.AsX(), past)
			VPSLLQ(U8(3), past, past)
			VPSLLVQ(past, ones, past)
			VPANDN(words, past, words)
			VPSHUFB(reversed, words, words)
			VMOVDQU(words, dst.Idx(i, 8).Offset(8*j))
		}
	}))
}

// contains looks, 64 places at a time, for the first, middle and last byte of a text of up
// to 32, and compares the rest where all are. It stops where it would read past the end.
func contains() {
	function("contains", "func(dst []uint64, src []byte, starts, ends []uint32, sought *[32]byte, size, row int) int")
	src, size, row := base("src"), Load(Param("size"), GP64()).(GPVirtual), Load(Param("row"), GP64())
	sought, limit, rows := Mem{Base: Load(Param("sought"), GP64())}, lastStart("src", 64+32), length("starts")
	whole, first, middle, last, toMiddle, toLast := load(sought), YMM(), YMM(), YMM(), GP64(), GP64()
	MOVQ(size, toMiddle)
	SHRQ(U8(1), toMiddle)
	VPBROADCASTB(sought, first)
	VPBROADCASTB(sought.Idx(toMiddle, 1), middle)
	VPBROADCASTB(sought.Idx(size, 1).Offset(-1), last)
	ADDQ(src.Base, toMiddle)
	LEAQ(src.Idx(size, 1).Offset(-1), toLast)
	at, left, places, other := GP64(), GP64(), GP64(), GP64()
	span, block, candidate, passed, next, stop := newLabel("span"), newLabel("block"), newLabel("candidate"), newLabel("passed"), newLabel("next"), newLabel("stop")

	Label(span)
	CMPQ(row, rows)
	JAE(LabelRef(stop))
	MOVL(base("starts").Idx(row, 4), at.As32())
	MOVL(base("ends").Idx(row, 4), left.As32())
	SUBQ(at, left)
	SUBQ(size, left) // the places after the first at which the text could start
	JL(LabelRef(next))

	Label(block)
	CMPQ(at, limit)
	JG(LabelRef(stop))
	for half, found := range []GPVirtual{places, other} {
		firsts, lasts := YMM(), YMM()
		VPCMPEQB(src.Idx(at, 1).Offset(32*half), first, firsts)
		VPCMPEQB(Mem{Base: toLast}.Idx(at, 1).Offset(32*half), last, lasts)
		VPAND(firsts, lasts, firsts)
		VPCMPEQB(Mem{Base: toMiddle}.Idx(at, 1).Offset(32*half), middle, lasts)
		VPAND(firsts, lasts, firsts)
		VPMOVMSKB(firsts, found.As32())
	}
	SHLQ(U8(32), other)
	ORQ(other, places)
	MOVL(U32(63), other.As32())
	CMPQ(left, other)
	CMOVQLT(left, other)
	INCQ(other)
	BZHIQ(other, places, places) // later places are another span's
	JNZ(LabelRef(candidate))
	Label(passed)
	ADDQ(U8(64), at)
	SUBQ(U8(64), left)
	JGE(LabelRef(block))
	Label(next)
	INCQ(row)
	JMP(LabelRef(span))

	Label(candidate)
	equal := YMM()
	TZCNTQ(places, other)
	ADDQ(at, other)
	VPCMPEQB(src.Idx(other, 1), whole, equal)
	VPMOVMSKB(equal, other.As32())
	NOTL(other.As32())
	BZHIL(size.As32(), other.As32(), other.As32())
	found := newLabel("found")
	JZ(LabelRef(found))
	BLSRQ(places, places)
	JNZ(LabelRef(candidate))
	JMP(LabelRef(passed))

	Label(found)
	BTSQ(row, other)
	MOVQ(row, at)
	SHRQ(U8(6), at)
	ORQ(other, base("dst").Idx(at, 8))
	JMP(LabelRef(next))

	Label(stop)
	finish(row)
}

// repeatsEvery compares four records at a time with the first, and returns the bytes of those that match.
func repeatsEvery() {
	function("repeatsEvery", "func(src []byte, step int) int")
	at, last, step, triple, first := base("src"), length("src"), Load(Param("step"), GP64()), GP64(), GP32()
	MOVL(at, first)
	LEAQ(Mem{Base: step, Index: step, Scale: 2}, triple)
	ADDQ(at.Base, last)
	SUBQ(triple, last)
	SUBQ(step, last)
	Label("records")
	CMPQ(at.Base, last)
	JG(LabelRef("compared"))
	for _, record := range []Mem{at, at.Idx(step, 1), at.Idx(step, 2), at.Idx(triple, 1)} {
		CMPL(record, first)
		JNE(LabelRef("compared"))
	}
	LEAQ(at.Idx(step, 4), at.Base)
	JMP(LabelRef("records"))
	Label("compared")
	SUBQ(base("src").Base, at.Base)
	finish(at.Base)
}
