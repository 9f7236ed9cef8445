package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["gather"] = func() {
		function("gather", "func(dst, src []byte, indexes []uint32, last uint64, size int) int")
		size := Load(Param("size"), GP64())
		when(size, 4, func() { gatherFromMemory(4) })
		when(size, 8, func() { gatherFromMemory(8) })
		finish(zero())

		function("gatherKeys", "func(dst, src []uint64, indexes []uint32, last uint64, size int) int")
		gatherKeys()

		function("permute", "func(dst []byte, halves *[2][32]uint32, indexes []uint32, last uint64, size int) int")
		size, last := Load(Param("size"), GP64()), Load(Param("last"), GP64())
		for _, vectors := range []int{1, 2, 4} {
			larger := newLabel("larger")
			CMPQ(last, U8(8*vectors))
			JAE(LabelRef(larger))
			when(size, 4, func() { gatherFromRegisters(4, vectors) })
			if vectors < 4 {
				when(size, 8, func() { gatherFromRegisters(8, vectors) })
			}
			Label(larger)
		}
		finish(zero())

		function("gatherBits", "func(dst []uint64, src *[4]uint64, indexes []uint32, last uint64) int")
		gatherBits()

		function("combine", "func(dst, high, low []uint32, radix uint64) int")
		combine()

		lookUps()
	}
}

const indexBlock = 32

// eachIndexBlock runs body on the blocks of the parameter "indexes", up to the first
// that has one past the parameter "last". It returns the indexes that it covered.
func eachIndexBlock(body func(i Register, block Mem)) (done Register) {
	indexes, last, stop := base("indexes"), broadcast(Load(Param("last"), GP64()), 4), newLabel("stop")
	done = eachBlock(length("indexes"), indexBlock, func(i Register) {
		block, top := indexes.Idx(i, 4), YMM()
		VPMAXUD(block, last, top)
		for v := 1; v < 4; v++ {
			VPMAXUD(block.Offset(32*v), top, top)
		}
		VPXOR(last, top, top)
		VPTEST(top, top)
		JNZ(LabelRef(stop))
		body(i, block)
	})
	Label(stop)
	return done
}

func gatherFromMemory(size int) {
	dst, src := base("dst"), base("src")
	finish(eachIndexBlock(func(i Register, block Mem) {
		for v := range size {
			VMOVDQU(gatherVector(src, block.Offset(4*v*32/size), size, size), dst.Idx(i, uint8(size)).Offset(32*v))
		}
	}))
}

// gatherVector loads elements of size bytes from src+index*scale. It blends broadcast
// loads, which beats the gather instructions on AMD, and on Intel since their microcode fix.
func gatherVector(src, indexes Mem, scale, size int) VecVirtual {
	out, pair := YMM(), GP64()
	for lane := range 32 / size {
		index, one := GP64(), out
		if lane%2 == 0 {
			MOVQ(indexes.Offset(4*lane), pair)
			MOVL(pair.As32(), index.As32())
		} else {
			SHRQ(U8(32), pair)
			index = pair
		}
		if lane > 0 {
			one = YMM()
		}
		bySize(size, nil, nil, VPBROADCASTD, VPBROADCASTQ)(src.Idx(index, uint8(scale)), one)
		if lane > 0 {
			VPBLENDD(U8((1<<(size/4)-1)<<(lane*size/4)), one, out, out)
		}
	}
	return out
}

// gatherKeys moves a key as its first and its last 16 or 32 bytes, which may overlap.
func gatherKeys() {
	dst, src, size, srcTail := base("dst"), base("src"), Load(Param("size"), GP64()), GP64()
	for _, class := range []struct{ most, move int }{{16, 16}, {32, 16}, {64, 32}} {
		larger, vector := newLabel("larger"), map[int]func() VecVirtual{16: XMM, 32: YMM}[class.move]
		CMPQ(size, U8(class.most))
		JA(LabelRef(larger))
		LEAQ(src.Idx(size, 1).Offset(-class.move), srcTail)
		finish(eachIndex(func(at, _ Register, _ int) {
			v := vector()
			IMULQ(size, at)
			VMOVDQU(src.Idx(at, 1), v)
			VMOVDQU(v, dst)
			ADDQ(size, dst.Base)
			if class.most > class.move {
				VMOVDQU(Mem{Base: srcTail}.Idx(at, 1), v)
				VMOVDQU(v, dst.Offset(-class.move))
			}
		}))
		Label(larger)
	}
	finish(zero())
}

