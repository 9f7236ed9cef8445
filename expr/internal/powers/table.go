package powers

import (
	"math"
	"sync"
)

const (
	stepBits  = 7
	steps     = 1 << stepBits // of a table, for each power of two
	stepShift = 52 - stepBits
	// firstMantissa is the bits of 0.703125. Mantissas from there to twice that have
	// small logarithms, which an exponent's never cancels.
	firstMantissa = 0x3fe6_8000_0000_0000
)

// A pair is the sum of a float and a far smaller one.
type pair struct{ high, low float64 }

type table struct {
	// For each range of mantissas: about their inverse, in so few bits that a product
	// minus 1 is exact, and the logarithm of what it inverts.
	logs [steps]struct {
		inverse float64
		pair
	}
	exps [steps]pair // 2 to the power of i/steps
}

var tables = sync.OnceValue(func() *table {
	const ln2High = 0x1.62e42fefa39efp-1
	t := new(table)
	for i := range uint64(steps) {
		t.exps[i] = slowExp(pair{ln2High, math.Ln2 - ln2High}.times(pair{high: float64(i) / steps}))

		from := math.Float64frombits(firstMantissa + i<<stepShift)
		to := math.Float64frombits(firstMantissa + (i+1)<<stepShift)
		inverse := math.Round(256/((from+to)/2)) / 256
		if from == 1 || to == 1 {
			inverse = 1
		} else if to < 1 {
			inverse = math.Round(128/((from+to)/2)) / 128
		}
		high := math.Round(-math.Log(inverse)*0x1p42) * 0x1p-42
		near := slowExp(pair{high: high}).times(pair{high: inverse}) // to 1
		miss := near.high - 1 + near.low
		t.logs[i].inverse, t.logs[i].pair = inverse, pair{high, miss*miss/2 - miss}
	}
	return t
})

// slowExp sums the series for an x below 1.
func slowExp(x pair) pair {
	sum := pair{high: 1}
	for n := 24.0; n > 0; n-- {
		inverse := pair{1 / n, math.FMA(-n, 1/n, 1) / n}
		sum = sum.times(x).times(inverse)
		high := 1 + sum.high
		sum = pair{high, 1 - high + sum.high + sum.low}
	}
	high := sum.high + sum.low
	return pair{high, sum.high - high + sum.low}
}

func (a pair) times(b pair) pair {
	high := float64(a.high * b.high)
	return pair{high, math.FMA(a.high, b.high, -high) + a.high*b.low + a.low*b.high}
}
