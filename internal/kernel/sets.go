package kernel

import "math/bits"

// A set of integers is a bitmap in which bit i stands for base+i. Its last word is empty, and
// stands for every value out of range.

// Members sets bit i of dst to whether values[i] is in a set.
func Members(dst, set []uint64, values []int64, base int64) {
	dst, last, done := fit(dst, Words(len(values))), uint64(len(set[1:])), 0
	if useAVX2 {
		done = membersAVX2(dst, set, values, base)
	}
	clear(dst[done/64:])
	for i := done; i < len(values); i++ {
		offset := uint64(values[i] - base)
		dst[i/64] |= set[min(offset/64, last)] >> (offset % 64) & 1 << (i % 64)
	}
}

// Ranks sets dst[i] to how many members of a set lie below values[i], or to missing if that is no
// member. before counts the members in the words before each.
func Ranks(dst []uint32, set []uint64, before []uint32, values []int64, base int64, missing uint32) {
	dst, before, last, done := fit(dst, len(values)), fit(before, len(set)), uint64(len(set[1:])), 0
	if useAVX2 {
		done = ranksAVX2(dst, set, before, values, base, uint64(missing))
	}
	for i := done; i < len(values); i++ {
		offset := uint64(values[i] - base)
		word := min(offset/64, last)
		upTo := set[word] << (63 - offset%64)
		rank := before[word] + uint32(bits.OnesCount64(upTo)) - 1
		dst[i] = missing ^ (missing^rank)&uint32(int64(upTo)>>63)
	}
}

// BloomBits returns the three bits that stand for a hash, in the word of a Bloom filter that its low bits name.
func BloomBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63) }

// InBloom sets bit i of dst to whether a filter, of a power of two of words, has the bits of hashes[i].
func InBloom(dst, filter, hashes []uint64) {
	dst, mask, done := fit(dst, Words(len(hashes))), uint64(len(filter[1:])), 0
	if useAVX2 {
		done = inBloomAVX2(dst, filter, hashes)
	}
	clear(dst[done/64:])
	for i := done; i < len(hashes); i++ {
		dst[i/64] |= Bit(BloomBits(hashes[i])&^filter[hashes[i]&mask] == 0) << (i % 64)
	}
}
