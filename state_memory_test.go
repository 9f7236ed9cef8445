package sluice_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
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
