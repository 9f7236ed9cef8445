package kernel

import (
	"slices"
	"strings"
	"testing"
)

func TestFieldEndsByExample(t *testing.T) {
	for _, c := range []struct {
		text      string
		ends      []uint32
		rows      int
		malformed bool
	}{
		{"a,b\r\nc\rd\ne", []uint32{1, 3, 6, 8}, 3, false},
		{"\"a,\n\"\"\",b\n", []uint32{7, 9}, 1, false},
		{"5\" pipe, \"a,\\\"\" \n", []uint32{7, 16}, 1, false},
		{"a,\"b,c\n", []uint32{1}, 0, false},
		{"a,\"b\"c\n", []uint32{1}, 0, true},
	} {
		ends := make([]uint32, FieldRoom(len(c.text)))
		found, rows, malformed := FieldEnds(ends, []byte(c.text), 0, Dialect{',', '"', '\\'})
		if !slices.Equal(ends[:found], c.ends) || rows != c.rows || malformed != c.malformed {
			t.Errorf("%q: ends %v, %d rows, malformed %v", c.text, ends[:found], rows, malformed)
		}
	}
}

// delimited returns n bytes of fields, of which few are malformed.
func delimited(c *trial, n int) []byte {
	long := `"` + strings.Repeat("a,", 70) + `"`
	fields := []string{"", "", "1", "some words", `""`, `"a,b"`, "\"a\r\nb\"", `"a""b"`, long}
	odd := []string{`5" pipe`, ` "a,b" `, `"a\",b"`, `"a\\"`, `a\`, "\x00", `"`, `"a"b`}
	separators := []string{",", ",", ",", "\n", "\r\n", "\r"}
	var text []byte
	for kinds := 1 + c.IntN(len(fields)); len(text) < n; {
		if c.IntN(30) == 0 {
			text = append(text, odd[c.IntN(len(odd))]...)
		} else {
			text = append(text, fields[c.IntN(kinds)]...)
		}
		text = append(text, separators[c.IntN(len(separators))]...)
	}
	return guarded(c, text[:n])
}

func TestFieldEndsAgreesWithItsTwin(t *testing.T) {
	forLengths(t, func(c *trial) {
		for _, d := range []Dialect{{',', 0, 0}, {',', '"', 0}, {',', '"', '\\'}, {' ', '"', 0}} {
			for _, n := range []int{c.n, 5 * c.n} {
				text, got, want := delimited(c, n), noise[uint32](c, FieldRoom(n)), make([]uint32, FieldRoom(n))
				found, rows, malformed := FieldEnds(got, text, 0, d)
				portably(func() {
					wantFound, wantRows, wantMalformed := FieldEnds(want, text, 0, d)
					same(c, got[:found], want[:wantFound])
					if rows != wantRows || malformed != wantMalformed {
						c.Fatalf("%q: %d rows, malformed %v; want %d, %v", text, rows, malformed, wantRows, wantMalformed)
					}
				})
			}
		}
	})
}

func BenchmarkFieldEnds(b *testing.B) {
	text := []byte(strings.Repeat("1267536,1,2016-03-27 02:53:17,\"a, b\",-73.91655863296151,N,898\n", 1024))
	for name, d := range map[string]Dialect{"bare": {Delimiter: ','}, "quoted": {Delimiter: ',', Quote: '"'}} {
		benchmark(b, name, func(*trial) func() {
			ends := make([]uint32, FieldRoom(len(text)))
			return func() { FieldEnds(ends, text, 0, d) }
		})
	}
}
