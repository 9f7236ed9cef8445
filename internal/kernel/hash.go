package kernel

import (
	"math/bits"

	"github.com/sluice/sluice/internal/mem"
)

const multiplier = 0xd6e8feb86659fd93

// Hash sets dst[i] to a hash of key i and seed in which every bit depends on all of
// theirs. The keys follow each other, and have width words each.
func Hash(dst, keys []uint64, width int, seed uint64) {
	keys = fit(keys, len(dst)*width)
	other, done := mix(seed), 0
	if useAVX2 && width == 1 {
		done = hashAVX2(dst, keys, seed)
	} else if useAVX2 && width > 1 {
		done = hashKeysAVX2(dst, keys, width, seed, other)
	}
	switch dst, keys = dst[done:], keys[done*width:]; width {
	case 1:
		for i, word := range keys {
			dst[i] = mix(word ^ seed)
		}
	case 2:
		for i, key := range mem.Cast[[2]uint64](keys)[:len(dst)] {
			dst[i] = fold(fold(key[0]^seed, key[1]^other), multiplier)
		}
	default:
		for i := range dst {
			hash, key := seed, keys[i*width:][:width]
			for ; len(key) >= 2; key = key[2:] {
				hash = fold(key[0]^hash, key[1]^other)
			}
			if len(key) > 0 {
				hash = fold(key[0]^hash, other)
			}
			dst[i] = fold(hash, multiplier)
		}
	}
}

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * multiplier
	x = (x ^ x>>32) * multiplier
	return x ^ x>>32
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
