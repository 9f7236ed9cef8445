package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["compare"] = func() {
		function("inRange", "func(dst []uint64, a []byte, lo, hi uint64, shape int) int")
		forShapes(floats, floatsInRange)
		forShapes(signed, integersInRange)
		finish(zero())

		function("equal", "func(dst []uint64, a, b []byte, shape int) int")
		forShapes(append(signed, floats...), func(s shape) { comparePairs(s, equalTest(s)) })
		finish(zero())

		function("less", "func(dst []uint64, a, b []byte, shape int) int")
		forShapes(numbers, func(s shape) { comparePairs(s, lessTest(s)) })
		finish(zero())
	}
}

func floatsInRange(s shape) {
	lo, hi := broadcast(Load(Param("lo"), GP64()), s.size), broadcast(Load(Param("hi"), GP64()), s.size)
	a := base("a")
	verdictsToBitmap(s.size, false, func(i Register, offset int) VecVirtual {
		v, above := load(a.Idx(i, uint8(s.size)).Offset(offset)), YMM()
		compareFloats(s.size, v, isAtLeast, lo, above)
		compareFloats(s.size, v, isAtMost, hi, v)
		VPAND(above, v, v)
		return v
	})
}

// integersInRange tests v-lo <= hi-lo without sign, which serves both signs.
// AVX2 compares only with sign, so both sides have their top bit flipped.
func integersInRange(s shape) {
	subtract := bySize(s.size, VPSUBB, VPSUBW, VPSUBD, VPSUBQ)
	lo, span := broadcast(Load(Param("lo"), GP64()), s.size), broadcast(Load(Param("hi"), GP64()), s.size)
	VPXOR(signBits(s.size), lo, lo)
	subtract(lo, span, span)
	a := base("a")
	verdictsToBitmap(s.size, true, func(i Register, offset int) VecVirtual {
		v := load(a.Idx(i, uint8(s.size)).Offset(offset))
		subtract(lo, v, v)
		bySize(s.size, VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ)(span, v, v)
		return v
	})
}

// A pairTest leaves its verdicts in x, and may overwrite y.
type pairTest func(x, y VecVirtual)

func equalTest(s shape) pairTest {
	if s.class != 'f' {
		return func(x, y VecVirtual) { bySize(s.size, VPCMPEQB, VPCMPEQW, VPCMPEQD, VPCMPEQQ)(y, x, x) }
	}
	return func(x, y VecVirtual) {
		equal := YMM()
		compareFloats(s.size, x, isEqual, y, equal)
		compareFloats(s.size, x, eitherIsNaN, x, x)
		compareFloats(s.size, y, eitherIsNaN, y, y)
		VPAND(y, x, x)
		VPOR(equal, x, x)
	}
}

func lessTest(s shape) pairTest {
	greater := bySize(s.size, VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ)
	switch s.class {
	case 'i':
		return func(x, y VecVirtual) { greater(x, y, x) }
	case 'u':
		flip := signBits(s.size)
		return func(x, y VecVirtual) {
			VPXOR(flip, x, x)
			VPXOR(flip, y, y)
			greater(x, y, x)
		}
	default:
		return func(x, y VecVirtual) {
			compareFloats(s.size, x, isLessOrNaN, y, y)
			compareFloats(s.size, x, neitherNaN, x, x)
			VPAND(y, x, x)
		}
	}
}

func comparePairs(s shape, test pairTest) {
	a, b := base("a"), base("b")
	verdictsToBitmap(s.size, false, func(i Register, offset int) VecVirtual {
		x := load(a.Idx(i, uint8(s.size)).Offset(offset))
		test(x, load(b.Idx(i, uint8(s.size)).Offset(offset)))
		return x
	})
}

// verdictsToBitmap writes a bit to dst for each element of a, 32 at a time.
// verdicts judges the vector that lies offset bytes past element i.
func verdictsToBitmap(size int, negate bool, verdicts func(i Register, offset int) VecVirtual) {
	var narrowed func(i Register, offset, vectors int) VecVirtual
	narrowed = func(i Register, offset, vectors int) VecVirtual {
		if vectors == 1 {
			return verdicts(i, offset)
		}
		low, high := narrowed(i, offset, vectors/2), narrowed(i, offset+16*vectors, vectors/2)
		VPACKSSWB(high, low, low)
		VPERMQ(pairedLanes, low, low)
		return low
	}
	dst := base("dst")
	finish(eachBlock(elements("a", size), 32, func(i Register) {
		word := GP32()
		VPMOVMSKB(narrowed(i, 0, size), word)
		if negate {
			NOTL(word)
		}
		MOVL(word, dst)
		ADDQ(U8(4), dst.Base)
	}))
}
