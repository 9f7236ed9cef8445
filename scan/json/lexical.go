package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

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

const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// firstBadEscape returns the text's length if there is none.
func firstBadEscape(text []byte) int {
	for at := 0; ; at += 2 {
		skip := bytes.IndexByte(text[at:], '\\')
		if skip < 0 {
			return len(text)
		}
		at += skip
		if at+1 == len(text) || strings.IndexByte(escapeLetters, text[at+1]) < 0 && codeUnit(text[at:]) < 0 {
			return at
		}
	}
}

// codeUnit reads \uXXXX at the start of a text, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

// unescape appends what the inside of a string stands for. Half of a surrogate pair, which UTF-8
// cannot hold, is not ok, and stays as it is written.
func unescape(dst, text []byte) (_ []byte, ok bool) {
	for ok = true; ; {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at+1 == len(text) {
			return append(dst, text...), ok
		}
		dst, text = append(dst, text[:at]...), text[at:]
		if letter := strings.IndexByte(escapeLetters, text[1]); letter >= 0 {
			dst, text = append(dst, escapedBytes[letter]), text[2:]
		} else if unit := codeUnit(text); utf8.ValidRune(unit) {
			dst, text = utf8.AppendRune(dst, unit), text[6:]
		} else if pair := utf16.DecodeRune(unit, codeUnit(text[min(6, len(text)):])); pair != utf8.RuneError {
			dst, text = utf8.AppendRune(dst, pair), text[12:]
		} else {
			dst, text, ok = append(dst, '\\'), text[1:], false
		}
	}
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
