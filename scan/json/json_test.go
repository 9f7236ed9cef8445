package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/scan/internal/textfile"
)

// valuesOf returns a line for each value, as the field a.
func valuesOf(values ...string) string {
	return `{"a":` + strings.Join(values, "}\n{\"a\":") + "}\n"
}

func TestForms(t *testing.T) {
	const want = `a int64, b string; [1,"x,}"]; [2,null]`
	check(t, map[string]example{
		"lines":              {text: "{\"a\":1,\"b\":\"x,}\"}\n{\"a\":2}", want: want},
		"as Windows saves":   {text: "\ufeff\r\n{ \"a\" : 1 ,\t\"b\": \"x,}\" }\r\n \r\n\ufeff{\"b\":null, \"a\":2} \r\n\r\n", want: want},
		"CR":                 {text: "{\"a\":1,\"b\":\"x,}\"}\r{\"a\":2}\r", want: want},
		"escapes in keys":    {text: `{"\u0061":1,"b":"\u0078,}"}` + "\n" + `{"a":2}`, want: want},
		"array":              {text: `[{"a":1,"b":"x,}"},{"a":2}]`, want: want},
		"indented array":     {text: "[\n {\n  \"a\": 1,\n  \"b\": \"x,}\"\n },\n {\"a\": 2}\n]\n", want: want},
		"as jq prints":       {text: "{\n  \"a\": 1,\n  \"b\": \"x,}\"\n}\n{\n  \"a\": 2\n}\n", want: want},
		"wrapped":            {text: "{\"a\": 1,\n \"b\": \"x,}\"}\n{\"a\": 2}", want: want},
		"on one line":        {text: `{"a":1,"b":"x,}"} {"a":2}`, want: want},
		"empty array":        {text: "[ ]\n", want: ""},
		"cut array":          {text: "[{\"a\":1},\n{\"a\":2}", want: "a int64; [1]; error: line 2: the file ends before its JSON does"},
		"two arrays":         {text: "[{\"a\":1}]\n[]", want: "a int64; [1]; error: line 2: text follows the end of the array"},
		"bad items":          {text: "[{\"a\":1},\n7,{\"a\":x},]", want: `a int64; [1]; !line 2: the row is no JSON object: it is "7"; !line 2: ... "x}"; !line 2: ...`},
		"open string":        {text: "[{\"a\":1},\n{\"a\":\"\n},{}]", want: "a int64; [1]; error: line 2: the JSON is broken, so..."},
		"nothing to read by": {text: `{"a`, want: "; error: line 1: the line ends before its object does"},
	})
}

