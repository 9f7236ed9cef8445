package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// With AVX-512, Snappy is decoded in stretches of two passes. The first turns 64 bytes of
// input at a time into a list of moves, and checks them. The second makes the moves.
const (
	stretchBytes = 1024                // of input; their output fits 16 bits
	mostMoves    = stretchBytes/2 + 64 // with room for whole vectors past the end
	widestMove   = 64
)

// A moveList holds the registers and the memory of a stretch.
type moveList struct {
	in, out   GPVirtual // where the stretch starts
	from, to  Mem       // of each move, from out on: in 32 bits with a sign, and in 16
	count     GPVirtual
	toInput   VecVirtual // the from of in+1, in each 32 bits
	longest   VecVirtual // the greatest lengths
	overlaps  OpmaskVirtual
	distances VecVirtual // less one, of the last window's moves
	consumed  GPVirtual
	irregular GPVirtual // nonzero if the stretch ends before an element that it cannot take
}

// unsnappyByMoves starts after 64 bytes of output or more. It stops near either end, and
// at a long literal, a far copy or a fault.
func unsnappyByMoves() {
	TEXT("unsnappyAVX512", 0, "func(dst, src []byte, d, s int) (int, int)")
	Pragma("noescape")
	l := moveList{
		in: GP64(), out: GP64(), count: GP64(), distances: ZMM(), consumed: GP64(), irregular: GP64(),
		from: AllocLocal(4 * mostMoves), to: AllocLocal(2 * mostMoves), toInput: ZMM(), longest: ZMM(), overlaps: K(),
	}
	Load(Param("d"), l.out)
	Load(Param("s"), l.in)
	ADDQ(base("dst").Base, l.out)
	ADDQ(base("src").Base, l.in)

	Label("stretch")
	l.list()
	l.run()
	produced := GP64()
	MOVWLZX(l.to.Idx(l.count, 2), produced.As32())
	ADDQ(produced, l.out)
	ADDQ(l.consumed, l.in)
	TESTQ(l.irregular, l.irregular)
	JZ(LabelRef("stretch"))

	Label("done")
	SUBQ(base("dst").Base, l.out)
	SUBQ(base("src").Base, l.in)
	finish(l.out, l.in)
}

// clamped returns end - at - margin, but at most limit. If that is not positive, the function is done.
func clamped(slice string, at Register, margin, limit int) GPVirtual {
	n, most := GP64(), GP64()
	LEAQ(base(slice).Idx(length(slice), 1).Offset(-margin), n)
	SUBQ(at, n)
	JLE(LabelRef("done"))
	MOVQ(U32(limit), most)
	CMPQ(n, most)
	CMOVQGT(most, n)
	return n
}

func (l *moveList) list() {
	end, room := clamped("src", l.in, 3*64, stretchBytes), wideBroadcast(clamped("dst", l.out, 3*widestMove, 1<<15), 2)
	behind, apart := GP64(), GP64()
	MOVQ(l.out, behind)
	SUBQ(base("dst").Base, behind)
	CMPQ(behind, U8(widestMove))
	JB(LabelRef("done"))
	MOVL(U32(1<<16-1), apart.As32())
	CMPQ(behind, apart)
	CMOVQHI(apart, behind)
	written := wideBroadcast(behind, 2)
	LEAQ(Mem{Base: l.in, Disp: 1}, apart)
	SUBQ(l.out, apart)
	VPBROADCASTD(apart.As32(), l.toInput)
	ADDQ(U32(1<<30), apart)
	SHRQ(U8(31), apart)
	JNZ(LabelRef("done")) // the buffers are too far apart for 32 bits

	for _, r := range []GPVirtual{l.count, l.irregular, l.consumed} {
		XORL(r.As32(), r.As32())
	}
	KXORD(l.overlaps, l.overlaps, l.overlaps)
	VPXORD(l.longest, l.longest, l.longest)
	total, passed, entry := wideZeros(), wideZeros(), wideZeros()
	window, finder := l.window(), newElementFinder()
	starts, valid := finder.find(window, entry)
	lister := newMoveLister(written, room)

	Label("window")
	// The next window is searched first, since that is a long chain of dependent steps.
	nextStarts, nextValid := finder.find(window.Offset(64), entry)
	places := ZMM()
	VPANDD(lister.lowByte, starts, places)
	VPADDW(passed, places, places)
	unsound, tooLate := lister.list(l, starts, places, valid, total)
	JNZ(LabelRef("irregular"))
	listed := GP64()
	KMOVD(valid, listed.As32())
	POPCNTL(listed.As32(), listed.As32())
	ADDQ(listed, l.count)
	VMOVDQA64(nextStarts, starts)
	KMOVD(nextValid, valid)
	VPADDW(wideSplat(64, 2), passed, passed)
	ADDQ(U8(64), l.consumed)
	CMPQ(l.consumed, end)
	JB(LabelRef("window"))
	VMOVD(starts.AsX(), listed.As32())
	MOVBLZX(listed.As8(), listed.As32())
	ADDQ(listed, l.consumed)
	JMP(LabelRef("listed"))

	Label("irregular")
	spilled := AllocLocal(64)
	VMOVDQU64(places, spilled)
	KORD(unsound, tooLate, tooLate)
	KMOVD(tooLate, l.irregular.As32())
	TZCNTL(l.irregular.As32(), listed.As32())
	MOVWLZX(spilled.Idx(listed, 2), l.consumed.As32())
	ADDQ(listed, l.count)
	VPBROADCASTW(l.to.Idx(l.count, 2), total)

	Label("listed") // Idle moves follow, so that loops need no tail.
	VMOVDQU64(total, l.to.Idx(l.count, 2))
	VMOVDQU64(l.toInput, l.from.Idx(l.count, 4))
}

