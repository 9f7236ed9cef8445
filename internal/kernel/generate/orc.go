package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["orc"] = func() {
		layouts, widths := bigEndianLayouts(), simpleRunWidths()
		for _, size := range []int{4, 8} {
			unpackBigEndian(layouts, size)
			simpleRuns(layouts, widths, size)
		}
		varintEnds()
		gatherVarints()
	}
}

// bigEndianLayouts emits 64 bytes for each width up to 32. The first half is a
// shuffle that brings the four bytes which begin with each of eight values into
// its lane, given that the upper four lanes were loaded width/2 bytes further on.
// The second half is how many bits precede the value in its lane.
func bigEndianLayouts() Mem {
	table := GLOBL("bigEndianLayouts", RODATA|NOPTR)
	for width := range 33 {
		var shuffle, lead [4]uint64
		for lane := range 8 {
			bit := uint64(lane*width - lane/4*(width/2)*8)
			shuffle[lane/2] |= (bit/8*0x01010101 + 0x00010203) << (lane % 2 * 32)
			lead[lane/2] |= bit % 8 << (lane % 2 * 32)
		}
		for i, word := range append(shuffle[:], lead[:]...) {
			DATA(width*64+i*8, U64(word))
		}
	}
	return table
}

// bigEndianUnpacker emits the set-up for values of width bits that lie stride
// bits apart. It returns what emits the step from src to eight elements at dst.
func bigEndianUnpacker(layouts Mem, width, stride Register, zigzag, none VecVirtual, size int) func(dst, src Mem) {
	half, layout := GP64(), GP64()
	MOVQ(stride, layout)
	SHLQ(U8(6), layout)
	shuffle, lead := load(layouts.Idx(layout, 1)), load(layouts.Idx(layout, 1).Offset(32))
	MOVQ(U32(32), half)
	SUBQ(width, half)
	trail := broadcast(half, 4)
	MOVQ(stride, half)
	SHRQ(U8(1), half)
	return func(dst, src Mem) {
		x := YMM()
		VMOVDQU(src, x.AsX())
		VINSERTI128(U8(1), src.Idx(half, 1), x, x)
		VPSHUFB(shuffle, x, x)
		VPSLLVD(lead, x, x)
		VPSRLVD(trail, x, x)
		parts := []VecVirtual{x}
		if size == 8 {
			upper := YMM()
			VEXTRACTI128(U8(1), x, upper.AsX())
			VPMOVZXDQ(upper.AsX(), upper)
			VPMOVZXDQ(x.AsX(), x)
			parts = append(parts, upper)
		}
		for p, part := range parts {
			unzigzag(part, zigzag, none, size)
			VMOVDQU(part, dst.Offset(32*p))
		}
		ADDQ(stride, src.Base)
	}
}

// inRegister makes a table indexable.
func inRegister(table Mem) Mem {
	r := GP64()
	LEAQ(table, r)
	return Mem{Base: r}
}

// unpackBigEndian takes eight values at a time while 32 bytes are left to load.
func unpackBigEndian(layouts Mem, size int) {
	function(fmt.Sprint("unpackBigEndian", 8*size),
		fmt.Sprintf("func(dst []int%d, src []byte, width int, zigzag uint64) int", 8*size))
	dst, src, n, width := base("dst"), base("src"), length("dst"), Load(Param("width"), GP64())
	zigzag := broadcast(Load(Param("zigzag"), GP64()), size)
	unpackEight := bigEndianUnpacker(inRegister(layouts), width, width, zigzag, zeros(), size)
	last, i := length("src"), zero()
	LEAQ(src.Idx(last, 1).Offset(-32), last)
	ANDQ(I32(-8), n)
	JZ(LabelRef("end"))
	Label("loop")
	CMPQ(src.Base, last)
	JG(LabelRef("end"))
	unpackEight(dst.Idx(i, uint8(size)), src)
	ADDQ(U8(8), i)
	CMPQ(i, n)
	JB(LabelRef("loop"))
	Label("end")
	finish(i)
}

// simpleRunWidths emits the width of a run's values for each half of its first
// byte, or 0 if simpleRuns leaves such a run alone.
func simpleRunWidths() Mem {
	var widths [128]byte
	for i := range 16 {
		widths[i] = byte(i/4+1) * 8
	}
	for code := range 24 {
		widths[32+code] = byte(code + 1)
	}
	copy(widths[32+24:], []byte{26, 28, 0, 32})
	table := GLOBL("simpleRunWidths", RODATA|NOPTR)
	for i := 0; i < len(widths); i += 8 {
		DATA(i, U64(binary.LittleEndian.Uint64(widths[i:])))
	}
	return table
}

