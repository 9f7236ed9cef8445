package kernel

import "encoding/binary"

// A Code is an entry of DEFLATE's Huffman tables. It says what the bits that lead to it stand for, and
// where the next bits are looked up, so that all symbols are read by the same steps without a branch.
//
//	bits 0-7    how many bits it takes, at most MostCodeBits
//	bits 8-11   how many of those are the Huffman code; the rest are added to the value
//	bits 12-15  its kind, or none if it only leads to a table of longer codes
//	bits 16-31  its value
//	bits 32-39  how many bits index the next table
//	bits 48-63  where that table starts
type Code = uint64

// The kinds of [Code].
const (
	IsLiteral = 1 << (12 + iota)
	IsLength
	IsDistance
	IsStop // the end of a block, or a code that stands for nothing
)

const (
	// CodeLanes is how many places of a stream [ReadCodes] reads at once.
	CodeLanes = 5
	// MostCodes is the room in [Codes].
	MostCodes = 3 * 272
	// MostCodeBits is the most that one code takes. Of two in a row, one takes at most 15.
	MostCodeBits = 21
)

// CodeTables holds all tables of a block. Nothing checks that its codes stay within it.
type CodeTables [8192]Code

// Codes are the low halves of codes as they were read, each with the bits that it starts.
type Codes struct{ Codes, Bits [MostCodes]uint32 }

// Next reads the code that follows last, at a bit of src.
func (t *CodeTables) Next(last Code, src []byte, at int) (next Code, bits uint32) {
	bits = binary.LittleEndian.Uint32(src[at>>3:]) >> (at & 7)
	return t[(uint32(last>>48)+bits&(1<<(last>>32&31)-1))%uint32(len(t))], bits
}

// ReadCodes reads n codes, a multiple of three, into each lane, and moves the lane's place in src past them.
// Each lane starts as if after first.
func ReadCodes(lanes *[CodeLanes]Codes, places *[CodeLanes]int, n int, t *CodeTables, first Code, src []byte) {
	_ = lanes[0].Codes[:n]
	for _, at := range places {
		_ = src[at>>3+n*MostCodeBits/8+8]
	}
	if useAVX2 && n > 0 && n%3 == 0 {
		readCodesAVX2(&lanes[0].Codes[0], &places[0], n, &t[0], first, src)
		return
	}
	for k := range lanes {
		code := first
		for i := range n {
			code, lanes[k].Bits[i] = t.Next(code, src, places[k])
			lanes[k].Codes[i] = uint32(code)
			places[k] += int(uint8(code))
		}
	}
}

// Sequences are codes sorted by their kinds. A match is a length, with the count of the literals
// before it in the upper 16 bits, and the distance at the same index.
type Sequences struct {
	Literals           [MostCodes + 64]byte
	Lengths, Distances [MostCodes + 16]uint32
}

// Sort takes the codes before the first stop, and counts them, their literals and their whole matches.
func (s *Sequences) Sort(codes, bits []uint32) (taken, literals, matches int) {
	bits, _ = fit(bits, len(codes)), s.Lengths[:len(codes)+16]
	if useAVX512 {
		return sortCodesAVX512(&s.Literals[0], &s.Lengths[0], &s.Distances[0], codes, bits)
	}
	lengths := 0
	for i, code := range codes {
		value := code>>16 + bits[i]&(1<<uint8(code)-1)>>(code>>8&15)
		switch {
		case code&IsStop != 0:
			return i, literals, matches
		case code&IsLiteral != 0:
			s.Literals[literals] = byte(value)
			literals++
		case code&IsLength != 0:
			s.Lengths[lengths] = value | uint32(literals)<<16
			lengths++
		case code&IsDistance != 0:
			s.Distances[matches] = value
			matches++
		}
	}
	return len(codes), literals, matches
}

// Write puts the literals and matches at dst[d:], and may overwrite what follows them.
// It fails if they do not fit, or a match starts before dst.
func (s *Sequences) Write(dst []byte, d, literals, matches int) (_ int, ok bool) {
	lengths, distances, l := s.Lengths[:matches], s.Distances[:matches], 0
	for m := 0; m < matches; m++ {
		if useAVX512 {
			if m, l, d = writeMatchesAVX512(dst, &s.Literals[0], lengths, &distances[0], m, l, d); m == matches {
				break
			}
		}
		run, length, distance := s.Literals[l:lengths[m]>>16], int(uint16(lengths[m])), int(distances[m])
		if len(run)+length > len(dst)-d || distance > d+len(run) {
			return d, false
		}
		l += len(run)
		d += copy(dst[d:], run)
		for from, end := d-distance, d+length; d < end; { // a match may overlap its source
			d += copy(dst[d:end], dst[from:d])
		}
	}
	return d + copy(dst[d:], s.Literals[l:literals]), literals-l <= len(dst)-d
}