func (l *moveList) window() Mem { return Mem{Base: l.in}.Idx(l.consumed, 1) }

// An elementFinder has the constants for finding where a window's elements start.
type elementFinder struct {
	positions, one, three, sixtyThree VecVirtual
	lanesWithBit                      Mem
}

func newElementFinder() elementFinder {
	var lanes []byte
	for _, mask := range []uint64{0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000} {
		lanes = binary.LittleEndian.AppendUint64(lanes, mask)
	}
	return elementFinder{wideConstant(counting(64)), wideSplat(1, 1), wideSplat(3, 1), wideSplat(63, 1), constants("lanesWithBit", lanes)()}
}

// find takes the first start in each byte of entry, and leaves there the next window's. It
// returns the nth start in both bytes of lane n, for the valid ones of 32 lanes.
func (f elementFinder) find(window Mem, entry VecVirtual) (starts VecVirtual, valid OpmaskVirtual) {
	next, size, isLiteral, inside := ZMM(), ZMM(), K(), K()
	VMOVDQU64(window, size)
	VPANDD(f.three, size, next)
	VPTESTNMB(f.three, size, isLiteral)
	VPSRLW(U8(2), size, size)
	VPANDD(f.sixtyThree, size, size)
	VPADDB(f.one, size, isLiteral, next)
	VPADDB(f.positions, next, next) // the last byte of an element that started here
	VPCMPUB(isBelow, f.sixtyThree, next, inside)
	VPADDB(f.one, next, next)

	// jump leads 1, 2, 4, 8 and 16 elements on, but no further than the window's last.
	jump, starts, last := ZMM(), ZMM(), ZMM()
	VPBLENDMB(next, f.positions, inside, jump)
	VMOVDQA64(entry, starts)
	for bit := range 5 {
		lanes := K()
		if bit > 0 {
			VPERMB(jump, jump, jump)
		}
		KMOVQ(f.lanesWithBit.Offset(8*bit), lanes)
		VPERMB(jump, starts, lanes, starts)
	}
	VPERMB(jump, entry, last)
	VPERMB(jump, last, last)
	VPERMB(next, last, entry)
	VPANDD(f.sixtyThree, entry, entry)

	valid = K()
	VPCMPEQW(last, starts, valid)
	KADDD(valid, valid, valid)
	KNOTD(valid, valid)
	return starts, valid
}

// A moveLister has the constants for turning elements into moves, in lanes of 16 bits.
type moveLister struct{ written, room, lowByte, one, distanceMasks, tops, seven, zero VecVirtual }

func newMoveLister(written, room VecVirtual) moveLister {
	return moveLister{
		written: written, room: room, lowByte: wideSplat(0xff, 2), one: wideSplat(1, 2), seven: wideSplat(7, 8), zero: wideZeros(),
		distanceMasks: wideSplat(0x0000_ffff_00ff_0000, 8), // by the kind of element
		tops:          wideConstant(bytes.Repeat([]byte{6, 7, 6, 7, 6, 7, 6, 7, 14, 15, 14, 15, 14, 15, 14, 15}, 4)),
	}
}

