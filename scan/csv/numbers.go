package csv

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sluice/sluice/internal/parse"
)

// thousandsMarks part thousands whatever the decimal mark. A plain space would take
// in telephone numbers.
var thousandsMarks = [...]string{"\u00a0", "\u202f", "'", "\u2019"}

// plainNumber rewrites a number with a point, a plain minus sign and no thousands marks.
func plainNumber(scratch *[]byte, text []byte, mark byte) (plain []byte, seen traits) {
	plain = (*scratch)[:0]
	if rest, ok := bytes.CutPrefix(text, []byte("\u2212")); ok {
		plain, text = append(plain, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		plain, text = append(plain, text[0]), text[1:]
	} else if last := len(text) - 1; last > 0 && (text[last] == '-' && text[0] != '(' || text[last] == ')' &&
		text[0] == '(') {
		plain, text, seen = append(plain, '-'), bytes.TrimPrefix(text[:last], []byte{'('}), code // as in accounts
	}
	n := digitsAt(text)
	plain, text = append(plain, text[:n]...), text[n:]
	for mayGroup := n >= 1 && n <= 3 && plain[len(plain)-n] != '0'; mayGroup; seen |= grouped {
		size := thousandsMarkAt(text, mark)
		if size == 0 || digitsAt(text[size:]) != 3 {
			break
		}
		plain, text = append(plain, text[size:size+3]...), text[size+3:]
	}
	if len(text) > 0 && text[0] == mark {
		plain, text, seen = append(plain, '.'), text[1:], seen|marked
	} else if len(text) > 0 && text[0] == '.' {
		seen |= other
	}
	plain = append(plain, text...)
	*scratch = plain
	return plain, seen
}

func thousandsMarkAt(text []byte, decimalMark byte) (size int) {
	if len(text) < 4 || text[0] == decimalMark {
		return 0
	}
	if text[0] == '.' || text[0] == ',' {
		return 1
	}
	for _, mark := range thousandsMarks {
		if string(text[:len(mark)]) == mark {
			return len(mark)
		}
	}
	return 0
}

func digitsAt(text []byte) (n int) {
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

// shapeOf describes a plain number.
func shapeOf(plain []byte) (number shape) {
	value, ok := parse.Float64(plain)
	if !ok || bytes.IndexByte(plain, '_') >= 0 || len(parse.Trim(plain)) < len(plain) {
		return shape{traits: other}
	}
	digits := bytes.TrimLeft(plain, "+-")
	if digits[0] > '9' {
		return shape{traits: named}
	}
	number.whole = digitsAt(digits)
	rest := digits[number.whole:]
	hasPoint := len(rest) > 0 && rest[0] == '.'
	if hasPoint {
		number.scale = digitsAt(rest[1:])
		rest = rest[1+number.scale:]
	}
	_, fit := parse.Int(plain)
	switch {
	case number.whole > 1 && digits[0] == '0':
		number.traits = zeros
	case number.scale > 0, len(rest) > 0 && rest[1] < '0':
		number.traits = fraction
	case hasPoint || len(rest) > 0 || plain[0] == '+' || fit != parse.Exact:
		number.traits = code
	default:
		number.traits = integer
	}
	mantissa := digits[:len(digits)-len(rest)]
	if len(rest) > 0 {
		number.traits |= exponent
	}
	if (len(rest) == 0 || !isPrintout(value, mantissa)) && !keepsDigits(value, mantissa) {
		number.traits |= inexact
	}
	return number
}

// isPrintout reports whether a number with an exponent was evidently printed from a double.
// Its last digits then mean nothing: those of SQLite, and of Java before 19, are not the nearest.
func isPrintout(value float64, mantissa []byte) bool {
	const mostDigits = 21 // SQLite's
	_, n := significant(mantissa)
	return n <= mostDigits && isWellInRange(value)
}

func isWellInRange(value float64) bool { return math.Abs(value) > 1e-300 && math.Abs(value) < 1e300 }

// significant returns a plain number's digits without the zeros around them, and their count.
func significant(plain []byte) (digits []byte, n int) {
	digits = bytes.Trim(plain, "-0.")
	return digits, len(digits) - bytes.Count(digits, []byte{'.'})
}

// keepsDigits reports whether a double can be printed with the significant digits
// that it was read from.
func keepsDigits(value float64, written []byte) bool {
	const longestTried = 40
	written, n := significant(written)
	value = math.Abs(value)
	if n == 0 || n <= parse.KeptDigits && isWellInRange(value) {
		return true
	}
	if n > longestTried {
		return false
	}
	var room, printRoom [longestTried + 8]byte
	before, after, _ := bytes.Cut(written, []byte{'.'})
	want := append(append(room[:0], before...), after...)
	for _, precision := range [...]int{-1, n - 1} {
		printed, _, _ := bytes.Cut(strconv.AppendFloat(printRoom[:0], value, 'e', precision, 64), []byte{'e'})
		if printed[0] == want[0] && bytes.Equal(printed[min(2, len(printed)):], want[1:]) {
			return true
		}
	}
	return false
}
