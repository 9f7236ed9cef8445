package jsontext

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/mem"
)

// The letters that may follow a backslash, and what they stand for.
const escapeLetters, escaped = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

// readEscape reads the escape that starts a text. Its size is 0 if it is not valid.
func readEscape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(escapeLetters, byteAt(text, 1)); i >= 0 {
		return rune(escaped[i]), 2
	}
	switch r = readCodeUnit(text); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, 6
	}
	r = utf16.DecodeRune(r, readCodeUnit(text[6:]))
	if r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

func readCodeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return invalid
	}
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return invalid
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// AppendText appends the text of a valid string, or any other valid value as [AppendCompact] does.
func AppendText(dst, value []byte) []byte {
	switch value[0] {
	case '"':
		dst, _ = Unescape(dst, value[1:len(value)-1])
		return dst
	case '[', '{':
		return AppendCompact(dst, value)
	}
	return appendAtom(dst, value)
}

// PlainText returns where a valid value has its text as [AppendText] would give it, if it is a
// string without escapes or a short integer.
func PlainText(text []byte, value Span) (_ Span, ok bool) {
	from, size := int(value.From), int(value.To-value.From)
	if text[from] != '"' {
		digits := wordAt(text, from) ^ '0'*ones
		return value, size <= 8 && ((digits+(0x80-10)*ones)|digits)&highBits<<(64-8*size) == 0
	}
	inside := Span{value.From + 1, value.To - 1}
	if size > 2+8 {
		return inside, bytes.IndexByte(inside.Of(text), '\\') < 0
	}
	word := wordAt(text, from+1) ^ '\\'*ones
	return inside, (word-ones)&^word&highBits<<(64-8*(size-2)) == 0
}

// IsText reports whether a valid string has that text.
func IsText(quoted []byte, text string) bool {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1:len(quoted)-1]) == text
	}
	return string(AppendText(nil, quoted)) == text
}

// FirstBadEscape returns the text's length if it has none. Half of a surrogate pair is no fault of the grammar.
func FirstBadEscape(text []byte) int {
	for at := 0; ; at += 2 {
		skip := bytes.IndexByte(text[at:], '\\')
		if skip < 0 {
			return len(text)
		}
		at += skip
		if strings.IndexByte(escapeLetters, byteAt(text, at+1)) < 0 && readCodeUnit(text[at:]) < 0 {
			return at
		}
	}
}

// Unescape appends what the inside of a string stands for. Half of a surrogate pair, which UTF-8
// cannot hold, is not ok, and stays as it is written.
func Unescape(dst, text []byte) (_ []byte, ok bool) {
	return appendUnescaped(dst, text, utf8.AppendRune)
}

// appendUnescaped has write append what each escape stands for.
func appendUnescaped(dst, text []byte, write func([]byte, rune) []byte) (_ []byte, ok bool) {
	for ok = true; ; {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...), ok
		} else if r, size := readEscape(text[at:]); size > 0 {
			dst, text = write(append(dst, text[:at]...), r), text[at+size:]
		} else {
			dst, text, ok = append(dst, text[:at+1]...), text[at+1:], false
		}
	}
}

// appendInString escapes only what a string cannot hold.
func appendInString(dst []byte, r rune) []byte {
	const digits = "0123456789ABCDEF"
	switch i := strings.IndexRune(escaped, r); {
	case i >= 0 && r != '/':
		return append(dst, '\\', escapeLetters[i])
	case r < ' ':
		return append(dst, '\\', 'u', '0', '0', digits[r>>4], digits[r&15])
	}
	return utf8.AppendRune(dst, r)
}

// AppendCompact appends a valid value as DuckDB spells it: without spaces or needless
// escapes, and with the fewest digits for a number that is no integer. Unlike DuckDB, it never rounds one.
func AppendCompact(dst, value []byte) []byte {
	for at := skipSpace(value, 0); at < len(value); {
		end := at + 1
		switch c := value[at]; c {
		case '"':
			end, _ = scanString(value, at)
			dst, _ = appendUnescaped(dst, value[at:end], appendInString)
		case '{', '[', ':', ',':
			dst = append(dst, c)
		case '}', ']':
			dst = append(bytes.TrimSuffix(dst, []byte{','}), c)
		default:
			end = scanAtom(value, at)
			dst = appendAtom(dst, value[at:end])
		}
		at = skipSpace(value, end)
	}
	return dst
}

func appendAtom(dst, atom []byte) []byte {
	const exactDigits = 15
	first := 0
	if atom[0] == '-' {
		first++
	}
	point, last := scanDigits(atom, first), len(atom)-1
	switch {
	case string(atom) == "-0":
		return append(dst, '0')
	case point < 0, point == len(atom): // a word or an integer
		return append(dst, atom...)
	case atom[point] == '.' && last <= exactDigits && scanDigits(atom, point+1) == len(atom) &&
		(atom[last] != '0' || last == point+1) && !bytes.HasPrefix(atom[first:], []byte("0.000000")):
		return append(dst, atom...)
	}
	f, err := strconv.ParseFloat(mem.String(atom), 64)
	if start := len(dst); err == nil {
		if dst = appendFloat(dst, f); SameDigits(dst[start:], atom) {
			return dst
		}
		dst = dst[:start]
	}
	return append(dst, atom...) // which a double would change
}

// SameDigits reports whether two numbers have the same significant digits.
func SameDigits(a, b []byte) bool {
	var ofA, ofB [32]byte
	return bytes.Equal(significand(ofA[:0], a), significand(ofB[:0], b))
}

func significand(digits, number []byte) []byte {
	for _, c := range number {
		if c|0x20 == 'e' {
			break
		} else if c-'0' < 10 {
			digits = append(digits, c)
		}
	}
	return bytes.Trim(digits, "0")
}

func appendFloat(dst []byte, f float64) []byte {
	start := len(dst)
	if size := math.Abs(f); f == 0 || 1e-6 <= size && size < 1e21 {
		dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
		if f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	end := start + bytes.IndexByte(dst[start:], 'e') + 1
	exponent, _ := strconv.Atoi(mem.String(dst[end:]))
	return strconv.AppendInt(dst[:end], int64(exponent), 10)
}
