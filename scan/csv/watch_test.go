package csv

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
)

func TestADialectInDoubtNamesItsFlag(t *testing.T) {
	const two = "a string, b string; "
	type options = scan.TextOptions
	check(t,
		example{name: "escapes", text: "a\tb\nx\tC:\\\\tmp\n", wantError: "--escape dump"},
		example{name: "NULLs", text: "a,b\nx,\\N\n", wantError: "--escape dump"},
		example{name: "only NULLs", text: "a\tb\nx\t\\N\n", options: options{Nulls: []string{`\N`}}, want: "a string, b null; x|NULL"},
		example{name: "no escapes", text: "a\tb\n\\N\tC:\\tmp\n", options: options{NoEscapes: true}, want: two + `\N|C:\tmp`},
		example{name: "paths", text: "a\tb\nC:\\tmp\tC:\\Windows\n", want: two + `C:\tmp|C:\Windows`},
		example{name: "comment", text: "# north, late\na,b\nx,y\n", wantError: "line 1 could be a comment; pass --comment '#'"},
		example{name: "tight comment", text: "#north,late\na,b\nx,y\n", wantError: "--comment '#'"},
		example{name: "comment below", text: "a,b\n# x, y\nx,y\n", wantError: "line 2 could be a comment"},
		example{name: "other comment", text: "a,b\nx,y\n// z\n", wantError: "pass --comment"},
		example{name: "dashes", text: "-- north, late\na,b\nx,y\n", wantError: "--comment='--'"},
		example{name: "no comment", text: "a,b\n# x,y\n", options: options{NoComments: true}, want: two + "# x|y"},
		example{name: "a name", text: "#,b\n1,#fff\n", want: "# int64, b string; 1|#fff"},
		example{name: "pipes", text: changed(",", "||"), wantError: "pass --delimiter '||', or else --delimiter '|'"},
		example{name: "tildes", text: changed(",", "~|~"), wantError: "--delimiter '~|~'"},
		example{name: "colons", text: "1::Up (2009)::A|B\n2::Her::C\n", wantError: "--delimiter '::'"},
		example{name: "between quotes", text: `"a"::"b"` + "\n1::2\n", wantError: "--delimiter '::'"},
		example{name: "semicolons", text: changed(",", ";;"), wantError: "--delimiter ';;'"},
		example{name: "around a pipe", text: "a\t|\tb\n1\t|\t2\n", wantError: `--delimiter '\t|\t'`},
		example{name: "broken bar", text: changed(",", "¦"), wantError: "--delimiter '¦'"},
		example{name: "symbols in values", text: "a,b\nx::y,$5\n", want: two + "x::y|$5"},
		example{name: "single quotes", text: "a,b\n'x,y','z'\n", wantError: `--quote "'"`},
		example{name: "around one column", text: "'a'\n'x'\n", wantError: `--quote "'"`},
		example{name: "apostrophes", text: "a,b\n'Tis,x\n'007,y\n", want: two + "'Tis|x; '007|y"},
		example{name: "stray quote", text: "a\tb\n\"x\t1\ny\t2\nz\"\t3\n", wantError: "line 2: a quoted field holds"},
		example{name: "real quote", text: "a\tb\n\"x\t1\nz\"\ty\n", options: options{Quote: '"'}, want: two + "x\t1\nz|y"},
		example{name: "lines in quotes", text: "a\tb\n\"x\nz\"\ty\n", want: two + "x\nz|y"},
	)
}

func TestRepeatedHeaders(t *testing.T) {
	skip, keep := scan.TextOptions{SkipRepeatedHeaders: true}, scan.TextOptions{KeepRepeatedHeaders: true}
	check(t,
		example{name: "refused", text: clean + clean, wantError: "--skip-repeated-headers"},
		example{name: "dropped", text: "\ufeff" + clean + "\ufeff" + clean, options: skip, want: cleanWant + "; " + cleanRows},
		example{name: "in CRLF", text: "a,b\r\na,b\r\n1,2\r\na,b", options: skip, want: "a int64, b int64; 1|2"},
		example{name: "kept", text: "a,b\na,b\n", options: keep, want: "a string, b string; a|b", wantNotice: "--no-header"},
		example{name: "one column", text: "a\n1\n2\na\n3\n", wantError: "--skip-repeated-headers"},
		example{name: "ends alike", text: "a,b\naa,b\n", options: skip, want: "a string, b string; aa|b", wantNotice: "--no-header"},
	)
}

func TestSignsBeyondTheSample(t *testing.T) {
	for late, want := range map[string]string{
		"a\tb\n":           "line 1002: the header is repeated",
		"x\t\\N\n":         "line 1002: backslashes could be",
		"\"x\ty\nx\"\ty\n": "line 1002: a quoted field holds",
	} {
		text := "a\tb\n" + strings.Repeat("x\ty\n", 1000) + late + "x\ty\n"
		example{wantError: want}.judge(t, read(stream{strings.NewReader(text)}, scan.FileOptions{}, sizes{100, 200, 50}, 2))
	}
}

func TestOneMessageNamesAllFlags(t *testing.T) {
	const header = "name||day||n\n"
	const text = "# a||b||c\n" + header + "'\xe9'||03/04/2020||1\n" + header + "'y'||04/03/2020||2\nTotal||||3\n"
	got := read(strings.NewReader(text), scan.FileOptions{}, usualSizes, 1)
	for _, flag := range []string{
		"--comment '#'", "--delimiter '||'", `--quote "'"`, "--encoding", "--skip-repeated-headers", "--date-order", "--skip-totals",
	} {
		example{wantError: flag}.judge(t, got)
	}
	check(t, example{text: text, want: "name string, day date, n int64; é|2020-04-03|1; y|2020-03-04|2", options: scan.TextOptions{
		Comment: "#", LongDelimiter: "||", Quote: '\'', Encoding: "latin1", SkipRepeatedHeaders: true, DateOrder: scan.DayFirst,
		SkipTotals: true,
	}})
}
