package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["reduce"] = func() {
		function("sum", "func(values []byte, shape int) (done int, wrapped, tops int64)")
		forShapes(integers, sumIntegers)
		finish(zero(), zero(), zero())

		function("sumFloats", "func(lanes *[8]float64, values []byte, shape int)")
		forShapes(floats, sumFloats)
		finish()

		function("minMax", "func(lanes *[8]uint64, values []byte, shape int) int")
		forShapes(numbers, minMax)
		finish(zero())
	}
}

// sumIntegers returns the sum modulo 2^64 and, for 64-bit values, that of their
// top halves.
func sumIntegers(s shape) {
	values, flip := base("values"), signBits(8)
	sums, tops := [2]VecVirtual{zeros(), zeros()}, [2]VecVirtual{zeros(), zeros()}
	done := eachBlock(elements("values", s.size), 16, func(i Register) {
		for part := range 4 {
			v, sum, top := YMM(), sums[part%2], tops[part%2]
			widening(s, 8)(values.Idx(i, uint8(s.size)).Offset(4*s.size*part), v)
			VPADDQ(v, sum, sum)
			if s.size < 8 {
				continue
			}
			if s.class == 'i' {
				VPXOR(flip, v, v) // for want of a shift with sign; adds 2^31 to the top half
			}
			VPSRLQ(U8(32), v, v)
			VPADDQ(v, top, top)
		}
	})
	top := addLanes(tops)
	if s == (shape{'i', 8}) {
		excess := GP64()
		MOVQ(done, excess)
		SHLQ(U8(31), excess)
		SUBQ(excess, top)
	}
	finish(done, addLanes(sums), top)
}

func addLanes(v [2]VecVirtual) Register {
	low, high, sum := v[0].AsX(), v[1].AsX(), GP64()
	VPADDQ(v[1], v[0], v[0])
	VEXTRACTI128(U8(1), v[0], high)
	VPADDQ(high, low, low)
	VPSRLDQ(U8(8), low, high)
	VPADDQ(high, low, low)
	VMOVQ(low, sum)
	return sum
}

func sumFloats(s shape) {
	lanes, values := Mem{Base: Load(Param("lanes"), GP64())}, base("values")
	sums := []VecVirtual{zeros(), zeros()}
	eachBlock(elements("values", s.size), 8, func(i Register) {
		for part, sum := range sums {
			v := YMM()
			bySize(s.size, nil, nil, VCVTPS2PD, unchanged)(values.Idx(i, uint8(s.size)).Offset(4*s.size*part), v)
			VADDPD(v, sum, sum)
		}
	})
	VMOVDQU(sums[0], lanes)
	VMOVDQU(sums[1], lanes.Offset(32))
	finish()
}

// minMax stores a vector of least values and one of greatest ones in lanes. It
// needs one vector of values, and covers none if it meets a NaN.
func minMax(s shape) {
	const vectors = 4
	lanes, values := Mem{Base: Load(Param("lanes"), GP64())}, base("values")
	lower, raise := extremum(s)
	flip, nans := signBits(8), zeros()
	ordered := func(v VecVirtual) VecVirtual {
		if s == (shape{'u', 8}) {
			VPXOR(flip, v, v)
		}
		return v
	}
	var least, greatest [vectors]VecVirtual
	for k := range vectors {
		least[k], greatest[k] = ordered(load(values)), ordered(load(values))
	}
	done := eachBlock(elements("values", s.size), vectors*32/s.size, func(i Register) {
		for k := range vectors {
			v := ordered(load(values.Idx(i, uint8(s.size)).Offset(32 * k)))
			lower(v, least[k], least[k])
			raise(v, greatest[k], greatest[k])
			if s.class == 'f' {
				compareFloats(s.size, v, eitherIsNaN, v, v)
				VPOR(v, nans, nans)
			}
		}
	})
	for k := 1; k < vectors; k++ {
		lower(least[k], least[0], least[0])
		raise(greatest[k], greatest[0], greatest[0])
	}
	VMOVDQU(ordered(least[0]), lanes)
	VMOVDQU(ordered(greatest[0]), lanes.Offset(32))
	if s.class == 'f' {
		none := zero()
		VPTEST(nans, nans)
		CMOVQNE(none, done)
	}
	finish(done)
}

// extremum returns the instructions for the lesser and the greater of two
// vectors. For 64-bit integers there are none, and the stand-ins take a sign.
func extremum(s shape) (lower, raise func(...Op)) {
	lower64 := func(ops ...Op) {
		greater := YMM()
		VPCMPGTQ(ops[0], ops[1], greater)
		VBLENDVPD(greater, ops[0], ops[1], ops[2])
	}
	raise64 := func(ops ...Op) {
		greater := YMM()
		VPCMPGTQ(ops[0], ops[1], greater)
		VBLENDVPD(greater, ops[1], ops[0], ops[2])
	}
	switch s.class {
	case 'i':
		return bySize(s.size, VPMINSB, VPMINSW, VPMINSD, lower64), bySize(s.size, VPMAXSB, VPMAXSW, VPMAXSD, raise64)
	case 'u':
		return bySize(s.size, VPMINUB, VPMINUW, VPMINUD, lower64), bySize(s.size, VPMAXUB, VPMAXUW, VPMAXUD, raise64)
	default:
		return bySize(s.size, nil, nil, VMINPS, VMINPD), bySize(s.size, nil, nil, VMAXPS, VMAXPD)
	}
}
