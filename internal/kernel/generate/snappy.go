package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["snappy"] = func() {
		unsnappy()
		unsnappyByMoves()
	}
}

// A snappyTag is what an element's first byte says. A copy's distance is
// high + (the next two bytes & mask).
type snappyTag struct{ mask, high, length int }

func decodeTag(tag int) snappyTag {
	const longest = 64
	switch {
	case tag&3 == 0 && tag>>2 < 60: // a literal passes for a copy that cannot overlap
		return snappyTag{high: longest, length: tag>>2 + 1}
	case tag&3 == 1:
		return snappyTag{mask: 0xff, high: tag >> 5 << 8, length: tag>>2&7 + 4}
	case tag&3 == 2:
		return snappyTag{mask: 0xffff, length: tag>>2 + 1}
	default: // a distance of 0 takes long literals and far copies off the common path
		return snappyTag{length: 1}
	}
}

func snappyTables() (tags, patterns Mem) {
	tags = GLOBL("snappyTags", RODATA|NOPTR)
	for tag := range 256 {
		t := decodeTag(tag)
		DATA(8*tag, U64(t.mask|t.high<<16|t.length<<32))
	}
	// For each distance up to 16, a shuffle that repeats so many bytes, and the
	// most bytes of 16 that make whole repeats.
	patterns = GLOBL("snappyPatterns", RODATA|NOPTR)
	for distance := range 17 {
		var shuffle [2]uint64
		for i := range 16 {
			shuffle[i/8] |= uint64(i%max(distance, 1)) << (8 * (i % 8))
		}
		for i, word := range []uint64{shuffle[0], shuffle[1], uint64(16 - 16%max(distance, 1)), 0} {
			DATA(32*distance+8*i, U64(word))
		}
	}
	return tags, patterns
}

// A snappyDecoder holds the registers of the loop.
type snappyDecoder struct {
	in, inEnd, out, outEnd, start Register
	tags, patterns                Mem

	// The input is taken a window at a time. For each of its bytes, two tables say
	// how long an element that started there would be, and how long that and the
	// next together. Finding the next element, which otherwise bounds the speed,
	// then takes one load and one addition for each pair.
	windowEnd, toSizes Register
	sizes              Mem

	credit Mem // the elements that may yet be too long for a narrow move
	width  int
	check  string // the label after a pair
}

const (
	snappyWindow  = 256
	snappyMargin  = 128 // what a window's tables or a pair of elements may touch past their start
	pairSizes     = snappyWindow + 64
	longPerWindow = 2
)

// unsnappy treats literals and copies alike, as one wide move from a chosen
// source, since which of them comes next cannot be predicted.
func unsnappy() {
	tags, patterns := snappyTables()
	function("unsnappy", "func(dst, src []byte, d, s int) (int, int)")
	d := snappyDecoder{patterns: patterns, tags: Mem{Base: GP64()}, windowEnd: GP64(), toSizes: GP64()}
	bounds := func(slice, offset string) (start, at, end Register) {
		start, at, end = base(slice).Base, Load(Param(offset), GP64()), length(slice)
		ADDQ(start, at)
		LEAQ(Mem{Base: start, Index: end, Scale: 1, Disp: -snappyMargin}, end)
		return start, at, end
	}
	d.start, d.out, d.outEnd = bounds("dst", "d")
	_, d.in, d.inEnd = bounds("src", "s")
	LEAQ(tags, d.tags.Base)

	d.sizes, d.credit = AllocLocal(pairSizes+snappyWindow), AllocLocal(8)
	MOVQ(U32(4*longPerWindow), d.credit)
	d.loop(16)
	d.loop(32)

	Label("done")
	SUBQ(d.start, d.out)
	SUBQ(base("src").Base, d.in)
	finish(d.out, d.in)
}

