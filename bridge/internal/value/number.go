package value

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// IsNumeric reports whether t is an integer, float or decimal type.
func IsNumeric(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || IsFloat(t) || t.ID() == arrow.DECIMAL128
}

// IsFloat reports whether t is a float type of any width.
func IsFloat(t arrow.DataType) bool {
	kind := vector.KindOf(t)
	return kind == vector.Float32 || kind == vector.Float64
}

// Stored returns a row of a flat vector of any integer kind. A uint64 wraps.
func Stored(v *vector.Vector, row int) int64 {
	switch v.Kind {
	case vector.Int8:
		return int64(int8(v.Data[row]))
	case vector.Int16:
		return int64(vector.Values[int16](v)[row])
	case vector.Int32:
		return int64(vector.Values[int32](v)[row])
	case vector.Uint8:
		return int64(v.Data[row])
	case vector.Uint16:
		return int64(vector.Values[uint16](v)[row])
	case vector.Uint32:
		return int64(vector.Values[uint32](v)[row])
	default:
		return vector.Values[int64](v)[row]
	}
}

// Number is (Hi·2⁶⁴ + Lo) / 10^Scale, with a sign.
type Number struct {
	Negative bool
	Hi, Lo   uint64
	Scale    int
}

// NumberAt returns a row of a flat numeric vector. A float counts as its shortest
// text; ok is false if it is not finite.
func NumberAt(v *vector.Vector, row int) (n Number, ok bool) {
	scale := 0
	if t, isDecimal := v.Type.(*arrow.Decimal128Type); isDecimal {
		scale = int(t.Scale)
	}
	switch v.Kind {
	case vector.Float32:
		return shortest(float64(vector.Values[float32](v)[row]), 32)
	case vector.Float64:
		return shortest(vector.Values[float64](v)[row], 64)
	case vector.Uint64:
		return Number{Lo: vector.Values[uint64](v)[row]}, true
	case vector.Int128:
		return NumberOf(vector.Values[decimal128.Num](v)[row], scale), true
	default:
		i := Stored(v, row)
		return Number{Negative: i < 0, Lo: uint64(max(i, -i)), Scale: scale}, true
	}
}

// NumberOf returns unscaled / 10^scale.
func NumberOf(unscaled decimal128.Num, scale int) Number {
	negative := unscaled.HighBits() < 0
	if negative {
		unscaled = unscaled.Negate()
	}
	return Number{negative, uint64(unscaled.HighBits()), unscaled.LowBits(), scale}
}

func shortest(f float64, size int) (n Number, ok bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return n, false
	}
	var space [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(space[:0], math.Abs(f), 'e', -1, size), []byte("e"))
	for _, c := range digits {
		if c != '.' {
			n.Lo = 10*n.Lo + uint64(c-'0')
			n.Scale++
		}
	}
	power, err := strconv.Atoi(string(exponent))
	n.Negative, n.Scale = f < 0, n.Scale-1-power
	return n, err == nil
}

// Unscaled returns n·10^Scale.
func (n Number) Unscaled() decimal128.Num {
	unscaled := decimal128.New(int64(n.Hi), n.Lo)
	if n.Negative {
		return unscaled.Negate()
	}
	return unscaled
}

// Divide divides the unscaled magnitude and returns the remainder.
func (n *Number) Divide(by uint64) (remainder uint64) {
	if n.Hi == 0 {
		n.Lo, remainder = n.Lo/by, n.Lo%by
	} else {
		n.Lo, remainder = bits.Div64(n.Hi%by, n.Lo, by)
		n.Hi /= by
	}
	return remainder
}

// Trim lowers the scale to at most scale; ok is false if that drops a digit
// other than zero.
func (n Number) Trim(scale int) (trimmed Number, ok bool) {
	for ; n.Scale > scale; n.Scale-- {
		if n.Divide(10) != 0 {
			return n, false
		}
	}
	return n, true
}

// Below reports whether the magnitude is less than 10^power.
func (n Number) Below(power int) bool {
	power += n.Scale
	if power > vector.MaxDecimal {
		return true
	}
	limit := decimal128.GetScaleMultiplier(max(power, 0))
	return n.Hi < uint64(limit.HighBits()) || n.Hi == uint64(limit.HighBits()) && n.Lo < limit.LowBits()
}

// Float returns the nearest float of size bits.
func (n Number) Float(size int) float64 {
	if size == 64 && n.Hi == 0 && n.Lo < 1<<53 && 0 <= n.Scale && n.Scale <= 22 { // both operands are exact
		if n.Negative {
			return -float64(n.Lo) / math.Pow10(n.Scale)
		}
		return float64(n.Lo) / math.Pow10(n.Scale)
	}
	var space [64]byte
	text := format.Int(append(format.Decimal(space[:0], n.Unscaled(), 0), 'e'), int64(-n.Scale))
	f, _ := strconv.ParseFloat(string(text), size) // out of range gives an infinity
	return f
}

// equal compares a number with one that has no zero at its end.
func (n Number) equal(trimmed Number) bool {
	n, ok := n.Trim(trimmed.Scale)
	return ok && n == trimmed
}

// Integer returns a row of a flat numeric vector; ok is false unless it is a
// whole number that an int64 holds.
func Integer(v *vector.Vector, row int) (i int64, ok bool) {
	switch t, isDecimal := v.Type.(*arrow.Decimal128Type); {
	case v.Kind == vector.Float32 || v.Kind == vector.Float64:
		f, _ := Float(v, row, 64)
		return int64(f), f == math.Trunc(f) && -(1<<63) <= f && f < 1<<63
	case v.Kind == vector.Int128 || isDecimal && t.Scale != 0:
		n, _ := NumberAt(v, row)
		if n, ok = n.Trim(0); !ok || !n.Below(19) {
			return 0, false
		}
		magnitude := n.Lo * decimal128.GetScaleMultiplier(min(-n.Scale, 19)).LowBits()
		if n.Negative {
			return -int64(magnitude), magnitude <= 1<<63
		}
		return int64(magnitude), magnitude < 1<<63
	default:
		i = Stored(v, row)
		return i, i >= 0 || v.Kind != vector.Uint64
	}
}

// Float returns the float of size bits nearest to a row of a flat numeric
// vector. ok is false if digits are lost: if the float neither equals the value
// nor prints as it.
func Float(v *vector.Vector, row, size int) (f float64, ok bool) {
	switch v.Kind {
	case vector.Float32:
		return float64(vector.Values[float32](v)[row]), true
	case vector.Float64:
		f = vector.Values[float64](v)[row]
		if size == 64 || f != f || float64(float32(f)) == f {
			return f, true
		}
	}
	n, _ := NumberAt(v, row)
	f = n.Float(size)
	if size == 64 && n.Hi == 0 && n.Lo < 1e15 { // 15 digits always come back
		return f, true
	}
	if i, whole := Integer(v, row); whole { // these are read back as numbers, not as text
		return f, f < 1<<63 && int64(f) == i
	}
	back, finite := shortest(f, size)
	return f, finite && n.equal(back)
}
