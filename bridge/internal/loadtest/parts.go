//go:build unix

package loadtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

// ReplacingWhere replaces a part of the table.
func ReplacingWhere(condition string) bridge.Destination {
	return with{Mode: bridge.Replace, ReplaceWhere: condition}
}

// day writes a file of the numbers below n for a day of January, and returns its query.
func (t trial) day(name string, day, n int) string {
	text := []byte("day,n\n")
	for i := range n {
		text = fmt.Appendf(text, "2026-01-%02d,%d\n", day, i)
	}
	return all(t.write(name, string(text)))
}

func onDay(day int) with { return ReplacingWhere(fmt.Sprintf("day = '2026-01-%02d'", day)) }

func (t trial) wantDays(counts string) {
	t.Helper()
	t.Want(t, "SELECT count(*) FROM t GROUP BY day ORDER BY day", strings.ReplaceAll(counts, " ", "\n"))
}

func replacedDay(t trial) {
	fixture.Must(0, os.Mkdir(filepath.Join(t.folder, "in"), 0o777))
	folder := all(filepath.Join(t.folder, "in"))
	t.day("in/1.csv", 1, 10)
	t.day("in/2.csv", 2, 20)
	t.load(30, folder, with{})

	// Days that stop halfway keep their stages, whatever other days do.
	second, third := t.day("in/2.csv", 2, 900), t.day("3.csv", 3, 800)
	stopped := t.interrupt(second, onDay(2))
	staged := t.interrupt(third, onDay(3)).RowsLoaded
	t.wantDays("10 20")
	t.load(5, t.day("4.csv", 4, 5), onDay(4))
	if r := t.load(900-stopped.RowsLoaded, second, ReplacingWhere(`DATE '2026-01-02' = "DAY"`)); r.RowsDeleted != 20 {
		t.Errorf("got %+v, want 20 rows deleted", r)
	}
	other := onDay(3)
	other.Token = stopped.Token
	t.refuse(third, other, "another job")
	t.load(800-staged, third, onDay(3))
	t.load(800, third, onDay(3))
	t.wantDays("10 900 800 5")

	// The history has the other days' files still, and the new one.
	t.day("in/5.csv", 5, 7)
	t.load(7, folder, with{})
	t.refuse(third, onDay(1), `row 1, column "day"`, "2026-01-03", "outside the condition")
	dry := onDay(1)
	dry.DryRun = true
	t.refuse(third, dry, "outside the condition")
	tolerant := onDay(1)
	tolerant.MaxRejects, tolerant.Rejects = 2, filepath.Join(t.folder, "rejects")
	t.load(1, all(t.write("mixed.csv", "day,n\n2026-01-02,0\n2026-01-01,1\n,2\n")), tolerant)
	t.wantDays("1 900 800 5 7")

	// Nor does a table start over that a part has left empty.
	t.load(0, t.day("none.csv", 1, 0), ReplacingWhere("day < '2027-01-01'"))
	t.load(0, folder, with{})
	t.wantDays("")
}

func filteredDay(t trial) {
	folder := all(t.folder)
	reload := folder + " WHERE day = '2026-01-01'"
	t.day("1.csv", 1, 10)
	t.load(10, folder, with{})

	// The answer about a corrected file lasts, though no file was new.
	t.day("1.csv", 1, 9)
	t.load(9, reload, onDay(1))
	t.refuse(folder, with{}, "another query", "--skip-known")
	t.load(0, folder, with{SkipKnown: true})
	t.day("2.csv", 2, 20)
	t.load(20, folder, with{})

	// A file that only the reload has seen is not loaded yet.
	t.day("1.csv", 1, 8)
	t.day("3.csv", 3, 30)
	t.load(8, reload, onDay(1))
	t.refuse(folder, with{SkipKnown: true}, "3.csv is new", "--again")
	t.load(30, folder, with{Again: true})
	t.refuse(folder, with{}, "1.csv from another query")
	t.load(0, folder, with{SkipKnown: true})

	// Unless the user says that it has no other rows.
	t.load(40, t.day("4.csv", 4, 40)+" WHERE day = '2026-01-04'", onDay(4))
	t.refuse(folder, with{}, "4.csv is new", "--again", "--skip-known")
	t.load(0, folder, with{SkipKnown: true})
	t.wantDays("8 20 30 40")
}

