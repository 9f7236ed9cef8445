package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// widestPacked is the most bits that four bytes hold from any bit of the first.
const widestPacked = 25

func init() {
	families["unpack"] = func() {
		layouts := constants("layouts", packedLayouts())

		function("unpack32", "func(dst []uint32, src []byte, width int) (done int, greatest uint32)")
		greatest := zeros()
		done := unpackGroups(layouts(), 4, func(v VecVirtual, dst Mem) {
			VPMAXUD(v, greatest, greatest)
			VMOVDQU(v, dst)
		})
		finish(done, greatestLane(greatest))

		function("unpack64", "func(dst []uint64, src []byte, width int) int")
		finish(unpackGroups(layouts(), 8, func(v VecVirtual, dst Mem) {
			wide := YMM()
			VPMOVZXDQ(v.AsX(), wide)
			VMOVDQU(wide, dst)
			VEXTRACTI128(U8(1), v, v.AsX())
			VPMOVZXDQ(v.AsX(), wide)
			VMOVDQU(wide, dst.Offset(32))
		}))

		unpackAll()
	}
}

// greatestLane returns the greatest of a vector's first eight 32-bit lanes.
func greatestLane(v VecVirtual) Register {
	half, result := XMM(), GP32()
	VEXTRACTI128(U8(1), v.AsY(), half)
	for _, swap := range []U8{0b01_00_11_10, 0b10_11_00_01} {
		VPMAXUD(half, v.AsX(), v.AsX())
		VPSHUFD(swap, v.AsX(), half)
	}
	VPMAXUD(half, v.AsX(), half)
	VMOVD(half, result)
	return result
}

// unpackAll takes 16 values at a time, and the last ones under masks. src must hold them all.
func unpackAll() {
	wideFunction("unpack32", "func(dst []uint32, src []byte, width int) (greatest uint32)")
	dst, left, src, end, width := base("dst"), length("dst"), base("src"), length("src"), Load(Param("width"), GP64())
	shifts, shuffle, greatest, ones := ZMM(), ZMM(), wideZeros(), GP64()
	VPMOVZXBD(constants("lanes", counting(16))(), shifts)
	VPMULLD(wideBroadcast(width, 4), shifts, shifts)
	VPSRLD(U8(3), shifts, shuffle)
	VPMULLD(wideSplat(1, 1), shuffle, shuffle)
	VPADDD(wideSplat(0x03020100, 4), shuffle, shuffle)
	VPANDD(wideSplat(7, 4), shifts, shifts)
	MOVQ(I32(-1), ones)
	BZHIQ(width, ones, ones)
	mask, v := wideBroadcast(ones, 4), ZMM()
	LEAQ(src.Idx(end, 1).Offset(-64), end)
	advance := func(again string) {
		VPMAXUD(v, greatest, greatest)
		LEAQ(src.Idx(width, 2), src.Base)
		ADDQ(U8(64), dst.Base)
		SUBQ(U8(16), left)
		JG(LabelRef(again))
		JMP(LabelRef("unpacked"))
	}

	Label("whole")
	CMPQ(left, U8(16))
	JL(LabelRef("masked"))
	CMPQ(src.Base, end)
	JG(LabelRef("masked"))
	VPERMB(src, shuffle, v)
	VPSRLVD(shifts, v, v)
	VPANDD(mask, v, v)
	VMOVDQU32(v, dst)
	advance("whole")

	Label("masked")
	n := GP64()
	MOVQ(U32(16), n)
	CMPQ(left, n)
	CMOVQLT(left, n)
	lanes := firstLanes(n)
	IMULQ(width, n)
	ADDQ(U8(7), n)
	SHRQ(U8(3), n)
	VMOVDQU8_Z(src, firstLanes(n), v)
	VPERMB(v, shuffle, v)
	VPSRLVD(shifts, v, v)
	VPANDD_Z(mask, v, lanes, v)
	VMOVDQU32(v, lanes, dst)
	advance("masked")

	Label("unpacked")
	VEXTRACTI64X4(U8(1), greatest, v.AsY())
	VPMAXUD(v.AsY(), greatest.AsY(), greatest.AsY())
	finish(greatestLane(greatest))
}

// packedLayouts returns two vectors for each width: the bytes that hold each of
// eight values, and the shift that aligns it. The last four values are counted
// from byte width/2.
func packedLayouts() (table []byte) {
	for width := range widestPacked + 1 {
		var shuffle, shifts []byte
		for value := range 8 {
			bit := byte(value*width - value/4*(width/2)*8)
			shuffle = append(shuffle, bit/8, bit/8+1, bit/8+2, bit/8+3)
			shifts = append(shifts, bit%8, 0, 0, 0)
		}
		table = append(append(table, shuffle...), shifts...)
	}
	return table
}

// unpackGroups hands eight values at a time to store, for as long as dst has
// room and both 16-byte loads stay inside src. It returns their number.
func unpackGroups(layouts Mem, size uint8, store func(v VecVirtual, dst Mem)) Register {
	dst, src, width := base("dst"), base("src"), Load(Param("width"), GP64())
	entry, ones, half := GP64(), GP64(), GP64()
	IMUL3Q(U8(64), width, entry)
	shuffle, shifts := load(layouts.Idx(entry, 1)), load(layouts.Idx(entry, 1).Offset(32))
	MOVQ(I32(-1), ones)
	BZHIQ(width, ones, ones)
	mask := broadcast(ones, 4)
	MOVQ(width, half)
	SHRQ(U8(1), half)

	last, stop := length("src"), newLabel("stop")
	LEAQ(src.Idx(last, 1).Offset(-16), last)
	SUBQ(half, last)
	done := eachBlock(length("dst"), 8, func(i Register) {
		CMPQ(src.Base, last)
		JGT(LabelRef(stop))
		v := YMM()
		VMOVDQU(src, v.AsX())
		VINSERTI128(U8(1), src.Idx(half, 1), v, v)
		VPSHUFB(shuffle, v, v)
		VPSRLVD(shifts, v, v)
		VPAND(mask, v, v)
		store(v, dst.Idx(i, size))
		ADDQ(width, src.Base)
	})
	Label(stop)
	return done
}
