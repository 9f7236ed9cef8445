package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Concatenate copies the spans src[starts[i]:ends[i]], one after another, to
// dst, whose length is the sum of theirs.
func Concatenate(dst, src []byte, starts, ends []uint32) {
	step := 16 // as wide as most spans need, so that the loop's branch is predictable
	if len(dst) > 14*len(starts) {
		step = 64
	}
	ends = fit(ends, len(starts))
	for i, at := 0, 0; i < len(starts); i++ {
		if useAVX2 && len(starts)-i > 16 {
			var done int
			done, at = concatenateAVX2(dst, src, starts[i:], ends[i:], at, step)
			i += done
		}
		from, n := int(starts[i]), int(ends[i]-starts[i])
		if n <= 16 && from+16 <= len(src) && at+16 <= len(dst) { // one move beats a call
			moved := [16]byte(src[from:])
			*(*[16]byte)(dst[at:]) = moved
		} else {
			copy(dst[at:at+n], src[from:from+n])
		}
		at += n
	}
}

// PackStrings writes each of the spans src[starts[i]:ends[i]] to the first two words
// of a key of width words: its bytes, zeros, and its length in the last byte. It stops
// at the first span of more than 15 bytes, and returns the number of those before.
func PackStrings(dst []uint64, width int, src []byte, starts, ends []uint32) (n int) {
	ends, _ = fit(ends, len(starts)), dst[(len(starts)-1)*width+1]
	if useAVX2 && width > 0 {
		n = packStringsAVX2(dst, 8*width, src, starts, ends)
	}
	for ; n < len(starts) && ends[n]-starts[n] < 16; n++ {
		var padded [16]byte
		length, text := ends[n]-starts[n], src[starts[n]:]
		if len(text) < len(padded) {
			copy(padded[:], text[:length])
			text = padded[:]
		}
		low, high := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
		dst[n*width] = low & (1<<(8*length) - 1)
		dst[n*width+1] = high&(1<<(8*(max(length, 8)-8))-1) | uint64(length)<<56
	}
	return n
}

// SpansEqual reports whether the lengths[i] bytes from a[inA[i]] on equal those from
// b[inB[i]] on, for every i. It is fastest where they do.
func SpansEqual(a, b []byte, inA, inB, lengths []uint32) bool {
	inA, inB = fit(inA, len(lengths)), fit(inB, len(lengths))
	for i := 0; i < len(lengths); i++ {
		if useAVX2 {
			i += spansEqualAVX2(a, b, inA[i:], inB[i:], lengths[i:])
			if i == len(lengths) {
				break
			}
		}
		if !bytes.Equal(a[inA[i]:][:lengths[i]], b[inB[i]:][:lengths[i]]) {
			return false
		}
	}
	return true
}

// Prefixes sets dst[i] to the first eight bytes of src[starts[i]:ends[i]], padded with
// zeros, as a big-endian number. Spans whose prefixes differ are in the same order as those.
func Prefixes(dst []uint64, src []byte, starts, ends []uint32) {
	dst, ends = fit(dst, len(starts)), fit(ends, len(starts))
	for i := 0; i < len(starts); {
		until := len(starts)
		if useAVX2 && len(src) >= 8 {
			i += prefixesAVX2(dst[i:], src, starts[i:], ends[i:], lastIndex(len(src)-7))
			until = min(until, i+32) // past the block that has a span near the end
		}
		for ; i < until; i++ {
			text, length := src[starts[i]:], ends[i]-starts[i]
			if len(text) < 8 {
				text = append(make([]byte, 0, 8), text...)[:8]
			}
			dst[i] = binary.BigEndian.Uint64(text) &^ (math.MaxUint64 >> (8 * uint64(length)))
		}
	}
}

// Contains sets bit i where src[starts[i]:ends[i]] contains sought.
func Contains(dst []uint64, src []byte, starts, ends []uint32, sought []byte) {
	dst, ends = fit(dst, Words(len(starts))), fit(ends, len(starts))
	clear(dst)
	var padded [32]byte
	fits := len(sought) > 0 && copy(padded[:], sought) == len(sought)
	for i := 0; i < len(starts); i++ {
		if useAVX2 && fits {
			i = containsAVX2(dst, src, starts, ends, &padded, len(sought), i)
			if i == len(starts) {
				break
			}
		}
		dst[i/64] |= Bit(bytes.Contains(src[starts[i]:ends[i]], sought)) << (i % 64)
	}
}

// RepeatsEvery reports whether each record of step bytes, four or more, starts with the
// same four. src is one or more whole records.
func RepeatsEvery(src []byte, step int) bool {
	first := binary.LittleEndian.Uint32(src)
	if useAVX2 {
		src = src[repeatsEveryAVX2(src, max(step, 4)):]
	}
	for len(src) >= 4 && binary.LittleEndian.Uint32(src) == first {
		src = src[step:]
	}
	return len(src) == 0
}
