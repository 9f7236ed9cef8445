package kernel

import (
	"math/bits"

	"github.com/sluice/sluice/internal/mem"
)

// Rows writes the positions of the set bits to dst, whose length is their count.
func Rows(dst []uint32, mask []uint64) {
	w, n := 0, 0
	if useAVX2 {
		if len(dst) >= 7*len(mask) {
			w, n = rowsAVX2(dst, mask)
		}
		w, n = fewRowsAVX2(dst, mask, w, n)
	}
	for ; w < len(mask); w++ {
		for word := mask[w]; word != 0; word &= word - 1 {
			dst[n] = uint32(w*64 + bits.TrailingZeros64(word))
			n++
		}
	}
}

// Compact copies the elements of src whose bit is set to dst, whose length is
// their count. T holds no pointer, and the slices do not overlap.
func Compact[T any](dst, src []T, mask []uint64) {
	w, n := 0, 0
	if useAVX2 && worthVectors(len(dst), mask) {
		w, n = compactAVX2(bytesOf(dst), bytesOf(src), mask, mem.SizeOf[T]())
	}
	for ; w < len(mask); w++ {
		word, from := mask[w], src[min(w*64, len(src)):]
		if hasLongRuns(word) {
			for word != 0 {
				var start, end int
				start, end, word = firstRun(word)
				n += copy(fit(dst[n:], end-start), fit(from, end)[start:])
			}
		}
		for ; word != 0; word &= word - 1 {
			dst[n] = from[bits.TrailingZeros64(word)]
			n++
		}
	}
}

// Expand undoes Compact: it spreads src over the elements of dst whose bit is
// set, and zeroes the others.
func Expand[T any](dst, src []T, mask []uint64) {
	w, n := 0, 0
	if useAVX2 && worthVectors(len(src), mask) {
		w, n = expandAVX2(bytesOf(src), bytesOf(dst), mask, mem.SizeOf[T]())
	}
	clear(dst[w*64:])
	for ; w < len(mask); w++ {
		word, to := mask[w], dst[min(w*64, len(dst)):]
		if hasLongRuns(word) {
			for word != 0 {
				var start, end int
				start, end, word = firstRun(word)
				n += copy(fit(to, end)[start:], fit(src[n:], end-start))
			}
		}
		for ; word != 0; word &= word - 1 {
			to[bits.TrailingZeros64(word)] = src[n]
			n++
		}
	}
}

// worthVectors reports whether so many bits of mask are set that a pass over all
// rows is cheaper than a visit to each.
func worthVectors(set int, mask []uint64) bool { return set >= 2*len(mask) }

// hasLongRuns reports whether copying runs of set bits beats moving each element.
func hasLongRuns(word uint64) bool {
	const elementsPerCopy = 12
	return bits.OnesCount64(word&^(word<<1))*elementsPerCopy < bits.OnesCount64(word)
}

// firstRun returns the bounds of the lowest run of set bits, and word without it.
func firstRun(word uint64) (start, end int, rest uint64) {
	carried := word + word&-word
	return bits.TrailingZeros64(word), bits.TrailingZeros64(carried), word & carried
}
