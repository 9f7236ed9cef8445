package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["inflate"] = func() {
		readCodes()
		sortCodes()
		writeMatches()
	}
}

// As package kernel has them.
const (
	codeLanes = 5
	mostCodes = 3 * 272
	isLiteral = 1 << 12
	isLength  = 1 << 13
	isDistant = 1 << 14
	isStop    = 1 << 15
)

// readCodes takes three codes from each load. A set bit above them tells afterwards how far they reached.
func readCodes() {
	function("readCodes", "func(lanes *uint32, places *int, n int, tables *uint64, first uint64, src []byte)")
	places, end := AllocLocal(8*codeLanes), AllocLocal(8)
	out, tables, src, t := Load(Param("lanes"), GP64()), Load(Param("tables"), GP64()), base("src"), GP64()
	Load(Param("n"), t)
	LEAQ(Mem{Base: out, Index: t, Scale: 4}, t)
	MOVQ(t, end)
	var codes, bits [codeLanes]GPVirtual
	Load(Param("places"), t)
	for k := range codeLanes {
		codes[k], bits[k] = GP64(), GP64()
		MOVQ(Mem{Base: t, Disp: 8 * k}, bits[k])
		MOVQ(bits[k], places.Offset(8*k))
		Load(Param("first"), codes[k])
		MOVQ(I32(-1), bits[k])
	}
	advance := func(k int) {
		LZCNTQ(bits[k], t)
		ADDQ(places.Offset(8*k), t)
	}
	Label("load")
	for k := range codeLanes {
		advance(k)
		MOVQ(t, places.Offset(8*k))
		MOVQ(t, bits[k])
		SHRQ(U8(3), bits[k])
		ANDL(U8(7), t.As32())
		SHRXQ(t, src.Idx(bits[k], 1), bits[k])
		BTSQ(U8(63), bits[k])
	}
	for step := range 3 {
		for k := range codeLanes {
			at := Mem{Base: out, Disp: 8*mostCodes*k + 4*step}
			RORXQ(U8(32), codes[k], t)
			SHRQ(U8(48), codes[k])
			BZHIL(t.As32(), bits[k].As32(), t.As32())
			ADDL(codes[k].As32(), t.As32())
			MOVQ(Mem{Base: tables, Index: t, Scale: 8}, codes[k])
			MOVL(codes[k].As32(), at)
			MOVL(bits[k].As32(), at.Offset(4*mostCodes))
			SHRXQ(codes[k], bits[k], bits[k])
		}
	}
	ADDQ(U8(12), out)
	CMPQ(out, end)
	JB(LabelRef("load"))
	Load(Param("places"), out)
	for k := range codeLanes {
		advance(k)
		MOVQ(t, Mem{Base: out, Disp: 8 * k})
	}
	finish()
}

func sortCodes() {
	wideFunction("sortCodes", "func(literals *byte, lengths, distances *uint32, codes, bits []uint32) (int, int, int)")
	pointer := func(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }
	literals, lengths, distances := pointer("literals"), pointer("lengths"), pointer("distances")
	codes, bits, n := base("codes"), base("bits"), length("codes")
	i, literalCount, lengthCount, distanceCount := zero(), zero(), zero(), zero()
	var earlier []byte // for each lane, a mask of those before it
	for lane := range 16 {
		earlier = binary.LittleEndian.AppendUint32(earlier, 1<<lane-1)
	}
	before, ones, lowByte, lowNibble := wideConstant(earlier), wideSplat(1<<32-1, 4), wideSplat(255, 4), wideSplat(15, 4)
	kinds := map[int]VecVirtual{}
	for _, kind := range []int{isLiteral, isLength, isDistant, isStop} {
		kinds[kind] = wideSplat(uint64(kind), 4)
	}
	live, code, value, rows := K(), ZMM(), ZMM(), GP64()
	Label("next")
	KXNORW(live, live, live)
	MOVQ(n, rows)
	SUBQ(i, rows)
	CMPQ(rows, U8(16))
	JGE(LabelRef("load"))
	TESTQ(rows, rows)
	JLE(LabelRef("done"))
	KMOVQ(firstLanes(rows), live)
	Label("load")
	VMOVDQU32_Z(codes.Idx(i, 4), live, code)
	VMOVDQU32_Z(bits.Idx(i, 4), live, value)
	stops := K()
	VPTESTMD(kinds[isStop], code, stops)
	KORTESTW(stops, stops)
	JZ(LabelRef("sort"))
	KMOVW(stops, n.(GPVirtual).As32())
	TZCNTQ(n, n)
	ADDQ(i, n)
	JMP(LabelRef("next"))

	Label("sort")
	field := ZMM()
	VPANDD(lowByte, code, field)
	VPSLLVD(field, ones, field)
	VPANDND(value, field, value)
	VPSRLD(U8(8), code, field)
	VPANDD(lowNibble, field, field)
	VPSRLVD(field, value, value)
	VPSRLD(U8(16), code, field)
	VPADDD(field, value, value)
	pick := func(kind int, from VecVirtual) (picked VecVirtual, mask GPVirtual) {
		chosen := K()
		picked, mask = ZMM(), GP64()
		VPTESTMD(kinds[kind], code, chosen)
		VMOVDQA64(from, picked)
		VPCOMPRESSD(from, chosen, picked)
		KMOVW(chosen, mask.As32())
		return picked, mask
	}
	count := func(mask, total GPVirtual) {
		POPCNTL(mask.As32(), mask.As32())
		ADDQ(mask, total)
	}
	picked, mask := pick(isLiteral, value)
	VPMOVDB(picked, picked.AsX())
	VMOVDQU(picked.AsX(), literals.Idx(literalCount, 1))
	run := wideBroadcast(mask, 4)
	VPANDD(before, run, run)
	VPOPCNTD(run, run)
	VPADDD(wideBroadcast(literalCount, 4), run, run)
	VPSLLD(U8(16), run, run)
	VPORD(value, run, run)
	count(mask, literalCount)
	picked, mask = pick(isLength, run)
	VMOVDQU32(picked, lengths.Idx(lengthCount, 4))
	count(mask, lengthCount)
	picked, mask = pick(isDistant, value)
	VMOVDQU32(picked, distances.Idx(distanceCount, 4))
	count(mask, distanceCount)
	ADDQ(U8(16), i)
	JMP(LabelRef("next"))
	Label("done")
	finish(n, literalCount, distanceCount)
}

