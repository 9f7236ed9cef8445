package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["convert"] = func() {
		function("convert", "func(dst, src []byte, to, shape int) int")
		to := Load(Param("to"), GP64())
		forShapes(numbers, func(from shape) {
			for _, target := range append([]shape{{'f', 8}}, signed...) {
				if prepare := conversion(from, target); prepare != nil {
					when(to, target.code(), func() { convertVectors(from.size, target.size, prepare()) })
				}
			}
		})
		finish(zero())

		function("repeat", "func(dst []byte) int")
		dst := base("dst")
		pattern := load(dst)
		finish(eachBlock(length("dst"), 128, func(i Register) {
			for offset := 0; offset < 128; offset += 32 {
				VMOVDQU(pattern, dst.Idx(i, 1).Offset(offset))
			}
		}))
	}
}

// A converter fills a vector from the values in memory.
type converter func(...Op)

// conversion returns what prepares a converter, or nil if the pair has none.
func conversion(from, to shape) func() converter {
	ready := func(c converter) func() converter { return func() converter { return c } }
	switch {
	case to.class == 'f':
		return map[shape]func() converter{
			{'f', 4}: ready(VCVTPS2PD), {'i', 4}: ready(VCVTDQ2PD), {'i', 8}: int64ToFloat64,
		}[from]
	case from.class == 'f' || from.size == to.size:
		return nil
	case from.size < to.size:
		return ready(widening(from, to.size))
	case from.size == 8 && to.size == 4:
		return ready(lowHalves)
	default:
		return nil
	}
}

// widening returns the load that extends integers to the given size.
func widening(from shape, size int) converter {
	if from.size == size {
		return unchanged
	}
	forms := map[[2]int][2]converter{
		{1, 2}: {VPMOVSXBW, VPMOVZXBW}, {1, 4}: {VPMOVSXBD, VPMOVZXBD}, {1, 8}: {VPMOVSXBQ, VPMOVZXBQ},
		{2, 4}: {VPMOVSXWD, VPMOVZXWD}, {2, 8}: {VPMOVSXWQ, VPMOVZXWQ}, {4, 8}: {VPMOVSXDQ, VPMOVZXDQ},
	}[[2]int{from.size, size}]
	if from.class == 'i' {
		return forms[0]
	}
	return forms[1]
}

func unchanged(ops ...Op) { VMOVDQU(ops[0], ops[1]) }

func lowHalves(ops ...Op) {
	src, v := ops[0].(Mem), ops[1]
	VSHUFPS(U8(0b10_00_10_00), src.Offset(32), load(src), v)
	VPERMQ(pairedLanes, v, v)
}

// int64ToFloat64 plants each half in the mantissa of a float. Taking away the
// floats' offsets is exact, so only the last addition rounds.
func int64ToFloat64() converter {
	lowBase := splat(math.Float64bits(1 << 52))
	highBase, offsets := splat(math.Float64bits(1<<84+1<<63)), splat(math.Float64bits(1<<84+1<<63+1<<52))
	return func(ops ...Op) {
		low, high := load(ops[0].(Mem)), ops[1]
		VPSRLQ(U8(32), low, high)
		VPXOR(highBase, high, high)
		VSUBPD(offsets, high, high)
		VPBLENDD(U8(0b10101010), lowBase, low, low)
		VADDPD(low, high, high)
	}
}

func convertVectors(from, to int, convert converter) {
	dst, src, lanes := base("dst"), base("src"), 32/to
	finish(eachBlock(elements("src", from), 4*lanes, func(i Register) {
		for part := range 4 {
			v := YMM()
			convert(src.Idx(i, uint8(from)).Offset(part*lanes*from), v)
			VMOVDQU(v, dst.Idx(i, uint8(to)).Offset(32*part))
		}
	}))
}
