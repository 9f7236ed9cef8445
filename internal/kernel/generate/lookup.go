package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// lookUps gather from tables of up to 512 bytes, which fit AVX-512's registers.
func lookUps() {
	wideFunction("gather", "func(dst, src []byte, indexes []uint32, last uint64, size int) int")
	selector := Load(Param("size"), GP64())
	for _, size := range []int{4, 8} {
		when(selector, size, func() {
			forTables(func(table []VecVirtual) {
				dst := base("dst")
				finish(eachWideIndexBlock(func(i Register, block Mem) {
					for at := 0; at < indexBlock; at += 64 / size {
						index := ZMM()
						bySize(size, nil, nil, VMOVDQU32, VPMOVZXDQ)(block.Offset(4*at), index)
						VMOVDQU64(wideLookUp(table, index, size), dst.Idx(i, uint8(size)).Offset(size*at))
					}
				}))
			})
			finish(zero())
		})
	}
	finish(zero())

	wideFunction("gatherBits", "func(dst []uint64, src []byte, indexes []uint32, last uint64) int")
	forTables(func(table []VecVirtual) {
		dst, one := base("dst"), wideSplat(1, 4)
		finish(eachWideIndexBlock(func(_ Register, block Mem) {
			for half := range 2 {
				index, word, found := wideLoad(block.Offset(64*half)), ZMM(), K()
				VPSRLD(U8(5), index, word)
				VPROLVD(index, one, index)
				VPTESTMD(wideLookUp(table, word, 4), index, found)
				KMOVW(found, dst.Offset(2*half))
			}
			ADDQ(U8(4), dst.Base)
		}))
	})
	finish(zero())
}

// forTables runs body with the parameter "src" in 2, 4 or 8 vectors. It falls through if
// those do not hold it.
func forTables(body func(table []VecVirtual)) {
	for vectors := 2; vectors <= 8; vectors *= 2 {
		larger, left, src := newLabel("larger"), length("src"), base("src")
		CMPQ(left, U32(64*vectors))
		JA(LabelRef(larger))
		table, whole := make([]VecVirtual, vectors), GP64()
		MOVQ(U32(64), whole)
		for v := range table {
			n := GP64()
			MOVQ(left, n)
			CMPQ(n, whole)
			CMOVQHI(whole, n)
			table[v] = ZMM()
			VMOVDQU8_Z(src, firstLanes(n), table[v])
			ADDQ(n, src.Base)
			SUBQ(n, left)
		}
		body(table)
		Label(larger)
	}
}

// eachWideIndexBlock is eachIndexBlock for AVX-512.
func eachWideIndexBlock(body func(i Register, block Mem)) (done Register) {
	indexes, last, stop := base("indexes"), wideBroadcast(Load(Param("last"), GP64()), 4), newLabel("stop")
	done = eachBlock(length("indexes"), indexBlock, func(i Register) {
		block, outside := indexes.Idx(i, 4), K()
		top := wideLoad(block)
		VPMAXUD(block.Offset(64), top, top)
		VPCMPUD(isBelow, top, last, outside)
		KORTESTW(outside, outside)
		JNZ(LabelRef(stop))
		body(i, block)
	})
	Label(stop)
	return done
}

// wideLookUp returns the entries of size bytes at index.
func wideLookUp(table []VecVirtual, index VecVirtual, size int) VecVirtual {
	var found []VecVirtual
	for v := 0; v < len(table); v += 2 {
		entries := ZMM()
		VMOVDQA64(index, entries)
		bySize(size, nil, nil, VPERMI2D, VPERMI2Q)(table[v+1], table[v], entries)
		found = append(found, entries)
	}
	for bit := bits.Len(uint(64 / size)); len(found) > 1; bit, found = bit+1, found[:len(found)/2] {
		isUpper := K()
		bySize(size, nil, nil, VPTESTMD, VPTESTMQ)(wideSplat(1<<bit, size), index, isUpper)
		for pair := range len(found) / 2 {
			bySize(size, nil, nil, VPBLENDMD, VPBLENDMQ)(found[2*pair+1], found[2*pair], isUpper, found[2*pair])
			found[pair] = found[2*pair]
		}
	}
	return found[0]
}
