package main

import (
	"bytes"
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// wideFunction starts the function nameAVX512.
func wideFunction(name, signature string) {
	TEXT(name+"AVX512", NOSPLIT, signature)
	Pragma("noescape")
}

// Predicates of AVX-512's comparisons of integers, which test their second operand against their first.
const (
	isBelow    U8 = 1
	isNotBelow U8 = 5
)

// firstUnlessSecond makes VPTERNLOG take its first operand where the second is clear.
const firstUnlessSecond U8 = 0xe2

func vectorOf(width int) VecVirtual {
	return map[int]func() VecVirtual{16: XMM, 32: YMM, 64: ZMM}[width]()
}

func wideZeros() VecVirtual {
	v := ZMM()
	VPXORD(v, v, v)
	return v
}

func wideLoad(from Mem) VecVirtual {
	v := ZMM()
	VMOVDQU64(from, v)
	return v
}

// wideBroadcast repeats the low size bytes of r across a vector.
func wideBroadcast(r Register, size int) VecVirtual {
	v := ZMM()
	if size < 8 {
		r = r.(GPVirtual).As32()
	}
	bySize(size, VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ)(r, v)
	return v
}

var wideConstants = map[string]Mem{}

// wideConstant loads 64 bytes.
func wideConstant(data []byte) VecVirtual {
	symbol, ok := wideConstants[string(data)]
	if !ok {
		symbol = GLOBL(fmt.Sprint("wide", len(wideConstants)), RODATA|NOPTR)
		for at := 0; at < len(data); at += 8 {
			DATA(at, U64(binary.LittleEndian.Uint64(data[at:])))
		}
		wideConstants[string(data)] = symbol
	}
	return wideLoad(symbol)
}

// wideSplat loads a value of size bytes into each lane.
func wideSplat(value uint64, size int) VecVirtual {
	return wideConstant(bytes.Repeat(binary.LittleEndian.AppendUint64(nil, value)[:size], 64/size))
}

// widenHalf returns the first or the last 16 of 32 lanes in 32 bits.
func widenHalf(v VecVirtual, half int) VecVirtual {
	out := ZMM()
	if half == 0 {
		VPMOVZXWD(v.AsY(), out)
	} else {
		VEXTRACTI64X4(U8(1), v, out.AsY())
		VPMOVZXWD(out.AsY(), out)
	}
	return out
}

// counting returns the bytes 0, 1, 2 and so on.
func counting(n int) []byte {
	all := make([]byte, n)
	for i := range all {
		all[i] = byte(i)
	}
	return all
}

// firstLanes returns a mask of n lanes, which is at most 255.
func firstLanes(n Register) OpmaskVirtual {
	ones, mask := GP64(), K()
	MOVQ(I32(-1), ones)
	BZHIQ(n, ones, ones)
	KMOVQ(ones, mask)
	return mask
}