func daysAtOnce(t trial) {
	t.load(1, t.day("0.csv", 1, 1), with{})
	var runs sync.WaitGroup
	for day := 1; day <= 3; day++ {
		query := t.day(fmt.Sprint(day, ".csv"), day, 200*day)
		runs.Go(func() {
			if _, err := t.try(query, onDay(day)); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	t.wantDays("200 400 600")
}

// conditions requires the server and the test of new rows to pick the rows that a query does.
func conditions(t trial) {
	path := t.write("a.csv", "n,x,s,d,ts,tz,b\n"+
		"1,0.1,eu,2026-01-01,2026-01-02 00:00:00,2026-01-02T00:30:00+01:00,true\n"+
		"2,2.5,EU,2026-01-02,2026-01-02 00:00:00.5,2026-01-02T00:00:00Z,false\n"+
		"3,-7,\"it's \\'); --?\",2026-01-03,2026-01-01 23:59:59,2026-01-02T12:00:00Z,true\n"+
		"4,,,,,,\n"+
		"10,1e3,eu ,2026-01-02,2026-01-03 00:00:00,2026-01-03T00:00:00Z,false\n")
	rows := "SELECT n, x, x::decimal(9,2) AS m, s, d, ts, tz, b, %d AS age FROM '" + path + "'"
	for _, condition := range []string{
		"n = 1", "n IN (10, 3, 99)", "2.5 > n", "n BETWEEN -1 AND 3 AND NOT n = 2", "n = '10'", "x = 0.1", "x >= -7.0 AND x < 1e3", "m = 2.5",
		"m > 2", "s = 'eu'", "s <> 'eu'", "s > 'EU'", `s = 'it''s \''); --?'`, "s NOT IN ('eu', 'EU') OR s IS NULL", "s IS NOT NULL",
		"d = '2026-01-02'", "d > DATE '2026-1-1'", "ts < '2026-01-02 10:00'::date", "ts > '2026-01-02'", "ts >= '2026-01-02' AND ts < '2026-01-03'",
		"ts = TIMESTAMP '2026-01-02 00:00:00.500'", "tz < '2026-01-02'", "tz = '2026-01-02T14:00:00+02:00'", "b", "NOT b", "b = false OR n = 4",
	} {
		t.load(5, fmt.Sprintf(rows, 1), Replacing)
		result := fixture.Must(sluice.Query(t.Context(), "SELECT n FROM ("+fmt.Sprintf(rows, 0)+") WHERE "+condition))
		var text strings.Builder
		fixture.Must(result.Write(t.Context(), &text, bridge.CSV))
		fixture.Must(0, result.Close())
		want := strings.Fields(text.String())[1:]
		to := ReplacingWhere(condition)
		to.MaxRejects, to.Rejects = 5, filepath.Join(t.folder, "rejects")
		if r, err := t.try(fmt.Sprintf(rows, 0), to); err != nil || r.RowsDeleted != int64(len(want)) {
			t.Errorf("%s: got %v and %d rows deleted, want %d", condition, err, r.RowsDeleted, len(want))
		}
		t.Want(t, "SELECT n FROM t WHERE age = 0 ORDER BY n", strings.Join(want, "\n"))
		t.Want(t, "SELECT count(DISTINCT n), count(*) FROM t", "5|5")
	}
	for condition, phrase := range map[string]string{
		"n = 1; DROP TABLE t": "--replace-where", "upper(s) = 'EU'": "only compare", "n = x": "only compare", "true": "only compare",
		"n IN (SELECT 1)": "--replace-where", "n = NULL": "IS NULL", "s = 0": "single quotes", "n = 'abc'": "holds numbers",
		"b = 7": "holds booleans", "n IN ()": "--replace-where", "d = 'soon'::date": "soon", "other = 1": `no column "other"`, " ": "--replace-where",
	} {
		t.refuse(fmt.Sprintf(rows, 0), ReplacingWhere(condition), phrase)
	}
	t.refuse(fmt.Sprintf(rows, 0), with{ReplaceWhere: "n = 1"}, "needs --mode replace")
}

// partScenarios are some of [Common].
func partScenarios(caseless string) []Scenario {
	const bosses = "CREATE TABLE t (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE);\n" +
		"INSERT INTO t VALUES (7, NULL), (8, 7)"
	return []Scenario{
		{
			Name: "part under a collation", CSV: "s,n eu,3 Eu,4", To: ReplacingWhere("s = 'eu'"), Rejected: 1,
			Setup: "CREATE TABLE t (n int, s " + caseless + ");\nINSERT INTO t VALUES (1, 'EU'), (2, 'eu')", Want: "1|EU 3|eu",
		},
		{
			Name: "part of decimals", CSV: "n 10.50 8", To: ReplacingWhere("n > 9"), Rejected: 1, Query: "SELECT count(*) FROM t", Want: "2",
			Setup: "CREATE TABLE t (n decimal(5,2));\nINSERT INTO t VALUES (9), (100)",
		},
		{
			Name: "part of short floats", CSV: "n,x 3,0.3", To: ReplacingWhere("x > 0.1 AND x <= 0.3"), Query: "SELECT n FROM t ORDER BY n", Want: "1 3",
			Setup: "CREATE TABLE t (n int, x float(4));\nINSERT INTO t VALUES (1, 0.1), (2, 0.3)",
		},
		{
			Name: "part with another's key", CSV: "id,n 1,2", To: ReplacingWhere("n = 2"), Refusal: "replacing the old rows", Want: "1|1 2|2",
			Setup: "CREATE TABLE t (id int PRIMARY KEY, n int);\nINSERT INTO t VALUES (1, 1), (2, 2)",
		},
		{Name: "cascade out of the part", Setup: bosses, CSV: "id 1", To: ReplacingWhere("id < 8"), Refusal: "refer to", Want: "7|NULL 8|7"},
	}
}

func addedColumns(t trial) {
	t.write("a.csv", "n\n1\n")
	t.load(1, all(t.folder), with{})
	t.write("b.csv", "n,\"it's \"\"new\"\"\",x\n2,a,1.5\n")
	t.refuse(all(t.folder), with{}, "--add-columns", `* EXCLUDE ("it's ""new""", "x")`)
	if r := t.load(2, all(t.folder), with{AddColumns: true, DryRun: true}); !strings.Contains(r.Notices, `would add column "x"`) {
		t.Errorf("got %+v, want a notice of the column", r)
	}
	t.refuse(all(t.folder), with{AddColumns: true, Mode: bridge.Upsert, Key: []string{"x"}}, "no column")
	t.Want(t, "SELECT * FROM t", "1")
	t.load(1, all(t.folder), with{AddColumns: true})
	t.load(0, all(t.folder), with{})
	t.Want(t, "SELECT * FROM t ORDER BY n", "1|NULL|NULL\n2|a|1.5")

	to := ReplacingWhere("n = 2")
	to.AddColumns = true
	t.load(1, all(t.write("b.csv", "N,y\n2,7\n")), to)
	t.Want(t, "SELECT n, x, y + 1 FROM t ORDER BY n", "1|NULL|NULL\n2|NULL|8")
}
