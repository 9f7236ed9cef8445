package main

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// function starts the function nameAVX2.
func function(name, signature string) {
	TEXT(name+"AVX2", NOSPLIT, signature)
	Pragma("noescape")
}

// finish ends a function that returns the given registers.
func finish(results ...Register) {
	for i, result := range results {
		Store(result, ReturnIndex(i))
	}
	VZEROUPPER()
	RET()
}

// base loads the address of a slice parameter's elements.
func base(param string) Mem { return Mem{Base: Load(Param(param).Base(), GP64())} }

// length loads the length of a slice parameter.
func length(param string) Register { return Load(Param(param).Len(), GP64()) }

func zero() GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

func zeros() VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

// splat returns a vector with the 64-bit pattern in each of its four lanes.
func splat(pattern uint64) VecVirtual {
	r := GP64()
	MOVQ(U64(pattern), r)
	return broadcast(r, 8)
}

// broadcast repeats the low size bytes of r across a vector.
func broadcast(r Register, size int) VecVirtual {
	v := YMM()
	VMOVQ(r, v.AsX())
	bySize(size, VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ)(v.AsX(), v)
	return v
}

// load reads a vector from memory.
func load(from Mem) VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

// bySize chooses among the forms for elements of 1, 2, 4 and 8 bytes.
func bySize[T any](size int, b, w, d, q T) T { return map[int]T{1: b, 2: w, 4: d, 8: q}[size] }

var labels int

// newLabel returns a name that no other label has.
func newLabel(purpose string) string {
	labels++
	return fmt.Sprint(purpose, labels)
}

// eachBlock runs body with i = 0, step, 2*step... for each whole block of step
// elements, a power of two, among n. It returns the elements that it covered,
// and overwrites n.
func eachBlock(n Register, step int, body func(i Register)) Register {
	i, loop, end := zero(), newLabel("loop"), newLabel("end")
	ANDQ(I32(-step), n)
	JZ(LabelRef(end))
	Label(loop)
	body(i)
	ADDQ(I32(step), i)
	CMPQ(i, n)
	JB(LabelRef(loop))
	Label(end)
	return i
}

// when runs body, which must finish the function, if selector equals value. One
// function thus serves several types, and its caller needs no switch.
func when(selector Register, value int, body func()) {
	next := newLabel("next")
	CMPQ(selector, I32(value))
	JNE(LabelRef(next))
	body()
	Label(next)
}

// A shape is a type of number, as the kernels' shapeOf describes it.
type shape struct{ class, size int }

var (
	signed   = []shape{{'i', 4}, {'i', 8}, {'i', 2}, {'i', 1}}
	unsigned = []shape{{'u', 4}, {'u', 8}, {'u', 2}, {'u', 1}}
	floats   = []shape{{'f', 8}, {'f', 4}}
	integers = slices.Concat(signed, unsigned)
	numbers  = slices.Concat(floats, integers)
)

func (s shape) code() int { return s.class<<8 | s.size }

// forShapes runs the body for the shape that the parameter "shape" names. It
// falls through if that is none of them.
func forShapes(shapes []shape, body func(s shape)) {
	selector := Load(Param("shape"), GP64())
	for _, s := range shapes {
		when(selector, s.code(), func() {
			Commentf("%c%d", s.class, 8*s.size)
			body(s)
		})
	}
}

// elements loads the length of a []byte parameter in elements of size bytes.
func elements(param string, size int) Register {
	n := length(param)
	SHRQ(U8(bits.TrailingZeros(uint(size))), n)
	return n
}

// signBits returns a vector with the top bit of each element set.
func signBits(size int) VecVirtual {
	return splat(bySize[uint64](size, 0x8080808080808080, 0x8000800080008000, 0x8000000080000000, 1<<63))
}

// compareFloats sets the elements of dst where "a predicate b" holds.
func compareFloats(size int, a Op, predicate U8, b, dst Op) {
	bySize(size, nil, nil, VCMPPS, VCMPPD)(predicate, b, a, dst)
}

// Predicates of compareFloats. Only those that say so hold for a NaN.
const (
	isEqual     U8 = 0x00
	eitherIsNaN U8 = 0x03
	neitherNaN  U8 = 0x07
	isAtMost    U8 = 0x12
	isLessOrNaN U8 = 0x19
	isAtLeast   U8 = 0x1d
)

// pairedLanes makes VPERMQ undo the interleaving of a 256-bit pack.
const pairedLanes U8 = 0b11_01_10_00

// constants stores bytes, a multiple of eight, and returns a function that loads
// their address.
func constants(name string, data []byte) func() Mem {
	symbol := GLOBL(name, RODATA|NOPTR)
	for at := 0; at < len(data); at += 8 {
		DATA(at, U64(binary.LittleEndian.Uint64(data[at:])))
	}
	return func() Mem {
		address := GP64()
		LEAQ(symbol, address)
		return Mem{Base: address}
	}
}
