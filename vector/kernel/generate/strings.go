package main

import (
	"bytes"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["strings"] = func() {
		packStrings()
		spansEqual()
		prefixes()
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
