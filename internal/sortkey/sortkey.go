// Package sortkey writes a value of any type as bytes that compare as the values do, and
// reads it back. That lets nested values be compared, grouped and sorted as binary ones are.
//
//	[1, NULL]::smallint[]     01  01 80 01  02  00
//	{'a': 'x', 'b': true}     01  01 78 00 00  01 01
//
// A value is the byte 2 if it is NULL, which so sorts last, or else the byte 1 and:
//
//	an integer   its bytes, the highest first, with the sign flipped; a boolean is one byte
//	a float      the same, but with all bits flipped if it is negative; -0 is 0, and all NaNs are one
//	a string     its bytes, with 255 after each 0, and then 0 0
//	a list       its items, and then 0
//	a struct     its fields
//	a union      the number of its field in one byte, and that field
//
// States and pieces store these keys, so the encoding never changes.
package sortkey

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/vector"
)

const (
	listEnd = iota
	present
	null
)

const signBit = 0x80

// Append appends the key of a row of v, which may have any form.
func Append(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, null)
	}
	if v.Dict != nil {
		v, row = &v.Dict.Values, int(v.Codes[row])
	}
	dst = append(dst, present)
	switch v.Kind {
	case vector.Bool:
		if v.Bits().Get(row) {
			return append(dst, 1)
		}
		return append(dst, 0)
	case vector.Bytes:
		return appendString(dst, v.Bytes(row))
	case vector.List:
		for item := v.Starts[row]; item < v.Ends[row]; item++ {
			dst = Append(dst, v.Children[0], int(item))
		}
		return append(dst, listEnd)
	case vector.Struct:
		for _, field := range v.Children {
			dst = Append(dst, field, row)
		}
		return dst
	case vector.Union:
		return Append(append(dst, v.Data[row]), v.Children[v.Data[row]], row)
	case vector.Float32:
		f := vector.Values[float32](v)[row]
		return binary.BigEndian.AppendUint32(dst, orderFloat(math.Float32bits(f), f == 0, f != f))
	case vector.Float64:
		f := vector.Values[float64](v)[row]
		return binary.BigEndian.AppendUint64(dst, orderFloat(math.Float64bits(f), f == 0, f != f))
	}
	start, width := len(dst), v.Kind.Width()
	dst = appendReversed(dst, v.Data[row*width:][:width])
	dst[start] ^= signOf(v.Kind)
	return dst
}

func appendString(dst, text []byte) []byte {
	for {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, 0)
		}
		dst, text = append(append(dst, text[:zero]...), 0, 255), text[zero+1:]
	}
}

func orderFloat[T uint32 | uint64](bits T, isZero, isNaN bool) T {
	all := ^T(0)
	sign := all &^ (all >> 1)
	switch {
	case isZero:
		return sign
	case isNaN:
		return all
	case bits&sign != 0:
		return ^bits
	}
	return bits | sign
}

func appendReversed(dst, number []byte) []byte {
	for i := len(number) - 1; i >= 0; i-- {
		dst = append(dst, number[i])
	}
	return dst
}

// signOf returns the bit to flip in the highest byte of a number.
func signOf(kind vector.Kind) byte {
	if vector.Uint8 <= kind && kind <= vector.Uint64 {
		return 0
	}
	return signBit
}