// list appends a window's moves. It returns two masks of those that are not to be made, and
// clears the zero flag if there are any.
func (m moveLister) list(l *moveList, starts, places VecVirtual, valid OpmaskVirtual, total VecVirtual) (_, _ OpmaskVirtual) {
	size, distance, isLiteral := m.decode(l.window(), starts, valid)
	VPMAXUW(size, l.longest, l.longest)

	to := m.sumsBefore(size, total)
	VMOVDQU64(to, l.to.Idx(l.count, 2))
	origin := ZMM()
	VPBLENDMW(places, to, isLiteral, origin)
	for half := range 2 {
		from, back, literals := widenHalf(origin, half), widenHalf(distance, half), K()
		KSHIFTRD(U8(16*half), isLiteral, literals)
		VPSUBD(back, from, from)
		VPADDD(l.toInput, from, literals, from)
		VMOVDQU64(from, l.from.Idx(l.count, 4).Offset(64*half))
	}

	// All that is not a plain copy has a distance of 0, which now becomes the greatest.
	isCopy, found, other, behind := K(), K(), K(), ZMM()
	VPSUBW(m.one, distance, l.distances)
	VPCMPUW(isBelow, size, l.distances, found)
	KORD(found, l.overlaps, l.overlaps)
	VPADDUSW(m.written, to, behind)
	KANDND(valid, isLiteral, isCopy)
	VPCMPUW(isNotBelow, behind, l.distances, isCopy, found)
	VPCMPUW(isNotBelow, m.room, to, valid, other)
	KORTESTD(other, found)
	return found, other
}

// decode gives a size of 0 to lanes that are not valid, and a distance of 0 to all but copies
// with one or two bytes of it. A literal whose size follows its tag does not count as one.
func (m moveLister) decode(window Mem, starts VecVirtual, valid OpmaskVirtual) (size, distance VecVirtual, isLiteral OpmaskVirtual) {
	tag, secondByte, kept, high, shortSize, isShort := ZMM(), ZMM(), ZMM(), ZMM(), ZMM(), K()
	size, distance, isLiteral = ZMM(), ZMM(), K()
	VPERMB(window, starts, tag)
	VPANDD(m.lowByte, tag, tag)
	VPTESTNMW(wideSplat(3, 2), tag, isLiteral)
	VPCMPUW(isBelow, wideSplat(60<<2, 2), tag, isLiteral, isLiteral)

	VPERMB(window.Offset(1), starts, distance)
	VPERMB(window.Offset(2), starts, secondByte)
	VPTERNLOGD(firstUnlessSecond, secondByte, m.lowByte, distance)
	VPERMW(m.distanceMasks, tag, kept)
	VPANDD(kept, distance, distance)
	VPCMPEQW(m.lowByte, kept, isShort)
	VPSRLW(U8(5), tag, high)
	VPSLLW(U8(8), high, high)
	VPADDW(high, distance, isShort, distance)

	VPSRLW(U8(2), tag, size)
	VPANDD(wideSplat(7, 2), size, shortSize)
	VPADDW(wideSplat(3, 2), shortSize, isShort, size)
	VPADDW_Z(m.one, size, valid, size)
	return size, distance, isLiteral
}

// sumsBefore returns total plus the sizes before each lane, and then adds all to total.
func (m moveLister) sumsBefore(size, total VecVirtual) VecVirtual {
	sums, quads, shifted := ZMM(), ZMM(), ZMM()
	VPMULLQ(m.one, size, sums) // within each four lanes
	VPSHUFB(m.tops, sums, quads)
	VPSUBW(size, sums, sums)
	VPSUBW(quads, sums, sums)
	VPADDW(total, sums, sums)
	for by := 1; by < 8; by *= 2 {
		VALIGNQ(U8(8-by), m.zero, quads, shifted)
		VPADDW(shifted, quads, quads)
	}
	VPADDW(quads, sums, sums)
	VPERMQ(quads, m.seven, quads)
	VPADDW(quads, total, total)
	return sums
}

// run makes every move as wide as the longest needs.
func (l *moveList) run() {
	picks := AllocLocal(4 * mostMoves)
	for width := 16; width <= widestMove; width *= 2 {
		wider, recent := newLabel("wider"), newLabel("recent")
		if longer := K(); width < widestMove {
			VPCMPUW(isNotBelow, wideSplat(uint64(width+1), 2), l.longest, longer)
			KORTESTD(longer, longer)
			JNZ(LabelRef(wider))
		}
		KORTESTD(l.overlaps, l.overlaps)
		JNZ(LabelRef(recent))
		isNear, sample := K(), GP32()
		VPCMPUW(isBelow, wideSplat(uint64(width), 2), l.distances, isNear)
		KMOVW(isNear, sample)
		POPCNTL(sample, sample)
		CMPL(sample, U8(4)) // of 16
		JAE(LabelRef(recent))
		l.runFromMemory(width)
		Label(recent)
		l.runFromRegister(width, picks)
		if width < widestMove {
			Label(wider)
		}
	}
	Label("moved")
}

