package kernel

import (
	"encoding/binary"
	"math/bits"

	"github.com/sluice/sluice/internal/mem"
)

// UnpackBigEndian fills dst with values of width bits, from 1 to as many as T
// has, packed from the most significant bit of src onwards, and undoes their
// zigzag encoding if asked. It is fastest for a multiple of eight values and a
// src that is 32 bytes longer than they need.
func UnpackBigEndian[T int32 | int64](dst []T, src []byte, width int, zigzag bool) {
	_ = src[(len(dst)*width+7)/8:]
	if uint(width-1) >= uint(8*mem.SizeOf[T]()) {
		panic("kernel: width out of range")
	}
	// The assembly needs each value to lie within four bytes.
	const fitsLane = 1<<27 - 1 | 1<<28 | 1<<32
	done, signs := 0, Bit(zigzag)
	if useAVX2 && uint64(fitsLane)>>width&1 != 0 {
		if mem.SizeOf[T]() == 4 {
			done = unpackBigEndian32AVX2(mem.Cast[int32](dst), src, width, signs)
		} else {
			done = unpackBigEndian64AVX2(mem.Cast[int64](dst), src, width, signs)
		}
	}
	if done < len(dst) {
		unpackBigEndian(dst[done:], src[done/8*width:], uint(width), signs)
	}
}

func unpackBigEndian[T int32 | int64](dst []T, src []byte, width uint, signs uint64) {
	for i := range dst {
		at, lead := uint(i)*width/8, uint(i)*width%8
		word := bits.ReverseBytes64(wordAt(src, at)) << lead
		if lead+width > 64 {
			word |= uint64(src[at+8]) >> (8 - lead)
		}
		word >>= (64 - width) & 63
		dst[i] = T(word>>(signs&1) ^ -(word & signs))
	}
}

// SimpleRuns decodes ORC's integer runs, version 2, from the front of src for as
// long as they are short repeats or direct runs of up to 32 bits, 30 excepted.
// It stops before a run that would leave fewer than 16 elements of dst, which it
// may overwrite, or 96 bytes of src. It returns the values and bytes that it took.
func SimpleRuns[T int32 | int64](dst []T, src []byte, zigzag bool) (values, size int) {
	var room, left int
	switch {
	case !useAVX2:
		room, left = simpleRuns(dst, src, Bit(zigzag))
	case mem.SizeOf[T]() == 4:
		room, left = simpleRuns32AVX2(mem.Cast[int32](dst), src, Bit(zigzag))
	default:
		room, left = simpleRuns64AVX2(mem.Cast[int64](dst), src, Bit(zigzag))
	}
	return len(dst) - room, len(src) - left
}

// directWidths maps the codes in headers to the bits that SimpleRuns takes, or 0.
var directWidths = [32]uint8{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 0, 32,
}

func simpleRuns[T int32 | int64](dst []T, src []byte, signs uint64) (room, left int) {
	const spareValues, spareBytes = 16, 96
	for len(src) >= spareBytes && src[0] < 0x80 {
		head := binary.BigEndian.Uint64(src)
		count, width, header := int(head>>48&511)+1, int(directWidths[head>>57&31]), 2
		packed, direct := count, head>>62 != 0
		if !direct {
			count, width, header, packed = int(head>>56&7)+3, int(head>>59+1)*8, 1, 1
		}
		size := header + (packed*width+7)/8
		if width == 0 || width > 32 || count+spareValues > len(dst) || size+spareBytes > len(src) {
			break
		}
		unpackBigEndian(dst[:packed], src[header:], uint(width), signs)
		for i := packed; i < count; i++ {
			dst[i] = dst[0]
		}
		dst, src = dst[count:], src[size:]
	}
	return len(dst), len(src)
}

// wordAt returns the eight bytes from src[at] on, with zeros past the end.
func wordAt(src []byte, at uint) uint64 {
	if at+8 <= uint(len(src)) {
		return binary.LittleEndian.Uint64(src[at : at+8])
	}
	var word [8]byte
	copy(word[:], src[at:])
	return binary.LittleEndian.Uint64(word[:])
}

// varintTops are the bits that tell whether a varint goes on after each byte.
const varintTops = 0x8080808080808080

// FindVarints looks for n base-128 varints at the front of src, and returns how
// many it found whole and the bytes that those take. It makes the front of starts
// a bitmap of those bytes in which each varint's first is set. starts has a bit
// for each byte of src.
func FindVarints(starts []uint64, src []byte, n int) (found, size int) {
	ends, words := starts[:Words(len(src)):len(starts)], 0
	if useAVX2 {
		words, found = varintEndsAVX2(ends, src, n)
	}
	for ; words < len(ends) && found < n; words++ {
		ends[words] = varintEnds(src[words*64 : min(words*64+64, len(src))])
		found += bits.OnesCount64(ends[words])
	}
	for ; found > n; found-- {
		ends[words-1] &^= 1 << 63 >> bits.LeadingZeros64(ends[words-1])
	}
	for words > 0 && ends[words-1] == 0 {
		words--
	}
	if words == 0 {
		return 0, 0
	}
	last := bits.Len64(ends[words-1]) - 1
	ends[words-1] &^= 1 << last
	carry := uint64(1)
	for w, word := range ends[:words] {
		starts[w], carry = word<<1|carry, word>>63
	}
	return found, (words-1)*64 + last + 1
}

// varintEnds returns a bit for each of up to 64 bytes, set if it ends a varint.
func varintEnds(block []byte) uint64 {
	const gatherTops = 0x0002040810204081 // moves the top bit of each byte to the top byte
	var ends uint64
	for at := uint(0); at < uint(len(block)); at += 8 {
		ends |= (^wordAt(block, at) & varintTops * gatherTops) >> 56 << at
	}
	return ends & (1<<len(block) - 1)
}

// GatherVarints sets dst[i] to the zigzag varint at src[starts[i]]. It stops
// before the first that is longer than eight bytes, and returns how many it set.
func GatherVarints(dst []int64, src []byte, starts []uint32) (done int) {
	dst = dst[:len(starts):len(dst)]
	if useAVX2 {
		done = gatherVarintsAVX2(dst, src, starts)
	}
	for i := done; i < len(starts); i++ {
		value, more := VarintWord(wordAt(src[:len(src):len(src)], uint(starts[i])))
		if more {
			return i
		}
		dst[i] = int64(value>>1 ^ -(value & 1))
	}
	return len(starts)
}

// VarintWord takes eight bytes of a varint, as a little-endian number. It returns
// the up to 56 bits that they hold, and whether the varint goes on after them.
func VarintWord(word uint64) (value uint64, more bool) {
	ends := ^word & varintTops
	word &= (ends - 1) ^ ends
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x0fffffff | word>>32<<28, ends == 0
}
