// Package powers computes powers and logarithms of slices, to little more than half
// a unit in the last place. Package math is slower, and loses digits in Pow, in Log2
// near 1, and at the ends of the range.
//
// Both directions look up a nearby value, and sum a short series for the difference.
// What lies between them is kept in two floats.
package powers

import "math"

// Base is that of a logarithm: the factor that converts a natural one, in two parts.
type Base struct{ high, low float64 }

const (
	log2EHigh  = 0x1.71547652b82fep0
	log10EHigh = 0x1.bcb7b1526e50ep-2
)

// The bases.
var (
	E   = Base{1, 0}
	Two = Base{log2EHigh, math.Log2E - log2EHigh}
	Ten = Base{log10EHigh, math.Log10E - log10EHigh}
)

func isPositive(x float64) bool { return 0 < x && x <= math.MaxFloat64 }

// Log sets dst to the logarithms of xs.
func (b Base) Log(dst, xs []float64) {
	t := tables()
	for i, x := range xs[:len(dst)] {
		if !isPositive(x) {
			dst[i] = math.Log(x)
			continue
		}
		high, low := t.log(x)
		dst[i] = math.FMA(high, b.high, high*b.low+low*b.high)
	}
}

// Exp sets dst to e to the power of xs.
func Exp(dst, xs []float64) {
	t := tables()
	for i, x := range xs[:len(dst)] {
		dst[i] = t.exp(x, 0)
	}
}

// Pow sets dst to xs to the power of ys, with the special cases of [math.Pow].
func Pow(dst, xs, ys []float64) {
	const stretch = 64 // short loops let the CPU overlap more rows than one long one
	var lows [stretch]float64
	t := tables()
	for from := 0; from < len(dst); from += stretch {
		highs := dst[from:min(from+stretch, len(dst))]
		xs, ys := xs[from:][:len(highs)], ys[from:][:len(highs)]
		for i := range highs {
			if x, y := math.Abs(xs[i]), ys[i]; isPositive(x) && y != 0.5 && !isProduct(x, y) {
				high, low := t.log(x)
				highs[i] = y * high
				lows[i] = math.FMA(y, high, -highs[i]) + y*low
			}
		}
		for i, high := range highs {
			switch x, y := xs[i], ys[i]; {
			case y == 2:
				highs[i] = x * x
			case isProduct(x, y):
				product := pair{high: x}
				for range int(y) - 1 {
					product = product.times(pair{high: x})
				}
				highs[i] = product.high + product.low
			case y == 0.5 && x > 0:
				highs[i] = math.Sqrt(x)
			case isPositive(x) && y-y == 0:
				highs[i] = t.exp(high, lows[i])
			case !isPositive(-x) || y-math.Trunc(y) != 0:
				highs[i] = math.Pow(x, y)
			case y/2 == math.Trunc(y/2):
				highs[i] = t.exp(high, lows[i])
			default:
				highs[i] = -t.exp(high, lows[i])
			}
		}
	}
}

// isProduct reports whether a few multiplications, which cannot overflow, give a power.
func isProduct(x, y float64) bool {
	return float64(int(y)&7) == y && y > 0 && 1e-30 < math.Abs(x) && math.Abs(x) < 1e30
}

// log returns the natural logarithm of a positive, finite x, to some 66 bits.
func (t *table) log(x float64) (high, low float64) {
	// ln2High times any exponent, plus an entry's high part, is exact.
	const ln2High, ln2Low = 0x1.62e42fefa38p-1, math.Ln2 - 0x1.62e42fefa38p-1
	bits := math.Float64bits(x)
	if x < 0x1p-1022 {
		bits = math.Float64bits(x*0x1p52) - 52<<52
	}
	offset := bits - firstMantissa
	exponent, entry := int64(offset)>>52, &t.logs[offset>>stepShift%steps]
	r := math.FMA(math.Float64frombits(bits-uint64(exponent)<<52), entry.inverse, -1)

	// Each sum is followed by what its rounding lost.
	whole := float64(exponent)*ln2High + entry.high
	linear := whole + r
	low = whole - linear + r
	square := float64(-0.5 * r * r)
	sum := linear + square
	low += linear - sum + square + math.FMA(-0.5*r, r, -square)

	r2 := r * r
	rest := r * r2 * (1./3 - r*(1./4) + r2*(1./5-r*(1./6)) + r2*r2*(1./7-r*(1./8)+r2*(1./9-r*(1./10))))
	low += float64(exponent)*ln2Low + entry.low + rest
	high = sum + low
	return high, sum - high + low
}

// exp returns e to the power of high + low.
func (t *table) exp(high, low float64) float64 {
	const (
		stepHigh, stepLow = 0x1.62e42feep-8, math.Ln2/steps - 0x1.62e42feep-8
		rounder           = 0x1.8p52 // a sum with it has an integer in its low bits
	)
	if !(math.Abs(high) < 750) {
		return math.Exp(high) // 0, infinity or NaN
	}
	rounded := high*(steps/math.Ln2) + rounder
	n, count := int32(math.Float64bits(rounded)), rounded-rounder
	r := high - count*stepHigh - count*stepLow + low
	r2, entry := r*r, &t.exps[n&(steps-1)]
	mantissa := entry.high + (entry.low + entry.high*(r+r2*(1./2+r*(1./6))+r2*r2*(1./24+r*(1./120))))
	exponent := int(n >> stepBits)
	if exponent < -1022 || exponent > 1023 {
		return math.Ldexp(mantissa, exponent)
	}
	return mantissa * math.Float64frombits(uint64(1023+exponent)<<52)
}
