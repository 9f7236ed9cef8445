package kernel

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/internal/mem"
)

const tinySource = 256

// Concatenate copies the spans src[starts[i]:ends[i]], one after another, to
// dst, whose length is the sum of theirs.
func Concatenate(dst, src []byte, starts, ends []uint32) {
	step := 16 // as wide as most spans need, so that the loop's branch is predictable
	if len(dst) > 14*len(starts) {
		step = 64
	}
	ends = fit(ends, len(starts))
	if len(src) <= tinySource && len(starts) > tinySource/4 { // as a small dictionary, most of which is near its end
		var padded [tinySource + 64]byte
		copy(padded[:], src)
		src = padded[:]
	}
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

// LongMark is the last byte of a packed string that is too long for its words.
const LongMark = 0xff

// StringSeeds make the hashes of long strings unpredictable.
type StringSeeds [8]uint64

// PackStrings writes each of the spans src[starts[i]:ends[i]] to the first two words of a key
// of width words. A span of up to 15 bytes becomes those, zeros, and its length in the last
// byte. A longer one becomes its hash, and its length under LongMark. The result has every
// bit that some length has.
func PackStrings(dst []uint64, width int, src []byte, starts, ends []uint32, seeds *StringSeeds) (lengths int) {
	if len(starts) == 0 {
		return 0
	}
	ends, _ = fit(ends, len(starts)), dst[(len(starts)-1)*width+1]
	for i := 0; i < len(starts); i++ {
		if useAVX2 && width > 0 {
			var done int
			done, lengths = packStringsAVX2(dst[i*width:], 8*width, src, starts[i:], ends[i:], (*[8]uint64)(seeds), lengths)
			if i += done; i == len(starts) {
				break
			}
		}
		text := src[starts[i]:ends[i]]
		length := uint64(len(text))
		lengths |= len(text)
		if length >= 16 {
			dst[i*width], dst[i*width+1] = seeds.hash(text), LongMark<<56|length
			continue
		}
		dst[i*width] = LoadWord(src, int(starts[i])) & (1<<(8*length) - 1)
		dst[i*width+1] = LoadWord(src, int(starts[i])+8)&(1<<(8*(max(length, 8)-8))-1) | length<<56
	}
	return lengths
}

// PadStrings is [PackStrings] for spans of up to 31 bytes in four words, or of up to 63 in eight.
// The words of a longer span are void.
func PadStrings(dst []uint64, words, width int, src []byte, starts, ends []uint32) (lengths int) {
	if len(starts) == 0 {
		return 0
	}
	ends, _ = fit(ends, len(starts)), dst[(len(starts)-1)*width+words-1]
	for i, size := 0, 8*words; i < len(starts); i++ {
		if useAVX2 && width > 0 {
			var done int
			done, lengths = padStringsAVX2(dst[i*width:], 8*width, size, src, starts[i:], ends[i:], lengths)
			if i += done; i == len(starts) {
				break
			}
		}
		text, padded := src[starts[i]:ends[i]], mem.Cast[byte](dst[i*width:][:words])
		lengths |= len(text)
		clear(padded)
		padded[size-1] = byte(copy(padded, text[:len(text)&(size-1)]))
	}
	return lengths
}

// hash takes 64 bytes at a time, in four pairs of words. Those past the end repeat the last pair.
func (s *StringSeeds) hash(text []byte) (hash uint64) {
	for block := 0; block < len(text); block += 64 {
		before := hash
		for i := range 4 {
			pair := text[min(block+16*i, len(text)-16):][:16]
			hash += fold(binary.LittleEndian.Uint64(pair)^s[2*i], binary.LittleEndian.Uint64(pair[8:])^s[2*i+1]^before)
		}
	}
	return hash
}

// Hex spells each byte of src by two of 16 digits.
func Hex(dst, src []byte, digits *[16]byte) {
	dst = fit(dst, 2*len(src))
	if useAVX2 {
		done := hexAVX2(dst, src, digits)
		dst, src = dst[2*done:], src[done:]
	}
	for i, c := range src {
		dst[2*i], dst[2*i+1] = digits[c>>4], digits[c&15]
	}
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
