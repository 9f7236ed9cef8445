package csv

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
)

func TestTotals(t *testing.T) {
	const data, want = "a,n\nx,1\ny,2\nz,4\n", "a string, n int64; x|1; y|2; z|4"
	const refused, noted = "pass --skip-totals", "is read as data"
	skip, keep := scan.TextOptions{SkipTotals: true}, scan.TextOptions{KeepTotals: true}
	check(t,
		example{name: "sum", text: data + "Total,7\n", wantError: refused},
		example{name: "set apart", text: data + ",\n\"Grand total:\",7\r\n\r\n", wantError: refused},
		example{name: "rounded", text: "a;b;n\nx;;10,33\ny;;10,33\n;Summe;20,67", wantError: refused},
		example{name: "below dates", text: "day,mean\n2020-01-01,1\n2020-01-02,3\nTOTAL,2\n", wantError: refused},
		example{name: "with a remark", text: data + "Total : net,7\n", wantError: refused},
		example{name: "compound", text: data + "Gesamtsumme(EUR),7\n", wantError: refused},
		example{name: "dropped", text: data + "Total,7\n,\n\n", options: skip, want: want},
		example{name: "no type from it", text: "a,n\n1,1\n2,2\nTotal,3.0", options: skip, want: "a int64, n int64; 1|1; 2|2"},
		example{name: "none to drop", text: data, options: skip, want: want},
		example{name: "only a header", text: "total\n", options: skip, want: "total null"},
		example{name: "only at the ends", text: "a,n\nx,1\nTotal,1\nx,1\n", options: skip, wantError: "line 3: rows between"},
		example{name: "subtotals", text: "a,n\nx,1\ny,2\nNorth Total,3\nx,4\n", wantError: "line 4: rows between"},
		example{name: "a company between", text: "a,n\nx,1\ny,2\nTotal,4\nx,4\n", want: "a string, n int64; x|1; y|2; Total|4; x|4"},
		example{name: "kept", text: data + "Total,7\n", options: keep, want: want + "; Total|7"},
		example{name: "a company", text: data + "Total,5\n", want: want + "; Total|5", wantNotice: noted},
		example{name: "a film", text: data + "Total Recall,5\n", want: want + "; Total Recall|5"},
		example{name: "a band", text: data + "Sum 41,7\n", want: want + "; Sum 41|7", wantNotice: noted},
		example{name: "no totals to drop", text: data + "Sum 41,5\n", options: skip, want: want + "; Sum 41|5"},
		example{name: "two sums", text: "a,n,m\nx,1,2\ny,2,3\nTotal sales,3,5\n", wantError: refused},
		example{name: "several with more words", text: "a,n,m\nx,1,2\ny,2,3\nTotal A,3,5\nTotal B,3,5\n", wantError: refused},
		example{name: "more words, dropped", text: data + "Total sales,7\n", options: skip, want: want},
		example{name: "several", text: data + "Total: Search,7\nTotal: Account,7\n", wantError: refused},
		example{name: "several, dropped", text: data + "Subtotal,7\n\nTotal (net),6\nGrand Total,9\n", options: skip, want: want},
		example{name: "a film above them", text: data + "Total Recall,5\nTotal,12\n", options: skip, want: want + "; Total Recall|5"},
		example{name: "first", text: "a,n\nTotal,7\nx,1\ny,2\nz,4\n", wantError: `the first row, "Total", could be`},
		example{name: "first, dropped", text: "a,n\nTotal: A,7.0\r\nTotal: B,7\nx,1\ny,2\nz,4\n", options: skip, want: want},
		example{name: "below a bad row", text: "a,n\ny\nTotal,7\nx,1\n", options: skip, wantError: "line 2: the row has 1"},
		example{name: "lines below them", text: "a,n\nTotal,7\nx,1\ny\n", options: skip, wantError: "line 4: the row has 1"},
		example{name: "after an escape", text: "n,a\n1,\"x\nsum \\\" y\"\n2,z", options: scan.TextOptions{Escape: '\\'},
			want: "n int64, a string; 1|x\nsum \" y; 2|z"},
		example{name: "in quotes", text: "n,a\n1,\"x\nTotal,1\"\n", options: skip, want: "n int64, a string; 1|x\nTotal,1"},
	)
}

