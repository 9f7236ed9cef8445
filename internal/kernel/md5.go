package kernel

import (
	"crypto/md5"
	"encoding/binary"
)

// md5Lanes strings are digested side by side, since each step of one waits for the step before.
const md5Lanes = 32

// MD5 sets dst[i] to the digest of src[starts[i]:ends[i]].
func MD5(dst [][md5.Size]byte, src []byte, starts, ends []uint32) {
	const fewest = 4 // that are worth all lanes
	dst, ends = fit(dst, len(starts)), fit(ends, len(starts))
	for useAVX2 && len(starts) >= fewest {
		n := min(md5Lanes, len(starts))
		md5InLanes(dst[:n], src, starts, ends)
		dst, starts, ends = dst[n:], starts[n:], ends[n:]
	}
	for i, start := range starts {
		dst[i] = md5.Sum(src[start:ends[i]])
	}
}

func md5InLanes(dst [][md5.Size]byte, src []byte, starts, ends []uint32) {
	const lengthAt = md5.BlockSize - 8 // in the last block
	state, longest := md5Start, 0
	var blocks [md5Lanes][md5.BlockSize]byte
	for done := 0; done <= longest+8; done += md5.BlockSize {
		clear(blocks[:])
		for lane := range dst {
			text, block := src[starts[lane]:ends[lane]], &blocks[lane]
			longest = max(longest, len(text))
			left := len(text) - done
			if left > 0 {
				copy(block[:], text[done:])
			}
			if uint(left) < md5.BlockSize {
				block[left] = 0x80
			}
			length := 8 * uint64(len(text)) & -Bit(left < lengthAt)
			binary.LittleEndian.PutUint64(block[lengthAt:], length|binary.LittleEndian.Uint64(block[lengthAt:]))
		}
		if useAVX512 {
			md5AVX512(&state, &blocks)
		} else {
			md5AVX2(&state, &blocks)
		}
		for lane := range dst {
			if int(ends[lane]-starts[lane])+8 >= done { // so that its last block has the last word
				binary.LittleEndian.PutUint64(dst[lane][:], uint64(state[0][lane])|uint64(state[1][lane])<<32)
				binary.LittleEndian.PutUint64(dst[lane][8:], uint64(state[2][lane])|uint64(state[3][lane])<<32)
			}
		}
	}
}

var md5Start = func() (state [4][md5Lanes]uint32) {
	for i, word := range [4]uint32{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476} {
		for lane := range md5Lanes {
			state[i][lane] = word
		}
	}
	return state
}()
