package kernel

import (
	"slices"
	"testing"
)

func TestWordsOfKeys(t *testing.T) {
	forLengths(t, func(c *trial) {
		width, shift, mask, weight := 1+c.IntN(6), c.IntN(2)*c.IntN(64), c.Uint64(), c.Uint64()
		words, values := noise[uint64](c, max(c.n*width-width+1, 0)), noise[uint64](c, c.n)
		wantWords, wantValues := slices.Clone(words), slices.Clone(values)

		Deposit(words, width, values, shift)
		for i, value := range values {
			wantWords[i*width] = wantWords[i*width]*Bit(shift > 0) | value<<shift
		}
		same(c, words, wantWords)

		Extract(values, words, width, shift, mask)
		AddProducts(values, words, width, shift, mask, weight)
		for i := range wantValues {
			field := words[i*width] >> shift & mask
			wantValues[i] = field + fold(field, weight)
		}
		same(c, values, wantValues)
		if c.n > 0 {
			panics(c, func() { Deposit(words[1:], width, values, shift) })
			panics(c, func() { Extract(values, words[1:], width, shift, mask) })
			panics(c, func() { AddProducts(values, words[1:], width, shift, mask, weight) })
		}
	})
}

func BenchmarkWordsOfKeys(b *testing.B) {
	for name, call := range map[string]func(words, values []uint64){
		"deposit":  func(words, values []uint64) { Deposit(words, 2, values, 8) },
		"extract":  func(words, values []uint64) { Extract(values, words, 2, 8, 0xff) },
		"products": func(words, values []uint64) { AddProducts(values, words, 2, 8, 0xff, multiplier) },
	} {
		benchmark(b, name, func(c *trial) func() {
			words, values := noise[uint64](c, 2*c.n), noise[uint64](c, c.n)
			return func() { call(words, values) }
		})
	}
}
