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
		padStrings()
		hex()
		spansEqual()
		prefixes()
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

// packStrings stops where it would read past the end.
func packStrings() {
	function("packStrings", "func(dst []uint64, stride int, src []byte, starts, ends []uint32, seeds *[8]uint64, before int) (done, lengths int)")
	dst, src, lengths, stop := base("dst"), base("src"), Load(Param("before"), GP64()), newLabel("stop")
	masks, last := firstBytes("packMasks"), AllocLocal(8)
	MOVQ(lastStart("src", 16), last)
	done := eachBlock(length("starts"), 1, func(i Register) {
		start, size, text, long, next := GP64(), GP64(), XMM(), newLabel("long"), newLabel("next")
		MOVL(base("starts").Idx(i, 4), start.As32())
		MOVL(base("ends").Idx(i, 4), size.As32())
		SUBQ(start, size)
		JB(LabelRef(stop))
		ORQ(size, lengths)
		CMPL(size.As32(), U8(16))
		JAE(LabelRef(long))
		CMPQ(start, last)
		JG(LabelRef(stop))
		VMOVDQU(src.Idx(start, 1), text)
		MOVQ(size, start)
		NEGQ(start)
		VPAND(masks.Idx(start, 1), text, text)
		VPINSRB(U8(15), size.As32(), text, text)
		VMOVDQU(text, dst)
		JMP(LabelRef(next))

		Label(long)
		MOVL(size.As32(), dst.Offset(8))
		MOVL(U32(0xff<<24), dst.Offset(12))
		LEAQ(Mem{Base: start, Index: size, Scale: 1, Disp: -16}, size)
		CMPQ(size, last)
		JG(LabelRef(stop))
		hashSpan(dst, src, start, size)
		Label(next)
		ADDQ(Load(Param("stride"), GP64()), dst.Base)
	})
	Label(stop)
	finish(done, lengths)
}

// padStrings stops where it would read past the end.
func padStrings() {
	function("padStrings", "func(dst []uint64, stride, size int, src []byte, starts, ends []uint32, before int) (done, lengths int)")
	selector, masks := Load(Param("size"), GP64()), firstBytes("padMasks")
	for _, size := range []int{32, 64} {
		when(selector, size, func() {
			dst, src, lengths, stop := base("dst"), base("src"), Load(Param("before"), GP64()), newLabel("stop")
			last, starts, ends, stride := lastStart("src", size), base("starts"), base("ends"), Load(Param("stride"), GP64())
			done := eachBlock(length("starts"), 1, func(i Register) {
				start, n, negated := GP64(), GP64(), GP64()
				MOVL(starts.Idx(i, 4), start.As32())
				MOVL(ends.Idx(i, 4), n.As32())
				SUBQ(start, n)
				JB(LabelRef(stop))
				CMPQ(start, last)
				JG(LabelRef(stop))
				ORQ(n, lengths)
				ANDQ(U8(size-1), n)
				MOVQ(n, negated)
				NEGQ(negated)
				for offset := 0; offset < size; offset += 32 {
					text := load(src.Idx(start, 1).Offset(offset))
					VPAND(masks.Idx(negated, 1).Offset(offset), text, text)
					VMOVDQU(text, dst.Offset(offset))
				}
				MOVB(n.As8L(), dst.Offset(size-1))
				ADDQ(stride, dst.Base)
			})
			Label(stop)
			finish(done, lengths)
		})
	}
	finish(zero(), Load(Param("before"), GP64()))
}

// hashSpan overwrites at. The span's last 16 bytes start at lastPair.
func hashSpan(hash, src Mem, at, lastPair Register) {
	seeds, sum, block := Mem{Base: Load(Param("seeds"), GP64())}, zero(), newLabel("block")
	MOVQ(sum, hash)
	Label(block)
	for i := range 4 {
		CMPQ(at, lastPair)
		CMOVQGT(lastPair, at)
		factor := GP64()
		MOVQ(src.Idx(at, 1), RDX)
		MOVQ(src.Idx(at, 1).Offset(8), factor)
		XORQ(seeds.Offset(16*i), RDX)
		XORQ(seeds.Offset(16*i+8), factor)
		XORQ(hash, factor)
		MULXQ(factor, RDX, factor)
		XORQ(RDX, factor)
		ADDQ(factor, sum)
		if i == 3 {
			MOVQ(sum, hash)
			CMPQ(at, lastPair)
		}
		LEAQ(Mem{Base: at, Disp: 16}, at)
	}
	JB(LabelRef(block))
}

func hex() {
	function("hex", "func(dst, src []byte, digits *[16]byte) int")
	dst, src, digits, nibbles := base("dst"), base("src"), YMM(), splat(0x0f0f0f0f0f0f0f0f)
	VBROADCASTI128(Mem{Base: Load(Param("digits"), GP64())}, digits)
	finish(eachBlock(length("src"), 16, func(i Register) {
		high, low := YMM(), YMM()
		VPMOVZXBW(src.Idx(i, 1), high)
		VPSLLW(U8(8), high, low)
		VPSRLW(U8(4), high, high)
		VPOR(high, low, low)
		VPAND(nibbles, low, low)
		VPSHUFB(low, digits, low)
		VMOVDQU(low, dst.Idx(i, 2))
	}))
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
