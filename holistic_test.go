package sluice_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
)

// holisticQuery is that of testdata/holistic-v1. Its state has read the sampleFile 0 and then 1,
// and its plan both at once.
const holisticQuery = `SELECT k, median(v), quantile(s, 0.3), quantile_cont(f, 0.9), quantile_disc(v, 0.2),
	approx_quantile(v, 0.7), approx_count_distinct(s) AS texts, approx_count_distinct(v), mode(s), count_if(v > 0), mean(v),
	list(s ORDER BY v DESC), array_agg(DISTINCT v), string_agg(s, '-' ORDER BY f), group_concat(DISTINCT s), listagg(v),
	first(s ORDER BY v), last(f ORDER BY s, v), any_value(s ORDER BY f DESC), max(v, 2), min(s, 3), arg_max(s, v, 2),
	round(corr(v, f), 6), round(covar_pop(v, f), 6), round(covar_samp(v, f), 6)
FROM 't' WHERE part < 9 GROUP BY k`

func TestHolisticStatesOfVersion1(t *testing.T) {
	g := newGrowing(t)
	g.must(os.CopyFS(g.folder, os.DirFS("testdata/holistic-v1/state")))
	sampleFile(g, 0)
	sampleFile(g, 1)
	g.want(holisticQuery, "")

	plan := new(sluice.Plan)
	g.must(json.Unmarshal(must(os.ReadFile("testdata/holistic-v1/plan.json")), plan))
	pieces := make([][]sluice.Piece, plan.Divisions())
	for division := range pieces {
		for _, path := range must(filepath.Glob(fmt.Sprint("testdata/holistic-v1/", division, "/*"))) {
			pieces[division] = append(pieces[division], sluice.PieceFile(path))
		}
	}
	got, want := merged(t, plan, pieces)[1:], must(drained(t.Context(), must(g.open(holisticQuery))))[1:]
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the pieces give %s, not %s", got, want)
	}

	sampleFile(g, 2)
	g.want(holisticQuery, strings.Join(must(g.lines(holisticQuery)), " "))
}

// denseQuery is that of testdata/holistic-v1/dense, which has read manyValues 0: too many to count exactly.
const denseQuery = "SELECT approx_count_distinct(v), approx_quantile(v - 1000, 0.3) FROM 't'"

func manyValues(g *growing, n int) {
	text := []byte("v\n")
	for row := range 2000 {
		text = fmt.Appendln(text, n*1000+row)
	}
	g.add(fmt.Sprint(n, ".csv"), string(text))
}

func TestFullSketchesOfVersion1(t *testing.T) {
	g := newGrowing(t)
	g.must(os.CopyFS(g.folder, os.DirFS("testdata/holistic-v1/dense")))
	manyValues(g, 0)
	g.want(denseQuery, "")
	manyValues(g, 1)
	g.want(denseQuery, must(g.lines(denseQuery))[0])
}

func TestStateSkipsGroupsWhoseBestRowsStay(t *testing.T) {
	const query = "SELECT k, first(s ORDER BY v), min(v, 1), approx_count_distinct(s) FROM 't' GROUP BY k"
	g := newGrowing(t)
	g.add("1.csv", "k,s,v\na,x,5\na,y,6\nb,x,5\nb,y,6\n")
	g.want(query, "a,x,[5],2 b,x,[5],2")
	g.add("2.csv", "k,s,v\na,y,7\na,x,8\nb,y,4\n")
	g.want(query, "b,y,[4],2")
}

func TestRowsWithoutAnOrder(t *testing.T) {
	g := newGrowing(t)
	g.add("1.csv", "k,v\nb,1\nc,1\n,0\na,2\n")
	for query, want := range map[string]string{
		"SELECT string_agg(k, '') FROM 't'":                                                 "abc",
		"SELECT string_agg(k, '' ORDER BY v DESC) FROM 't'":                                 "abc",
		"SELECT first(k ORDER BY v > 0 DESC) || last(k ORDER BY v = 1) || mode(k) FROM 't'": "aca",
		"SELECT first(k) FROM 't'":                                                          "first needs an ORDER BY",
		"SELECT mode(k ORDER BY v) FROM 't'":                                                "mode takes no ORDER BY",
		"SELECT list(k) FROM (SELECT * FROM 't' ORDER BY v)":                                "list does not keep the order of a subquery",
	} {
		got, err := g.lines(query)
		if err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && got[0] != want {
			t.Errorf("%s: got %q and %v, want %s", query, got, err, want)
		}
	}
}
