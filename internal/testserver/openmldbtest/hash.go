package openmldbtest

const seed = 0xe17a1465

func littleEndian(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 + uint64(b[i])
	}
	return n
}

// PartitionOf routes a key as OpenMLDB's clients do.
func PartitionOf(key []byte, partitions int) int {
	const m = 0xc6a4a7935bd1e995
	g := func(x uint64) uint64 { return x ^ x>>47 }
	h, whole := seed^(uint64(len(key))*m), len(key)/8*8
	for at := 0; at < whole; at += 8 {
		h = (h ^ (g(littleEndian(key[at:at+8])*m) * m)) * m
	}
	if whole < len(key) {
		h = (h ^ littleEndian(key[whole:])) * m
	}
	remainder := int(int64(g(g(h)*m)) % int64(partitions))
	return max(remainder, -remainder)
}

// SegmentOf routes a key as a tablet does.
func SegmentOf(key []byte, segments int) int {
	const m = 0x5bd1e995
	f := func(r int, x uint32) uint32 { return x ^ x>>r }
	h, whole := seed^uint32(len(key)), len(key)/4*4
	for at := 0; at < whole; at += 4 {
		h = (h * m) ^ (f(24, uint32(littleEndian(key[at:at+4]))*m) * m)
	}
	if whole < len(key) {
		h = (h ^ uint32(littleEndian(key[whole:]))) * m
	}
	return int(f(15, f(13, h)*m) % uint32(segments))
}
