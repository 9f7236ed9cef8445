package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
)

// isScalar reports whether a text that is not empty is a number or a word of JSON.
func isScalar(text []byte) bool {
	at := int(kernel.Bit(text[0] == '-'))
	end := skipDigits(text, at)
	if end == at {
		return string(text) == "null" || string(text) == "true" || string(text) == "false" || isNonFinite(text)
	} else if text[at] == '0' && end > at+1 {
		return false
	}
	if end < len(text) && text[end] == '.' {
		at = end + 1
		end = skipDigits(text, at)
	}
	if at < end && end < len(text) && text[end]|0x20 == 'e' {
		at = end + 1
		if at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		end = skipDigits(text, at)
	}
	return at < end && end == len(text)
}

// isNonFinite knows the doubles that JSON lacks. Python writes them bare, and sluice as strings.
func isNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

// skipDigits takes eight bytes at a time while the text's capacity allows.
func skipDigits(text []byte, at int) int {
	for ; at+8 <= cap(text) && at < len(text); at += 8 {
		if others := nonDigits(text[at : at+8]); others != 0 {
			return min(at+bits.TrailingZeros64(others)/8, len(text))
		}
	}
	for at < len(text) && text[at]-'0' < 10 {
		at++
	}
	return min(at, len(text))
}

// nonDigits returns a word whose lowest set bit lies in the first of eight bytes that is no digit.
func nonDigits(text []byte) uint64 {
	word := binary.LittleEndian.Uint64(text) ^ 0x3030303030303030
	return (word + 0x7676767676767676 | word) & 0x8080808080808080
}

// compact appends valid JSON without the white space between its tokens.
func compact(dst, text []byte) []byte {
	isInside, isEscaped := false, false
	for _, c := range text {
		if isInside || !kernel.IsJSONSpace(c) {
			dst = append(dst, c)
		}
		isInside = isInside != (c == '"' && !isEscaped)
		isEscaped = c == '\\' && !isEscaped
	}
	return dst
}
