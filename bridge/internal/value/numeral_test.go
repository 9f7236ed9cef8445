package value

import "testing"

func TestNumerals(t *testing.T) {
	for text, want := range map[string]string{
		"-012.50": "-12.50", "+.5": "0.5", "1e3": "1000", "1.5E-1": "0.15", "-0": "0", "0.1200": "0.12", "7.": "7",
		"0.125": "rounded", "1e-9": "rounded", "": "none", ".": "none", "1.2.3": "none", "1e": "none", "1e99999": "none", "e5": "none",
	} {
		got := "none"
		if n, ok := ReadNumeral(nil, []byte(text)); ok {
			if n, ok = n.Trim(2); ok {
				got = n.String()
			} else {
				got = "rounded"
			}
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestParseFloatLosesNoDigit(t *testing.T) {
	for text, want := range map[string]bool{
		"0.1": true, "1.2345679e+10": true, "0.100000001": true, "1e-45": true, "NaN": true, "-Infinity": true,
		"0.123456789": false, "16777217": false, "1e-50": false, "1e39": false, "0x10": false, "0x1p4": false, "n/a": false,
	} {
		if _, ok := ParseFloat([]byte(text), 32); ok != want {
			t.Errorf("%s: got %v, want %v", text, ok, want)
		}
	}
}
