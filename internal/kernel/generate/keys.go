package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A keyWidth is a number of words, or else anyWidth: more than four, as the
// parameter "width" says.
type keyWidth int

const anyWidth keyWidth = 0

// forWidths runs the body for the parameter "width", which is at least least.
func forWidths(least keyWidth, body func(keyWidth)) {
	selector := Load(Param("width"), GP64())
	for w := least; w <= 4; w++ {
		when(selector, int(w), func() { body(w) })
	}
	body(anyWidth)
}

func (w keyWidth) operand() Op {
	width, _ := Param("width").Resolve()
	return width.Addr
}

// scale turns the number of a key into that of its first word.
func (w keyWidth) scale(r Register) {
	switch w {
	case anyWidth:
		IMULQ(w.operand(), r)
	case 3:
		LEAQ(Mem{Base: r, Index: r, Scale: 2}, r)
	case 2, 4:
		SHLQ(U8(w/2), r)
	}
}

// eachPair runs body on two keys of several words, two words at a time. The last
// pair may overlap the one before.
func (w keyWidth) eachPair(a, b Register, body func(a, b Mem)) {
	if w != anyWidth {
		for word := 0; word < int(w); word += 2 {
			at := 8 * min(word, int(w)-2)
			body(Mem{Base: a, Disp: at}, Mem{Base: b, Disp: at})
		}
		return
	}
	left, loop := GP64(), newLabel("pair")
	body(Mem{Base: a}, Mem{Base: b})
	MOVQ(w.operand(), left)
	SUBQ(U8(2), left)
	Label(loop)
	body(Mem{Base: a}.Idx(left, 8), Mem{Base: b}.Idx(left, 8))
	SUBQ(U8(2), left)
	JG(LabelRef(loop))
}

// compare sets the zero flag if the keys at two addresses are equal.
func (w keyWidth) compare(a, b Register) {
	if w == 1 {
		word := GP64()
		MOVQ(Mem{Base: a}, word)
		CMPQ(word, Mem{Base: b})
		return
	}
	all, first := XMM(), true
	w.eachPair(a, b, func(a, b Mem) {
		x := all
		if !first {
			x = XMM()
		}
		VMOVDQU(a, x)
		VPXOR(b, x, x)
		if !first {
			VPOR(x, all, all)
		}
		first = false
	})
	VPTEST(all, all)
}

func (w keyWidth) move(from, to Register) {
	if w == 1 {
		word := GP64()
		MOVQ(Mem{Base: from}, word)
		MOVQ(word, Mem{Base: to})
		return
	}
	w.eachPair(from, to, func(from, to Mem) {
		x := XMM()
		VMOVDQU(from, x)
		VMOVDQU(x, to)
	})
}

// address turns the number of a key into its address among keys.
func (w keyWidth) address(r Register, keys Mem) {
	w.scale(r)
	LEAQ(keys.Idx(r, 8), r)
}

// keysIn returns the number of keys in a slice parameter.
func keysIn(param string) Register {
	n, width := GP64(), Load(Param("width"), GP64())
	Load(Param(param).Len(), RAX)
	XORL(EDX, EDX)
	DIVQ(width)
	MOVQ(RAX, n)
	return n
}
