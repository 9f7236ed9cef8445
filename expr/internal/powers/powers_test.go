package powers

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func pow(x, y float64) float64 {
	dst := make([]float64, 1)
	Pow(dst, []float64{x}, []float64{y})
	return dst[0]
}

func of(f func(dst, xs []float64), x float64) float64 {
	dst := make([]float64, 1)
	f(dst, []float64{x})
	return dst[0]
}

// exactPow returns x to the power of n/4.
func exactPow(x float64, n int) *big.Float {
	base, result := big.NewFloat(x).SetPrec(200), big.NewFloat(1).SetPrec(200)
	base.Sqrt(base.Sqrt(base))
	if n < 0 {
		n, base = -n, base.Quo(result, base)
	}
	for ; n > 0; n, base = n/2, base.Mul(base, base) {
		if n%2 == 1 {
			result.Mul(result, base)
		}
	}
	return result
}

func TestPowIsOffByLittleMoreThanRounding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	xs, ys, got := make([]float64, 5000), make([]float64, 5000), make([]float64, 5000)
	for i := range xs {
		log := random.NormFloat64() * math.Pow(10, float64(i%7-4))
		xs[i], ys[i] = math.Exp(log), math.Trunc((2*random.Float64()-1)*700/log*4)/4
		if i%5 == 0 && math.Abs(log) < 70 {
			ys[i] = float64(i % 9)
		}
	}
	Pow(got, xs, ys)
	for i, x := range xs {
		miss := exactPow(x, int(4*ys[i]))
		miss.Sub(miss, big.NewFloat(got[i])).Quo(miss, big.NewFloat(math.Nextafter(got[i], math.Inf(1))-got[i]))
		if units, _ := miss.Float64(); math.Abs(units) > 0.6 {
			t.Errorf("%v to the power of %v is off by %.2f units", x, ys[i], units)
		}
	}
}

func TestSpecialCasesAreThoseOfPackageMath(t *testing.T) {
	same := func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	}
	special := []float64{0, 1, math.Inf(1), math.NaN()}
	for _, x := range append(special, 0.25, 4) {
		for _, y := range append(special, 0.5, 1.5, 2, 3, 4, 537, 1e300) {
			for signs := range 4 {
				x, y := x*float64(1-signs&1*2), y*float64(1-signs&2)
				if got, want := pow(x, y), math.Pow(x, y); !same(got, want) {
					t.Errorf("%v to the power of %v is %v, want %v", x, y, got, want)
				}
			}
		}
	}
	for _, x := range []float64{0, -1e9, math.Inf(1), math.Inf(-1), math.NaN()} {
		if !same(of(Two.Log, x), math.Log2(x)) || !same(of(Exp, x), math.Exp(x)) {
			t.Errorf("%v gives %v and %v", x, of(Two.Log, x), of(Exp, x))
		}
	}
}

func TestPowersOfTheBaseAreExact(t *testing.T) {
	for n := -1074; n <= 1023; n++ {
		if x := math.Ldexp(1, n); of(Two.Log, x) != float64(n) || pow(2, float64(n)) != x {
			t.Errorf("2 to the power of %d is %v, and its logarithm %v", n, pow(2, float64(n)), of(Two.Log, x))
		}
	}
	for n := -307; n <= 308; n++ {
		x, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
		if of(Ten.Log, x) != float64(n) || 0 <= n && n <= 22 && pow(10, float64(n)) != x {
			t.Errorf("10 to the power of %d is %v, and its logarithm %v", n, pow(10, float64(n)), of(Ten.Log, x))
		}
	}
}