// loop moves width bytes for each element. Narrow moves cross fewer cache lines, so
// they serve until longer elements turn out to be common.
func (d *snappyDecoder) loop(width int) {
	window, pair, wider := newLabel("window"), newLabel("pair"), newLabel("wider")
	d.width, d.check = width, newLabel("check")
	Label(window)
	CMPQ(d.in, d.inEnd)
	JAE(LabelRef("done"))
	if width == 16 {
		ADDQ(U8(longPerWindow), d.credit)
		JS(LabelRef(wider))
	}
	d.measureWindow()
	JMP(LabelRef(d.check))

	Label(pair)
	afterPair := GP64()
	MOVBLZX(Mem{Base: d.in, Index: d.toSizes, Scale: 1, Disp: pairSizes}, afterPair.As32())
	ADDQ(d.in, afterPair)
	rareFirst := d.element()
	d.stepOver()
	rareSecond := d.element()
	MOVQ(afterPair, d.in)
	Label(d.check)
	CMPQ(d.in, d.windowEnd)
	JAE(LabelRef(window))
	CMPQ(d.out, d.outEnd)
	JB(LabelRef(pair))
	JMP(LabelRef("done"))
	rareFirst()
	rareSecond()
	if width == 16 {
		Label(wider)
	}
}

func (d *snappyDecoder) measureWindow() {
	const bytes = 0x0101010101010101
	LEAQ(d.sizes, d.toSizes)
	SUBQ(d.in, d.toSizes)
	LEAQ(Mem{Base: d.in, Disp: snappyWindow}, d.windowEnd)
	CMPQ(d.windowEnd, d.inEnd)
	CMOVQHI(d.inEnd, d.windowEnd)
	ones, kindMask, lengthMask, sixteens, saturate := splat(bytes), splat(3*bytes), splat(63*bytes), splat(16*bytes), splat(0x70*bytes)
	none, lanes := zeros(), YMM()
	VBROADCASTI128(d.patterns.Offset(32*16), lanes)
	sizesAt := func(at Mem) VecVirtual {
		tags, size, isLiteral := load(at), YMM(), YMM()
		VPAND(kindMask, tags, size)
		VPCMPEQB(none, size, isLiteral)
		VPSRLW(U8(2), tags, tags)
		VPAND(lengthMask, tags, tags)
		VPADDB(ones, tags, tags)
		VPBLENDVB(isLiteral, tags, size, size)
		VPADDB(ones, size, size)
		return size
	}
	at := GP64()
	MOVQ(d.in, at)
	sizes := sizesAt(Mem{Base: at})
	measure := newLabel("measure")
	Label(measure)
	VMOVDQU(sizes, Mem{Base: at, Index: d.toSizes, Scale: 1})
	// An element of the common path ends within the next two lanes of 16 bytes.
	following, between, next, pairs := sizesAt(Mem{Base: at, Disp: 32}), YMM(), YMM(), YMM()
	VPERM2I128(U8(0x21), following, sizes, between)
	VPADDB(lanes, sizes, next)
	VMOVDQA(sizes, pairs)
	for _, lane := range []Register{sizes, between, following} {
		found := YMM()
		VPADDUSB(saturate, next, found)
		VPSHUFB(found, lane, found)
		VPADDB(found, pairs, pairs)
		VPSUBB(sixteens, next, next)
	}
	VMOVDQU(pairs, Mem{Base: at, Index: d.toSizes, Scale: 1, Disp: pairSizes})
	VMOVDQA(following, sizes)
	ADDQ(U8(32), at)
	CMPQ(at, d.windowEnd)
	JB(LabelRef(measure))
	VMOVDQU(sizes, Mem{Base: at, Index: d.toSizes, Scale: 1})
}

func (d *snappyDecoder) stepOver() {
	size := GP64()
	MOVBLZX(Mem{Base: d.in, Index: d.toSizes, Scale: 1}, size.As32())
	ADDQ(size, d.in)
}

