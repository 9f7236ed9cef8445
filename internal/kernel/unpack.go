package kernel

import "encoding/binary"

// widestInVectors is the most bits that four bytes hold from any bit of the first.
const widestInVectors = 25

// Unpack32 fills dst with values of width bits (0 to 32), packed from the least
// significant bit of src onwards, and returns the greatest of them. src may be
// longer than the values need, which is faster.
func Unpack32(dst []uint32, src []byte, width int) (greatest uint32) {
	done := 0
	if useAVX512 && len(dst) > 8 && uint(width) <= widestInVectors && len(dst)*width <= 8*len(src) {
		return unpack32AVX512(dst, src, width)
	} else if useAVX2 && uint(width) <= widestInVectors {
		done, greatest = unpack32AVX2(dst, src, width)
		if done == len(dst) {
			return greatest
		}
	}
	return max(greatest, unpack(dst[done:], src[done/8*width:], uint(width)))
}

// Unpack64 is Unpack32 for widths of up to 64 bits, without the result.
func Unpack64(dst []uint64, src []byte, width int) {
	done := 0
	if useAVX2 && uint(width) <= widestInVectors {
		done = unpack64AVX2(dst, src, width)
		if done == len(dst) {
			return
		}
	}
	unpack(dst[done:], src[done/8*width:], uint(width))
}

// unpack takes as many values from each 64-bit load as it is sure to hold.
func unpack[T uint32 | uint64](dst []T, src []byte, width uint) (greatest T) {
	src = src[:len(src):len(src)]
	_ = src[:(uint(len(dst))*width+7)/8]
	if width == 0 {
		clear(dst)
		return 0
	}
	mask, shift, i, at := T(uint64(1)<<width-1), width&63, 0, uint(0)
	end := uint(max(len(src)-7, 0)) * 8 // the first bit from which a load would overrun
	load := func(at uint) uint64 { return binary.LittleEndian.Uint64(src[at/8:at/8+8]) >> (at % 8) }
	switch {
	case width <= 16:
		for ; i+4 <= len(dst) && at < end; i, at = i+4, at+4*width {
			word := load(at)
			a, b, c, d := T(word)&mask, T(word>>shift)&mask, T(word>>shift>>shift)&mask, T(word>>shift>>shift>>shift)&mask
			to := (*[4]T)(dst[i : i+4])
			to[0], to[1], to[2], to[3] = a, b, c, d
			greatest = max(greatest, max(max(a, b), max(c, d)))
		}
	case width <= 30:
		for ; i+2 <= len(dst) && at < end; i, at = i+2, at+2*width {
			word := load(at)
			a, b := T(word)&mask, T(word>>shift)&mask
			dst[i], dst[i+1] = a, b
			greatest = max(greatest, max(a, b))
		}
	case width <= 58:
		for ; i < len(dst) && at < end; i, at = i+1, at+width {
			dst[i] = T(load(at)) & mask
			greatest = max(greatest, dst[i])
		}
	}
	for ; i < len(dst); i, at = i+1, at+width {
		dst[i] = T(bitsAt(src, at)) & mask
		greatest = max(greatest, dst[i])
	}
	return greatest
}

// bitsAt returns the 64 bits from bit at of src on, with zeros past its end.
func bitsAt(src []byte, at uint) (word uint64) {
	src = src[at/8:]
	if len(src) > 8 {
		return binary.LittleEndian.Uint64(src)>>(at%8) | uint64(src[8])<<1<<(63-at%8)
	}
	for i, b := range src {
		word |= uint64(b) << (8 * i & 63)
	}
	return word >> (at % 8)
}
