package sluice_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// severalTables has queries whose three columns are whole numbers, and whether a plan divides each.
var severalTables = map[string]bool{
	"SELECT id, e.k, w FROM 'e' e JOIN 'd.csv' d ON e.k = d.k":                                                           true,
	"SELECT id, v, w FROM 'e' LEFT JOIN 'd.csv' USING (k) WHERE v > 3":                                                   true,
	"SELECT id, k, w FROM 'e' FULL JOIN 'd.csv' USING (k)":                                                               false,
	"SELECT id, a.w, b.w AS z FROM 'd.csv' a, 'd.csv' b, 'e' e WHERE a.k = e.k AND b.k = e.v":                            false,
	"SELECT id, k, v FROM 'e' WHERE k IN (SELECT k FROM 'd.csv' WHERE w > 2)":                                            true,
	"SELECT id, k, v FROM 'e' o WHERE v = (SELECT max(v) FROM 'e' i WHERE i.k = o.k)":                                    true,
	"SELECT id, k, n FROM 'e' JOIN (SELECT k, count(*) AS n FROM 'd.csv' GROUP BY k) USING (k)":                          true,
	"SELECT w, v, count(*) AS n FROM 'e' JOIN 'd.csv' USING (k) GROUP BY ALL":                                            true,
	"SELECT k, n, w FROM (SELECT k, count(*) AS n FROM 'e' GROUP BY k) JOIN 'd.csv' USING (k)":                           true,
	"SELECT id, k, v FROM 'e' UNION ALL SELECT 0, k, w FROM 'd.csv'":                                                     false,
	"SELECT 1 AS a, k, v FROM 'e' UNION ALL SELECT 2, k, count(*) FROM 'e' GROUP BY k":                                   false,
	"SELECT 0 AS id, 0 AS k, 0 AS v UNION ALL SELECT id, k, v FROM 'e'":                                                  false,
	"SELECT 1 AS a, k, v FROM 'e' EXCEPT ALL SELECT 1, k, w FROM 'd.csv'":                                                false,
	"WITH g AS (SELECT k, max(v) AS m FROM 'e' GROUP BY k) SELECT a.k, a.m, b.k AS o FROM g a JOIN g b ON a.k = b.k + 1": false,
	"WITH d AS (SELECT * FROM 'd.csv') SELECT id, a.w, b.w AS z FROM 'e' e JOIN d a ON a.k = e.k JOIN d b ON b.k = e.v":  true,
	"SELECT id, k, sum(v) OVER (PARTITION BY k ORDER BY id)::bigint AS s FROM 'e'":                                       true,
	"SELECT id, k, v FROM 'e' QUALIFY row_number() OVER (PARTITION BY k ORDER BY v) <= 3":                                true,
	"SELECT id, k, rank() OVER (ORDER BY v) AS r FROM 'e'":                                                               false,
	"SELECT id, w, count(*) OVER (PARTITION BY w) AS n FROM 'e' JOIN 'd.csv' USING (k)":                                  true,
	"SELECT id, k, unnest([v, id, k][:v % 4]) AS x FROM 'e'":                                                             true,
	"SELECT id, x, n FROM 'e' LEFT JOIN unnest([v, k][:v % 3]) WITH ORDINALITY u(x, n) ON true":                          true,
	"SELECT id, x, w FROM 'e', unnest([v, k]) u(x) JOIN 'd.csv' d ON d.k = x":                                            true,
	"SELECT x, v, count(*) AS n FROM 'e', unnest([k, v]) u(x) GROUP BY ALL":                                              true,
	"SELECT k, count(*) AS n, unnest([min(v), max(v), 7]) AS x FROM 'e' GROUP BY k":                                      true,
	"SELECT p[1] AS a, p[2] AS b, max([id, k])[2] AS m FROM (SELECT *, [k % 9, v] AS p FROM 'e') GROUP BY p":             true,
	"SELECT k, v, count(*) AS n FROM 'e' GROUP BY ROLLUP (k, v)":                                                         false,
	"SELECT v, count(*) AS n, 0 AS z FROM (SELECT v FROM 'e' ORDER BY id DESC LIMIT 900) GROUP BY v":                     false,
}