func TestTotalsAreNotOfferedAsNull(t *testing.T) {
	notify := func(notice string) { t.Error(notice) }
	if _, err := open(strings.NewReader("a,n\n1,5\n2,6\n3,7\nTotal,18\n"), scan.FileOptions{Notify: notify}, usualSizes); err == nil {
		t.Error("the file was not refused")
	}
}

func TestTotalsBeyondTheSample(t *testing.T) {
	data := "a,n\n" + strings.Repeat("x,3\n", 1000)
	for _, c := range []struct {
		text string
		skip bool
		rows int // 0 if it is refused
	}{
		{data + "Total,3000\n", false, 0},
		{strings.ReplaceAll(data, "x", "1") + "Total,3\n", false, 0},
		{data + "Total,3000.0\n", true, 1000},
		{data + "Total,5\n", false, 1001},
		{data + "Total,3000\n# end\n", false, 0},
		{data + "Total,3000\nBy Bo\n", false, 0},
		{data + "Total,3000\n" + strings.Repeat("# end\n", 50), true, 1000},
		{data + "Total,5\n# end\n", false, 1001},
		{data + "Total,3\nTotal,3000\n", false, 0},
		{data + "Total: A,3\nTotal: B,3000\n", true, 1000},
		{strings.Replace(data, "x", "Total", 1) + "Total,3\n", false, 1001},
	} {
		for _, r := range []io.Reader{strings.NewReader(c.text), stream{strings.NewReader(c.text)}} {
			got := read(r, scan.FileOptions{Text: scan.TextOptions{SkipTotals: c.skip, Comment: "#"}}, sizes{9, 2000, 100}, 2)
			if len(got.rows) != c.rows || (c.rows == 0) != strings.Contains(fmt.Sprint(got.err), "--skip-totals") ||
				c.rows > 0 && got.columns != "a string, n int64" {
				t.Errorf("%T that ends in %q: %s, %d rows, %v", r, c.text[len(c.text)-20:], got.columns, len(got.rows), got.err)
			}
		}
	}
}

// Lines that are no rows of the table change nothing about its first and last rows.
func TestTotalsBesideOtherLines(t *testing.T) {
	const data, want = "x,1\ny,2\nz,4\n", "a string, n int64; x|1; y|2; z|4"
	ask := scan.TextOptions{Comment: "#", SkipRepeatedHeaders: true}
	skip := ask
	skip.SkipTotals = true
	for _, lines := range []string{"# end\n", "# \"a\r\n\r\n# total\r\n", " \t\n", "a,n\n", "By Bo\n", "On 5\" paper\nby,Bo,today\n", "\"By\nBo,1\nand Al\"\n"} {
		both := "a,n\n" + "Total,7\n" + data + "Subtotal,7\n" + lines + "Total,7\n" + lines
		dropped := example{name: "dropped", text: both, options: skip, want: want}
		noted := example{name: "a company", text: "a,n\n" + data + "Total,5\n" + lines, options: ask, want: want + "; Total|5", wantNotice: "as data"}
		if strings.Contains(lines, "Bo") {
			dropped.wantError, noted.wantError = "line 7: the row has 1", "line 6: the row has 1"
		}
		check(t, dropped, noted,
			example{name: "last", text: "a,n\n" + data + "Total,7\n" + lines, options: ask, wantError: `the last row, "Total"`},
			example{name: "first", text: "a,n\n" + lines + "Total,7\n" + data, options: ask, wantError: `the first row, "Total"`},
			example{name: "empty rows", text: "a,n\n" + data + ",\n,\n" + lines, options: ask, wantError: "--skip-empty-rows"},
		)
	}
	check(t, example{name: "first, dropped", text: "a,n\n# all\nTotal,7\n" + data, options: skip, want: want})
}

func TestTotalsAboveAFooterWithAllFields(t *testing.T) {
	text := "a,n\n" + strings.Repeat("x,3\n", 1000) + "Total,3000\n,\nBy Bo,\n"
	for _, sample := range []int{2000, usualSizes.sample} {
		for _, r := range []io.Reader{strings.NewReader(text), stream{strings.NewReader(text)}} {
			if got := read(r, scan.FileOptions{}, sizes{usualSizes.block, sample, 100}, 2); !errors.Is(got.err, errSubtotals) {
				t.Errorf("%T with a sample of %d: %d rows, %v", r, sample, len(got.rows), got.err)
			}
		}
	}
}
