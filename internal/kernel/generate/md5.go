package main

import (
	"encoding/binary"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["md5"] = func() {
		const signature = "func(state *[4][32]uint32, blocks *[32][64]byte)"
		steps := constants("md5Steps", md5Steps())
		function("md5", signature)
		md5Blocks(32, steps)
		wideFunction("md5", signature)
		md5Blocks(64, steps)
	}
}

const (
	md5Row    = 4 * 32 // the bytes of one word of each lane
	md5Chains = 2      // vectors of lanes, whose steps overlap
)

// md5Steps lists, for each of the 64 steps of RFC 1321, its constant and the offset of its word's row.
func md5Steps() (table []byte) {
	for step := range 64 {
		word := [4]int{step, 5*step + 1, 3*step + 5, 7 * step}[step/16] % 16
		table = binary.LittleEndian.AppendUint32(table, uint32(math.Abs(math.Sin(float64(step+1)))*(1<<32)))
		table = binary.LittleEndian.AppendUint32(table, uint32(word*md5Row))
	}
	return table
}

// md5Blocks adds a block to the state of each lane, in vectors of width bytes.
func md5Blocks(width int, steps func() Mem) {
	Attributes(0) // its frame is too large to go unchecked
	move := map[int]func(...Op){32: func(ops ...Op) { VMOVDQU(ops[0], ops[1]) }, 64: VMOVDQU32}[width]
	state, blocks, rows := Mem{Base: Load(Param("state"), GP64())}, Mem{Base: Load(Param("blocks"), GP64())}, Mem{Base: GP64()}
	LEAQ(AllocLocal(16*md5Row+64).Offset(63), rows.Base)
	ANDQ(I8(-64), rows.Base)
	repeat(md5Row/width/md5Chains, func() {
		var chains [md5Chains][4]VecVirtual
		for chain := range chains {
			for word := 0; word < 16; word += 4 {
				for i, row := range transposeWords(width, blocks.Offset(16*width*chain+4*word)) {
					move(row, rows.Offset((word+i)*md5Row+chain*width))
				}
			}
			for i := range chains[chain] {
				chains[chain][i] = vectorOf(width)
				move(state.Offset(i*md5Row+chain*width), chains[chain][i])
			}
		}
		md5Rounds(width, chains, rows, steps())
		for chain, words := range chains {
			for i, word := range words {
				VPADDD(state.Offset(i*md5Row+chain*width), word, word)
				move(word, state.Offset(i*md5Row+chain*width))
			}
		}
		ADDQ(I32(md5Chains*width), state.Base)
		ADDQ(I32(md5Chains*width*16), blocks.Base)
	})
	finish()
}

// repeat runs body n times, in a loop.
func repeat(n int, body func()) {
	left, loop := GP32(), newLabel("repeat")
	MOVL(U32(n), left)
	Label(loop)
	body()
	DECL(left)
	JNZ(LabelRef(loop))
}

// transposeWords returns four words of consecutive blocks, a vector for each word.
func transposeWords(width int, first Mem) (words [4]VecVirtual) {
	var lanes, pairs [4]VecVirtual
	for i := range lanes {
		lanes[i], pairs[i], words[i] = vectorOf(width), vectorOf(width), vectorOf(width)
		if width == 32 {
			VBROADCASTI128(first.Offset(64*i), lanes[i])
			VINSERTI128(U8(1), first.Offset(64*(4+i)), lanes[i], lanes[i])
			continue
		}
		VBROADCASTI32X4(first.Offset(64*i), lanes[i])
		for part := 1; part < 4; part++ {
			VINSERTI32X4(U8(part), first.Offset(64*(4*part+i)), lanes[i], lanes[i])
		}
	}
	for i := 0; i < 4; i += 2 {
		VPUNPCKLDQ(lanes[i+1], lanes[i], pairs[i/2])
		VPUNPCKHDQ(lanes[i+1], lanes[i], pairs[i/2+2])
	}
	for i := 0; i < 4; i += 2 {
		VPUNPCKLQDQ(pairs[i+1], pairs[i], words[i])
		VPUNPCKHQDQ(pairs[i+1], pairs[i], words[i+1])
	}
	return words
}

func md5Rounds(width int, chains [md5Chains][4]VecVirtual, rows, steps Mem) {
	for round, turns := range [4][4]int{{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}} {
		repeat(4, func() {
			for step, turn := range turns {
				constant, row := vectorOf(width), GP64()
				VPBROADCASTD(steps.Offset(8*step), constant)
				MOVL(steps.Offset(8*step+4), row.As32())
				for chain, words := range chains {
					a, b, c, d := words[(4-step)%4], words[(5-step)%4], words[(6-step)%4], words[(7-step)%4]
					VPADDD(rows.Idx(row, 1).Offset(chain*width), a, a)
					VPADDD(constant, a, a)
					VPADDD(md5Mix(width, round, b, c, d), a, a)
					rotateWords(width, a, turn)
					VPADDD(b, a, a)
				}
			}
			ADDQ(U8(8*len(turns)), steps.Base)
		})
	}
}

// md5Mix returns a round's function of three words.
func md5Mix(width, round int, b, c, d VecVirtual) VecVirtual {
	out := vectorOf(width)
	if width == 64 {
		const x, y, z = 0xcc, 0xaa, 0xf0 // the truth tables of b, c and d
		VMOVDQA32(d, out)
		VPTERNLOGD([4]U8{x&y | z&^x, x&z | y&^z, x ^ y ^ z, y ^ (x | 0xff&^z)}[round], c, b, out)
		return out
	}
	switch round {
	case 0:
		VPXOR(c, d, out)
		VPAND(b, out, out)
		VPXOR(d, out, out)
	case 1:
		VPXOR(b, c, out)
		VPAND(d, out, out)
		VPXOR(c, out, out)
	case 2:
		VPXOR(c, d, out)
		VPXOR(b, out, out)
	default:
		VPCMPEQD(d, d, out)
		VPXOR(d, out, out)
		VPOR(b, out, out)
		VPXOR(c, out, out)
	}
	return out
}

func rotateWords(width int, v VecVirtual, by int) {
	if width == 64 {
		VPROLD(U8(by), v, v)
		return
	}
	top := YMM()
	VPSRLD(U8(32-by), v, top)
	VPSLLD(U8(by), v, v)
	VPOR(top, v, v)
}
