package parse

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// Float64 reads what [Decimal] reads, and inf, infinity and nan, correctly
// rounded. A number past the range is infinite.
func Float64(text []byte) (float64, bool) {
	var values [1]int64
	var scales [1]uint8
	values[0], scales[0] = kernel.Numeral(text)
	doublesSingly(values[:], scales[:], PrintedDigits)
	if scales[0] != 0 {
		return anyFloat(text, 64)
	}
	return math.Float64frombits(uint64(values[0])), true
}

// Doubles turns what [kernel.Numerals] gives into the bits of doubles, and sets their
// scales to 0. It leaves to [Float64], with a scale that is not 0, the few that lie
// next to a tie and those that a double may not hold: see [IsEveryday].
func Doubles(values []int64, scales []uint8, digits uint8) {
	const stretch = 64 // that is converted singly where the kernel has stopped
	for len(values) > 0 {
		done := kernel.Doubles(values, scales, float64(powersOfTen[digits]), 1e13)
		end := min(done+stretch, len(values))
		doublesSingly(values[done:end], scales[done:end], digits)
		values, scales = values[end:], scales[end:]
	}
}

func doublesSingly(values []int64, scales []uint8, digits uint8) {
	scales = scales[:len(values)]
	for i, value := range values {
		scale := scales[i]
		scales[i] = kernel.NoNumeral
		if !IsEveryday(value, scale, digits) {
			continue
		}
		if value != 0 {
			// As Eisel and Lemire do, multiply by the reciprocal of the power of ten. The
			// product falls short by under two units, which matters only next to a tie.
			magnitude, reciprocal := uint64(max(value, -value)), &reciprocals[scale]
			zeros := bits.LeadingZeros64(magnitude)
			product, _ := bits.Mul64(magnitude<<(zeros&63), reciprocal.mantissa)
			exponent := uint64(reciprocal.exponent - zeros + 10 + 1023 + 52 - 1) // the significand adds one
			if product >= 1<<63 {
				product, exponent = product>>1, exponent+1
			}
			product += 1 << 9
			if (product+1)&(1<<10-1) < 2 {
				continue
			}
			values[i] = int64(exponent<<52+product>>10) | value&math.MinInt64
		}
		scales[i] = 0
	}
}

// A double keeps any KeptDigits significant digits, and is printed with up to PrintedDigits.
const (
	KeptDigits    = 15
	PrintedDigits = 17
)

// IsEveryday reports whether what [kernel.Numeral] gives is below 10^13 and has up to
// so many significant digits, or is padded with zeros from KeptDigits to PrintedDigits.
func IsEveryday(value int64, scale, digits uint8) bool {
	magnitude := uint64(max(value, -value))
	return scale < maxDigits && (magnitude < powersOfTen[min(13+scale, digits)] ||
		magnitude%100 == 0 && magnitude < powersOfTen[min(13+scale, PrintedDigits)])
}

// reciprocals holds each 10^-i as mantissa / 2^64 * 2^exponent, a little too low.
// The mantissa has its top bit set.
var reciprocals = func() (table [maxDigits + 1]struct {
	mantissa uint64
	exponent int
}) {
	table[0].mantissa, table[0].exponent = 1<<63, 1
	for i := 1; i < len(table); i++ {
		top := bits.Len64(powersOfTen[i]) - 1
		table[i].mantissa, _ = bits.Div64(1<<top, 0, powersOfTen[i])
		table[i].exponent = -top
	}
	return table
}()

// Float32 is Float64 for single precision.
func Float32(text []byte) (float32, bool) {
	value, ok := anyFloat(text, 32)
	return float32(value), ok
}

func anyFloat(text []byte, size int) (float64, bool) {
	text = Trim(text)
	word, _ := cutSign(text)
	if isWord(word, "nan") {
		return math.NaN(), true
	}
	if !new(numeral).read(text) && !isWord(word, "inf") && !isWord(word, "infinity") {
		return 0, false
	}
	value, _ := strconv.ParseFloat(mem.String(text), size) // only the range can be at fault
	return value, true
}