// gatherFromRegisters looks up the low and the high halves of the elements apart,
// in tables of so many vectors.
func gatherFromRegisters(size, vectors int) {
	dst, halves := base("dst"), Mem{Base: Load(Param("halves"), GP64())}
	var tables [2][]VecVirtual
	for half := range size / 4 {
		for v := range vectors {
			tables[half] = append(tables[half], load(halves.Offset(128*half+32*v)))
		}
	}
	finish(eachIndexBlock(func(i Register, block Mem) {
		for v := range 4 {
			index, out := load(block.Offset(32*v)), dst.Idx(i, uint8(size)).Offset(8*size*v)
			if size == 4 {
				VMOVDQU(lookUp(tables[0], index), out)
				continue
			}
			VPERMQ(pairedLanes, index, index)
			low, high := lookUp(tables[0], index), lookUp(tables[1], index)
			VPUNPCKLDQ(high, low, index)
			VMOVDQU(index, out)
			VPUNPCKHDQ(high, low, index)
			VMOVDQU(index, out.Offset(32))
		}
	}))
}

// lookUp returns the 32-bit entries at index of a table of 1, 2 or 4 vectors.
func lookUp(table []VecVirtual, index VecVirtual) VecVirtual {
	out, half := YMM(), len(table)/2
	if half == 0 {
		VPERMD(table[0], index, out)
		return out
	}
	low, high := lookUp(table[:half], index), lookUp(table[half:], index)
	VPSLLD(U8(29-half), index, out)
	VBLENDVPS(out, high, low, out)
	return out
}

// gatherBits narrows the indexes to bytes, which then pick a byte of src and a
// bit of that.
func gatherBits() {
	inOrder := constants("inOrder", []byte{0, 4, 1, 5, 2, 6, 3, 7})
	dst, src := base("dst"), Mem{Base: Load(Param("src"), GP64())}
	low, high, order := YMM(), YMM(), YMM()
	VBROADCASTI128(src, low)
	VBROADCASTI128(src.Offset(16), high)
	VPMOVZXBD(inOrder(), order)
	nibble, singleBits := splat(0x0f0f0f0f0f0f0f0f), splat(0x8040201008040201)
	finish(eachIndexBlock(func(_ Register, block Mem) {
		index, rest, at, found, word := load(block), load(block.Offset(64)), YMM(), YMM(), GP32()
		VPACKUSDW(block.Offset(32), index, index)
		VPACKUSDW(block.Offset(96), rest, rest)
		VPACKUSWB(rest, index, index)
		VPERMD(index, order, index)

		VPSRLW(U8(3), index, at)
		VPAND(nibble, at, at)
		VPSHUFB(at, low, found)
		VPSHUFB(at, high, at)
		VPBLENDVB(index, at, found, found)

		VPAND(nibble, index, index)
		VPSHUFB(index, singleBits, index)
		VPAND(index, found, found)
		VPCMPEQB(index, found, found)
		VPMOVMSKB(found, word)
		MOVL(word, dst)
		ADDQ(U8(4), dst.Base)
	}))
}

func combine() {
	dst, high, low, radix := base("dst"), base("high"), base("low"), broadcast(Load(Param("radix"), GP64()), 4)
	finish(eachBlock(length("dst"), 32, func(i Register) {
		for offset := 0; offset < 128; offset += 32 {
			v := YMM()
			VPMULLD(high.Idx(i, 4).Offset(offset), radix, v)
			VPADDD(low.Idx(i, 4).Offset(offset), v, v)
			VMOVDQU(v, dst.Idx(i, 4).Offset(offset))
		}
	}))
}
