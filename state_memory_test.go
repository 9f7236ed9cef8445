package sluice_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// So small a budget spills the new groups in more runs than one pass merges.
func TestStateMergesManyRuns(t *testing.T) {
	g := newGrowing(t)
	const query = "SELECT repeat('x', 200) || k AS k, sum(v) AS total FROM 't' GROUP BY 1"
	for file, keys := range []int{10_000, 50_000} {
		var text strings.Builder
		text.WriteString("k,v\n")
		for k := range keys {
			fmt.Fprintf(&text, "%d,%d\n", k, k%7+1)
		}
		g.add(fmt.Sprint(file, ".csv"), text.String())
		got, err := g.lines(query, sluice.State(g.folder), sluice.Memory(64<<10))
		if err != nil {
			t.Fatal(err)
		}
		if want, err := g.lines(query); err != nil || !slices.Equal(got, want) {
			t.Fatalf("after file %d: got %d groups, want the %d of the plain query (%v)", file, len(got), len(want), err)
		}
	}
}

func TestStateKeepsNoSpilledRuns(t *testing.T) {
	var sizes []int64
	for _, budget := range []int64{0, 64 << 10} {
		g := newGrowing(t)
		var text strings.Builder
		for k := range 20_000 {
			fmt.Fprintf(&text, "%d\n", k)
		}
		g.add("a.csv", "k\n"+text.String())
		result, err := g.open("SELECT k, sum(k) FROM 't' GROUP BY k", sluice.State(g.folder), sluice.Memory(budget))
		if err != nil {
			t.Fatal(err)
		}
		_, err = result.WriteFile(t.Context(), filepath.Join(t.TempDir(), "out.csv"), bridge.CSV)
		if err := errors.Join(err, result.Close()); err != nil {
			t.Fatal(err)
		}
		entries, _ := os.ReadDir(g.folder)
		var size int64
		for _, entry := range entries {
			info, _ := entry.Info()
			size += info.Size()
		}
		sizes = append(sizes, size)
	}
	if sizes[1] > sizes[0]*3/2 {
		t.Errorf("got a state of %d bytes after spilling, want about %d", sizes[1], sizes[0])
	}
}
