package scan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/csv"
)

func TestOutlineStandsInForFiles(t *testing.T) {
	options := scan.Options{Formats: []scan.Format{csv.Format}, Stores: map[string]scan.Store{"": scan.FS(files{
		"t/k=1/a.csv":  []byte("n,code,old\n1.5,x,7\n"),
		"t/k=02/b.csv": []byte("n,code\n2,1.50\n"),
		"t/k=3/c.csv":  []byte("n,code\n3,2.50\n"),
	}.fs())}}
	read := func(options scan.Options) (*scan.Table, string) {
		table, err := scan.Open(t.Context(), "t", options)
		if err != nil {
			t.Fatal(err)
		}
		defer table.Close()
		s, err := table.Scan(scan.Request{Columns: []int{0, 1, 2, 3}})
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		if _, err := bridge.Write(t.Context(), &text, bridge.JSONLines, s, bridge.Limits{}); err != nil {
			t.Fatal(err)
		}
		return table, text.String()
	}
	whole, rows := read(options)
	var err error
	if options.Outline, err = whole.Outline(); err != nil {
		t.Fatal(err)
	}
	for _, last := range []bool{true, false} {
		given, chosen, want := options, options, ""
		given.Files = []scan.Entry{}
		if last {
			given.Files, want = whole.Files()[2:], strings.SplitAfter(rows, "\n")[2]
		}
		chosen.Choose = func([]scan.Entry, []string) ([]bool, error) { return []bool{false, false, last}, nil }
		for _, options := range []scan.Options{given, chosen} {
			table, got := read(options)
			if got != want || !table.Schema().Equal(whole.Schema()) || !slices.Equal(table.Files(), given.Files) {
				t.Errorf("got %q and %v, want %q and %v", got, table.Schema(), want, whole.Schema())
			}
		}
	}
}