// eventsAndLookup writes a folder e of three files, and a lookup d.csv in which some keys are missing and some repeat.
func eventsAndLookup(t *testing.T) {
	t.Chdir(t.TempDir())
	r := rand.New(rand.NewPCG(1, 2))
	for file := range 3 {
		text := []byte("id,k,v\n")
		for row := range 1500 {
			text = fmt.Appendf(text, "%d,%d,%d\n", 1500*file+row, r.IntN(300), r.IntN(20))
		}
		save(t, fmt.Sprintf("e/%d.csv", file), string(text))
	}
	text := []byte("k,w\n")
	for range 300 {
		text = fmt.Appendf(text, "%d,%d\n", r.IntN(350), r.IntN(7))
	}
	save(t, "d.csv", string(text))
}

func save(t *testing.T, path, content string) {
	t.Helper()
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))
	must(0, os.WriteFile(path, []byte(content), 0o644))
}

// A loadedTable is the table t of a new SQLite database.
type loadedTable struct {
	*testing.T
	db dbtest.Database
}

func newLoadedTable(t *testing.T) loadedTable { return loadedTable{t, dbtest.SQLite(t)} }

func (l loadedTable) load(query string, to sluice.Destination, options ...sluice.Option) (bridge.Report, error) {
	to.Target, to.Table, to.Create = must(sqlite.New(strings.TrimPrefix(l.db.URL, "sqlite:"))), "t", true
	return sluice.Load(l.Context(), query, to, options...)
}

func (l loadedTable) rows() []string {
	return slices.Sorted(slices.Values(strings.Fields(l.db.Query(l.T, "SELECT * FROM t"))))
}

// want loads, and requires the table's rows afterwards, or a part of the error.
func (l loadedTable) want(query string, to sluice.Destination, want string, options ...sluice.Option) {
	l.Helper()
	_, err := l.load(query, to, options...)
	if part, fails := strings.CutPrefix(want, "error: "); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			l.Fatalf("%s: got %v, want %s", query, err, want)
		}
	} else if err != nil {
		l.Fatalf("%s: got %v, want %s", query, err, want)
	} else if got := strings.Join(l.rows(), " "); got != want {
		l.Fatalf("%s: got %s, want %s", query, got, want)
	}
}

func TestLoadsOfSeveralTablesResume(t *testing.T) {
	eventsAndLookup(t)
	for query := range severalTables {
		var text strings.Builder
		result := must(sluice.Query(t.Context(), query))
		rows := must(result.Write(t.Context(), &text, bridge.CSV))
		must(0, result.Close())
		want := slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(text.String(), ",", "|"))[1:]))
		table, last := newLoadedTable(t), bridge.Report{}
		for run := 0; !last.Complete; run++ {
			var err error
			memory := []int64{1 << 30, 300 << 10}[run%2]
			if last, err = table.load(query, sluice.Destination{Limit: rows/4 + 1}, sluice.Threads(1+run%3), sluice.Memory(memory)); err != nil {
				t.Fatalf("%s: run %d: %v", query, run, err)
			}
		}
		if got := strings.Fields(strings.ReplaceAll(strings.Join(table.rows(), " "), "NULL", "")); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("%s: the table's %d rows are not the query's %d", query, len(got), len(want))
		}
		if again, err := table.load(query, sluice.Destination{}); err != nil || !again.AlreadyLoaded {
			t.Errorf("%s: got %+v and %v, want it to be loaded already", query, again, err)
		}
	}
}

