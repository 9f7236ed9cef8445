//go:build integration

package sluice_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

const someIntervals = "SELECT n, x::interval AS x FROM (VALUES (1, '-1 year 2 days 03:00:00.000004'), (2, '-36 hours'), (3, NULL)) v(n, x)"

func TestIntervalsLoadIntoPostgreSQL(t *testing.T) {
	dbtest.EachPostgreSQL(t, func(t *testing.T, db dbtest.Database) {
		const want = "-1 years +2 days 03:00:00.000004, -36:00:00"
		table := newTypedTable(t, db, must(postgres.New(db.URL)), "n int, x interval, p point, xs interval[], coarse interval(3)")
		must(sluice.Load(t.Context(), "SELECT n, x, [x] AS xs FROM ("+someIntervals+")", table.to))
		must(sluice.Load(t.Context(), "SELECT n + 3 AS n, x, [x] AS xs, '(1,2)' AS p FROM ("+someIntervals+")", table.to)) // as text
		must(sluice.Load(t.Context(), "SELECT 7 AS n, 'P1D' AS x, '{P1D}' AS xs", table.to))
		table.Want(t, "SELECT string_agg(x::text, ', ' ORDER BY n) FROM t WHERE xs[1] = x", want+", "+want+", 1 day")
		_, err := sluice.Load(t.Context(), "SELECT x AS coarse FROM ("+someIntervals+")", table.to)
		wantFault(t, err, "keeps fewer digits")
		table.Exec(t, "DROP TABLE t")
		table.to.Create = true
		must(sluice.Load(t.Context(), someIntervals, table.to))
		table.Want(t, "SELECT string_agg(x::text, ', ' ORDER BY n), min(pg_typeof(x)::text) FROM t", want+"|interval")
	})
}

// loadEvents loads JSON Lines with two bad rows, in several runs.
func loadEvents(t *testing.T, table typedTable, query string) {
	var text strings.Builder
	for n := range 300 {
		fmt.Fprintf(&text, `{"n": %d, "id": %d, "tags": ["a\"b", "é\\,{}", null], "ns": [%[1]d, 2], "user": {"name": "x\ty", "at": "2020-01-31"}, "any": %[3]s}`+"\n",
			n, 1<<62+n, []string{`1.50`, `"one"`, `{"k": [true]}`}[n%3])
		if n == 100 || n == 200 {
			text.WriteString(`{"n": 1, "tags": ["cut` + "\n")
		}
	}
	saveText("in/events.jsonl", text.String())
	must(0, os.RemoveAll("rejects.jsonl"))
	to := table.to
	to.Limit, to.MaxRejects, to.Rejects = 70, 2, "rejects.jsonl"
	for runs := 1; !must(sluice.Load(t.Context(), query, to)).Complete; runs++ {
		if runs == 5 {
			t.Fatal("the load does not end")
		}
	}
	table.Want(t, "SELECT count(*), count(DISTINCT id), max(id) FROM t", fmt.Sprint("300|300|", 1<<62+299))
	if rejects := string(must(os.ReadFile("rejects.jsonl"))); strings.Count(rejects, "\n") != 2 || !strings.Contains(rejects, "line 102") {
		t.Errorf("the rejects are %s", rejects)
	}
}

func TestJSONLoadsIntoPostgreSQL(t *testing.T) {
	dbtest.EachPostgreSQL(t, func(t *testing.T, db dbtest.Database) {
		table := newTypedTable(t, db, must(postgres.New(db.URL)), `n int, id bigint, tags text[], ns int[], "user" jsonb, "any" jsonb`)
		loadEvents(t, table, "SELECT * FROM 'in'")
		table.Want(t, `SELECT tags[1], tags[2], tags[3], ns[1], "user"->>'name', "user"->>'at' FROM t WHERE n = 7`, "a\"b|é\\,{}|NULL|7|x\ty|2020-01-31")
		table.Want(t, `SELECT string_agg("any"::text, ' ' ORDER BY n) FROM t WHERE n < 3`, `1.50 "one" {"k": [true]}`)
		table.Exec(t, "DROP TABLE t")
		table.to.Create = true
		loadEvents(t, table, "SELECT * FROM 'in'")
		table.Want(t, `SELECT tags->>1, "user"->>'name', "any" FROM t WHERE n = 2`, "é\\,{}|x\ty|"+`{"k":[true]}`)
	})
}

func TestJSONAndIntervalsLoadIntoMySQL(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, db dbtest.Database) {
		table := newTypedTable(t, db, must(mysql.New(db.URL)), "n int, id bigint, tags json, ns json, user json, `any` json, took text")
		const query = "SELECT *, to_hours(n) AS took FROM 'in'"
		const values = "SELECT json_unquote(json_extract(tags, '$[1]')), json_unquote(json_extract(user, '$.name')), " +
			"json_extract(`any`, '$.k[0]'), took FROM t WHERE n = 2"
		loadEvents(t, table, query)
		table.Want(t, values, "é\\,{}|x\ty|true|02:00:00")
		table.Exec(t, "DROP TABLE t")
		table.to.Create = true
		loadEvents(t, table, query)
		table.Want(t, values, "é\\,{}|x\ty|true|02:00:00")
	})
}
