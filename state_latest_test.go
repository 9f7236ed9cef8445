package sluice_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice"
)

// latestQuery is that of testdata/state-latest, which has read the sampleFile 0.
const latestQuery = `SELECT k, arg_max_null(s, v * 100 + f), arg_min_null(s, v * 100 + f) FROM 't' GROUP BY k`

func TestStoredLatestRowsKeepTheirNulls(t *testing.T) {
	g := newGrowing(t)
	g.must(os.CopyFS(g.folder, os.DirFS("testdata/state-latest")))
	for n := range 2 {
		sampleFile(g, n)
		want, err := g.lines(latestQuery)
		g.must(err)
		g.want(latestQuery, strings.Join(want, " "), sluice.EmitAll())
	}
}
