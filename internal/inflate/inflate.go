// Package inflate decodes DEFLATE (RFC 1951) from one slice into another.
//
// Where a Huffman code starts depends on the code before it, so a decoder mostly waits for its
// table. This one reads five stretches of a block at once, all but the first from a guessed place.
// A wrong guess yields nonsense at first, but soon falls into step with the true codes:
//
//	true codes   | a |  b  | c |  d  | e | f |  g  |
//	first lane   | a |  b  | c |  d  |
//	second lane           | ? |   ?  | e | f |  g  |
//
// A lane counts only from where the codes before it end, and only if one of its own starts
// exactly there. Until that is so, codes are read one by one. So the guesses decide the speed alone.
package inflate

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/sluice/sluice/internal/kernel"
)

// ErrCorrupt is also what a stream that does not fit gives.
var ErrCorrupt = errors.New("the DEFLATE data is corrupt, or longer than its stated size")

const (
	fewestCodes = 96 // of a lane
	overlap     = 42 // the codes that a lane has for falling into step

	// reach is more than the bytes that a block's header, or one round of all lanes, can read.
	reach = (kernel.CodeLanes + 1) * kernel.MostCodes * kernel.MostCodeBits / 8
)

type decoder struct {
	src       []byte // at least reach bytes go on from at, which may be padding
	at, end   int    // in bits of src
	passed    int    // bytes of the input before src
	dst       []byte
	written   int
	isOver    bool    // whether the block has ended
	isCorrupt bool    // which implies isOver
	codes     int     // that each lane reads next
	codeBits  float64 // the mean of the last round

	tables    kernel.CodeTables
	used      int // of the tables
	lanes     [kernel.CodeLanes]kernel.Codes
	singles   kernel.Codes
	sequences kernel.Sequences
	tail      [2 * reach]byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode decodes the stream that starts src, and may overwrite the rest of dst.
func Decode(dst, src []byte) (written, read int, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	defer func() { d.src, d.dst = nil, nil }()
	d.src, d.at, d.end, d.passed = src, 0, 8*len(src), 0
	d.dst, d.written, d.isCorrupt = dst, 0, false
	d.codes, d.codeBits = 2*fewestCodes, 8
	for isLast := false; !isLast; {
		d.pad()
		isLast = d.take(1) == 1
		if !d.block() || d.at > d.end {
			return 0, 0, ErrCorrupt
		}
	}
	return d.written, d.passed + (d.at+7)/8, nil
}

// pad goes over to a copy of the input's end, with room after it.
func (d *decoder) pad() {
	if from := d.at / 8; len(d.src)-from < reach {
		copy(d.tail[:], d.src[from:])
		d.src, d.at, d.end, d.passed = d.tail[:], d.at-8*from, d.end-8*from, from
	}
}

// take reads up to 25 bits.
func (d *decoder) take(n int) int {
	bits := binary.LittleEndian.Uint32(d.src[d.at/8:]) >> (d.at % 8)
	d.at += n
	return int(bits) & (1<<n - 1)
}

func (d *decoder) block() (ok bool) {
	switch d.take(2) {
	case 0:
		return d.stored()
	case 1:
		return d.fixTables() && d.coded()
	case 2:
		return d.readTables() && d.coded()
	}
	return false
}

func (d *decoder) stored() bool {
	d.at += -d.at & 7
	n := d.take(16)
	if d.take(16) != n^0xffff || 8*n > d.end-d.at || n > len(d.dst)-d.written {
		return false
	}
	d.written += copy(d.dst[d.written:], d.src[d.at/8:][:n])
	d.at += 8 * n
	return true
}

func (d *decoder) coded() bool {
	for d.isOver = false; !d.isOver; {
		if d.at > d.end {
			return false
		}
		d.pad()
		d.round()
	}
	return !d.isCorrupt
}

// round runs the lanes once, and writes what they have read rightly.
func (d *decoder) round() {
	left := int(float64(d.end-d.at)/d.codeBits)/kernel.CodeLanes + overlap
	n := max(min(d.codes, left-left%3), fewestCodes)
	var starts [kernel.CodeLanes]int
	for k := range starts {
		starts[k] = d.at + k*int(d.codeBits*float64(n-overlap))
	}
	ends := starts
	kernel.ReadCodes(&d.lanes, &ends, n, &d.tables, toLiterals, d.src)
	d.codeBits = float64(ends[0]-starts[0]+ends[1]-starts[1]) / float64(2*n)
	for k := range d.lanes {
		codes, bits := d.lanes[k].Codes[:n], d.lanes[k].Bits[:n]
		from, ok := d.meet(codes, starts[k])
		if !ok {
			return
		}
		to, end := n, ends[k]
		for ; to > from && !endsSymbol(codes[to-1]); to-- {
			end -= size(codes[to-1])
		}
		d.write(codes[from:to], bits[from:to], end)
	}
	d.codes = min(2*n, kernel.MostCodes)
}

// endsSymbol is false of a length, which a distance follows, and of the first part of a long code.
func endsSymbol(code uint32) bool {
	return code&(kernel.IsLiteral|kernel.IsDistance|kernel.IsStop) != 0
}

// meet finds the code from which a lane is in step, and writes what comes before that.
func (d *decoder) meet(codes []uint32, laneAt int) (from int, ok bool) {
	for n := 8; !d.isOver; n = min(2*n, kernel.MostCodes/4) {
		for at := d.at; from < len(codes) && (laneAt < at || from > 0 && !endsSymbol(codes[from-1])); from++ {
			laneAt += size(codes[from])
		}
		if laneAt == d.at || from == len(codes) {
			return from, from < len(codes)
		}
		d.readSingly(n)
	}
	return 0, false
}

// readSingly reads and writes n codes, or the few more that end a symbol.
func (d *decoder) readSingly(n int) {
	code, src, at, i := toLiterals, d.src, d.at, 0
	for ; i < n || !endsSymbol(uint32(code)); i++ {
		code, d.singles.Bits[i] = d.tables.Next(code, src, at)
		d.singles.Codes[i] = uint32(code)
		at += size(code)
	}
	d.write(d.singles.Codes[:i], d.singles.Bits[:i], at)
}

// write takes the true next codes, which end at the given bit, up to the end of the block.
func (d *decoder) write(codes, bits []uint32, end int) {
	taken, literals, matches := d.sequences.Sort(codes, bits)
	written, ok := d.sequences.Write(d.dst, d.written, literals, matches)
	d.written, d.at = written, end
	d.isCorrupt = !ok || taken < len(codes) && codes[taken]>>16 != 0
	d.isOver = d.isCorrupt || taken < len(codes)
	for _, code := range codes[min(taken+1, len(codes)):] {
		d.at -= size(code)
	}
}
