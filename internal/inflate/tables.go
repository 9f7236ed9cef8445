package inflate

import (
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
)

const (
	literalBits, distanceBits, sizeBits = 10, 8, 7 // that index the first table of each alphabet
	longestCode                         = 15

	// The upper halves of codes, which lead to those tables. That of the sizes serves only before the others are built.
	toLiterals  kernel.Code = literalBits << 32
	toDistances kernel.Code = distanceBits<<32 | 1<<literalBits<<48
	toSizes     kernel.Code = sizeBits << 32

	endOfBlock = kernel.IsStop | toLiterals
	invalid    = endOfBlock | 1<<16
)

// An alphabet has a code for each symbol, which so far takes only the symbol's extra bits.
var literalAlphabet, distanceAlphabet, sizeAlphabet = alphabets()

func alphabets() (literals [288]kernel.Code, distances [32]kernel.Code, sizes [19]kernel.Code) {
	for value := range kernel.Code(256) {
		literals[value] = kernel.IsLiteral | value<<16 | toLiterals
	}
	// Each range of values follows the one before, and twice as many come at each step.
	ranges := func(codes []kernel.Code, kind, value kernel.Code, step int) {
		for i := range codes {
			extra := kernel.Code(max(i/step-1, 0))
			codes[i] = kind | value<<16 | extra
			value += 1 << extra
		}
	}
	literals[256] = endOfBlock
	ranges(literals[257:285], kernel.IsLength|toDistances, 3, 4)
	literals[285] = kernel.IsLength | toDistances | 258<<16
	ranges(distances[:30], kernel.IsDistance|toLiterals, 1, 2)
	literals[286], literals[287], distances[30], distances[31] = invalid, invalid, invalid, invalid
	for value := range sizes {
		sizes[value] = kernel.Code(value) << 16
	}
	return literals, distances, sizes
}

// readTables reads the sizes of a block's codes, which are themselves coded, and builds its tables.
func (d *decoder) readTables() bool {
	literals, distances, sizeCodes := 257+d.take(5), 1+d.take(5), 4+d.take(4)
	var sizes [286 + 30]uint8
	for _, symbol := range []uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:sizeCodes] {
		sizes[symbol] = uint8(d.take(3))
	}
	if literals > 286 || distances > 30 || !d.build(toSizes, sizeAlphabet[:], sizes[:len(sizeAlphabet)]) {
		return false
	}
	all := sizes[:literals+distances]
	for i := 0; i < len(all); {
		code, _ := d.tables.Next(toSizes, d.src, d.at)
		d.at += size(code)
		size, repeats := uint8(code>>16), 1
		switch {
		case code&kernel.IsStop != 0, size == 16 && i == 0:
			return false
		case size == 16:
			size, repeats = all[i-1], 3+d.take(2)
		case size == 17:
			size, repeats = 0, 3+d.take(3)
		case size == 18:
			size, repeats = 0, 11+d.take(7)
		}
		if repeats > len(all)-i {
			return false
		}
		for end := i + repeats; i < end; i++ {
			all[i] = size
		}
	}
	return d.buildBoth(all[:literals], all[literals:])
}

// fixTables builds the tables that the format defines.
func (d *decoder) fixTables() bool {
	var sizes [288 + 32]uint8
	from := 0
	for _, run := range [][2]int{{144, 8}, {256, 9}, {280, 7}, {288, 8}, {320, 5}} {
		for ; from < run[0]; from++ {
			sizes[from] = uint8(run[1])
		}
	}
	return d.buildBoth(sizes[:288], sizes[288:])
}

// buildBoth needs at most 143 further tables of 32 codes for the literals, and 15 of 128 for the distances.
func (d *decoder) buildBoth(literals, distances []uint8) bool {
	d.used = 1<<literalBits + 1<<distanceBits
	return d.build(toLiterals, literalAlphabet[:], literals) && d.build(toDistances, distanceAlphabet[:], distances)
}

// build fills the table that a code leads to, with canonical Huffman codes of the given sizes. Those
// that are too long for it get further tables. It fails unless the codes fill their space, or are one bit or none.
func (d *decoder) build(to kernel.Code, alphabet []kernel.Code, sizes []uint8) bool {
	var counts, ends [longestCode + 1]int
	for _, size := range sizes {
		counts[size%16]++
	}
	free, longest := 1, 0
	for size := 1; size <= longestCode; size++ {
		free = 2*free - counts[size]
		ends[size] = ends[size-1] + counts[size-1]
		if counts[size] > 0 {
			longest = size
		}
	}
	if free < 0 || free > 0 && longest > 1 {
		return false
	}
	var sorted [288]kernel.Code
	for symbol, size := range sizes {
		sorted[ends[size%16]] = alphabet[symbol]
		ends[size%16]++
	}

	// The stream has each code's bits in reverse. So a table for one more bit is two copies of the last, with the new codes.
	table, width := d.tables[to>>48:], int(uint8(to>>32))
	table[0] = invalid + 1
	var next uint16 // the next code, at the top
	for size := 1; size <= width; size++ {
		copy(table[1<<(size-1):1<<size], table)
		for _, code := range sorted[ends[size-1]:ends[size]] {
			table[bits.Reverse16(next)] = sized(code, size)
			next += 1 << (16 - size)
		}
	}
	for size := width + 1; size <= longest; size++ {
		for _, code := range sorted[ends[size-1]:ends[size]] {
			reversed := bits.Reverse16(next)
			if reversed>>width == 0 {
				table[reversed] = kernel.Code(width | (longest-width)<<32 | d.used<<48)
				d.used += 1 << (longest - width)
			}
			further := d.tables[table[reversed%(1<<width)]>>48:]
			for i := reversed >> width; i < 1<<(longest-width); i += 1 << (size - width) {
				further[i] = sized(code, size-width)
			}
			next += 1 << (16 - size)
		}
	}
	return true
}

// sized adds the bits of a symbol's Huffman code.
func sized(code kernel.Code, size int) kernel.Code { return code + kernel.Code(size|size<<8) }

func size[T uint32 | kernel.Code](code T) int { return int(uint8(code)) }
