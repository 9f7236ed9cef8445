// Package decimal does exact arithmetic on the 128-bit integers that hold
// unscaled decimals, without math/big.
package decimal

import (
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow/decimal128"
)

// Int is a two's complement integer with the layout of decimal128.Num.
type Int struct {
	Lo uint64
	Hi int64
}

// From widens an integer.
func From[T int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](v T) Int {
	if v < 0 {
		return Int{uint64(v), -1}
	}
	return Int{uint64(v), 0}
}

// FromNum converts Arrow's form.
func FromNum(n decimal128.Num) Int { return Int{n.LowBits(), n.HighBits()} }

// Num converts to Arrow's form.
func (a Int) Num() decimal128.Num { return decimal128.New(a.Hi, a.Lo) }

// Pow10 returns 10 to the power of n, for n from 0 to 38.
func Pow10(n int) Int { return FromNum(decimal128.GetScaleMultiplier(n)) }

// Less reports whether a < b.
func (a Int) Less(b Int) bool {
	_, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	_, borrow = bits.Sub64(uint64(a.Hi)^1<<63, uint64(b.Hi)^1<<63, borrow)
	return borrow != 0
}

// Within reports whether lo <= a <= hi, given that lo <= hi.
func (a Int) Within(lo, hi Int) bool { return !hi.Minus(lo).below(a.Minus(lo)) }

// below is Less for unsigned numbers.
func (a Int) below(b Int) bool {
	_, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	_, borrow = bits.Sub64(uint64(a.Hi), uint64(b.Hi), borrow)
	return borrow != 0
}

// Plus returns a + b. Like Minus and Neg, it wraps.
func (a Int) Plus(b Int) Int {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return Int{lo, a.Hi + b.Hi + int64(carry)}
}

// Minus returns a - b.
func (a Int) Minus(b Int) Int {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	return Int{lo, a.Hi - b.Hi - int64(borrow)}
}

// Neg returns -a.
func (a Int) Neg() Int { return Int{}.Minus(a) }

// Abs returns the magnitude of a.
func (a Int) Abs() Int { return a.withSign(a.Hi) }

// withSign returns -a if sign is negative, and else a.
func (a Int) withSign(sign int64) Int {
	mask := Int{uint64(sign >> 63), sign >> 63}
	return Int{a.Lo ^ mask.Lo, a.Hi ^ mask.Hi}.Minus(mask)
}

func (a Int) fits64() bool { return a.Hi == int64(a.Lo)>>63 }

// Add returns a + b, and whether that fits.
func Add(a, b Int) (Int, bool) {
	sum := a.Plus(b)
	return sum, (a.Hi^sum.Hi)&(b.Hi^sum.Hi) >= 0
}

// Sub returns a - b, and whether that fits.
func Sub(a, b Int) (Int, bool) {
	difference := a.Minus(b)
	return difference, (a.Hi^b.Hi)&(a.Hi^difference.Hi) >= 0
}

// Mul returns a * b, and whether its magnitude is below 2^127.
func Mul(a, b Int) (Int, bool) {
	if a.fits64() && b.fits64() {
		hi, lo := bits.Mul64(a.Lo, b.Lo)
		return Int{lo, int64(hi) - a.Hi&int64(b.Lo) - b.Hi&int64(a.Lo)}, true
	}
	sign := a.Hi ^ b.Hi
	a, b = a.withSign(a.Hi), b.withSign(b.Hi)
	if b.Hi != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	lost, cross := bits.Mul64(uint64(a.Hi), b.Lo)
	hi, carry := bits.Add64(hi, cross, 0)
	return Int{lo, int64(hi)}.withSign(sign), uint64(b.Hi)|lost|carry|hi>>63 == 0
}

// Quo returns a / b, rounded toward zero, and whether b is other than zero.
func Quo(a, b Int) (Int, bool) {
	if b == (Int{}) {
		return b, false
	}
	quotient, _ := QuoRem(a, b)
	return quotient, true
}

// Rem returns a % b, which has the sign of a, and whether b is other than zero.
func Rem(a, b Int) (Int, bool) {
	if b == (Int{}) {
		return b, false
	}
	_, remainder := QuoRem(a, b)
	return remainder, true
}

// QuoRem divides as Go's / and % do. b is not zero.
func QuoRem(a, b Int) (quotient, remainder Int) {
	x, y := a.withSign(a.Hi), b.withSign(b.Hi)
	if y.Hi == 0 {
		quotient.Hi = int64(uint64(x.Hi) / y.Lo)
		quotient.Lo, remainder.Lo = bits.Div64(uint64(x.Hi)%y.Lo, x.Lo, y.Lo)
	} else {
		// Dividing by the top 64 bits of y, rounded up, falls short by at most two.
		shift := bits.Len64(uint64(y.Hi))
		top := uint64(y.Hi)<<(64-shift) | y.Lo>>shift
		quotient.Lo = uint64(x.Hi)
		if top != math.MaxUint64 {
			quotient.Lo, _ = bits.Div64(uint64(x.Hi), x.Lo, top+1)
		}
		quotient.Lo >>= shift
		hi, lo := bits.Mul64(y.Lo, quotient.Lo)
		remainder = x.Minus(Int{lo, int64(hi) + y.Hi*int64(quotient.Lo)})
		for ; !remainder.below(y); quotient.Lo++ {
			remainder = remainder.Minus(y)
		}
	}
	return quotient.withSign(a.Hi ^ b.Hi), remainder.withSign(a.Hi)
}

// Float64 returns a float within one unit in the last place of a.
func (a Int) Float64() float64 {
	if a.fits64() {
		return float64(int64(a.Lo))
	}
	if a.Hi == -1 {
		return -float64(^a.Lo) - 1
	}
	return float64(a.Hi)*(1<<64) + float64(a.Lo) // by halves, as in DuckDB
}