// writeMatches moves 32 bytes at a time. It returns at a match near the end of dst, or from before its start.
func writeMatches() {
	wideFunction("writeMatches", "func(dst []byte, literals *byte, lengths []uint32, distances *uint32, m, l, d int) (int, int, int)")
	const width, longestMatch = 32, 258
	dst, limit, literals := base("dst"), length("dst"), Mem{Base: Load(Param("literals"), GP64())}
	lengths, n, distances := base("lengths"), length("lengths"), Mem{Base: Load(Param("distances"), GP64())}
	m, l, d := Load(Param("m"), GP64()), Load(Param("l"), GP64()), Load(Param("d"), GP64())
	SUBQ(I32(longestMatch+width), limit)
	run, at, from, moved := GP64(), GP64(), GP64(), YMM()
	move := func(from Mem, to Register) {
		VMOVDQU(from, moved)
		VMOVDQU(moved, dst.Idx(to, 1))
	}
	Label("next")
	CMPQ(m, n)
	JAE(LabelRef("done"))
	MOVWLZX(lengths.Idx(m, 4).Offset(2), run.As32())
	SUBQ(l, run)
	LEAQ(Mem{Base: d, Index: run, Scale: 1}, at)
	CMPQ(at, limit)
	JG(LabelRef("done"))
	MOVL(distances.Idx(m, 4), from.As32())
	NEGQ(from)
	ADDQ(at, from)
	JS(LabelRef("done"))
	Label("literals")
	move(literals.Idx(l, 1), d)
	CMPQ(run, U8(width))
	JA(LabelRef("moreLiterals"))
	ADDQ(run, l)
	MOVWLZX(lengths.Idx(m, 4), run.As32())
	INCQ(m)
	LEAQ(Mem{Base: at, Index: run, Scale: 1}, d)
	move(dst.Idx(from, 1), at)
	CMPQ(run, U8(width))
	JA(LabelRef("moreOfMatch"))
	ADDQ(from, run)
	CMPQ(run, at)
	JBE(LabelRef("next"))

	// Only what lay before the match is right so far. Each move doubles that, up to the width.
	Label("moreOfMatch")
	step := GP64()
	MOVQ(at, step)
	SUBQ(from, step)
	CMPQ(step, U8(width))
	JB(LabelRef("near"))
	MOVL(U32(width), step.As32())
	ADDQ(step, from)
	Label("near")
	ADDQ(step, at)
	CMPQ(at, d)
	JAE(LabelRef("next"))
	move(dst.Idx(from, 1), at)
	JMP(LabelRef("moreOfMatch"))

	Label("moreLiterals")
	ADDQ(U8(width), l)
	ADDQ(U8(width), d)
	SUBQ(U8(width), run)
	JMP(LabelRef("literals"))
	Label("done")
	finish(m, l, d)
}
