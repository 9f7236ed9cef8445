package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["select"] = func() {
		pick := map[int]func() Mem{4: permutations("pick4", 4, false), 8: permutations("pick8", 8, false)}
		spread := map[int]func() Mem{4: permutations("spread4", 4, true), 8: permutations("spread8", 8, true)}

		function("rows", "func(packed []uint32, mask []uint64) (words, n int)")
		listRows(pick[4]())

		function("fewRows", "func(packed []uint32, mask []uint64, w, n int) (int, int)")
		listFewRows()

		function("compact", "func(packed, spread []byte, mask []uint64, size int) (words, n int)")
		moveElements(pick, func(order VecVirtual, packed, spread Mem) {
			VPERMD(spread, order, order)
			VMOVDQU(order, packed)
		})

		function("expand", "func(packed, spread []byte, mask []uint64, size int) (words, n int)")
		moveElements(spread, func(order VecVirtual, packed, spread Mem) {
			v := YMM()
			VPERMD(packed, order, v)
			VPSRAD(U8(31), order, order)
			VPANDN(v, order, v)
			VMOVDQU(v, spread)
		})
	}
}

// permutations stores, for each mask of one vector's elements, the 32-bit lanes
// that VPERMD must read to pack them or, if inverse, to spread them. A lane that
// gets no element holds -1.
func permutations(name string, size int, inverse bool) func() Mem {
	var table []byte
	for mask := range 1 << (32 / size) {
		order, packed := [8]byte{255, 255, 255, 255, 255, 255, 255, 255}, byte(0)
		for lane := range byte(8) {
			if mask>>(int(lane)*4/size)&1 == 0 {
				continue
			}
			if inverse {
				order[lane] = packed
			} else {
				order[packed] = lane
			}
			packed++
		}
		table = append(table, order[:]...)
	}
	return constants(name, table)
}

// eachVector walks the words of mask for as long as 64 more elements fit in the
// room of the packed side. For each vector's worth of bits it gives body their
// permutation, the word's first row and the number of set bits before them.
func eachVector(words, room Register, size int, table Mem, body func(v int, order VecVirtual, row, n Register)) {
	mask, row, n, stop, step := base("mask"), zero(), zero(), newLabel("stop"), 32/size
	SUBQ(U8(64), room)
	done := eachBlock(words, 1, func(w Register) {
		CMPQ(n, room)
		JGT(LabelRef(stop))
		word := GP64()
		MOVQ(mask.Idx(w, 8), word)
		for v := range 64 / step {
			part, order := GP64(), YMM()
			MOVL(word.As32(), part.As32())
			ANDL(U32(1<<step-1), part.As32())
			SHRQ(U8(step), word)
			VPMOVSXBD(table.Idx(part, 8), order)
			body(v, order, row, n)
			POPCNTL(part.As32(), part.As32())
			ADDQ(part, n)
		}
		ADDQ(U8(64), row)
	})
	Label(stop)
	finish(done, n)
}

func listRows(table Mem) {
	packed, first, eight := base("packed"), zeros(), splat(8<<32|8)
	eachVector(length("mask"), length("packed"), 4, table, func(_ int, order VecVirtual, _, n Register) {
		VPADDD(first, order, order)
		VMOVDQU(order, packed.Idx(n, 4))
		VPADDD(eight, first, first)
	})
}

// listFewRows lists four bits of a word at a time, set or not, so that no branch
// depends on the usual word. It goes on for as long as that fits.
func listFewRows() {
	packed, mask, room, words := base("packed"), base("mask"), length("packed"), length("mask")
	w, n := Load(Param("w"), GP64()), Load(Param("n"), GP64())
	word, end, row, next, four, stop := GP64(), GP64(), GP64(), newLabel("next"), newLabel("four"), newLabel("stop")
	SUBQ(U8(4), room)
	Label(next)
	CMPQ(w, words)
	JAE(LabelRef(stop))
	MOVQ(mask.Idx(w, 8), word)
	POPCNTQ(word, end)
	ADDQ(n, end)
	CMPQ(end, room)
	JGT(LabelRef(stop))
	MOVQ(w, row)
	SHLQ(U8(6), row)
	Label(four)
	for j := range 4 {
		bit := GP64()
		TZCNTQ(word, bit)
		ADDL(row.As32(), bit.As32())
		MOVL(bit.As32(), packed.Idx(n, 4).Offset(4*j))
		BLSRQ(word, word)
	}
	LEAQ(Mem{Base: n, Disp: 4}, n)
	JNZ(LabelRef(four))
	MOVQ(end, n)
	INCQ(w)
	JMP(LabelRef(next))
	Label(stop)
	finish(w, n)
}

func moveElements(tables map[int]func() Mem, move func(order VecVirtual, packed, spread Mem)) {
	selector := Load(Param("size"), GP64())
	for _, size := range []int{4, 8} {
		when(selector, size, func() {
			packed, spread, scale := base("packed"), base("spread"), uint8(size)
			words, whole := length("mask"), elements("spread", 64*size)
			CMPQ(whole, words)
			CMOVQLT(whole, words)
			room, table := elements("packed", size), tables[size]()
			eachVector(words, room, size, table, func(v int, order VecVirtual, row, n Register) {
				move(order, packed.Idx(n, scale), spread.Idx(row, scale).Offset(32*v))
			})
		})
	}
	finish(zero(), zero())
}
