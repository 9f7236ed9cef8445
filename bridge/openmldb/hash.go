package openmldb

import "encoding/binary"

const hashSeed = 0xe17a1465

// partitionHash is the magnitude of a key's MurmurHash64A, read as a signed number.
func partitionHash(key []byte) uint64 {
	const m = 0xc6a4a7935bd1e995
	h := hashSeed ^ uint64(len(key))*m
	for ; len(key) >= 8; key = key[8:] {
		w := binary.LittleEndian.Uint64(key) * m
		h = (h ^ (w^w>>47)*m) * m
	}
	if len(key) > 0 {
		h = (h ^ tail(key)) * m
	}
	h = (h ^ h>>47) * m
	signed := int64(h ^ h>>47)
	return uint64(max(signed, -signed))
}

// segmentHash is a key's MurmurHash2.
func segmentHash(key []byte) uint32 {
	const m = 0x5bd1e995
	h := hashSeed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		w := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (w^w>>24)*m
	}
	if len(key) > 0 {
		h = (h ^ uint32(tail(key))) * m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}

// tail reads fewer than eight bytes as a little-endian number.
func tail(rest []byte) (word uint64) {
	for i, c := range rest {
		word |= uint64(c) << (8 * i & 63)
	}
	return word
}
