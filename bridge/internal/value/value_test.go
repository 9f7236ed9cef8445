package value

import "testing"

func TestParseFloatRefusesLostDigits(t *testing.T) {
	for _, c := range []struct {
		text string
		size int
		want bool
	}{
		{"0.1", 32, true}, {"0.10000", 32, true}, {"0.123456789", 32, false}, {"0.123456789", 64, true},
		{"16777217", 32, false}, {"9007199254740993", 64, false}, {"1e39", 32, false}, {"1e-400", 64, false},
		{"NaN", 32, true}, {"", 64, false},
	} {
		if f, got := ParseFloat([]byte(c.text), c.size); got != c.want {
			t.Errorf("%q in %d bits: got %v and %v, want %v", c.text, c.size, f, got, c.want)
		}
	}
}

func TestNumeralsAtAScaleOfTwo(t *testing.T) {
	const refused = "refused"
	for text, want := range map[string]string{
		"-012.500": "-12.50", "1e3": "1000", "+.5": "0.5", "120e-3": "0.12", "0.125": refused, "1e": refused, ".": refused,
	} {
		n, ok := ReadNumeral(nil, []byte(text))
		if ok {
			n, ok = n.Trim(2)
		}
		got := refused
		if ok {
			got = n.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
