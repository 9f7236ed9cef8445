package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["strided"] = func() {
		const keys = "func(words []uint64, width int, values []uint64, shift int"
		function("deposit", keys+") int")
		shift := Load(Param("shift"), GP64())
		when(shift, 0, func() {
			eachKey(func(word, value Mem, r Register) {
				MOVQ(value, r)
				MOVQ(r, word)
			})
		})
		eachKey(func(word, value Mem, r Register) {
			SHLXQ(shift, value, r)
			ORQ(r, word)
		})

		function("extract", keys+", mask uint64) int")
		shift, mask := Load(Param("shift"), GP64()), Load(Param("mask"), GP64())
		eachKey(func(word, value Mem, r Register) {
			SHRXQ(shift, word, r)
			ANDQ(mask, r)
			MOVQ(r, value)
		})

		function("addProducts", keys+", mask, weight uint64) int")
		shift, mask = Load(Param("shift"), GP64()), Load(Param("mask"), GP64())
		Load(Param("weight"), RDX)
		eachKey(func(word, value Mem, r Register) {
			high := GP64()
			SHRXQ(shift, word, r)
			ANDQ(mask, r)
			MULXQ(r, r, high)
			XORQ(high, r)
			ADDQ(r, value)
		})
	}
}

// eachKey runs body on whole blocks of keys, with a register to spare, and finishes the function.
func eachKey(body func(word, value Mem, r Register)) {
	words, values, stride, triple := base("words"), base("values"), Load(Param("width"), GP64()), GP64()
	SHLQ(U8(3), stride)
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)
	finish(eachBlock(length("values"), 4, func(i Register) {
		for j, word := range []Mem{words, words.Idx(stride, 1), words.Idx(stride, 2), words.Idx(triple, 1)} {
			body(word, values.Idx(i, 8).Offset(8*j), GP64())
		}
		LEAQ(words.Idx(stride, 4), words.Base)
	}))
}
