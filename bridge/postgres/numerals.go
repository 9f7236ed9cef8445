package postgres

import (
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// A numeric has at most so many digits before and after its point.
const (
	maxWholeDigits = 131072
	maxScale       = 16383
)

var errNoNumber = wording.New("is no number; if it means NULL in a CSV file, pass --null")

// numeralEncoder writes a number that is text as a numeric, with the digits that it has.
func numeralEncoder(to columnType) appender {
	bounded, whole, scale := len(to.modifiers) > 0, maxWholeDigits, maxScale
	if bounded {
		whole, scale = to.modifier(0, 0)-to.modifier(1, 0), to.modifier(1, 0)
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		text := v.Bytes(row)
		if i, places := kernel.Numeral(text); places != kernel.NoNumeral && int(places) <= scale {
			if n := (value.Number{Negative: i < 0, Lo: uint64(max(i, -i)), Scale: int(places)}); n.Below(whole) {
				return appendNumeric(dst, n), nil
			}
		}
		var room [48]byte
		n, ok := value.ReadNumeral(room[:], text)
		if !ok {
			f, ok := value.ParseFloat(text, 64)
			if !ok || !math.IsNaN(f) && !math.IsInf(f, 0) {
				return nil, errNoNumber
			}
			return appendUnbounded(dst, f, to)
		}
		if n, ok = n.Trim(scale); !ok {
			return nil, to.tooPrecise
		} else if !n.Below(whole) {
			return nil, to.misfit
		}
		return appendNumeral(dst, n), nil
	}
}

// appendNumeral is appendNumeric for any number of digits.
func appendNumeral(dst []byte, n value.Numeral) []byte {
	padding := -n.Scale & 3 // the zeros that fill the last group
	size := len(n.Digits) + padding
	count := (size + 3) / 4
	var sign, group uint16
	if n.Negative {
		sign = signNegative
	}
	dst = numericHeader(dst, count, count-1-(n.Scale+padding)/4, sign, max(n.Scale, 0))
	for i := range size {
		group *= 10
		if i < len(n.Digits) {
			group += uint16(n.Digits[i] - '0')
		}
		if (size-1-i)%4 == 0 {
			dst, group = binary.BigEndian.AppendUint16(dst, group), 0
		}
	}
	return dst
}

// realEncoder writes a number that is text as a real.
func realEncoder(to columnType) appender {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		f, ok := value.ParseFloat(v.Bytes(row), 32)
		if ok {
			return append32(dst, math.Float32bits(float32(f))), nil
		} else if _, ok := value.ReadNumeral(nil, v.Bytes(row)); !ok {
			return nil, errNoNumber
		}
		return nil, to.tooPrecise
	}
}
