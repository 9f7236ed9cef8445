package logical

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/csv"
)

func meaningOf(t *testing.T, text string, params ...any) (meaning, family string) {
	t.Helper()
	files := fstest.MapFS{"t": {Data: []byte("k,v,n,N,day\n1,2,3,4,5\n")}}
	table, err := scan.Open(t.Context(), "t", scan.Options{Formats: []scan.Format{csv.Format}, Stores: map[string]scan.Store{"": scan.FS(files)}})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	query, err := sql.Parse(text, params...)
	if err == nil {
		tables := Tables{}
		for _, source := range query.Sources() {
			tables[source] = table
		}
		meaning, family, err = Meaning(query, tables)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return meaning, family
}

// Users store hashes of these texts. If one changes, their jobs load their files again.
func TestMeaningIsPinned(t *testing.T) {
	for _, c := range []struct {
		query  string
		params []any
		want   string
	}{
		{"SELECT K, sum(v) AS n FROM 'in' WHERE day = ? GROUP BY 1", []any{"monday"},
			`(select (item "k") (item ("sum" "v") "n")) (where ("=" "day" string:"monday")) (group "k")`},
		{"SELECT b.v FROM 'in' a JOIN 'other' b USING (k)", nil,
			`(select (item (of 1 "v"))) (from (join inner (table) (table) (on ("=" (of 0 "k") (of 1 "k"))) (using "k")))`},
		{"WITH s(x) AS (SELECT k FROM 'in' LIMIT 1) FROM s UNION ALL FROM s", nil,
			`(select (star)) (from (union all (query (select (star)) (from (shared 0))) (query (select (star)) (from (shared 0))))) (with (names (query (select (item "k")) (limit 1 offset 0)) (as "x")))`},
		{"SELECT DISTINCT * EXCLUDE (V, k), n + N AS both_ FROM 'in' ORDER BY both_ DESC NULLS FIRST LIMIT 3 OFFSET 1", nil,
			`(select distinct (star "k" "v") (item ("+" "n" "N") "both_")) (order ("+" "n" "N") descending:true nulls-first:true) (limit 3 offset 1)`},
		{"SELECT count(*), count(DISTINCT v) FILTER (v > 0) FROM 'in' HAVING max(v) BETWEEN -1 AND 2.50", nil,
			`(select (item ("count")) (item ("count" "v" distinct (filter (">" "v" int32:0))))) (having ("between" ("max" "v") int32:-1 decimal(3,2):250))`},
		{"SELECT v::decimal(9,2), try_cast(v AS text), CASE WHEN v IN (1, 1e3) THEN NULL ELSE true END, v.field FROM 'in'", nil,
			`(select (item ("cast" "v" type:decimal(9,2))) (item ("try_cast" "v" type:string)) (item ("case" ("in" "v" int32:1 float64:1000) null:null bool:true)) (item ("." "v" string:"field")))`},
		{"SELECT DATE '2026-01-31' + INTERVAL 2 DAYS, 'é' NOT LIKE ?, ?, ?, 123456789012345678901 FROM 'in' WHERE v IS NOT NULL",
			[]any{[]byte{0xff}, time.Unix(1, 0), int64(1) << 40},
			`(select (item ("+" date:20484 ("interval" int32:2 string:"day"))) (item ("not" ("like" string:"\u00e9" binary:"\xff"))) (item timestamptz[us]:1000000) (item int64:1099511627776) (item decimal(38,0):123456789012345678901)) (where ("is not null" "v"))`},
		{"SELECT (SELECT max(v) FROM 'in') FROM 'in' o WHERE k IN (SELECT v FROM 'in' WHERE day = o.day)", nil,
			`(select (item ("scalar query" (query (select (item ("max" "v"))))))) (where ("in query" "k" "day" (query (select (item "v")) (where ("=" "day" (of outer 0 "day"))))))`},
		{"SELECT DISTINCT ON (k) k FROM 'in' GROUP BY ROLLUP (k, v) QUALIFY lag(v IGNORE NULLS) OVER (PARTITION BY k ORDER BY v DESC ROWS 2 PRECEDING) > 0", nil,
			`(select (item "k")) (group "k" "v") (grouping-sets [[0 1] [0] []]) (qualify (">" (over "v" "k" "v" int32:2 (window "lag" args:1 partition:1 ignore-nulls:true ` +
				`(order descending:true nulls-first:false) (frame ROWS "PRECEDING" "CURRENT ROW"))) int32:0)) (distinct-on "k")`},
	} {
		if got, _ := meaningOf(t, c.query, c.params...); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.query, got, c.want)
		}
	}
	const want = `(select (item ("+" "v" int32:1))) (where ("and" ("in" "day" ?) (">" "k" ?)))`
	if _, got := meaningOf(t, "SELECT v + 1 FROM 'in' WHERE day IN (1, 2, -3) AND k > 2 * 3"); got != want {
		t.Errorf("the family:\ngot  %s\nwant %s", got, want)
	}
}