// element decodes an element that one move covers, and that does not overlap its source.
// It returns what emits the code for the others, each of which ends its pair.
func (d *snappyDecoder) element() (rare func()) {
	tag, size, distance, from := GP64(), GP64(), GP64(), GP64()
	overlap, long := newLabel("overlap"), newLabel("long")
	move := func(offset int, through Register) {
		VMOVDQU(Mem{Base: from, Disp: offset}, through)
		VMOVDQU(through, Mem{Base: d.out, Disp: offset})
	}
	MOVBLZX(Mem{Base: d.in}, tag.As32())
	entry := d.tags.Idx(tag, 8)
	MOVWLZX(Mem{Base: d.in, Disp: 1}, distance.As32())
	MOVWLZX(entry.Offset(2), from.As32())
	ANDL(entry, distance.As32())
	ADDL(from.As32(), distance.As32())
	MOVL(entry.Offset(4), size.As32())
	MOVQ(d.out, from)
	SUBQ(distance, from)
	CMPQ(from, d.start)
	JB(LabelRef("done"))
	CMPL(distance.As32(), size.As32())
	JB(LabelRef(overlap))
	LEAQ(Mem{Base: d.in, Disp: 1}, distance)
	TESTB(U8(3), tag.As8())
	CMOVQEQ(distance, from)
	move(0, map[int]Register{16: XMM(), 32: YMM()}[d.width])
	CMPL(size.As32(), U8(min(d.width+1, 32))) // the table of pairs does not reach past 31
	JAE(LabelRef(long))
	ADDQ(size, d.out)

	return func() {
		repeat, moved, advanced, far := newLabel("repeat"), newLabel("moved"), newLabel("advanced"), newLabel("far")
		Label(long)
		if d.width == 16 {
			DECQ(d.credit)
			move(16, XMM())
		}
		move(32, YMM())
		Label(moved)
		ADDQ(size, d.out)
		Label(advanced)
		d.stepOver()
		JMP(LabelRef(d.check))

		Label(overlap)
		CMPL(distance.As32(), U8(16))
		JB(LabelRef(repeat))
		for offset := 0; offset < 64; offset += 16 {
			move(offset, XMM())
		}
		JMP(LabelRef(moved))

		Label(repeat)
		TESTL(distance.As32(), distance.As32())
		JZ(LabelRef(far))
		d.repeat(from, size, distance)
		JMP(LabelRef(advanced))

		Label(far) // a copy with four bytes of distance; all else is left to Go
		NOTL(tag.As32())
		TESTB(U8(3), tag.As8())
		JNZ(LabelRef("done"))
		MOVL(Mem{Base: d.in, Disp: 1}, distance.As32())
		CMPQ(distance, U8(64))
		JB(LabelRef("done"))
		MOVQ(d.out, from)
		SUBQ(distance, from)
		JB(LabelRef("done"))
		CMPQ(from, d.start)
		JB(LabelRef("done"))
		move(0, YMM())
		move(32, YMM())
		NOTL(tag.As32())
		SHRL(U8(2), tag.As32())
		LEAQ(Mem{Base: d.out, Index: tag, Scale: 1, Disp: 1}, d.out)
		ADDQ(U8(5), d.in)
		JMP(LabelRef(d.check))
	}
}

// repeat fills size bytes with the distance bytes at from, over and over.
func (d *snappyDecoder) repeat(from, size, distance GPVirtual) {
	pattern, table, store := XMM(), GP64(), newLabel("store")
	LEAQ(d.patterns, table)
	SHLL(U8(5), distance.As32())
	VMOVDQU(Mem{Base: from}, pattern)
	VPSHUFB(Mem{Base: table, Index: distance, Scale: 1}, pattern, pattern)
	MOVQ(Mem{Base: table, Index: distance, Scale: 1, Disp: 16}, distance)
	MOVQ(d.out, from)
	ADDQ(size, d.out)
	Label(store)
	VMOVDQU(pattern, Mem{Base: from})
	ADDQ(distance, from)
	CMPQ(from, d.out)
	JB(LabelRef(store))
}
