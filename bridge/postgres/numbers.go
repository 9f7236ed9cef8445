package postgres

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/vector"
)

func integerEncoder(from arrow.DataType, to columnType, size int) appender {
	switch {
	case from.ID() == arrow.INT64 && size == 8:
		return copy64
	case from.ID() == arrow.INT32 && size == 4:
		return copy32
	}
	spare := uint(64-8*size) % 64
	return only(value.IsNumeric(from), func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		i, ok := value.Integer(v, row)
		if !ok || i<<spare>>spare != i {
			return nil, to.whyNotInteger(v, row)
		}
		return binary.BigEndian.AppendUint64(appendLength(dst, size), uint64(i<<spare))[:len(dst)+4+size], nil
	})
}

func (t columnType) whyNotInteger(v *vector.Vector, row int) error {
	n, isFinite := value.NumberAt(v, row)
	if _, isWhole := n.Trim(0); isFinite && !isWhole {
		return t.tooPrecise
	}
	return t.misfit
}

func floatEncoder(from arrow.DataType, to columnType, size int) appender {
	if from.ID() == arrow.FLOAT64 && size == 64 {
		return copy64
	}
	return only(value.IsNumeric(from), func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		f, ok := value.Float(v, row, size)
		switch {
		case !ok && math.IsInf(f, 0):
			return nil, to.misfit
		case !ok:
			return nil, to.tooPrecise
		case size == 32:
			return append32(dst, math.Float32bits(float32(f))), nil
		default:
			return append64(dst, math.Float64bits(f)), nil
		}
	})
}

func copy32(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	return append32(dst, binary.LittleEndian.Uint32(v.Data[4*row:])), nil
}

func copy64(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	return append64(dst, binary.LittleEndian.Uint64(v.Data[8*row:])), nil
}

// The values of a numeric's sign field.
const (
	signNegative      = 0x4000
	signNaN           = 0xC000
	signInfinity      = 0xD000
	signMinusInfinity = 0xF000
)

func numericEncoder(from arrow.DataType, to columnType) appender {
	bounded, precision, scale := len(to.modifiers) > 0, to.modifier(0, 0), to.modifier(1, 0)
	return only(value.IsNumeric(from), func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		n, ok := value.NumberAt(v, row)
		if !ok {
			f, _ := value.Float(v, row, 64)
			return appendUnbounded(dst, f, to)
		}
		if bounded {
			if n, ok = n.Trim(scale); !ok { // the server would round
				return nil, to.tooPrecise
			} else if !n.Below(precision - scale) {
				return nil, to.misfit
			}
		}
		return appendNumeric(dst, n), nil
	})
}

// appendUnbounded writes NaN or an infinity as a numeric.
func appendUnbounded(dst []byte, f float64, to columnType) ([]byte, error) {
	switch {
	case math.IsNaN(f):
		return numericHeader(dst, 0, 0, signNaN, 0), nil
	case len(to.modifiers) > 0:
		return nil, to.misfit
	case f > 0:
		return numericHeader(dst, 0, 0, signInfinity, 0), nil
	default:
		return numericHeader(dst, 0, 0, signMinusInfinity, 0), nil
	}
}

// appendNumeric writes n as digits of base 10000, aligned on the decimal point.
func appendNumeric(dst []byte, n value.Number) []byte {
	var digits [12]uint16 // the least first
	count := 1
	switch n.Scale & 3 { // the decimal digits in a last group that is not full
	case 1:
		digits[0] = uint16(n.Divide(10)) * 1000
	case 2:
		digits[0] = uint16(n.Divide(100)) * 100
	case 3:
		digits[0] = uint16(n.Divide(1000)) * 10
	default:
		count = 0
	}
	for ; n.Hi != 0; count++ {
		digits[count] = uint16(n.Divide(10000))
	}
	for rest := n.Lo; rest != 0; count++ {
		digits[count], rest = uint16(rest%10000), rest/10000
	}
	var sign uint16
	if n.Negative {
		sign = signNegative
	}
	// The server strips zero digits from both ends.
	dst = numericHeader(dst, count, count-1-(n.Scale+3)>>2, sign, max(n.Scale, 0))
	for i := count - 1; i >= 0; i-- {
		dst = binary.BigEndian.AppendUint16(dst, digits[i])
	}
	return dst
}

// numericHeader starts a numeric whose first digit counts 10000^weight.
func numericHeader(dst []byte, digits, weight int, sign uint16, scale int) []byte {
	header := uint64(digits)<<48 | uint64(uint16(weight))<<32 | uint64(sign)<<16 | uint64(scale)
	return binary.BigEndian.AppendUint64(appendLength(dst, 8+2*digits), header)
}
