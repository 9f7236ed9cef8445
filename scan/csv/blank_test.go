package csv

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
)

func TestEmptyRowsAtTheEnd(t *testing.T) {
	const two, null, refused, kept = ",,\n,,\n", "; NULL|NULL|NULL", "pass --skip-empty-rows", "read as NULLs"
	check(t,
		example{name: "several", text: clean + two, wantError: refused},
		example{name: "among blank lines", text: strings.ReplaceAll(clean+"\n,,\n\n,,\n\n", "\n", "\r\n"), wantError: refused},
		example{name: "no data", text: "a,b,c\r,,\r", wantError: refused},
		example{name: "one in CRLF", text: "a,b\r\n1,2\r\n,", wantError: refused},
		example{name: "tabs", text: "a\tb\r\n1\t2\r\n\t\r\n\t", wantError: refused},
		example{name: "dropped", text: clean + two, options: scan.TextOptions{SkipEmptyRows: true}, want: cleanWant},
		example{name: "kept", text: clean + two, options: scan.TextOptions{KeepEmptyRows: true}, want: cleanWant + null + null},
		example{name: "the NULL group", text: clean + ",,\n", want: cleanWant + null, wantNotice: kept},
		example{name: "above data", text: clean + two + "3,,\n", want: cleanWant + null + null + "; 3|NULL|NULL", wantNotice: kept},
		example{name: "in quotes", text: "a,b\nx,\"y\n,\n,\n\"\n", want: "a string, b string; x|y\n,\n,\n"},
		example{name: "one column", text: "a\n1\n\n\n", want: "a int64; 1; NULL; NULL", wantNotice: kept},
	)
}

func TestTheEndingDoesNotDependOnTheSample(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, rows := range []int{0, 1, 2, 500} {
			data, empty := strings.Repeat("3,,"+end, 1000), strings.Repeat(",,"+end, rows)
			text := "a,b,c" + end + data + empty + data + empty
			for _, r := range []io.Reader{strings.NewReader(text), stream{strings.NewReader(text)}} {
				got := read(r, scan.FileOptions{}, sizes{block: 500, sample: 2000, probe: 100}, 2)
				right := errors.Is(got.err, errEmptyEnd)
				if rows == 0 || rows == 1 && end == "\n" {
					right = len(got.rows) == 2000+2*rows
				}
				if !right {
					t.Errorf("%T of %q with %d empty rows: %d rows, %q, %v", r, end, rows, len(got.rows), got.notices, got.err)
				}
			}
		}
	}
}

func TestAFileWithAnAmbiguousEndIsRefusedUnread(t *testing.T) {
	text := "a,b\r\n" + strings.Repeat("1,2\r\n", 1000) + ",\r\n"
	if _, err := open(strings.NewReader(text), scan.FileOptions{}, sizes{500, 400, 100}); !errors.Is(err, errEmptyEnd) {
		t.Error(err)
	}
}
