package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["sets"] = func() {
		members()
		ranks()
		inBloom()
	}
}

// eachCarry fills the bitmap "dst" with the carry flags that test leaves, one for each word of a parameter.
func eachCarry(param string, test func(word Mem)) {
	dst, words := base("dst"), base(param)
	finish(eachBlock(length(param), 64, func(i Register) {
		for half := range 2 { // whose chains of additions overlap
			found := zero()
			for j := 31; j >= 0; j-- {
				test(words.Idx(i, 8).Offset(8 * (32*half + j)))
				ADCL(found.As32(), found.As32())
			}
			MOVL(found.As32(), dst.Offset(4*half))
		}
		ADDQ(U8(8), dst.Base)
	}))
}

// locator returns what finds a value's offset from the parameter "base", and its word of the parameter "set".
func locator() func(value Mem) (offset, word GPVirtual) {
	least, last, six := Load(Param("base"), GP64()), length("set"), GP64()
	DECQ(last)
	MOVQ(U32(6), six)
	return func(value Mem) (offset, word GPVirtual) {
		offset, word = GP64(), GP64()
		MOVQ(value, offset)
		SUBQ(least, offset)
		SHRXQ(six, offset, word)
		CMPQ(word, last)
		CMOVQCC(last, word)
		return offset, word
	}
}

func members() {
	function("members", "func(dst, set []uint64, values []int64, base int64) int")
	set, locate := base("set"), locator()
	eachCarry("values", func(value Mem) {
		offset, word := locate(value)
		MOVQ(set.Idx(word, 8), word)
		BTQ(offset, word)
	})
}

func ranks() {
	function("ranks", "func(dst []uint32, set []uint64, before []uint32, values []int64, base int64, missing uint64) int")
	dst, set, before, values, locate := base("dst"), base("set"), base("before"), base("values"), locator()
	missing := Load(Param("missing"), GP64()).(GPVirtual)
	finish(eachBlock(length("values"), 4, func(i Register) {
		for j := range 4 {
			offset, word := locate(values.Idx(i, 8).Offset(8 * j))
			upTo, rank := GP64(), GP64()
			NOTL(offset.As32())
			SHLXQ(offset, set.Idx(word, 8), upTo)
			POPCNTQ(upTo, rank)
			ADDL(before.Idx(word, 4), rank.As32())
			DECL(rank.As32())
			TESTQ(upTo, upTo)
			CMOVLPL(missing.As32(), rank.As32())
			MOVL(rank.As32(), dst.Idx(i, 4).Offset(4*j))
		}
	}))
}

func inBloom() {
	function("inBloom", "func(dst, filter, hashes []uint64) int")
	filter, mask := base("filter"), length("filter")
	DECQ(mask)
	eachCarry("hashes", func(from Mem) {
		hash, word, all := GP64(), GP64(), GP64()
		MOVQ(from, hash)
		MOVQ(hash, word)
		ANDQ(mask, word)
		MOVQ(filter.Idx(word, 8), word)
		RORXQ(U8(58), hash, all)
		SHRXQ(all, word, all)
		for _, shift := range []int{52, 46} {
			bit := GP64()
			RORXQ(U8(shift), hash, bit)
			SHRXQ(bit, word, bit)
			ANDL(bit.As32(), all.As32())
		}
		SHRL(U8(1), all.As32())
	})
}
