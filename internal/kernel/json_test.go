package kernel

import (
	"slices"
	"strings"
	"testing"
)

func TestJSONTokensByExample(t *testing.T) {
	for text, want := range map[string][]uint32{
		`{"a,b": [1, "x"]}`: {0, 6, 8, 10, 15, 16},
		`["\",\\",2]`:       {0, 8, 10},
		`"a"  "b"c,`:        {5, 8, 9},
		"\"a\n,":            {2},
	} {
		if got, _ := AppendJSONTokens(nil, []byte(text), 0); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestJSONTokensAgreesWithItsTwin(t *testing.T) {
	pieces := []string{`"`, `\`, " ", "n", "a", ",", ":", "{", "}", "[", "]", "\n", "\t", "\r", "\x1f", "\x00", "é", "\xdb",
		strings.Repeat(" ", 70), strings.Repeat(`\`, 67)}
	forLengths(t, func(c *trial) {
		var text []byte
		for kinds := 2 + c.IntN(len(pieces)-1); len(text) < 5*c.n; {
			text = append(text, pieces[c.IntN(kinds)]...)
		}
		text, from := guarded(c, text), min(c.IntN(3), len(text))
		got, unusual := AppendJSONTokens([]uint32{7}, text, from)
		portably(func() {
			want, wantUnusual := AppendJSONTokens([]uint32{7}, text, from)
			same(c, got, want)
			if unusual != wantUnusual {
				c.Fatalf("%q: unusual is %v", text, unusual)
			}
		})
	})
}

func BenchmarkJSONTokens(b *testing.B) {
	text := []byte(strings.Repeat(`{"ts":"2026-01-01 00:00:04","id":23912630,"http":{"url":"https://example.com/a"},"tags":["\"x\""]}`+"\n", 256))
	benchmark(b, "logs", func(*trial) func() {
		var tokens []uint32
		return func() { tokens, _ = AppendJSONTokens(tokens[:0], text, 0) }
	})
}

func TestJSONValuesAgreesWithItsTwin(t *testing.T) {
	pieces := []string{"a:", "a:", `"`, "0", "12", "-", ".", `\`, "\x1f", "é", strings.Repeat("7", 29), strings.Repeat("x", 60)}
	forLengths(t, func(c *trial) {
		var text []byte
		var starts []uint32
		for range c.n {
			starts, text = append(starts, uint32(len(text))), append(text, pieces[c.IntN(len(pieces))]...)
		}
		text = guarded(c, text)
		for _, prefix := range []string{"a:", strings.Repeat("x", MaxJSONPrefix)} {
			for kind := range JSONNumber + 1 {
				got, want := make([]uint32, c.n), make([]uint32, c.n)
				if JSONValues(got, starts, text, []byte(prefix), kind) != slices.Contains(got, 0) {
					c.Fatal("a miss is not reported")
				}
				portably(func() { JSONValues(want, starts, text, []byte(prefix), kind) })
				same(c, got, want)
			}
		}
	})
}
