package kernel

import "math/bits"

// Count returns the number of set bits.
func Count(bitmap []uint64) int {
	n := 0
	for _, word := range bitmap {
		n += bits.OnesCount64(word)
	}
	return n
}

// CompactBits is Compact for bitmaps.
func CompactBits(dst, src, mask []uint64) {
	clear(dst)
	src, w, n := fit(src, len(mask)), 0, 0
	if useAVX2 && fastDeposit {
		w, n = compactBitsAVX2(dst, src, mask)
	}
	for ; w < len(mask); w++ {
		if mask[w] == 0 {
			continue
		}
		picked, count := extract(src[w], mask[w]), bits.OnesCount64(mask[w])
		dst[n>>6] |= picked << (n & 63)
		if n&63+count > 64 {
			dst[n>>6+1] = picked >> (-n & 63)
		}
		n += count
	}
}

// ExpandBits is Expand for bitmaps. dst may be mask itself.
func ExpandBits(dst, src, mask []uint64) {
	dst, w, n := fit(dst, len(mask)), 0, 0
	if useAVX2 && fastDeposit {
		w, n = expandBitsAVX2(src, dst, mask)
	}
	for ; w < len(mask); w++ {
		if mask[w] == 0 {
			dst[w] = 0
			continue
		}
		picked, count := src[n>>6]>>(n&63), bits.OnesCount64(mask[w])
		if n&63+count > 64 {
			picked |= src[n>>6+1] << (-n & 63)
		}
		dst[w] = deposit(picked, mask[w])
		n += count
	}
}

// extract packs the bits of word that mask picks, as PEXT does.
func extract(word, mask uint64) (packed uint64) {
	if mask == ^uint64(0) {
		return word
	}
	for mask != 0 {
		pair := mask>>60<<4 | word>>60
		packed = packed<<(nibbles[pair].count&7) | uint64(nibbles[pair].extracted)
		word, mask = word<<4, mask<<4
	}
	return packed
}

// deposit spreads the low bits of packed over those that mask picks, as PDEP does.
func deposit(packed, mask uint64) (word uint64) {
	if mask == ^uint64(0) {
		return packed
	}
	for range 16 {
		row := mask & 15 << 4
		word = word>>4 | uint64(nibbles[row|packed&15].deposited)<<60
		packed, mask = packed>>(nibbles[row].count&7), mask>>4
	}
	return word
}

// nibbles holds extract and deposit for four bits, at index mask<<4 | bits.
var nibbles = func() (table [256]struct{ extracted, deposited, count, _ uint8 }) {
	for pair := range table {
		entry := &table[pair]
		for bit := range 4 {
			if pair>>4>>bit&1 != 0 {
				entry.extracted |= uint8(pair>>bit&1) << entry.count
				entry.deposited |= uint8(pair>>entry.count&1) << bit
				entry.count++
			}
		}
	}
	return table
}()