func (l *moveList) source(i Register, j int) Mem {
	from := GP64()
	MOVLQSX(l.from.Idx(i, 4).Offset(4*j), from)
	return Mem{Base: l.out}.Idx(from, 1)
}

// eachMove runs body on move i+j, and ends the stretch.
func (l *moveList) eachMove(body func(i Register, j int)) {
	const unrolled = 8
	i, loop := zero(), newLabel("move")
	Label(loop)
	for j := range unrolled {
		body(i, j)
	}
	ADDQ(U8(unrolled), i)
	CMPQ(i, l.count)
	JB(LabelRef(loop))
	JMP(LabelRef("moved"))
}

// runFromMemory moves more than 32 bytes only where it must, since such moves cross cache lines.
func (l *moveList) runFromMemory(width int) {
	var rare []func()
	l.eachMove(func(i Register, j int) {
		from, to, moved := l.source(i, j), GP64(), vectorOf(min(width, 32))
		move := func(offset int) {
			VMOVDQU64(from.Offset(offset), moved)
			VMOVDQU64(moved, Mem{Base: l.out, Disp: offset}.Idx(to, 1))
		}
		MOVWLZX(l.to.Idx(i, 2).Offset(2*j), to.As32())
		move(0)
		if width > 32 {
			size, long, back := GP32(), newLabel("long"), newLabel("back")
			MOVWLZX(l.to.Idx(i, 2).Offset(2*j+2), size)
			SUBL(to.As32(), size)
			CMPL(size, U8(32))
			JA(LabelRef(long))
			Label(back)
			rare = append(rare, func() {
				Label(long)
				move(32)
				JMP(LabelRef(back))
			})
		}
	})
	for _, emit := range rare {
		emit()
	}
}

// runFromRegister keeps the latest output in a register, since loading what several stores
// have just written waits for them all. Each move shifts its bytes into that register,
// from the register itself if their source is so near, and else from memory.
func (l *moveList) runFromRegister(width int, picks Mem) {
	i, loop := zero(), newLabel("pick")
	Label(loop)
	size, distance, isNear := ZMM(), ZMM(), K()
	VPMOVZXWD(l.to.Idx(i, 2), distance)
	VPMOVZXWD(l.to.Idx(i, 2).Offset(2), size)
	VPSUBD(distance, size, size)
	VPSUBD(l.from.Idx(i, 4), distance, distance)
	VPCMPUD(isBelow, wideSplat(uint64(width+1), 4), distance, isNear)
	VPSLLD(U8(bits.Len(uint(width))), distance, distance)
	VPADDD(distance, size, isNear, size)
	VMOVDQU64(size, picks.Idx(i, 4))
	VPBLENDMD(l.toInput, wideLoad(l.from.Idx(i, 4)), isNear, distance)
	VMOVDQU64(distance, l.from.Idx(i, 4))
	ADDQ(U8(16), i)
	CMPQ(i, l.count)
	JB(LabelRef(loop))

	shuffles, latest := constants(fmt.Sprint("shiftsIn", width), shiftsIn(width))(), vectorOf(width)
	VMOVDQU64(Mem{Base: l.out, Disp: -width}, latest)
	l.eachMove(func(i Register, j int) {
		shuffle, at := vectorOf(width), GP64()
		MOVL(picks.Idx(i, 4).Offset(4*j), at.As32())
		VMOVDQU64(shuffles.Idx(at, 1), shuffle)
		VPERMT2B(l.source(i, j), shuffle, latest)
		MOVWLZX(l.to.Idx(i, 2).Offset(2*j+2), at.As32())
		VMOVDQU64(latest, Mem{Base: l.out, Disp: -width}.Idx(at, 1))
	})
}

// shiftsIn has a row of 2*width bytes for each distance, and first for a source in memory.
// From its nth byte on, a row is the shuffle that shifts n bytes in.
func shiftsIn(width int) []byte {
	rows := counting(2 * width)
	for distance := 1; distance <= width; distance++ {
		rows = append(rows, counting(width)...)
		for i := range width {
			rows = append(rows, byte(width-distance+i%distance))
		}
	}
	return rows
}
