package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() { families["hash"] = hashWords }

// hashWords builds each 64-bit product from three 32-bit ones, as AVX2 must.
func hashWords() {
	const multiplier, vectors = 0xd6e8feb86659fd93, 4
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
