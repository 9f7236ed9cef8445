package value

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sluice/sluice/internal/mem"
)

// Numeral is a number of any length that was written as text: Digits / 10^Scale, with a
// sign. "-012.50" is {true, "1250", 2}, and "1e3" is {false, "1", -3}.
type Numeral struct {
	Negative bool
	Digits   []byte // without zeros in front, and so none for zero
	Scale    int
}

// ReadNumeral reads digits with perhaps a sign, a point and an exponent. It keeps them in room, if they fit.
func ReadNumeral(room, text []byte) (n Numeral, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.Negative, text = text[0] == '-', text[1:]
	}
	n.Digits = room[:0]
	hasPoint := false
	for i, c := range text {
		switch {
		case c-'0' < 10:
			if c != '0' || len(n.Digits) > 0 {
				n.Digits = append(n.Digits, c)
			}
			if ok = true; hasPoint {
				n.Scale++
			}
		case c == '.' && !hasPoint:
			hasPoint = true
		case c|0x20 == 'e':
			exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
			n.Scale -= int(exponent)
			return n, ok && err == nil
		default:
			return n, false
		}
	}
	return n, ok
}

// Trim lowers the scale to at most scale; ok is false if that drops a digit other than zero.
func (n Numeral) Trim(scale int) (trimmed Numeral, ok bool) {
	if n.Scale <= scale {
		return n, true
	}
	kept := max(len(n.Digits)-(n.Scale-scale), 0)
	return Numeral{n.Negative, n.Digits[:kept], scale}, len(bytes.TrimLeft(n.Digits[kept:], "0")) == 0
}

// Below reports whether the magnitude is less than 10^power.
func (n Numeral) Below(power int) bool { return len(n.Digits) == 0 || len(n.Digits)-n.Scale <= power }

// String writes the number without an exponent.
func (n Numeral) String() string {
	zeros := func(count int) []byte { return bytes.Repeat([]byte("0"), max(count, 0)) }
	text := append(append(zeros(max(n.Scale, 0)+1-len(n.Digits)), n.Digits...), zeros(-n.Scale)...)
	whole, fraction := text[:len(text)-max(n.Scale, 0)], text[len(text)-max(n.Scale, 0):]
	sign := ""
	if n.Negative && len(n.Digits) > 0 {
		sign = "-"
	}
	if len(fraction) == 0 {
		return sign + string(whole)
	}
	return sign + string(whole) + "." + string(fraction)
}

// ParseFloat returns the float of size bits that a text stands for, or NaN or an infinity
// by name. ok is false if digits are lost: if the float does not print as the text.
func ParseFloat(text []byte, size int) (f float64, ok bool) {
	f, err := strconv.ParseFloat(mem.String(text), size)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return f, err == nil
	}
	var room, printRoom [48]byte
	n, ok := ReadNumeral(room[:], text)
	digits := bytes.TrimRight(n.Digits, "0")
	const alwaysKept = 6 // by a float32, unless it is tiny
	if !ok || len(digits) == 0 || len(digits) <= alwaysKept && math.Abs(f) > 1e-37 {
		return f, ok
	}
	for _, precision := range [...]int{-1, len(digits) - 1} {
		printed, _, _ := bytes.Cut(strconv.AppendFloat(printRoom[:0], math.Abs(f), 'e', precision, size), []byte("e"))
		if printed[0] == digits[0] && bytes.Equal(printed[min(2, len(printed)):], digits[1:]) {
			return f, true
		}
	}
	return f, false
}

// KeepsNumbers reports whether the numbers of a JSON text survive as 64-bit integers or doubles.
func KeepsNumbers(json []byte) bool {
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			for i++; i < len(json) && json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		case c == '-' || c-'0' < 10:
			number := json[i : len(json)-len(bytes.TrimLeft(json[i:], "+-.0123456789eE"))]
			i += len(number) - 1
			if (len(number) > 15 || bytes.ContainsAny(number, "eE")) && !isWhole(mem.String(number)) {
				if _, ok := ParseFloat(number, 64); !ok {
					return false
				}
			}
		}
	}
	return true
}

func isWhole(number string) bool {
	_, signed := strconv.ParseInt(number, 10, 64)
	_, unsigned := strconv.ParseUint(number, 10, 64)
	return signed == nil || unsigned == nil
}
