package parse

import (
	"bytes"
	"strconv"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

const maxPrecision = 38

// Int reads what [Decimal] reads, and also 0x1F and 0b11.
func Int(text []byte) (int64, Fit) {
	if value, scale := kernel.Numeral(text); scale == 0 {
		return value, Exact
	}
	value, fit := integer(text)
	if value.Hi != int64(value.Lo)>>63 {
		return 0, Invalid
	}
	return int64(value.Lo), fit
}

// Uint is Int for numbers that are not negative.
func Uint(text []byte) (uint64, Fit) {
	if value, scale := kernel.Numeral(text); scale == 0 && value >= 0 {
		return uint64(value), Exact
	}
	value, fit := integer(text)
	if value.Hi != 0 {
		return 0, Invalid
	}
	return value.Lo, fit
}

func integer(text []byte) (decimal.Int, Fit) {
	text = Trim(text)
	if len(text) > 2 && text[0] == '0' && (text[1]|0x20 == 'x' || text[1]|0x20 == 'b') {
		value, err := strconv.ParseUint(mem.String(text), 0, 64)
		if err != nil {
			return decimal.Int{}, Invalid
		}
		return decimal.From(value), Exact
	}
	return Decimal(text, maxPrecision, 0)
}

// Decimal reads a number such as -1.5, 1_000 or 2e3, and returns it unscaled. It
// rounds halves away from zero. The precision is from 1 to 38.
func Decimal(text []byte, precision, scale int) (decimal.Int, Fit) {
	usual, written := kernel.Numeral(text)
	if value, ok := Rescale(usual, written, precision, scale); ok {
		return decimal.From(value), Exact
	}
	var n numeral
	if !n.read(Trim(text)) {
		return decimal.Int{}, Invalid
	}
	value, fit := n.unscaled(scale)
	switch {
	case !value.Less(decimal.Pow10(precision)):
		return decimal.Int{}, Invalid
	case n.negative:
		return value.Neg(), fit
	default:
		return value, fit
	}
}

// Rescale turns what [kernel.Numeral] gives into an unscaled decimal, if that is
// exact and has at most 18 digits.
func Rescale(value int64, written uint8, precision, scale int) (int64, bool) {
	shift := scale - int(written)
	room := min(precision, maxDigits-1) - shift
	if shift < 0 || room < 0 || uint64(max(value, -value)) >= powersOfTen[room] {
		return 0, false
	}
	return value * int64(powersOfTen[shift]), true
}

// unscaled returns the magnitude times 10^scale.
func (n *numeral) unscaled(scale int) (value decimal.Int, fit Fit) {
	left := len(n.whole) - bytes.Count(n.whole, []byte{'_'}) + n.exponent + scale // digits to keep
	full, exact := decimal.Pow10(maxPrecision-1), true
	push := func(digit byte) bool {
		fits := value.Less(full)
		value, _ = decimal.Mul(value, decimal.From(10))
		value = value.Plus(decimal.From(digit))
		return fits
	}
	for _, run := range [2][]byte{n.whole, n.fraction} {
		for _, c := range run {
			switch {
			case c == '_':
				continue
			case left <= 0:
				exact = exact && c == '0'
				if left == 0 && c >= '5' {
					value = value.Plus(decimal.From(1))
				}
			case !push(c - '0'):
				return decimal.Int{}, Invalid
			}
			left--
		}
	}
	for ; left > 0 && value != (decimal.Int{}); left-- {
		if !push(0) {
			return decimal.Int{}, Invalid
		}
	}
	return value, exactIf(exact)
}
