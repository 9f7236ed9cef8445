package kernel

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
)

func TestArithmetic(t *testing.T) {
	forLengths(t, checkIntegerArithmetic[int8])
	forLengths(t, checkIntegerArithmetic[int32])
	forLengths(t, checkIntegerArithmetic[int64])
	forLengths(t, checkIntegerArithmetic[uint16])
	forLengths(t, checkIntegerArithmetic[uint64])
	forLengths(t, checkFloatArithmetic[float32])
	forLengths(t, checkFloatArithmetic[float64])
}

// tame returns small values and at most one wild one, which alone sets the flags.
func tame[T Integer](c *trial, n int) []T {
	values := numbers[T](c, n)
	wild := c.IntN(n + 1)
	for i := range values {
		if i == wild {
			values[i] >>= c.IntN(2) * c.IntN(64)
		} else {
			values[i] %= 4
		}
	}
	return values
}

func exactly[T Integer](v T) *big.Int {
	if v < 0 {
		return big.NewInt(int64(v))
	}
	return new(big.Int).SetUint64(uint64(v))
}

func checkIntegerArithmetic[T Integer](c *trial) {
	got, want := noise[T](c, c.n), make([]T, c.n)
	lengths := [][2]int{{c.n, c.n}, {c.n, 1}, {1, c.n}}[c.IntN(3)]
	a, b := tame[T](c, lengths[0]), tame[T](c, lengths[1])
	// expect fills want, and returns the exact results.
	expect := func(wrapping func(x, y T) T, exact func(z, x, y *big.Int) *big.Int) (results []*big.Int, wrapped bool) {
		for i := range want {
			x, y := a[i%len(a)], b[i%len(b)]
			want[i], results = wrapping(x, y), append(results, exact(new(big.Int), exactly(x), exactly(y)))
			wrapped = wrapped || results[i].Cmp(exactly(want[i])) != 0
		}
		return results, wrapped
	}
	_, wrapped := expect(func(x, y T) T { return x + y }, (*big.Int).Add)
	same(c, []bool{Add(got, a, b)}, []bool{wrapped})
	same(c, got, want)
	_, wrapped = expect(func(x, y T) T { return x - y }, (*big.Int).Sub)
	same(c, []bool{Subtract(got, a, b)}, []bool{wrapped})
	same(c, got, want)

	products, _ := expect(func(x, y T) T { return x * y }, (*big.Int).Mul)
	width := Multiply(got, a, b)
	same(c, got, want)
	portably(func() { same(c, []int{width}, []int{Multiply(got, a, b)}) })
	bound := new(big.Int).Lsh(big.NewInt(1), uint(width))
	if slices.ContainsFunc(products, func(p *big.Int) bool { return p.CmpAbs(bound) > 0 }) {
		c.Fatalf("%d rows: a product is above 1<<%d", c.n, width)
	}
	if len(a) == c.n {
		Multiply(a, a, b)
		same(c, a, want)
	}
	if c.n > 2 {
		panics(c, func() { Add(got, got[1:], b) })
	}
}

func checkFloatArithmetic[T Float](c *trial) {
	got := noise[T](c, c.n)
	lengths := [][2]int{{c.n, c.n}, {c.n, 1}, {1, c.n}}[c.IntN(3)]
	a, b := numbers[T](c, lengths[0]), numbers[T](c, lengths[1])
	for k, operator := range []byte("+-*/") {
		Calculate(operator, got, a, b)
		for i := range got {
			x, y := a[i%len(a)], b[i%len(b)]
			if want := [...]T{x + y, x - y, x * y, x / y}[k]; want == want || got[i] == got[i] {
				same(c, got[i:i+1], []T{want})
			}
		}
	}
}

func BenchmarkArithmetic(b *testing.B) {
	benchmarkOperator(b, "Add", func(dst, a, b []int32) { Add(dst, a, b) })
	benchmarkOperator(b, "Add", func(dst, a, b []int64) { Add(dst, a, b) })
	benchmarkOperator(b, "Multiply", func(dst, a, b []int32) { Multiply(dst, a, b) })
	benchmarkOperator(b, "Multiply", func(dst, a, b []int64) { Multiply(dst, a, b) })
	benchmarkOperator(b, "Calculate", func(dst, a, b []float64) { Calculate('+', dst, a, b) })
}

func benchmarkOperator[T Number](b *testing.B, name string, kernel func(dst, a, b []T)) {
	benchmark(b, fmt.Sprintf("%s/%T", name, T(0)), func(c *trial) func() {
		dst, x, y := noise[T](c, c.n), noise[T](c, c.n), noise[T](c, c.n)
		return func() { kernel(dst, x, y) }
	})
}