// simpleRuns treats a repeat as packed values that lie 0 bits apart, and writes
// 16 values at a time, so that short runs of either form take the same branches.
func simpleRuns(layouts, widths Mem, size int) {
	function(fmt.Sprint("simpleRuns", 8*size),
		fmt.Sprintf("func(dst []int%d, src []byte, zigzag uint64) (room, left int)", 8*size))
	dst, src, room, left := base("dst"), base("src"), length("dst"), length("src")
	zigzag, none := broadcast(Load(Param("zigzag"), GP64()), size), zeros()
	layouts, widths = inRegister(layouts), inRegister(widths)
	const spareValues, spareBytes = 16, 96

	Label("run")
	CMPQ(left, U8(spareBytes))
	JL(LabelRef("end"))
	first, width, count, bytes, stride, other := GP64(), GP64(), GP64(), GP64(), GP64(), GP64()
	MOVBLZX(src, first.As32())
	MOVL(first.As32(), width.As32())
	SHRL(U8(1), width.As32())
	MOVBLZX(widths.Idx(width, 1), width.As32())
	TESTQ(width, width)
	JZ(LabelRef("end"))
	// Work out the header as that of a direct run, then correct it for a repeat.
	MOVWLZX(src, count.As32())
	ROLW(U8(8), count.As16())
	ANDL(U32(511), count.As32())
	INCQ(count)
	MOVQ(count, bytes)
	IMULQ(width, bytes)
	ADDQ(U8(7+2*8), bytes)
	MOVQ(width, stride)
	MOVL(first.As32(), other.As32())
	ANDL(U8(7), other.As32())
	ADDL(U8(3), other.As32())
	SHRL(U8(6), first.As32())
	CMOVQEQ(other, count)
	CMOVQEQ(first, stride)
	LEAQ(Mem{Base: width, Disp: 8}, other)
	CMOVQEQ(other, bytes)
	SHRQ(U8(3), bytes)
	LEAQ(Mem{Base: count, Disp: spareValues}, other)
	CMPQ(other, room)
	JG(LabelRef("end"))
	LEAQ(Mem{Base: bytes, Disp: spareBytes}, other)
	CMPQ(other, left)
	JG(LabelRef("end"))

	from, to := Mem{Base: GP64()}, Mem{Base: GP64()}
	LEAQ(src.Idx(first, 1).Offset(1), from.Base)
	MOVQ(dst.Base, to.Base)
	ADDQ(bytes, src.Base)
	SUBQ(bytes, left)
	LEAQ(dst.Idx(count, uint8(size)), dst.Base)
	SUBQ(count, room)
	unpackEight := bigEndianUnpacker(layouts, width, stride, zigzag, none, size)
	Label("values")
	unpackEight(to, from)
	unpackEight(to.Offset(8*size), from)
	ADDQ(U32(16*size), to.Base)
	CMPQ(to.Base, dst.Base)
	JB(LabelRef("values"))
	JMP(LabelRef("run"))
	Label("end")
	finish(room, left)
}

// unzigzag decodes the lanes of x where those of enabled are 1, and leaves them
// where they are 0.
func unzigzag(x, enabled, none VecVirtual, size int) {
	sign := YMM()
	VPAND(enabled, x, sign)
	bySize(size, nil, nil, VPSUBD, VPSUBQ)(sign, none, sign)
	bySize(size, nil, nil, VPSRLVD, VPSRLVQ)(enabled, x, x)
	VPXOR(sign, x, x)
}

// varintEnds takes 64 bytes at a time until it has seen n ends.
func varintEnds() {
	function("varintEnds", "func(dst []uint64, src []byte, n int) (words, found int)")
	dst, src, limit, n := base("dst"), base("src"), length("src"), Load(Param("n"), GP64())
	w, found := zero(), zero()
	SHRQ(U8(6), limit)
	Label("loop")
	CMPQ(w, limit)
	JGE(LabelRef("end"))
	CMPQ(found, n)
	JGE(LabelRef("end"))
	low, high := GP64(), GP64()
	VPMOVMSKB(load(src), low.As32())
	VPMOVMSKB(load(src.Offset(32)), high.As32())
	SHLQ(U8(32), high)
	ORQ(high, low)
	NOTQ(low)
	MOVQ(low, dst.Idx(w, 8))
	POPCNTQ(low, low)
	ADDQ(low, found)
	ADDQ(U8(64), src.Base)
	INCQ(w)
	JMP(LabelRef("loop"))
	Label("end")
	finish(w, found)
}

// gatherVarints takes four varints at a time. It stops before any that is longer
// than a word or starts less than a word from the end.
func gatherVarints() {
	function("gatherVarints", "func(dst []int64, src []byte, starts []uint32) int")
	dst, src, starts := base("dst"), base("src"), base("starts")
	n, last, i := length("starts"), length("src"), zero()
	tops, one, none := splat(0x8080808080808080), splat(1), zeros()
	byteWeights, pairWeights := splat(0x8001800180018001), splat(0x4000000140000001)
	SUBQ(U8(8), last)
	ANDQ(I32(-4), n)
	JZ(LabelRef("end"))

	Label("loop")
	x, upper := YMM(), YMM()
	for lane, into := range []Register{x.AsX(), x.AsX(), upper.AsX(), upper.AsX()} {
		start := GP64()
		MOVL(starts.Idx(i, 4).Offset(4*lane), start.As32())
		CMPQ(start, last)
		JG(LabelRef("end"))
		if lane%2 == 0 {
			VMOVQ(src.Idx(start, 1), into)
		} else {
			VPINSRQ(U8(1), src.Idx(start, 1), into, into)
		}
	}
	VINSERTI128(U8(1), upper.AsX(), x, x)
	ends, keep, unended := YMM(), YMM(), YMM()
	VPANDN(tops, x, ends)
	VPCMPEQQ(none, ends, unended)
	VPTEST(unended, unended)
	JNZ(LabelRef("end"))
	VPSUBQ(one, ends, keep)
	VPXOR(ends, keep, keep)
	VPAND(keep, x, x)
	VPANDN(x, tops, x)
	// Join groups of 7 bits into 14, 28 and 56.
	VPMADDUBSW(x, byteWeights, x)
	VPMADDWD(pairWeights, x, x)
	VPSRLQ(U8(32), x, upper)
	VPSLLQ(U8(28), upper, upper)
	VPBLENDD(U8(0xaa), none, x, x)
	VPOR(upper, x, x)
	unzigzag(x, one, none, 8)
	VMOVDQU(x, dst.Idx(i, 8))
	ADDQ(U8(4), i)
	CMPQ(i, n)
	JB(LabelRef("loop"))
	Label("end")
	finish(i)
}
