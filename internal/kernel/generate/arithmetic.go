package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["arithmetic"] = func() {
		function("calculate",
			"func(dst, a, b []byte, stepA, stepB, operator, shape int) (done int, flagsA, flagsB uint64)")
		operator := Load(Param("operator"), GP64())
		for _, op := range "+-*/" {
			when(operator, int(op), func() {
				forShapes(floats, func(s shape) { calculate(s, floatOperation(op, s.size)) })
				if op != '/' {
					forShapes(signed[:2], func(s shape) { calculate(s, integerOperation(op, s.size)) })
				}
				finish(zero(), zero(), zero())
			})
		}
		finish(zero(), zero(), zero())
	}
}

// An operation leaves its result in r. It may overwrite x and y, and OR evidence of
// overflow into the flags.
type operation func(r, x, y VecVirtual, flags [2]VecVirtual)

func floatOperation(op rune, size int) operation {
	instruction := map[rune]func(...Op){
		'+': bySize(size, nil, nil, VADDPS, VADDPD),
		'-': bySize(size, nil, nil, VSUBPS, VSUBPD),
		'*': bySize(size, nil, nil, VMULPS, VMULPD),
		'/': bySize(size, nil, nil, VDIVPS, VDIVPD),
	}[op]
	return func(r, x, y VecVirtual, _ [2]VecVirtual) { instruction(y, x, r) }
}

// integerOperation flags a sum or difference that wraps in the sign bit of the
// first flag. For a product, each flag gathers v XOR 2v of an operand, whose top
// bit lies just above v's magnitude.
func integerOperation(op rune, size int) operation {
	add := bySize(size, nil, nil, VPADDD, VPADDQ)
	return func(r, x, y VecVirtual, flags [2]VecVirtual) {
		switch op {
		case '+':
			add(y, x, r)
			VPXOR(r, y, y)
		case '-':
			bySize(size, nil, nil, VPSUBD, VPSUBQ)(y, x, r)
			VPXOR(x, y, y)
		default:
			for i, v := range []VecVirtual{x, y} {
				add(v, v, r)
				VPXOR(v, r, r)
				VPOR(r, flags[i], flags[i])
			}
			multiplyLow(size, r, x, y)
			return
		}
		VPXOR(r, x, x)
		VPAND(y, x, x)
		VPOR(x, flags[0], flags[0])
	}
}

// multiplyLow makes the low 64 bits of a product from those of 32-bit halves.
func multiplyLow(size int, r, x, y VecVirtual) {
	if size == 4 {
		VPMULLD(y, x, r)
		return
	}
	const swapHalves = 0b10_11_00_01
	VPMULUDQ(y, x, r)
	VPSHUFD(U8(swapHalves), y, y)
	VPMULLD(y, x, x)
	VPSHUFD(U8(swapHalves), x, y)
	VPADDD(y, x, x)
	VPSLLQ(U8(32), x, x)
	VPADDQ(x, r, r)
}

// calculate takes 64 bytes at a time. An operand's step is that, or 0 to stay put.
func calculate(s shape, op operation) {
	dst, a, b := base("dst"), base("a"), base("b")
	stepA, stepB := Load(Param("stepA"), GP64()), Load(Param("stepB"), GP64())
	flags := [2]VecVirtual{zeros(), zeros()}
	done := eachBlock(elements("dst", s.size), 64/s.size, func(i Register) {
		for _, offset := range []int{0, 32} {
			r := YMM()
			op(r, load(a.Offset(offset)), load(b.Offset(offset)), flags)
			VMOVDQU(r, dst.Idx(i, uint8(s.size)).Offset(offset))
		}
		ADDQ(stepA, a.Base)
		ADDQ(stepB, b.Base)
	})
	finish(done, orOfElements(flags[0], s.size), orOfElements(flags[1], s.size))
}

func orOfElements(v VecVirtual, size int) Register {
	rest, r := XMM(), GP64()
	VEXTRACTI128(U8(1), v, rest)
	VPOR(rest, v.AsX(), v.AsX())
	for width := 8; width >= size; width /= 2 {
		VPSRLDQ(U8(width), v.AsX(), rest)
		VPOR(rest, v.AsX(), v.AsX())
	}
	if size == 4 {
		VMOVD(v.AsX(), r.As32())
	} else {
		VMOVQ(v.AsX(), r)
	}
	return r
}
