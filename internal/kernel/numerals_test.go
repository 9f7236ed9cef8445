package kernel

import (
	"strconv"
	"testing"
)

func TestNumeralByExample(t *testing.T) {
	for text, want := range map[string][2]int64{
		"0": {0, 0}, "-12": {-12, 0}, "0.50": {50, 2}, "-40.72655177696923": {-4072655177696923, 14},
		"9223372036854775807": {1<<63 - 1, 0},
	} {
		if value, scale := Numeral([]byte(text)); [2]int64{value, int64(scale)} != want {
			t.Errorf("%s reads as %d at scale %d", text, value, scale)
		}
	}
	for _, text := range []string{"", "-", "-0", "+1", "01", "1.", ".5", "1.2.3", "1e5", " 1", "9223372036854775808"} {
		if _, scale := Numeral([]byte(text)); scale != NoNumeral {
			t.Errorf("%q is read", text)
		}
	}
}

// numeralSpans lays out the texts that next gives, with or without gaps.
func numeralSpans(c *trial, next func() []byte) (data []byte, starts, ends []uint32) {
	for range c.n {
		data = append(data, ".-0,"[:c.IntN(5)]...)
		starts, data = append(starts, uint32(len(data))), append(data, next()...)
		ends = append(ends, uint32(len(data)))
	}
	return guarded(c, data), guarded(c, starts), guarded(c, ends)
}

func TestNumeralsAgreesWithItsTwin(t *testing.T) {
	forLengths(t, func(c *trial) {
		for _, longest := range []int{2, 8, 23} {
			data, starts, ends := numeralSpans(c, func() []byte {
				text := make([]byte, max(c.IntN(longest+1), c.IntN(8)%7%2))
				for i := range text {
					text[i] = '0' + byte(c.IntN(10))
				}
				for len(text) > 0 && c.IntN(30) < longest {
					text[c.IntN(len(text))*c.IntN(2)] = "...--0/:\xb0"[c.IntN(9)]
				}
				return text
			})
			values, scales := noise[int64](c, c.n), noise[uint8](c, c.n)
			Numerals(values, scales, data, starts, ends)
			for i := range values {
				text := data[starts[i]:ends[i]:ends[i]]
				if value, scale := Numeral(text); value != values[i] || scale != scales[i] {
					c.Fatalf("%q reads as %d at scale %d, want %d at %d", text, values[i], scales[i], value, scale)
				}
			}
			if c.n > 0 {
				ends[c.IntN(c.n)] = uint32(len(data) + 1)
				panics(c, func() { Numerals(values, scales, data, starts, ends) })
			}
		}
	})
}

func BenchmarkNumerals(b *testing.B) {
	for name, next := range map[string]func(c *trial) []byte{
		"integers": func(c *trial) []byte { return strconv.AppendInt(nil, c.Int64N(3000), 10) },
		"doubles":  func(c *trial) []byte { return strconv.AppendFloat(nil, 40+c.Float64(), 'f', -1, 64) },
	} {
		benchmark(b, name, func(c *trial) func() {
			data, starts, ends := numeralSpans(c, func() []byte { return next(c) })
			values, scales := make([]int64, c.n), make([]uint8, c.n)
			return func() { Numerals(values, scales, data, starts, ends) }
		})
	}
}
