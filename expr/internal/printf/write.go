package printf

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/sluice/sluice/expr/internal/chars"
)

// AppendText cuts a text to the precision, and pads it.
func (f *Field) AppendText(dst, text []byte) []byte {
	if f.Precision >= 0 {
		text = text[:chars.Skip(text, f.Precision)]
	}
	return f.pad(append(dst, text...), len(dst), len(dst), '<')
}

// AppendInt writes an integer in the verb's base.
func (f *Field) AppendInt(dst []byte, n int64) []byte {
	if n < 0 && (f.Verb == 'd' || !f.unsigned) {
		return f.finishNumber(f.appendDigits(append(dst, '-'), -uint64(n)), len(dst))
	}
	return f.AppendUint(dst, uint64(n))
}

// AppendUint is AppendInt without a sign.
func (f *Field) AppendUint(dst []byte, n uint64) []byte {
	return f.finishNumber(f.appendDigits(dst, n), len(dst))
}

func (f *Field) appendDigits(dst []byte, n uint64) []byte {
	start, base := len(dst), 10
	switch f.Verb {
	case 'x', 'X':
		base = 16
	case 'o':
		base = 8
	case 'b':
		base = 2
	}
	dst = strconv.AppendUint(dst, n, base)
	return insert(dst, start, "0", f.Precision-(len(dst)-start))
}

// AppendFloat writes a number as the verb f, e or g does in C.
func (f *Field) AppendFloat(dst []byte, x float64) []byte {
	start, precision := len(dst), f.Precision
	if precision < 0 {
		precision = 6
	}
	switch {
	case math.IsNaN(x):
		dst = append(dst, "nan"...)
	case math.IsInf(x, 1):
		dst = append(dst, "inf"...)
	case math.IsInf(x, -1):
		dst = append(dst, "-inf"...)
	default:
		dst = strconv.AppendFloat(dst, x, f.Verb|0x20, precision, 64)
	}
	return f.finishNumber(dst, start)
}

// AppendNumeral takes a number that is already in digits.
func (f *Field) AppendNumeral(dst, numeral []byte) []byte {
	return f.finishNumber(append(dst, numeral...), len(dst))
}

// finishNumber adds the sign, the commas and the padding to the number at dst[start:].
func (f *Field) finishNumber(dst []byte, start int) []byte {
	if 'A' <= f.Verb && f.Verb <= 'Z' {
		chars.Upper.ConvertASCII(dst[start:])
	}
	digits := start
	if dst[start] == '-' {
		digits++
	} else if f.sign != 0 {
		dst = slices.Insert(dst, start, f.sign)
		digits++
	}
	if f.grouped {
		for at := len(dst) - len(bytes.TrimLeft(dst[digits:], "0123456789")) - 3; at > digits; at -= 3 {
			dst = slices.Insert(dst, at, ',')
		}
	}
	return f.pad(dst, start, digits, '>')
}

// pad widens dst[start:], whose sign ends at afterSign.
func (f *Field) pad(dst []byte, start, afterSign int, usual byte) []byte {
	if f.width == 0 {
		return dst
	}
	missing := f.width - chars.Count(dst[start:])
	switch cmp.Or(f.align, usual) {
	case '<':
		return insert(dst, len(dst), f.fill, missing)
	case '^':
		return insert(insert(dst, len(dst), f.fill, missing-missing/2), start, f.fill, missing/2)
	case '=':
		return insert(dst, afterSign, f.fill, missing)
	default:
		return insert(dst, start, f.fill, missing)
	}
}

func insert(dst []byte, at int, fill string, copies int) []byte {
	size := len(fill) * max(copies, 0)
	dst = slices.Grow(dst, size)[:len(dst)+size]
	copy(dst[at+size:], dst[at:])
	for end := at + size; at < end; {
		at += copy(dst[at:], fill)
	}
	return dst
}
