package main

import (
	"bytes"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() { families["numerals"] = numerals }

// A numeralReader holds what both ways of reading share. Each loads the bytes that
// end where a span does, so that a digit's place gives its weight.
type numeralReader struct {
	values, scales, data, starts, ends Mem
	zeroDigit, toSign                  VecVirtual // '0', and what gives a byte above 9 its top bit
	tens, hundreds, tenThousands       VecVirtual
	ones, sevens                       VecVirtual
}

const numeralReach = 33 // bytes before a span's end that are loaded

func numerals() {
	lastBytes := constants("lastBytes", append(make([]byte, 32), bytes.Repeat([]byte{0xff}, 32)...))
	function("numerals", "func(values []int64, scales []uint8, data []byte, starts, ends []uint32) int")
	r := numeralReader{
		base("values"), base("scales"), base("data"), base("starts"), base("ends"),
		splat(0x3030303030303030), splat(0x7676767676767676),
		splat(0x010a010a010a010a), splat(0x0001006400010064), splat(0x0001271000012710), splat(1), splat(7),
	}
	// The ends that are safe to load from are at most this far past numeralReach.
	size, stop := length("data"), newLabel("stop")
	SUBQ(U8(numeralReach), size)
	safe, reach, points := broadcast(size, 4), splat(numeralReach<<32|numeralReach), splat(0x2e2e2e2e2e2e2e2e)
	done := eachBlock(length("values"), 4, func(i Register) {
		ends, sizes, within, singly, next := XMM(), XMM(), XMM(), newLabel("singly"), newLabel("next")
		VMOVDQU(r.ends.Idx(i, 4), ends)
		VPSUBD(r.starts.Idx(i, 4), ends, sizes)
		VPSUBD(reach.AsX(), ends, within)
		VPMAXUD(safe.AsX(), within, within)
		VPMAXUD(r.starts.Idx(i, 4), ends, ends)
		VPXOR(safe.AsX(), within, within)
		VPXOR(r.ends.Idx(i, 4), ends, ends)
		VPOR(ends, within, within)
		VPTEST(within, within)
		JNZ(LabelRef(stop))
		r.fourShortIntegers(i, sizes, LabelRef(singly))
		JMP(LabelRef(next))
		Label(singly)
		for row := range 4 {
			r.one(i, row, points, lastBytes)
		}
		Label(next)
	})
	Label(stop)
	finish(done)
}

// fourShortIntegers reads spans of one to eight digits, or jumps to other.
func (r numeralReader) fourShortIntegers(i Register, sizes VecVirtual, other LabelRef) {
	spare, x, wrong := YMM(), YMM(), YMM()
	VPMOVZXDQ(sizes, spare)
	VPSUBQ(r.ones, spare, spare)
	VPANDN(spare, r.sevens, wrong)
	VPTEST(wrong, wrong)
	JNZ(other)
	for row := range 4 {
		end := GP64()
		MOVL(r.ends.Idx(i, 4).Offset(4*row), end.As32())
		if row == 0 {
			VPBROADCASTQ(r.data.Idx(end, 1).Offset(-8), x)
			continue
		}
		VPBROADCASTQ(r.data.Idx(end, 1).Offset(-8), wrong)
		VPBLENDD(U8(3<<(2*row)), wrong, x, x)
	}
	isLong := YMM()
	VPCMPGTQ(zeros(), spare, isLong)
	VPXOR(r.sevens, spare, spare)
	VPSLLQ(U8(3), spare, spare) // the bits before the span
	VPXOR(r.zeroDigit, x, x)
	VPSRLVQ(spare, x, x)
	VPCMPEQB(zeros(), x, wrong)
	VPSLLQ(U8(56), wrong, wrong)
	VPAND(isLong, wrong, wrong) // a zero in front
	VPSLLVQ(spare, x, x)
	VPADDUSB(r.toSign, x, spare)
	VPOR(spare, wrong, wrong)
	signs := GP32()
	VPMOVMSKB(wrong, signs)
	TESTL(signs, signs)
	JNZ(other)
	r.foldEights(x)
	VPMOVZXDQ(r.firstOfLanes(x), x)
	VMOVDQU(x, r.values.Idx(i, 8))
	MOVL(signs, r.scales.Idx(i, 1))
}

// foldEights leaves, at the start of each 128-bit lane, its two numbers of eight digits.
func (r numeralReader) foldEights(x VecVirtual) {
	VPMADDUBSW(r.tens, x, x)
	VPMADDWD(r.hundreds, x, x)
	VPACKUSDW(x, x, x)
	VPMADDWD(r.tenThousands, x, x)
}

func (numeralReader) firstOfLanes(x VecVirtual) Register {
	VPERMQ(pairedLanes, x, x)
	return x.AsX()
}

// one reads any span.
func (r numeralReader) one(i Register, row int, points VecVirtual, lastBytes func() Mem) {
	refuse, next := newLabel("refuse"), newLabel("next")
	refuseIf := func(jump func(Op)) { jump(LabelRef(refuse)) }
	end, n, first, minus := GP64(), GP64(), GP64(), zero()
	MOVL(r.starts.Idx(i, 4).Offset(4*row), first.As32())
	MOVL(r.ends.Idx(i, 4).Offset(4*row), end.As32())
	CMPQ(first, end)
	refuseIf(JEQ)
	CMPB(r.data.Idx(first, 1), U8('-'))
	SETEQ(minus.As8())
	ADDQ(minus, first)
	MOVQ(end, n)
	SUBQ(first, n)
	refuseIf(JZ)
	CMPQ(n, U8(20))
	refuseIf(JA)
	MOVBLZX(r.data.Idx(first, 1), first.As32())
	x, before, mask := load(r.data.Idx(end, 1).Offset(-32)), load(r.data.Idx(end, 1).Offset(-numeralReach)), YMM()

	// scale counts the bytes after the last point, or all n if there is none.
	scale, whole := end, GP64()
	VPCMPEQB(points, x, mask)
	VPMOVMSKB(mask, scale.As32())
	LZCNTL(scale.As32(), scale.As32())
	refuseIf(JZ)
	CMPQ(scale, n)
	CMOVQHI(n, scale)
	SBBQ(U8(0), n) // leaves the digits
	VMOVDQU(lastBytes().Idx(scale, 1), mask)
	VPBLENDVB(mask, x, before, x)
	VPXOR(r.zeroDigit, x, x)
	VPAND(lastBytes().Idx(n, 1), x, x)
	CMPQ(n, U8(19))
	refuseIf(JA)
	CMPB(first.As8(), U8('.'))
	refuseIf(JEQ)
	XORL(whole.As32(), whole.As32())
	CMPQ(scale, n)
	CMOVQEQ(whole, scale)
	SUBQ(scale, n)
	DECQ(n)
	CMPB(first.As8(), U8('0'))
	CMOVQNE(whole, n) // the digits after a zero in front
	VPADDUSB(r.toSign, x, mask)
	VPMOVMSKB(mask, whole.As32())
	ORQ(n, whole)
	refuseIf(JNZ)

	value := first
	r.foldEights(x)
	digits := r.firstOfLanes(x)
	VPEXTRD(U8(1), digits, value.As32())
	for part := range 2 {
		IMUL3Q(U32(1e8), value, value)
		VPEXTRD(U8(2+part), digits, n.As32())
		ADDQ(n, value)
	}
	CMPQ(value, minus) // past the range, or minus zero
	refuseIf(JLT)
	NEGQ(minus)
	XORQ(minus, value)
	SUBQ(minus, value)
	MOVQ(value, r.values.Idx(i, 8).Offset(8*row))
	MOVB(scale.As8(), r.scales.Idx(i, 1).Offset(row))
	JMP(LabelRef(next))
	Label(refuse)
	MOVQ(U32(0), r.values.Idx(i, 8).Offset(8*row))
	MOVB(U8(0xff), r.scales.Idx(i, 1).Offset(row))
	Label(next)
}
