package json

import (
	"bytes"
	library "encoding/json"
	"io"
	"maps"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

var seeds = []string{
	strings.Repeat(`{"a":-1234567890,"b": "x","c":0}`+"\n", 4),
	`{"a":1,"b":{"c":[1.5e3,null,"x\"\\\u00e9"],"d":true}}`, `{ "a" : [ [ ] , { } ] , "a":-0.1E-2 }`,
	`{"a":"` + strings.Repeat(`\\\" `, 30) + `"}` + "\n" + `{"a":[{"b":1},{"c":"\ud83d\ude00"}]}`,
	"{\"a\":1}\n{\"a\":\"x\n{\"a\":12345678901234567890}\n", `[{"a":[1,2]},{"b":{}}]`, "{\n\"a\":1}{}",
}

// lenient matches where the reader is meant to differ from the library.
var lenient = regexp.MustCompile(`NaN|Infinity|\x{feff}|\\u[dD][89a-fA-F]`)

func decode(text string) (value any, ok bool) {
	decoder := library.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = utf8.ValidString(text) && library.Valid([]byte(text)) && decoder.Decode(&value) == nil
	return value, ok
}

// FuzzGrammar wants a line to be bad just if the library finds no object in it, though no field is read.
func FuzzGrammar(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if lenient.Match(text) || len(text) > maxDepth {
			t.Skip()
		}
		var w walker
		token, root := 0, &node{field: new(jsontype.Field), opener: '{'}
		w.index(text, 0)
		for _, row := range appendLines(nil, text) {
			line := text[row.start:row.end]
			var ok bool
			if token, ok = w.row(root, 0, row, token); ok != (line[0] == '{' && utf8.Valid(line) && library.Valid(line)) {
				t.Fatalf("%q: good is %v", line, ok)
			} else if !ok {
				if _, err := w.explain(row); err == nil {
					t.Fatalf("%q: no error", line)
				}
				w.index(text, int(row.end))
			}
		}
	})
}

// FuzzValues wants a file's rows to have the values that the library finds, whatever its form.
func FuzzValues(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, uint8(9))
	}
	f.Fuzz(func(t *testing.T, text string, block uint8) {
		got := read(strings.NewReader(text), nil, sizes{int(block) + 1, 1 << 10, 64})
		if lenient.MatchString(text) || len(text) > maxDepth || got.err != nil || strings.Contains(got.String(), "; !") {
			t.Skip()
		}
		var want []any
		if items, ok := decode(text); ok && strings.HasPrefix(strings.TrimSpace(text), "[") {
			want = items.([]any)
		} else {
			decoder := library.NewDecoder(strings.NewReader(text))
			for decoder.UseNumber(); ; {
				var row any
				if err := decoder.Decode(&row); err == io.EOF {
					break
				} else if err != nil {
					t.Fatalf("got %s, want %v", got, err)
				}
				want = append(want, row)
			}
		}
		if len(got.rows) != len(want) {
			t.Fatalf("got %s, want %v", got, want)
		}
		for i, row := range got.rows {
			cells, _ := decode(row)
			byName := map[string]any{}
			for column, cell := range cells.([]any) {
				byName[got.schema.Field(column).Name] = cell
			}
			if !holds(byName, want[i], arrow.StructOf(got.schema.Fields()...)) {
				t.Fatalf("got %s, want %v", got, want)
			}
		}
	})
}

// holds reports whether what was read as some type, and written as JSON, is a value of the library's.
func holds(got, want any, t arrow.DataType) bool {
	if got == nil || want == nil {
		return got == want
	}
	switch t := t.(type) {
	case *arrow.StructType:
		found := 0
		for _, field := range t.Fields() {
			value, has := want.(map[string]any)[field.Name]
			if has {
				found++
			}
			if !holds(got.(map[string]any)[field.Name], value, field.Type) {
				return false
			}
		}
		return found == len(want.(map[string]any))
	case *arrow.ListType:
		same := len(got.([]any)) == len(want.([]any))
		for i := 0; same && i < len(got.([]any)); i++ {
			same = holds(got.([]any)[i], want.([]any)[i], t.Elem())
		}
		return same
	case *arrow.StringType:
		text, isText := got.(string)
		verbatim, _ := decode(text)
		return isText && (got == want || reflect.DeepEqual(verbatim, want)) || sameJSON(got, want)
	case *arrow.Float64Type:
		a, _ := got.(library.Number).Float64()
		b, _ := want.(library.Number).Float64()
		return a == b
	case *arrow.Int64Type, *arrow.Decimal128Type:
		a, _ := new(big.Rat).SetString(string(got.(library.Number)))
		b, _ := new(big.Rat).SetString(string(want.(library.Number)))
		return a.Cmp(b) == 0
	case *arrow.BooleanType:
		return got == want
	default: // a date or a time, which is spelt anew
		return reflect.TypeOf(want).Kind() == reflect.String
	}
}

// sameJSON compares numbers by their values, since JSON text is written in its shortest form.
func sameJSON(got, want any) bool {
	switch want := want.(type) {
	case library.Number:
		number, ok := got.(library.Number)
		a, _ := number.Float64()
		b, _ := want.Float64()
		return ok && a == b && jsontext.SameDigits([]byte(number), []byte(want))
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, sameJSON)
	case map[string]any:
		members, ok := got.(map[string]any)
		return ok && maps.EqualFunc(members, want, sameJSON)
	}
	return got == want
}

func BenchmarkWalk(b *testing.B) {
	text := bytes.Repeat([]byte(`{"ts":"2026-01-01 00:00:04.772358","user_id":-7046029254386353131,"kind":"buy",`+
		`"http":{"url":"https://shop41.example.com/help/19155577","status":304},"tags":["say \"hi\""]}`+"\n"), 100)
	rows := appendLines(nil, text)
	b.SetBytes(int64(len(text)))
	var w walker
	root := &node{field: new(jsontype.Field), opener: '{'}
	for b.Loop() {
		w.index(text, 0)
		token := 0
		for _, row := range rows {
			token, _ = w.row(root, 0, row, token)
		}
	}
}
