package format

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/kernel"
)

const eightZeros = 0x3030303030303030

// eightDigits returns the digits of n < 1e8, one a byte, the first lowest. It
// halves all lanes at once: 4+4 digits, then 2+2, then 1+1.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := high | (fours-100*high)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}

// lastDigits appends the last count of eight digits.
func lastDigits(dst []byte, digits uint64, count int) []byte {
	text := (digits | eightZeros) >> (uint(64-8*count) % 64)
	return binary.LittleEndian.AppendUint64(dst, text)[:len(dst)+count]
}

// padded appends n with zeros before it, to at least width digits, where width
// is positive.
func padded(dst []byte, n uint64, width int) []byte {
	if n >= 1e8 || width > 8 {
		return lastDigits(padded(dst, n/1e8, max(width-8, 1)), eightDigits(n%1e8), 8)
	}
	if n < 100 && width <= 2 {
		count := max(width, 1+int(kernel.Bit(n > 9)))
		return lastDigits(dst, n/10<<48|n%10<<56, count)
	}
	digits := eightDigits(n)
	return lastDigits(dst, digits, max(width, 8-bits.TrailingZeros64(digits)/8))
}

// Padded appends n with zeros before it, to at least width digits.
func Padded(dst []byte, n uint64, width int) []byte { return padded(dst, n, max(width, 1)) }

// Uint appends n.
func Uint(dst []byte, n uint64) []byte { return padded(dst, n, 1) }

// Int appends n.
func Int(dst []byte, n int64) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	return padded(dst, uint64(n), 1)
}

// Decimal appends unscaled / 10^scale with scale digits after the point, and at
// least one before it.
func Decimal(dst []byte, unscaled decimal128.Num, scale int) []byte {
	if unscaled.HighBits() < 0 {
		dst, unscaled = append(dst, '-'), unscaled.Negate()
	}
	hi, lo := uint64(unscaled.HighBits()), unscaled.LowBits()
	if hi == 0 && 0 < scale && scale < 20 {
		unit := decimal128.GetScaleMultiplier(scale).LowBits()
		return padded(append(padded(dst, lo/unit, 1), '.'), lo%unit, scale)
	}
	if hi == 0 {
		dst = padded(dst, lo, max(scale+1, 1))
	} else {
		upper, lower := bits.Div64(hi, lo, 1e19)
		dst = padded(padded(dst, upper, max(scale+1-19, 1)), lower, 19)
	}
	point := len(dst) - scale
	switch {
	case scale > 0:
		return slices.Insert(dst, point, '.')
	case scale < 0 && hi|lo != 0:
		return padded(dst, 0, -scale)
	default:
		return dst
	}
}
