package kernel

import "math"

// Doubles turns leading results of [Numerals] into the bits of the nearest doubles, and sets their scales
// to 0 unless they are [NoNumeral]. It returns how many it has passed, and leaves the rest to its caller: all
// without AVX-512, or else from a few before one that is not below both bounds or lies next to a tie.
// The bounds are powers of ten, of the numeral and of its value.
func Doubles(values []int64, scales []uint8, mostNumeral, most float64) (done int) {
	if !useAVX512 {
		return 0
	}
	return doublesAVX512(values, fit(scales, len(values)), math.Float64bits(mostNumeral), math.Float64bits(most))
}
