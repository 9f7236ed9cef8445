package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["cursor"] = func() {
		seek()
		skip()
		expect()
	}
}

// The layout of a cursor.
const cursorShift, endOffset = 4, 4

// A cursorLoop goes through the parameter "cursors", from the one that "from" numbers.
type cursorLoop struct {
	this    Mem
	at, end GPVirtual // of this cursor
	stop    string    // leaves this cursor and the later ones as they are
}

// cursorAt returns the address of the cursor that a parameter numbers.
func cursorAt(param string) Mem {
	address := Load(Param(param), GP64())
	SHLQ(U8(cursorShift), address)
	ADDQ(base("cursors").Base, address)
	return Mem{Base: address}
}

// numberOf undoes cursorAt.
func numberOf(cursor Mem) Register {
	SUBQ(base("cursors").Base, cursor.Base)
	SHRQ(U8(cursorShift), cursor.Base)
	return cursor.Base
}

// eachCursor returns the number of the cursor at which it stopped. It stops at one that is past its end.
func eachCursor(body func(l cursorLoop)) Register {
	l, past, loop := cursorLoop{cursorAt("from"), GP64(), GP64(), newLabel("stop")}, length("cursors"), newLabel("cursor")
	ADDQ(base("cursors").Base, past)
	Label(loop)
	CMPQ(l.this.Base, past)
	JAE(LabelRef(l.stop))
	MOVL(l.this, l.at.As32())
	MOVL(l.this.Offset(endOffset), l.end.As32())
	CMPQ(l.at, l.end)
	JA(LabelRef(l.stop))
	body(l)
	ADDQ(U8(1<<cursorShift), l.this.Base)
	JMP(LabelRef(loop))
	Label(l.stop)
	return numberOf(l.this)
}

// keepIf stores the cursor at out, and moves out past it if passed is 1 rather than 0.
func (l cursorLoop) keepIf(out Mem, passed GPVirtual) {
	whole := XMM()
	VMOVDQU(l.this, whole)
	VPINSRD(U8(0), l.at.As32(), whole, whole)
	VMOVDQU(whole, out)
	SHLL(U8(cursorShift), passed.As32())
	ADDQ(passed, out.Base)
}

// blockMask gathers a bit for each of 64 bytes from the comparisons of their halves.
func blockMask(compare func(offset int) VecVirtual) GPVirtual {
	low, high := GP64(), GP64()
	VPMOVMSKB(compare(0), low.As32())
	VPMOVMSKB(compare(32), high.As32())
	SHLQ(U8(32), high)
	ORQ(high, low)
	return low
}

// seek looks, 64 places at a time, for the first, middle and last byte of a text of up to 32,
// and compares the rest where all are. It stops where it would read past the end.
func seek() {
	function("seek", "func(cursors, src []byte, sought *[32]byte, size, from, kept int) (int, int)")
	src, size, sought := base("src"), Load(Param("size"), GP64()).(GPVirtual), Mem{Base: Load(Param("sought"), GP64())}
	whole, first, middle, last, toMiddle, toLast := load(sought), YMM(), YMM(), YMM(), GP64(), GP64()
	MOVQ(size, toMiddle)
	SHRQ(U8(1), toMiddle)
	VPBROADCASTB(sought, first)
	VPBROADCASTB(sought.Idx(toMiddle, 1), middle)
	VPBROADCASTB(sought.Idx(size, 1).Offset(-1), last)
	ADDQ(src.Base, toMiddle)
	LEAQ(src.Idx(size, 1).Offset(-1), toLast)
	limit, out := AllocLocal(8), cursorAt("kept")
	MOVQ(lastStart("src", 64+32), limit)
	done := eachCursor(func(l cursorLoop) {
		block, candidate, settled := newLabel("block"), newLabel("candidate"), newLabel("settled")
		left, other, place := l.end, GP64(), GP64()
		SUBQ(l.at, left)
		SUBQ(size, left)
		INCQ(left) // the places at which the text could start, if that is above 0

		Label(block)
		CMPQ(l.at, limit)
		JG(LabelRef(l.stop))
		places := blockMask(func(offset int) VecVirtual {
			all, one := YMM(), YMM()
			VPCMPEQB(src.Idx(l.at, 1).Offset(offset), first, all)
			VPCMPEQB(Mem{Base: toLast}.Idx(l.at, 1).Offset(offset), last, one)
			VPAND(all, one, all)
			VPCMPEQB(Mem{Base: toMiddle}.Idx(l.at, 1).Offset(offset), middle, one)
			VPAND(all, one, all)
			return all
		})

		Label(candidate)
		equal := YMM()
		TZCNTQ(places, place)
		LEAQ(src.Idx(place, 1), other)
		VPCMPEQB(Mem{Base: other}.Idx(l.at, 1), whole, equal)
		VPMOVMSKB(equal, other.As32())
		NOTL(other.As32())
		BZHIL(size.As32(), other.As32(), other.As32())
		BTL(U8(6), place.As32())
		CMOVLCS(size.As32(), other.As32()) // a block without a candidate differs too
		onward := GP64()
		XORL(onward.As32(), onward.As32())
		CMPQ(place, left)
		CMOVLGE(onward.As32(), other.As32()) // later places are another string's
		TESTL(other.As32(), other.As32())
		JZ(LabelRef(settled))
		BLSRQ(places, places)
		JCC(LabelRef(candidate))
		ADDQ(U8(64), l.at)
		SUBQ(U8(64), left)
		JMP(LabelRef(block))

		Label(settled)
		CMPQ(place, left)
		SETLT(onward.As8L())
		ADDQ(place, l.at)
		l.keepIf(out, onward)
	})
	finish(done, numberOf(out))
}

