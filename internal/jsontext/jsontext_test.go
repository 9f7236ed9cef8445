package jsontext

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const sample = ` {"a": [1, 2.50, {"x" : 1e2}, ], "k\u00e9y": "\"\/\u001f\ud83d\ude00", "a": 2, "0": -0, "b.c": [[], {}]}`

// The answers are DuckDB's.
func TestPaths(t *testing.T) {
	text := []byte(sample)
	for spelling, want := range map[string]string{
		"a": `[1,2.5,{"x":100.0}]`, "$.a[2].x": "100.0", "$.a[#-1].x": "100.0", "$.a[-3]": "1", "$.a[-4]": "", "$.a[#]": "",
		"$.a[*]": `1 2.5 {"x":100.0}`, "$.a[*].x": "100.0", "$.a.*": "", "$[0]": "", "/a/1": "2.5", "/0": "0", "/a/01": "",
		"kéy": `"\"/\u001F😀"`, "$.*[1]": "2.5 {}", `$."b.c"[0]`: "[]", "b.c": "[[],{}]", "$.b.c": "",
	} {
		path, ok := ParsePath(spelling)
		var f Finder
		root, _ := f.Add(nil)
		slot, rest := f.Add(path)
		if !ok || !f.Find(text) {
			t.Fatalf("%s is refused", spelling)
		}
		walked := path.Walk(nil, text, f.Found()[root])
		var got []string
		for _, value := range walked {
			got = append(got, string(AppendCompact(nil, value.Of(text))))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %s, want %s", spelling, got, want)
		}
		var found []Span
		if start := f.Found()[slot]; start != (Span{}) {
			found = rest.Walk(nil, text, start)
		}
		if !slices.Equal(found, walked) {
			t.Errorf("%s is found at %v, and walked to %v", spelling, found, walked)
		}
	}
	for _, spelling := range []string{"$a", "$.", "$..a", "$[x]", "$[1", `$."a`, "$.**"} {
		if _, ok := ParsePath(spelling); ok {
			t.Errorf("%s is taken for a path", spelling)
		}
	}
}

func TestBeyondTheStandard(t *testing.T) {
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for text, want := range map[string]bool{
		"[1,]": true, `{"a":1,}`: true, "[NaN,-inf,Infinity]": true, deep(MaxDepth): true,
		"[,]": false, "{,}": false, "[1,,]": false, `"\ud800"`: false, "-null": false, deep(MaxDepth + 1): false,
	} {
		if Valid([]byte(text)) != want {
			t.Errorf("%.20s: valid is %t", text, !want)
		}
	}
}

func FuzzBesideTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		sample, `{"a":[true,false,null,-1.5E-7,0.0000001,1e21,123456789012345678901234567890]}`,
		"", "01", "1.", "1e", "-", "1 2", `{"a" 1}`, `{"a":}`, "[1 2]", "\"a\tb\"", `"\x"`, `"\u12"`, `"long and never closed`,
	} {
		f.Add([]byte(seed))
	}
	differs := regexp.MustCompile(`(?i),\s*[\]}]|nan|inf|\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, text []byte) {
		valid := Valid(text)
		var used, fresh Finder
		for _, f := range []*Finder{&used, &fresh} {
			f.Add(Path{{Key: "a"}, {Kind: Item, Index: 2}, {Key: "x"}})
			f.Add(Path{{Key: "0"}})
		}
		used.Find([]byte(sample))
		if used.Find(text) != valid || fresh.Find(text) != valid || valid && !slices.Equal(used.Found(), fresh.Found()) {
			t.Fatalf("%q: the answer depends on the text before it", text)
		}
		if differs.Match(text) || !utf8.Valid(text) || bytes.Count(text, []byte("[")) > MaxDepth/2 {
			return
		}
		if valid != json.Valid(text) {
			t.Fatalf("%q: valid is %t", text, valid)
		}
		var before, after any
		if json.Unmarshal(text, &before) != nil {
			return
		}
		if compact := AppendCompact(nil, text); json.Unmarshal(compact, &after) != nil || !reflect.DeepEqual(before, after) {
			t.Fatalf("%q becomes %q", text, compact)
		}
	})
}

// FuzzAColumnBesideItsRows has a text follow the pattern of another, and the other way round.
func FuzzAColumnBesideItsRows(f *testing.F) {
	const model = ` {"0":"x","a":[1,2,{"x":3}],"a key that is longer than a prefix may be":{"b":-1.5,"c":{}},"d":{"e":1},"0":2,"z":null} `
	for at := range len(model) {
		for _, other := range []string{"", `"`, "\\", "0", "e1", ".", " ", "}", "\n", `{"e":[]}`} {
			f.Add(model, model[:at]+other+model[at+1:])
		}
	}
	f.Add(`{"d":null}`, `{"d":{"e":7}}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, paths := range [][]string{{"$.a[2].x", "$.0", "$.d.e"}, {"$", "$.d", "$.z"}} {
			var c Column
			var alone Finder
			var wanted []int
			for _, text := range paths {
				path, _ := ParsePath(text)
				slot, _ := c.Add(path)
				alone.Add(path)
				wanted = append(wanted, slot)
			}
			var text []byte
			var starts, ends, rows []uint32
			for row, one := range slices.Repeat([]string{a, b, b, a}, 5) {
				rows, starts, text = append(rows, uint32(row)), append(starts, uint32(len(text))), append(text, one...)
				ends = append(ends, uint32(len(text)))
			}
			slots := len(c.Found())
			spans := make([]Span, slots*len(rows))
			invalid := c.FindAll(nil, spans, text, starts, ends, rows)
			for _, row := range rows {
				own := text[starts[row]:ends[row]]
				valid := alone.Find(own)
				if valid == slices.Contains(invalid, row) {
					t.Fatalf("%q: valid is %t", own, !valid)
				}
				for _, slot := range wanted {
					if got := spans[int(row)*slots+slot].Of(text); valid && !bytes.Equal(got, alone.Found()[slot].Of(own)) {
						t.Fatalf("%q: slot %d has %q", own, slot, got)
					}
				}
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text := []byte(`{"ts":"2026-01-01 00:00:20.546744","user":-7172157283444003676,"kind":"view","country":"EC",` +
		`"http":{"url":"https://example.com/blog/2026/archive/post/13280163","status":200,"ms":28},"tags":["beta","café"]}`)
	var f Finder
	f.Add(Path{{Key: "kind"}})
	f.Add(Path{{Key: "http"}, {Key: "ms"}})
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		f.Find(text)
	}
}