func TestMeaningIgnoresOnlySpelling(t *testing.T) {
	for _, c := range []struct {
		a, b                string
		meaning, sameFamily bool
	}{
		{"SELECT k, v FROM 'a'", `select x."K", v AS v from 'b' x -- all`, true, true},
		{"SELECT k, sum(v) FROM 'a' GROUP BY k", "SELECT k, SUM(v) FROM 'a' GROUP BY ALL", true, true},
		{"SELECT v + 1 AS w FROM 'a' WHERE w <> 2", "SELECT (v + 1) w FROM 'a' WHERE v + 1 != 2", true, true},
		{"SELECT v FROM 'a' WHERE day = 1", "SELECT v FROM 'a' WHERE day = 2", false, true},
		{"SELECT v FROM 'a' WHERE day = 1", "SELECT v FROM 'a' WHERE day >= 1", false, false},
		{"SELECT k FROM 'a'", "SELECT t.k FROM t", true, true},
		{"SELECT k FROM 'a'", "SELECT k FROM read_csv(['b', 'c'], delim = ';')", true, true},
		{"FROM 'a'", "FROM read_csv('a', filename = true)", false, false},
		{"WITH x AS (FROM 'a' WHERE k = 1) FROM x", "FROM (FROM 'b' WHERE K = 1) y", true, true},
		{"FROM (FROM 'a' WHERE k = 1)", "FROM (FROM 'a' WHERE k = 2)", false, true},
		{"SELECT x.v FROM 'a' x, 'b' y", "SELECT p.v FROM 'c' p CROSS JOIN 'd' q", true, true},
		{"SELECT x.v FROM 'a' x, 'b' y", "SELECT y.v FROM 'a' x, 'b' y", false, false},
		{"SELECT x.* FROM 'a' x, 'b' y", "SELECT y.* FROM 'a' x, 'b' y", false, false},
		{"FROM 'a' x JOIN 'b' y USING (k)", "FROM 'a' x JOIN 'b' y ON x.k = y.k", false, false},
		{"FROM 'a' x JOIN 'b' y USING (k)", "FROM 'a' x LEFT JOIN 'b' y USING (k)", false, false},
		{"FROM 'a' UNION FROM 'b'", "FROM 'a' UNION ALL FROM 'b'", false, false},
		{"SELECT * REPLACE (v + 1 AS v) FROM 'a'", "SELECT * EXCLUDE (v), v + 1 AS v FROM 'a'", false, false},
		{"SELECT * REPLACE (v + 1 AS v) FROM 'a'", "SELECT * REPLACE (v + 2 AS v) FROM 'a'", false, false},
		{"SELECT * EXCLUDE (k) REPLACE (k AS v) FROM 'a'", "SELECT * EXCLUDE (v) RENAME (k AS v) FROM 'a'", false, false},
		{"SELECT * RENAME (k AS key) FROM 'a' LIMIT 1", "select * rename K as key from 'b' fetch first row only", true, true},
		{"VALUES (1), (2)", "VALUES (1, 2)", false, false},
		{"FROM range(3)", "FROM generate_series(3)", false, false},
		{"SELECT v + 1 FROM 'a'", "SELECT v + 2 FROM 'a'", false, false},
		{"SELECT n AS v FROM 'a'", "SELECT N AS v FROM 'a'", false, false},
		{"FROM 'a' WHERE EXISTS (FROM 'a' WHERE k = 1)", "from 'a' where exists(select * from 'a' where K = 2)", false, true},
		{"FROM 'a' WHERE v = (SELECT max(v) FROM 'a')", "FROM 'a' WHERE v = (SELECT min(v) FROM 'a')", false, false},
		{"SELECT sum(v) OVER w FROM 'a' WINDOW w AS (ORDER BY k ASC)", "SELECT sum(v) OVER (ORDER BY k RANGE UNBOUNDED PRECEDING) FROM 'a'", true, true},
		{"SELECT sum(v) OVER (PARTITION BY k) FROM 'a'", "SELECT sum(v) OVER (ORDER BY k) FROM 'a'", false, false},
		{"SELECT k, v FROM 'a' GROUP BY ROLLUP (k, v)", "SELECT k, v FROM 'a' GROUP BY CUBE (k, v)", false, false},
		{"SELECT * FROM 'a'", "SELECT k, v, n, N, day FROM 'a'", false, false},
	} {
		a, familyA := meaningOf(t, c.a)
		b, familyB := meaningOf(t, c.b)
		if (a == b) != c.meaning || (familyA == familyB) != c.sameFamily {
			t.Errorf("%s and %s: one meaning %t and one family %t, want %t and %t", c.a, c.b, a == b, familyA == familyB, c.meaning, c.sameFamily)
		}
	}
}
