package main

import (
	"encoding/binary"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() { families["doubles"] = doubles }

// powersOfTen loads eight of them as doubles, which are exact up to 10^22.
func powersOfTen(from int) VecVirtual {
	var data []byte
	for i := range 8 {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(math.Pow10(from+i)))
	}
	return wideConstant(data)
}

// doubles divides each numeral by its power of ten, and corrects the quotient by the remainder.
// The correction is a little off, so it is tried a little larger and a little smaller.
func doubles() {
	const isLess, isEqual = U8(0x11), U8(0)
	wideFunction("doubles", "func(values []int64, scales []uint8, mostNumeral, most uint64) int")
	values, scales, stop := base("values"), base("scales"), newLabel("stop")
	mostNumeral, most := wideBroadcast(Load(Param("mostNumeral"), GP64()), 8), wideBroadcast(Load(Param("most"), GP64()), 8)
	low, middle, high := powersOfTen(0), powersOfTen(8), powersOfTen(16)
	sixteen, noNumeral, magnitude := wideSplat(16, 8), wideSplat(0xff, 8), wideSplat(math.MaxInt64, 8)
	larger, smaller := wideSplat(math.Float64bits(1+0x1p-30), 8), wideSplat(math.Float64bits(1-0x1p-30), 8)
	done := eachBlock(length("values"), 8, func(i Register) {
		scale, power, isHigh, isLeft := ZMM(), ZMM(), K(), K()
		VPMOVZXBQ(scales.Idx(i, 1), scale)
		VMOVDQA64(scale, power)
		VPERMI2Q(middle, low, power)
		VPCMPUQ(isNotBelow, sixteen, scale, isHigh)
		VPERMQ(high, scale, isHigh, power)
		VPCMPEQQ(noNumeral, scale, isLeft)

		numeral, rounded, lost, quotient, rest := wideLoad(values.Idx(i, 8)), ZMM(), ZMM(), ZMM(), ZMM()
		VCVTQQ2PD(numeral, rounded)
		VCVTTPD2QQ(rounded, lost)
		VPSUBQ(lost, numeral, lost)
		VCVTQQ2PD(lost, lost)
		VDIVPD(power, rounded, quotient)
		VMOVAPD(rounded, rest)
		VFNMADD231PD(power, quotient, rest)
		VADDPD(lost, rest, rest)
		VDIVPD(power, rest, rest)

		result, isSure := ZMM(), K()
		VMOVAPD(quotient, result)
		VFMADD231PD(larger, rest, result)
		VFMADD213PD(quotient, smaller, rest)
		VCMPPD(isEqual, rest, result, isSure)
		VANDPD(magnitude, rounded, rounded)
		VCMPPD(isLess, mostNumeral, rounded, isSure, isSure)
		VANDPD(magnitude, quotient, quotient)
		VCMPPD(isLess, most, quotient, isSure, isSure)
		KORTESTB(isLeft, isSure)
		JCC(LabelRef(stop))
		VMOVDQA64(numeral, isLeft, result)
		VMOVDQU64(result, values.Idx(i, 8))
		VPMOVM2B(isLeft, scale.AsX())
		VMOVQ(scale.AsX(), scales.Idx(i, 1))
	})
	Label(stop)
	finish(done)
}
