package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["bits"] = func() {
		function("compactBits", "func(packed, spread, mask []uint64) (words, n int)")
		moveBits(func(mask, n Register, spread, low, high Mem) {
			picked, part := GP64(), GP64()
			MOVQ(spread, picked)
			PEXTQ(mask, picked, picked)
			SHLXQ(n, picked, part)
			ORQ(part, low)
			SHRQ(U8(1), picked)
			SHRXQ(complement(n), picked, part)
			ORQ(part, high)
		})

		function("expandBits", "func(packed, spread, mask []uint64) (words, n int)")
		moveBits(func(mask, n Register, spread, low, high Mem) {
			picked, part := GP64(), GP64()
			SHRXQ(n, low, picked)
			SHLXQ(complement(n), high, part)
			LEAQ(Mem{Base: picked, Index: part, Scale: 2}, picked)
			PDEPQ(mask, picked, picked)
			MOVQ(picked, spread)
		})
	}
}

// complement returns ^n, which as a shift count is 63 - n%64.
func complement(n Register) Register {
	r := GP64()
	MOVQ(n, r)
	NOTQ(r)
	return r
}

// moveBits walks the words of mask for as long as their set bits fit in packed.
// Those of one word start at bit n of packed, in low, and may reach into high.
func moveBits(move func(mask, n Register, spread, low, high Mem)) {
	packed, spread, masks, n, stop := base("packed"), base("spread"), base("mask"), zero(), newLabel("stop")
	last, room := length("packed"), length("packed")
	DECQ(last)
	SHLQ(U8(6), room)
	done := eachBlock(length("mask"), 1, func(w Register) {
		mask, end, low, high := GP64(), GP64(), GP64(), GP64()
		MOVQ(masks.Idx(w, 8), mask)
		POPCNTQ(mask, end)
		ADDQ(n, end)
		CMPQ(end, room)
		JA(LabelRef(stop))
		MOVQ(n, low)
		SHRQ(U8(6), low)
		LEAQ(Mem{Base: low, Disp: 1}, high)
		CMPQ(low, last)
		JGT(LabelRef(stop))
		CMOVQEQ(low, high)
		move(mask, n, spread.Idx(w, 8), packed.Idx(low, 8), packed.Idx(high, 8))
		MOVQ(end, n)
	})
	Label(stop)
	finish(done, n)
}