func TestTypes(t *testing.T) {
	examples := map[string]example{}
	for values, want := range map[string]string{
		`true|null`:                     `bool; [true]; [null]`,
		`-0|9007199254740993`:           `int64; [0]; [9007199254740993]`,
		`18446744073709551615|-1`:       `decimal(38,0); [18446744073709551615]; [-1]`,
		`1|2.5|1E3|0.10000000000000001`: `float64; [1.0]; [2.5]; [1000.0]; [0.1]`,
		`NaN|"-Infinity"`:               `float64; ["NaN"]; ["-Infinity"]`,
		`0.5|9007199254740993`:          `decimal(38,1); [0.5]; [9007199254740993.0]`,
		`999999999.12345671|1`:          `decimal(38,8); [999999999.12345671]; [1.00000000]`,
		`1e999|1e-999`:                  `string; ["1e999"]; ["1e-999"]`,
		`"007"|"1"|""`:                  `string; ["007"]; ["1"]; [""]`,
		`"\ud83d\ude00\n\/é"`:           `string; ["😀\n/é"]`,
		`"2020-01-31"|"infinity"`:       `date; ["2020-01-31"]; ["infinity"]`,
		`"2020-02-30"|"2020-1-3"`:       `string; ["2020-02-30"]; ["2020-1-3"]`,
		`"01:02:03.5"`:                  `time; ["01:02:03.5"]`,

		`"2020-01-31T01:02:03.5"|"2020-02-01"`:                         `timestamp; ["2020-01-31 01:02:03.5"]; ["2020-02-01 00:00:00"]`,
		`"2020-01-31T01:02:03.123456789Z"|"2020-01-31T02:00:00+01:00"`: `timestamptz; ["2020-01-31 01:02:03.123456789+00"]; ["2020-01-31 01:00:00+00"]`,
		`"2020-01-31T01:02:03Z"|"2020-01-31T01:02:03"`:                 `string; ["2020-01-31T01:02:03Z"]; ["2020-01-31T01:02:03"]`,

		`1|"x"|{ "b" : [1, " "] }`:        `string; ["1"]; ["\"x\""]; ["{\"b\":[1,\" \"]}"]`,
		`{}|null`:                         `string; ["{}"]; [null]`,
		`[]|[[1,null],null,[]]`:           `list<list<int64>>; [[]]; [[[1,null],null,[]]]`,
		`{"b":1}|{}|null|{"c":[{"d":2}]}`: `struct<b int64, c list<struct<d int64>>>; [{"b":1,"c":null}]; [{"b":null,"c":null}]; [null]; [{"b":null,"c":[{"d":2}]}]`,
		`{"b":1,"B":2}`:                   `struct<b int64, B int64>; [{"b":1,"B":2}]`,
	} {
		examples[values] = example{text: valuesOf(strings.Split(values, "|")...), want: "a " + want}
	}
	var keyed []string
	for i := range 300 {
		keyed = append(keyed, fmt.Sprintf(`{"k%d":%d}`, i, i))
	}
	examples["keys as data"] = example{text: valuesOf(keyed...), want: `a map<string, int64>; [{"k0":0}]; [{"k1":1}]; ...`}
	check(t, examples)
}

func TestDeclaredTypes(t *testing.T) {
	check(t, map[string]example{
		"exact": {text: valuesOf(`"007"`, `8.0`, `""`, `8.5`, `300`, `[1]`), columns: "A tinyint",
			want: `a int8; [7]; [8]; [null]; !line 4: column "a": 8.5 does not fit the type int8, which was declared...; !line 5...; !line 6...`},
		"text":   {text: valuesOf(`"x"`, `1.10`, `[1, 2]`), columns: "a text", want: `a string; ["x"]; ["1.10"]; ["[1,2]"]`},
		"binary": {text: valuesOf(`"a\\x00"`), columns: "a blob", want: `a binary; ["a\\x00"]`},
		"struct": {text: valuesOf(`{"b":1,"c":2}`), columns: "a struct(b text)", want: `a struct<b string>; [{"b":"1"}]`},
		"map":    {text: valuesOf(`{"7":[1],"8":null}`, `{}`), columns: "a map(int, int[])", want: `a map<int32, list<int32>>; [{"7":[1],"8":null}]; [{}]`},
		"inside": {text: valuesOf(`[{"b":1}]`, `[{"c":2}]`), sampled: true, columns: `"a.b" text, "a.c" int, d date`,
			want: `a list<struct<b string, c int32>>, d date; [[{"b":"1","c":null}],null]; [[{"b":null,"c":2}],null]`},
	})
}

