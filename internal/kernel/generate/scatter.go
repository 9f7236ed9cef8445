package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["scatter"] = func() {
		function("addAt", "func(sums []int64, indexes []uint32, values []byte, last uint64, shape int) (int, int)")
		forShapes(signed[:2], addAt)
		finish(zero(), zero())

		function("addFloatsAt", "func(sums []float64, indexes []uint32, values []float64, last uint64) int")
		sums, values := base("sums"), base("values")
		finish(eachIndex(func(index, i Register, j int) {
			sum := XMM()
			VMOVSD(sums.Idx(index, 8), sum)
			VADDSD(values.Idx(i, 8).Offset(8*j), sum, sum)
			VMOVSD(sum, sums.Idx(index, 8))
		}))

		function("countAt", "func(counts []int64, indexes []uint32, last uint64) int")
		counts := base("counts")
		finish(eachIndex(func(index, _ Register, _ int) { INCQ(counts.Idx(index, 8)) }))

		function("markAt", "func(marks []uint8, indexes []uint32, last uint64) int")
		marks := base("marks")
		finish(eachIndex(func(index, _ Register, _ int) { MOVB(U8(1), marks.Idx(index, 1)) }))

		extremeAt("minAt", CMOVLLT, CMOVQLT)
		extremeAt("maxAt", CMOVLGT, CMOVQGT)
	}
}

// eachIndex runs body on each index that eachIndexBlock covers, whose place is i+j.
func eachIndex(body func(index, i Register, j int)) (done Register) {
	return eachIndexBlock(func(i Register, block Mem) {
		for j := range indexBlock {
			index := GP64()
			MOVL(block.Offset(4*j), index.As32())
			body(index, i, j)
		}
	})
}

// addAt also returns 1 if the last addition wrapped.
func addAt(s shape) {
	sums, values := base("sums"), base("values")
	var wraps []string
	done := eachIndex(func(index, i Register, j int) {
		value := GP64()
		bySize(s.size, nil, nil, MOVLQSX, MOVQ)(values.Idx(i, uint8(s.size)).Offset(s.size*j), value)
		ADDQ(value, sums.Idx(index, 8))
		wraps = append(wraps, newLabel("wrap"))
		JOS(LabelRef(wraps[j]))
	})
	finish(done, zero())
	for _, label := range slices.Backward(wraps) { // each falls into the next, and counts itself
		Label(label)
		INCQ(done)
	}
	one := zero()
	INCQ(one)
	finish(done, one)
}

// extremeAt takes the moves that replace a value by an old one that is better.
func extremeAt(name string, keep4, keep8 func(from, to Op)) {
	function(name, "func(best []byte, indexes []uint32, values []byte, last uint64, shape int) int")
	forShapes(signed[:2], func(s shape) {
		best, values, scale := base("best"), base("values"), uint8(s.size)
		move, register := bySize(s.size, nil, nil, MOVL, MOVQ), bySize(s.size, nil, nil, GP32, GP64)
		finish(eachIndex(func(index, i Register, j int) {
			old, value := register(), register()
			move(best.Idx(index, scale), old)
			move(values.Idx(i, scale).Offset(s.size*j), value)
			bySize(s.size, nil, nil, CMPL, CMPQ)(old, value)
			bySize(s.size, nil, nil, keep4, keep8)(old, value)
			move(value, best.Idx(index, scale))
		}))
	})
	finish(zero())
}
