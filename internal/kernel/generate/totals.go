package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// fewGroups is as many as gain. The caller has room for their sums.
const fewGroups = 6

// Each group has a vector of sums, to which its rows are added under a mask.
func init() {
	families["totals"] = func() {
		wideFunction("totals", "func(lanes *[48]uint64, groups int, ids []uint32, values []byte, shape int) int")
		forShapes([]shape{{'i', 8}, {'i', 4}, {'f', 8}, {'u', 0}}, func(s shape) {
			for groups := 2; groups <= fewGroups; groups += 2 {
				more := newLabel("more")
				CMPQ(Load(Param("groups"), GP64()), U8(groups))
				JA(LabelRef(more))
				totals(s, groups)
				Label(more)
			}
			finish(zero())
		})
		finish(zero())
	}
}

// totals takes values of no size for ones.
func totals(s shape, groups int) {
	ids, values := base("ids"), base("values")
	var sums, names []VecVirtual
	for group := range groups {
		sums, names = append(sums, wideZeros()), append(names, wideSplat(uint64(group), 8))
	}
	value := wideSplat(1, 8)
	done := eachBlock(length("ids"), 8, func(i Register) {
		id := ZMM()
		VPMOVZXDQ(ids.Idx(i, 4), id)
		if s.size > 0 {
			bySize(s.size, nil, nil, VPMOVSXDQ, VMOVDQU64)(values.Idx(i, uint8(s.size)), value)
		}
		for group, sum := range sums {
			rows := K()
			VPCMPEQQ(names[group], id, rows)
			if s.class == 'f' {
				VADDPD(value, sum, rows, sum)
			} else {
				VPADDQ(value, sum, rows, sum)
			}
		}
	})
	lanes := Mem{Base: Load(Param("lanes"), GP64())}
	for group, sum := range sums {
		VMOVDQU64(sum, lanes.Offset(64*group))
	}
	finish(done)
}