// skip looks 64 bytes at a time up in the set. It stops where it would read past the end.
func skip() {
	function("skip", "func(cursors, src []byte, nibbles *[32]byte, from, passed int) (int, int)")
	src, limit, nibbles, passed := base("src"), lastStart("src", 64), Mem{Base: Load(Param("nibbles"), GP64())}, Load(Param("passed"), GP64())
	below, above, powers, tops, sevens, none := YMM(), YMM(), splat(0x8040201008040201), signBits(1), splat(0x0707070707070707), zeros()
	VBROADCASTI128(nibbles, below)
	VBROADCASTI128(nibbles.Offset(16), above)
	done := eachCursor(func(l cursorLoop) {
		block, before, run := newLabel("block"), GP64(), GP64()
		MOVQ(l.at, before)
		Label(block)
		CMPQ(l.at, limit)
		JG(LabelRef(l.stop))
		TZCNTQ(blockMask(func(offset int) VecVirtual {
			text, row, flipped := load(src.Idx(l.at, 1).Offset(offset)), YMM(), YMM()
			VPSHUFB(text, below, row) // 0 where the top bit is set
			VPXOR(text, tops, flipped)
			VPSHUFB(flipped, above, flipped)
			VPOR(flipped, row, row)
			VPSRLW(U8(4), text, text)
			VPAND(text, sevens, text)
			VPSHUFB(text, powers, text)
			VPAND(text, row, row)
			VPCMPEQB(row, none, row)
			return row
		}), run)
		ADDQ(run, l.at)
		CMPQ(l.at, l.end)
		CMOVQGE(l.end, l.at)
		inside := GP64()
		SBBQ(inside, inside)
		ANDL(inside.As32(), run.As32())
		CMPL(run.As32(), U8(64))
		JEQ(LabelRef(block))
		MOVL(l.at.As32(), l.this)
		SUBQ(before, l.at)
		ADDQ(l.at, passed)
	})
	finish(done, passed)
}

// expect stops where it would read past the end.
func expect() {
	function("expect", "func(cursors, src []byte, ranges *[2][32]byte, size, from, kept int) (int, int)")
	src, limit, ranges, size := base("src"), lastStart("src", 32), Mem{Base: Load(Param("ranges"), GP64())}, Load(Param("size"), GP64()).(GPVirtual)
	least, spread, out := load(ranges), load(ranges.Offset(32)), cursorAt("kept")
	done := eachCursor(func(l cursorLoop) {
		CMPQ(l.at, limit)
		JG(LabelRef(l.stop))
		text, within, misfits, passed := load(src.Idx(l.at, 1)), YMM(), GP64(), zero()
		VPSUBB(least, text, text)
		VPMINUB(text, spread, within)
		VPCMPEQB(text, within, within)
		VPMOVMSKB(within, misfits.As32())
		NOTL(misfits.As32())
		BZHIL(size.As32(), misfits.As32(), misfits.As32())
		ADDQ(size, l.at)
		CMPQ(l.end, l.at)
		ADCQ(U8(0), misfits)
		SETEQ(passed.As8L())
		l.keepIf(out, passed)
	})
	finish(done, numberOf(out))
}