func TestPlansOfSeveralTables(t *testing.T) {
	eventsAndLookup(t)
	for query, divides := range severalTables {
		want := must(drained(t.Context(), must(sluice.Query(t.Context(), query))))
		plan := shipped(t, query, sluice.Cut{SplitRows: 500, Divisions: 3})
		got := merged(t, plan, shuffled(t, plan, 2))
		slices.Sort(got)
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) || plan.Divisions() > 1 != divides {
			t.Errorf("%s: %d divisions gave %d rows, want the query's %d, divided: %t", query, plan.Divisions(), len(got), len(want), divides)
		}
	}
}

func TestAnAppendJoinsNewFilesWithTheLookupAsItIsNow(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "SELECT id, name FROM 'e' JOIN 'd.csv' USING (k)"
	table := newLoadedTable(t)
	save(t, "e/1.csv", "id,k\n1,7\n")
	save(t, "d.csv", "k,name\n7,old\n")
	table.want(query, sluice.Destination{}, "1|old")
	save(t, "d.csv", "k,name\n7,newer\n")
	table.want(query, sluice.Destination{}, "1|old")
	save(t, "e/2.csv", "id,k\n2,7\n3,7\n")
	table.want(query, sluice.Destination{Limit: 1}, "1|old 2|newer")
	save(t, "d.csv", "k,name\n7,x\n")
	table.want(query, sluice.Destination{}, "error: its lookups")
	save(t, "d.csv", "k,name\n7,newer\n")
	table.want(query, sluice.Destination{}, "1|old 2|newer 3|newer")
}

func TestAnAppendSaysThatItDoesNotFollowALookup(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "e/1.csv", "id,k\n1,7\n")
	save(t, "d.csv", "k,name\n7,a\n")
	for from, notices := range map[string]int{"'d.csv' JOIN 'e'": 1, "'e' JOIN 'd.csv'": 0, "'d.csv' JOIN 'e/1.csv'": 0} {
		table, query := newLoadedTable(t), "SELECT id, name FROM "+from+" USING (k)"
		table.want(query, sluice.Destination{}, "1|a")
		if report := must(table.load(query, sluice.Destination{})); strings.Count(report.Notices, "is a lookup") != notices {
			t.Errorf("%s: got the notices %q, want %d", query, report.Notices, notices)
		}
	}
}

func TestAnAppendTakesTheNewFilesOfEachBranch(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "SELECT n FROM 'a' UNION ALL SELECT -n FROM 'b' UNION ALL SELECT 10 * n FROM './a/'"
	table := newLoadedTable(t)
	save(t, "a/1.csv", "n\n1\n")
	save(t, "b/1.csv", "n\n2\n")
	table.want(query, sluice.Destination{}, "-2 1 10")
	save(t, "b/0.csv", "n\n3\n")
	table.want(query, sluice.Destination{}, "-2 -3 1 10")
	save(t, "a/0.csv", "n\n4\n")
	table.want(query, sluice.Destination{Limit: 1}, "-2 -3 1 10 4")
	save(t, "b/2.csv", "n\n5\n")
	table.want(query, sluice.Destination{}, "-2 -3 -5 1 10 4 40")
	must(0, os.Remove("b/1.csv"))
	save(t, "b/3.csv", "n\n6\n")
	table.want(query, sluice.Destination{}, "error: --archived")
}

func TestAnAppendThatIsNotRowByRowAsksAboutNewInput(t *testing.T) {
	for _, query := range []string{
		"SELECT k FROM 'e' RIGHT JOIN 'd' USING (k)",
		"SELECT k FROM 'e' JOIN 'd' USING (k) QUALIFY row_number() OVER (PARTITION BY k) = 1",
		"SELECT k FROM (VALUES (7), (8)) v(k) SEMI JOIN 'e' USING (k) SEMI JOIN 'd' USING (k)",
	} {
		for _, grown := range []string{"e", "d"} {
			t.Chdir(t.TempDir())
			table := newLoadedTable(t)
			save(t, "e/1.csv", "k\n7\n")
			save(t, "d/1.csv", "k,w\n7,0\n")
			table.want(query, sluice.Destination{}, "7")
			table.want(query, sluice.Destination{}, "7")
			save(t, grown+"/2.csv", "k\n8\n")
			table.want(query, sluice.Destination{}, "error: --mode replace")
		}
	}
}

