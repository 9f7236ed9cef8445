package csv

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
)

func TestDumps(t *testing.T) {
	dump := scan.TextOptions{Dump: true, Header: scan.WithoutHeader}
	enclosed := scan.TextOptions{Dump: true, Header: scan.WithoutHeader, Delimiter: ','}
	const two = "column0 int64, column1 string; "
	check(t,
		example{name: "PostgreSQL", text: "1\t" + `C:\\tmp\b\f\n\r\t\v` + "\n\\N\t\\\\N\n3\t\n4\t\\N\n5\t\"x\n\\.\n", options: dump,
			want: two + "1|C:\\tmp\b\f\n\r\t\v; NULL|\\N; 3|; 4|NULL; 5|\"x"},
		example{name: "MySQL", text: "1\ta\\\tb\\\nc\\012\\\\\n2\t a\rb\r\n3\t\\\n\n", options: dump,
			want: two + "1|a\tb\nc\x0012\\; 2| a\rb\r; 3|\n"},
		example{name: "CRLF", text: "1\ta\rb\r\n2\t\\N\r\n", options: dump, want: two + "1|a\rb; 2|NULL"},
		example{name: "enclosed", text: `1,"a,\"b\"\` + "\n" + `\0"` + "\n2,\\N\n3,\"\"\n4,a\\,b\n", options: enclosed,
			want: two + "1|a,\"b\"\n\x00; 2|NULL; 3|; 4|a,b"},
		example{name: "enclosed between tabs", text: "1\t\"a\"\n2\t\"b\"\n3\t\\N\n", options: dump, wantError: `--quote '"' to remove`},
		example{name: "empty is no number", text: "1\t5\n2\t\n", options: dump, want: two + "1|5; 2|", wantNotice: `has ""`},
		example{name: "one column", text: "\n\\N\n \nx\n\\.\n", options: dump, want: "column0 string; ; NULL;  ; x"},
		example{name: "all is data", text: "a\t\nb\t c\nTotal\t1\n\t\n\t\n", options: scan.TextOptions{Dump: true},
			want: "column0 string, column1 string; a|; b| c; Total|1; |; |", wantNotice: "read as data"},
		example{name: "bytes", text: "1\t\xff\\0\\\\x\n", options: dump, columns: "a int, b blob",
			want: `a int32, b binary; 1|\xFF\x00\x5Cx`},
		example{name: "bytes as text", text: "1\t\xff\n", options: dump, wantError: "not UTF-8"},
	)
}

func TestLongDelimiters(t *testing.T) {
	for _, delimiter := range []string{"||", "~|~", "::", "¦", "\t|\t", "^|"} {
		options := scan.TextOptions{LongDelimiter: delimiter}
		part := string([]rune(delimiter)[:len([]rune(delimiter))-1])
		check(t,
			example{name: delimiter, text: changed(",", delimiter), options: options, want: cleanWant},
			example{name: "trailing", text: changed(",", delimiter, "\n", delimiter+"\r\n"), options: options, want: cleanWant},
			example{name: "in values", text: strings.ReplaceAll("a,b,c\n\"x,y\",,p"+part+"q\n", ",", delimiter), options: options,
				want: "a string, b null, c string; x" + delimiter + "y|NULL|p" + part + "q"},
			example{name: "after a quote", text: changed(",", delimiter) + `"3"` + delimiter[:1] + "x and so on\n", options: options,
				wantError: "line 4"},
		)
	}
}

func TestComments(t *testing.T) {
	hash := scan.TextOptions{Comment: "#"}
	check(t,
		example{name: "anywhere", text: "# a,\"b\n" + changed("\n2", "\r\n#1,2,3\r\n2") + "# end", options: hash, want: cleanWant},
		example{name: "in values", text: "a,b\nx,#1\n\"#2\",\"\n#3\"\n", options: hash, want: "a string, b string; x|#1; #2|\n#3"},
		example{name: "one column", text: "a\n1\n-- 2\n-3\n", options: scan.TextOptions{Comment: "--"}, want: "a int64; 1; -3"},
	)
}

// The standard library writes no bzip2.
const (
	cleanBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x09\x8c\x5d\x8c\x00\x00\x0c\x5f\x94\x00\x10\x00\x05\x72\x00\x20" +
		"\x00\x00\x10\x2e\x23\xd0\x00\x00\x08\x08\x00\x20\x00\x22\x9a\x68\x7a\x40\x69\xa6\x82\x81\xa6\x86\x46\x4c" +
		"\x4c\x8a\x2b\xa5\xb6\x0c\xd2\xc4\x57\x28\x22\xc1\x78\xe1\xaa\x38\xd2\x7f\x7b\xe2\xee\x48\xa7\x0a\x12\x01" +
		"\x31\x8b\xb1\x80"
	cleanXZ = "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x0c\x00\x00\x00\x8f\x98\x41\x9c\x01\x00" +
		"\x21\x69\x64\x2c\x6e\x61\x6d\x65\x2c\x70\x72\x69\x63\x65\x0a\x31\x2c\x41\x6e\x6e\x2c\x31\x2e\x35\x0a\x32" +
		"\x2c\x5a\x6f\xc3\xab\x2c\x32\x30\x0a\x00\x00\x00\x0e\x98\xff\xc3\xa3\x27\x93\xf9\x00\x01\x3a\x22\xb6\x2a" +
		"\x4f\xd0\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"
)

func TestBzip2AndXZ(t *testing.T) {
	for _, packed := range []string{cleanBzip2, cleanXZ} {
		check(t,
			example{name: "whole", text: packed, want: cleanWant},
			example{name: "two streams", text: packed + packed, options: scan.TextOptions{Skip: 3}, want: cleanWant},
		)
		for size := 10; size < len(packed); size++ {
			if got := read(strings.NewReader(packed[:size]), scan.FileOptions{}, usualSizes, 1); got.err == nil {
				t.Errorf("%d of the %d bytes of %q read as %s", size, len(packed), packed[:3], got)
			}
		}
	}
	check(t, example{name: "a name", text: "BZh,value1\n1,2\n", want: "BZh int64, value1 int64; 1|2"})
}
