package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["hash"] = func() {
		hashWords()
		hashKeys()
	}
}

const multiplier = 0xd6e8feb86659fd93

// hashWords builds each 64-bit product from three 32-bit ones, as AVX2 must.
func hashWords() {
	const vectors = 4
	function("hash", "func(dst, words []uint64, seed uint64) int")
	seed := broadcast(Load(Param("seed"), GP64()), 8)
	dst, words := base("dst"), base("words")
	low, high := splat(multiplier), splat(multiplier>>32)
	finish(eachBlock(length("words"), 4*vectors, func(i Register) {
		for v := range vectors {
			out := dst.Idx(i, 8).Offset(32 * v)
			x, top, cross := load(words.Idx(i, 8).Offset(32*v)), YMM(), YMM()
			VPXOR(seed, x, x)
			for range 2 {
				VPSRLQ(U8(32), x, top)
				VPXOR(top, x, x)
				VPMULUDQ(low, top, top)
				VPMULUDQ(high, x, cross)
				VPMULUDQ(low, x, x)
				VPADDQ(top, cross, cross)
				VPSLLQ(U8(32), cross, cross)
				VPADDQ(cross, x, x)
			}
			VPSRLQ(U8(32), x, top)
			VPXOR(top, x, x)
			VMOVDQU(x, out)
		}
	}))
}

// hashKeys keeps the running hash in DX, which MULX takes as a factor.
func hashKeys() {
	function("hashKeys", "func(dst, keys []uint64, width int, seed, other uint64) int")
	dst, key, seed, other, last := base("dst"), base("keys"), Load(Param("seed"), GP64()), Load(Param("other"), GP64()), GP64()
	MOVQ(U64(multiplier), last)
	fold := func(factor Register) {
		high, low := GP64(), GP64()
		MULXQ(factor, low, high)
		MOVQ(low, RDX)
		XORQ(high, RDX)
	}
	take := func(words int) {
		factor := other
		XORQ(key, RDX)
		if words == 2 {
			factor = GP64()
			MOVQ(key.Offset(8), factor)
			XORQ(other, factor)
		}
		fold(factor)
		ADDQ(U8(8*words), key.Base)
	}
	forWidths(2, func(w keyWidth) {
		finish(eachBlock(length("dst"), 1, func(i Register) {
			MOVQ(seed, RDX)
			for left := int(w); left > 0; left -= 2 {
				take(min(left, 2))
			}
			if w == anyWidth {
				left, pair, even := Load(Param("width"), GP64()), newLabel("pair"), newLabel("even")
				Label(pair)
				take(2)
				SUBQ(U8(2), left)
				CMPQ(left, U8(1))
				JA(LabelRef(pair))
				JB(LabelRef(even))
				take(1)
				Label(even)
			}
			fold(last)
			MOVQ(RDX, dst.Idx(i, 8))
		}))
	})
}
