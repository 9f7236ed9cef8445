package kernel

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/mem"
)

// Gather sets dst[i] to src[indexes[i]]. T holds no pointer. dst may be indexes
// itself.
func Gather[T any](dst, src []T, indexes []uint32) {
	dst, at := fit(dst, len(indexes)), indexes
	if size := mem.SizeOf[T](); useAVX2 && (size == 4 || size == 8) && len(src) > 0 {
		done := gatherBlocks(bytesOf(dst), mem.Cast[uint32](src), indexes, size)
		dst, at = dst[done:], at[done:]
	}
	for ; len(at) > 8 && len(dst) > 8; dst, at = dst[8:], at[8:] {
		dst[0], dst[1], dst[2], dst[3] = src[at[0]], src[at[1]], src[at[2]], src[at[3]]
		dst[4], dst[5], dst[6], dst[7] = src[at[4]], src[at[5]], src[at[6]], src[at[7]]
	}
	for i, index := range at {
		dst[i] = src[index]
	}
}

// GatherKeys is Gather for keys of width words that follow each other.
func GatherKeys(dst, src []uint64, indexes []uint32, width int) {
	if width == 1 {
		Gather(dst, src, indexes)
		return
	}
	dst = fit(dst, len(indexes)*width)
	if useAVX2 && width > 1 && len(src) >= width {
		done := gatherKeysAVX2(dst, src, indexes, lastIndex(len(src)/width), 8*width)
		dst, indexes = dst[done*width:], indexes[done:]
	}
	for _, index := range indexes {
		key := fit(src[int(index)*width:], width)
		for w := 0; w+2 < len(key); w += 2 {
			dst[w], dst[w+1] = key[w], key[w+1]
		}
		dst[width-2], dst[width-1], dst = key[width-2], key[width-1], dst[width:]
	}
}

// registerTable is the most bytes that AVX-512 looks up faster in registers than in memory.
const registerTable = 512

func gatherBlocks(dst []byte, src, indexes []uint32, size int) (done int) {
	entries := len(src) >> (size / 8)
	last := lastIndex(entries)
	switch {
	case useAVX512 && entries > 8 && entries*size <= registerTable:
		return gatherAVX512(dst, bytesOf(src), indexes, last, size)
	case size == 8 && entries > 1<<15: // cache misses bound it, and Go does as well
		return 0
	case entries*size > 128:
		return gatherAVX2(dst, bytesOf(src), indexes, last, size)
	}
	var halves [2][32]uint32
	if size == 4 {
		copy(halves[0][:], src)
	} else {
		for e := range entries {
			halves[0][e], halves[1][e] = src[2*e], src[2*e+1]
		}
	}
	return permuteAVX2(dst, &halves, indexes, last, size)
}

// GatherBits sets bit i of dst to bit indexes[i] of src. It applies a verdict
// on each dictionary entry to the rows.
func GatherBits(dst, src []uint64, indexes []uint32) {
	out, done := bitmapBytes(dst, len(indexes)), 0
	if few := [4]uint64{}; useAVX2 && len(src) > 0 && len(src) <= len(few) {
		copy(few[:], src)
		done = gatherBitsAVX2(dst, &few, indexes, uint64(64*len(src)-1))
	} else if useAVX512 && len(src) > 0 && 8*len(src) <= registerTable {
		done = gatherBitsAVX512(dst, bytesOf(src), indexes, uint64(64*len(src)-1))
	}
	if 64*len(src) <= min(spelledEntries, len(indexes)-done) {
		done += gatherSpelledBits(out[done/8:], src, indexes[done:])
	}
	bit := func(index uint32) byte { return byte(Bit(src[index/64]&(1<<(index%64)) != 0)) }
	at, group := indexes[done:], done/8
	for ; len(at) > 8; at, group = at[8:], group+1 {
		out[group] = bit(at[0]) | bit(at[1])<<1 | bit(at[2])<<2 | bit(at[3])<<3 |
			bit(at[4])<<4 | bit(at[5])<<5 | bit(at[6])<<6 | bit(at[7])<<7
	}
	for i, index := range at {
		out[group] |= bit(index) << i
	}
}

const spelledEntries = 4096

// gatherSpelledBits first gives each bit of src a byte, which is cheaper to look
// up. It leaves the last indexes.
func gatherSpelledBits(out []byte, src []uint64, at []uint32) (done int) {
	const ones = 0x0101010101010101
	var room [spelledEntries]byte
	bit := room[:64*len(src)]
	for i, eight := range bytesOf(src) {
		apart := uint64(eight) * ones & 0x8040201008040201
		binary.LittleEndian.PutUint64(bit[8*i:], (apart+0x7f*ones)>>7&ones)
	}
	group := 0
	for ; len(at) > 8; at, group = at[8:], group+1 {
		low := bit[at[0]] + 2*bit[at[1]] + 4*(bit[at[2]]+2*bit[at[3]])
		out[group] = low + 16*(bit[at[4]]+2*bit[at[5]]+4*(bit[at[6]]+2*bit[at[7]]))
	}
	return 8 * group
}

// Combine sets dst[i] to high[i]*radix + low[i], which turns the codes of
// several keys into one array index. dst may be high itself.
func Combine(dst, high, low []uint32, radix uint32) {
	high, low = fit(high, len(dst)), fit(low, len(dst))
	if useAVX2 {
		done := combineAVX2(dst, high, low, uint64(radix))
		dst, high, low = dst[done:], high[done:], low[done:]
	}
	for ; len(dst) > 4 && len(high) > 4 && len(low) > 4; dst, high, low = dst[4:], high[4:], low[4:] {
		dst[0], dst[1] = high[0]*radix+low[0], high[1]*radix+low[1]
		dst[2], dst[3] = high[2]*radix+low[2], high[3]*radix+low[3]
	}
	for i := range dst {
		dst[i] = high[i]*radix + low[i]
	}
}
