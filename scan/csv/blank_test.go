package csv

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sluice/sluice/scan"
)

func TestBlankRowsBelowTheData(t *testing.T) {
	const blank, null, dropped, kept = ",,\r\n,,\r\n", "; NULL|NULL|NULL", "skipped the blank rows", "read as NULLs"
	check(t,
		example{name: "dropped", text: clean + blank, want: cleanWant, wantNotice: dropped},
		example{name: "one", text: clean + ",,\n\n", want: cleanWant, wantNotice: dropped},
		example{name: "kept", text: clean + blank, options: scan.TextOptions{KeepEmptyRows: true}, want: cleanWant + null + null},
		example{name: "also among it", text: clean + blank + "3,,\n" + blank,
			want: cleanWant + null + null + "; 3|NULL|NULL", wantNotice: kept},
		example{name: "as sluice writes NULLs", text: clean + ",,\n,,", want: cleanWant + null + null, wantNotice: kept},
		example{name: "CRLF without the last", text: "a,b\r\n1,2\r\n,", want: "a int64, b int64; 1|2", wantNotice: dropped},
		example{name: "tabs", text: "a\tb\n1\t2\n\t", want: "a int64, b int64; 1|2", wantNotice: dropped},
		example{name: "in quotes", text: "a,b\nx,\"y\n,\n\"\n", want: "a string, b string; x|y\n,\n"},
		example{name: "no data", text: "a,b,c\n" + blank, want: "a null, b null, c null" + null + null, wantNotice: kept},
		example{name: "one column", text: "a\n1\n\n\n", want: "a int64; 1; NULL; NULL", wantNotice: kept},
	)
}

func TestBlankRowsDoNotDependOnTheSample(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, blanks := range []int{1, 2, 3000} {
			data, empty := strings.Repeat("3,,"+end, 1000), strings.Repeat(",,"+end, blanks)
			text := "a,b,c" + end + data + empty + data + empty
			for name, r := range map[string]io.Reader{
				"file":    strings.NewReader(text),
				"stream":  iotest.DataErrReader(strings.NewReader(text)),
				"trickle": iotest.OneByteReader(strings.NewReader(text)),
			} {
				got := read(r, scan.FileOptions{}, sizes{block: 500, sample: 2000, probe: 100}, 2)
				if len(got.rows) != 2000+blanks || !slices.Contains(got.notices, droppedNotice) {
					t.Errorf("%s of %q with %d blank rows: %d rows, %q, %v", name, end, blanks, len(got.rows), got.notices, got.err)
				}
			}
		}
	}
}
