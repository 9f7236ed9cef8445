package chars

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

// Each text is tried with bytes after it, which words may load but must ignore, and without.
func TestAgainstRunes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("@AZ[`az{\x7fÉжḀ𐐀")
	for range 2000 {
		runes, letters := make([]rune, r.IntN(80)), 9+r.IntN(2)*(len(alphabet)-9)
		for i := range runes {
			runes[i] = alphabet[r.IntN(letters)]
		}
		s, n := string(runes), r.IntN(len(runes)+1)
		padded := []byte(s + "éééé")
		for _, text := range [][]byte{padded[:len(s)], padded[:len(s):len(s)]} {
			converted := bytes.Clone(text)
			isASCII := len(s) == len(runes)
			for name, pair := range map[string][2]any{
				"IsASCII":      {IsASCII(text), isASCII},
				"Count":        {Count(text), len(runes)},
				"Skip":         {Skip(text, n), len(string(runes[:n]))},
				"SkipBack":     {SkipBack(text, len(runes)-n), len(string(runes[:n]))},
				"Lower":        {string(Lower.Append(nil, text)), strings.ToLower(s)},
				"Upper":        {string(Upper.Append(nil, text)), strings.ToUpper(s)},
				"ConvertASCII": {Upper.ConvertASCII(converted) && string(converted) == strings.ToUpper(s), isASCII},
			} {
				if pair[0] != pair[1] {
					t.Fatalf("%s of %q, with n = %d: got %v, want %v", name, s, n, pair[0], pair[1])
				}
			}
		}
	}
}