func TestALoadOfAJoinGoesOnPastABadRow(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "SELECT n, w FROM (SELECT k, v::int AS n FROM 'e') JOIN 'd.csv' USING (k)"
	table := newLoadedTable(t)
	save(t, "e/1.csv", "k,v\n7,1\n7,2\n")
	save(t, "e/2.csv", "k,v\n7,3\n7,x\n7,4\n")
	save(t, "d.csv", "k,w\n7,0\n")
	table.want(query, sluice.Destination{Limit: 1}, "1|0", sluice.Threads(1))
	table.want(query, sluice.Destination{}, "error: given 'x'")
	table.want(query, sluice.Destination{MaxRejects: 1, Rejects: "bad.jsonl"}, "1|0 2|0 3|0 4|0")
	if bad := string(must(os.ReadFile("bad.jsonl"))); strings.Count(bad, "\n") != 1 {
		t.Errorf("got the rejects %s, want one", bad)
	}
}

func TestARowWhoseJoinKeyFailsIsRejected(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "e.csv", "k,v\n7,1\nx,2\n8,3\n")
	save(t, "d.csv", "id,w\n7,70\n8,80\n")
	for _, from := range []string{
		"'e.csv' JOIN 'd.csv' ON k::int = id",
		"'e.csv', 'd.csv' WHERE k::int = id",
		"'e.csv', 'd.csv' WHERE id = k",
		"'e.csv' JOIN 'd.csv' ON v // 3 = id - 7 AND k::int <= id",
		"'e.csv', 'd.csv', (VALUES (70), (80)) t(x) WHERE k::int = id AND x = w",
	} {
		newLoadedTable(t).want("SELECT v, w FROM "+from, sluice.Destination{MaxRejects: 1, Rejects: "bad.jsonl"}, "1|70 3|80")
		newLoadedTable(t).want("SELECT v, w FROM "+from, sluice.Destination{}, "error: 'x'")
	}
}

func TestAStateJoinsUntilItsLookupChanges(t *testing.T) {
	const query = "SELECT d.name, sum(t.v), sum(d.v) FROM 't/e' t JOIN 't/d.csv' d USING (k) GROUP BY 1"
	g := newGrowing(t)
	g.add("d.csv", "k,name,v\n1,a,10\n2,b,20\n")
	g.add("e/1.csv", "k,v\n1,1\n2,2\n")
	g.want(query, "a,1,10 b,2,20")
	g.add("e/2.csv", "k,v\n1,5\n3,9\n")
	g.want(query, "a,6,20")
	g.add("d.csv", "k,name,v\n1,a,10\n2,b,20\n")
	g.want(query, "a,6,20 b,2,20", sluice.EmitAll())
	g.add("d.csv", "k,name,v\n1,a,10\n3,b,20\n")
	g.want(query, "error: a lookup has changed")
}

func TestAStateRefusesWhatItCannotAddUp(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT k, rank() OVER (ORDER BY k) FROM 't'":                   "the query's window",
		"SELECT count(*) FROM 't' FULL JOIN 't' USING (k)":              "the query's full join",
		"SELECT k FROM 't' UNION ALL SELECT k FROM 't'":                 "follows the files of one table",
		"SELECT count(*) FROM (SELECT k FROM 't' LIMIT 1)":              "the query's limit",
		"SELECT k, rank() OVER (ORDER BY count(*)) FROM 't' GROUP BY k": "need --emit all",
		"SELECT k, count(*) FROM 't' GROUP BY ROLLUP (k)":               "the query's grouping sets",
	} {
		g := newGrowing(t)
		g.add("1.csv", "k\n1\n")
		g.want(query, "error: "+want)
	}
}