func TestValuesBeyondTheSample(t *testing.T) {
	examples := map[string]example{}
	for values, want := range map[string]string{
		`1|1.5`:                              `'a float64'`,
		`1|"1"`:                              `'a text'`,
		`1|9223372036854775808`:              `'a decimal(38,0)'`,
		`0.5|9007199254740993`:               `'a text'`,
		`0.5|"1"`:                            `'a text'`,
		`0.5|1e999`:                          `'a text'`,
		`true|1`:                             `'a text'`,
		`"x"|1`:                              `'a text'`,
		`null|1`:                             `'a int64'`,
		`[]|[true]`:                          `'a bool[]'`,
		`[1]|{}`:                             `'a text'`,
		`{"b":1}|"x"`:                        `'a text'`,
		`{"b":1}|{"b":[]}`:                   `'"a.b" text'`,
		`{"b":1}|{"c":2}`:                    `'"a.c" int64', or name the fields that you need`,
		`1|1,"z":"2020-01-31"`:               `'z date', or name the fields that you need`,
		`"2020-01-31"|"2020-01-31 01:02:03"`: `'a timestamp'`,
		`"2020-01-31 01:02:03"|"2020-01-31 01:02:03Z"`:        `'a text'`,
		`"2020-01-31 01:02:03"|"2020-01-31 01:02:03.1234567"`: `'a timestamp_ns'`,
	} {
		first, second, _ := strings.Cut(values, "|")
		examples[values] = example{text: valuesOf(first, second, first), sampled: true, want: "a ...]; !line 2: ...; pass sluice.Columns " + want + "; [..."}
	}
	examples["another case"] = example{text: "{\"a\":1}\n{\"A\":2}\n", sampled: true, want: "a int64; [1]; [2]"}
	check(t, examples)
}

func TestBadLines(t *testing.T) {
	examples := map[string]example{}
	for line, want := range map[string]string{
		`{"a":1`:                            "the line ends before its object does",
		`{"a":"x`:                           "the line ends before its object does",
		`{"b":[`:                            "the line ends before its object does",
		`{"a":1,}`:                          `the JSON is broken at "}"`,
		`{"a":01}`:                          `the JSON is broken at "01}"`,
		`{"a":1}}`:                          `the JSON is broken at "}"`,
		`{"a":1}{"a":1}`:                    `the JSON is broken at "{\"a\":1}"`,
		`{"b":"x" "y"}`:                     `the JSON is broken at "\"y\"}"`,
		`{"b":"\x"}`:                        `the JSON is broken at "\\x\"}"`,
		"{\"b\":\"\t\"}":                    `the JSON is broken at "\t\"}"`,
		`{a:1}`:                             `the JSON is broken at "a:1}"`,
		`[1]`:                               `the row is no JSON object: it is "[1]"`,
		"{\"b\":\"\xe9\"}":                  "the text is not UTF-8...ncoding windows-1252",
		`{"a":null,"\u0061":2}`:             `an object has the key "a" twice`,
		`{"b":"\ud83d"}`:                    `column "b": ... has half of a surrogate pair, which is no character`,
		`{"b":` + strings.Repeat("[", 5000): "the JSON is nested more than the limit of 1000 levels deep",
	} {
		const good = `{"a":1,"b":"x"}` + "\n"
		examples[want+fmt.Sprint(len(line))] = example{text: good + line + "\n" + good, want: `a int64, b string; [1,"x"]; !line 2: ` + want + `; [1,"x"]`}
	}
	examples["first"] = example{text: "{\"b\":1,\n{\"a\":2}", want: "a int64; !line 1: the line ends before its object does; [2]"}
	check(t, examples)
}

func TestLongRows(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 3<<20) + `"}`
	endless := `{"a":"` + strings.Repeat("x", textfile.MaxRowBytes+1<<20)
	for text, want := range map[string]string{
		long + "\n" + long:         `a string; ["x...x"]; ["x...x"]`,
		"[" + long + ",{}]":        `a string; ["x...x"]; [null]`,
		"{\"a\":\"\"}\n" + endless: `a string; [""]; error: line 2: the row is longer than the limit of 16 MiB`,
		endless:                    "; error: line 1: the row is longer than the limit of 16 MiB",
	} {
		if got := read(strings.NewReader(text), nil, usualSizes).String(); !matches(got, want) {
			t.Errorf("got %.80s, want %s", got, want)
		}
	}
}

func TestProbesReachTheEnd(t *testing.T) {
	text := strings.Repeat(`{"a":1}`+"\n", 1000) + `{"a":1.5,"b":true}`
	if got := read(strings.NewReader(text), nil, sizes{1 << 10, 100, 50}); got.columns != "a float64, b bool" || len(got.rows) != 1001 {
		t.Errorf("got %.80s", got)
	}
}
