package kernel

import (
	"encoding/binary"
	"math"
)

// NoNumeral is the scale of a text that [Numeral] does not read.
const NoNumeral = 0xff

// numeralDigits always fit in a uint64.
const numeralDigits = 19

// Numeral reads a number that is written as programs print them, and returns it as
// value / 10^scale. It has up to 19 digits, perhaps a point between two of them, no
// needless zero in front, and a minus sign only if it is negative.
//
// It may load, but never uses, up to seven bytes of text's spare capacity.
func Numeral(text []byte) (value int64, scale uint8) {
	minus := len(text) > 0 && text[0] == '-'
	if minus {
		text = text[1:]
	}
	var magnitude uint64
	whole := 0
	for ; whole < len(text) && text[whole]-'0' < 10; whole++ {
		magnitude = magnitude*10 + uint64(text[whole]-'0')
	}
	ok := whole == 1 || whole > 1 && whole <= numeralDigits && text[0] != '0'
	if ok && whole < len(text) {
		if ok = text[whole] == '.' && whole+1 < len(text) && len(text) <= numeralDigits+1; ok {
			magnitude, ok = appendDigits(magnitude, text[whole+1:])
			scale = uint8(len(text) - whole - 1)
		}
	}
	switch {
	case !ok || magnitude > math.MaxInt64 || minus && magnitude == 0:
		return 0, NoNumeral
	case minus:
		return -int64(magnitude), scale
	default:
		return int64(magnitude), scale
	}
}

// appendDigits takes eight digits at a time, in a word that has the first lowest.
func appendDigits(value uint64, text []byte) (_ uint64, ok bool) {
	var wrong uint64
	for len(text) > 0 && cap(text) >= 8 {
		n := (len(text)-1)&7 + 1
		word := (binary.LittleEndian.Uint64(text[:8]) ^ 0x3030303030303030) << (-n * 8 & 63)
		wrong |= (word + 0x7676767676767676 | word) & 0x8080808080808080
		word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
		word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
		value, text = value*smallPowersOfTen[n]+word*(10000<<32+1)>>32, text[n:]
	}
	for _, c := range text {
		value, wrong = value*10+uint64(c-'0'), wrong|Bit(c-'0' > 9)
	}
	return value, wrong == 0
}

var smallPowersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// Numerals applies [Numeral] to each data[starts[i]:ends[i]].
func Numerals(values []int64, scales []uint8, data []byte, starts, ends []uint32) {
	const reach = 33 // the assembly leaves out the spans that end sooner
	n := len(values)
	scales, starts, ends, data = fit(scales, n), fit(starts, n), fit(ends, n), fit(data, len(data))
	for i := 0; i < n; i++ {
		if useAVX2 && len(data) >= reach && len(data) <= math.MaxInt32 {
			i += numeralsAVX2(values[i:], scales[i:], data, starts[i:], ends[i:])
			if i == n {
				return
			}
		}
		values[i], scales[i] = Numeral(data[starts[i]:ends[i]])
	}
}
