//go:build unix

package loadtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/expr"
)

func dryRun(t trial) {
	query := all(t.file("a.csv", 0, rows))
	if r := t.load(rows, query, with{DryRun: true}); r.RowsSent != 0 || r.Bytes == 0 {
		t.Errorf("got %+v, want bytes encoded and no row sent", r)
	}
	t.Exec(t, "CREATE TABLE sluice_progress (proof_that_there_was_none int)", "CREATE TABLE t (n int)")
	t.refuse(query, with{DryRun: true}, `no column "k"`)
	t.refuse(strings.Replace(query, "*", "9007199254740993::BIGINT * (n // 999) + 0.01 AS n", 1)+" WHERE n = 999",
		with{DryRun: true}, `row 1, column "n"`)
}

func replace(t trial) {
	old, replacing := all(t.file("a.csv", 0, 10)), with{Mode: bridge.Replace}
	t.Exec(t, "CREATE TABLE t (n int PRIMARY KEY, k int, s text, other int DEFAULT 7)")
	t.load(10, old, with{})
	query := all(t.file("b.csv", 0, rows))
	t.refuse(strings.Replace(query, "*", "n % 900 AS n", 1), replacing, "row 901")
	done := t.interrupt(query, replacing).RowsLoaded
	t.wantNumbers(10, 1)
	t.load(rows-done, query, replacing)
	t.Exec(t, "UPDATE t SET other = 8")
	t.load(rows, query, replacing)
	t.wantNumbers(rows, 1)
	t.Want(t, "SELECT DISTINCT other FROM t", "7")
	t.Want(t, "SELECT count(*) FROM sluice_progress", "2") // the history and the attempt

	t.load(10, old, replacing)
	t.load(rows, query, replacing)
	t.load(0, query+" WHERE n < 0", replacing)
	t.Want(t, "SELECT count(*) FROM t", "0")

	t.Exec(t, "CREATE TABLE child (n int, FOREIGN KEY (n) REFERENCES t (n) ON DELETE CASCADE)")
	t.refuse(query, replacing, `"child"`)
}

func upsert(t trial) {
	path, byK := t.file("a.csv", 0, rows), with{Mode: bridge.Upsert, Key: []string{"K"}}
	t.load(3, all(path)+" LIMIT 3", byK)
	t.load(rows-t.interrupt(all(path), byK).RowsLoaded, all(path), byK)
	t.Want(t, "SELECT count(*), min(n), max(s) FROM t", "7|993|s999")
	t.Exec(t, "UPDATE t SET n = 0")
	t.load(rows, all(path), byK)
	t.Want(t, "SELECT count(*), min(n), max(s) FROM t", "7|993|s999")
	t.load(rows, "SELECT k FROM '"+path+"'", byK)
	t.refuse("SELECT nullif(k, 3) AS k FROM '"+path+"'", byK, `row 4, column "k": NULL cannot be a key`)
	t.refuse(all(path), with{Mode: bridge.Upsert, Key: []string{"n"}}, "unique index")
	t.refuse(all(path), with{Mode: bridge.Upsert, Key: []string{"x"}}, `no column "x"`)

	t.Exec(t, "DROP TABLE t")
	t.load(4, all(t.write("b.csv", "k,n\na,1\nA,2\n\"a \",3\ná,4\n")), byK)
	t.Want(t, "SELECT count(*) FROM t", "4")
}

// collisions has packets wait for each other's locks.
func collisions(t trial) {
	t.Exec(t, "CREATE TABLE t (n int PRIMARY KEY, s text)")
	file := filepath.Join(t.folder, "rejects")
	query := "SELECT CASE WHEN n % 100 = 99 THEN 0 ELSE n END AS n, s FROM '" + t.file("a.csv", 0, rows) + "'"
	t.load(rows-10, query, with{MaxRejects: 10, Rejects: file})
	t.Want(t, "SELECT s FROM t WHERE n = 0", "s0")
	for i, r := range t.rejects(file) {
		if r.Row != 100*(i+1) {
			t.Errorf("got %+v, want row %d", r, 100*(i+1))
		}
	}
}

// dirty writes a file whose rows 101, 202 and so on are bad, each in its own way.
func dirty(t trial) (path string, columns sluice.Option) {
	lines := strings.Split(string(fixture.Must(os.ReadFile(t.file("a.csv", 0, rows)))), "\n")
	lines[101], lines[202], lines[303], lines[404] = "100,0", "two,0,s", "302,0,sx", "403,9,s403"
	lines[505], lines[606], lines[707] = "504,1e3,s504", "605,,s605", "706,0,s706,more"
	return t.write("a.csv", strings.Join(lines, "\n")), sluice.Columns(fixture.Must(expr.ParseColumns("n int, k varchar, s varchar")))
}

func badRows(t trial) {
	path, columns := dirty(t)
	t.Exec(t, "CREATE TABLE t (n int, k int NOT NULL CHECK (k < 7), s varchar(9))")
	query := "SELECT n, CAST(replace(k, '1e3', 'x') AS INT) AS k, s FROM '" + path + "' WHERE CAST(substr(s, 2) AS INT) <> 5"
	_, err := t.try(query, with{}, columns)
	fixture.WantError(t, err, "row 100: ", "a.csv", "line 102")

	to := with{MaxRejects: 4, Rejects: t.write("rejects", "{}")}
	_, err = t.try(query, to, columns)
	fixture.WantError(t, err, "more than 4 bad rows", "row 504: ", "CAST")
	to.MaxRejects, to.Limit = 7, 90
	for r := (bridge.Report{}); !r.Complete; {
		// What a kill leaves: lines of a packet that did not commit, and half a line.
		text := string(fixture.Must(os.ReadFile(to.Rejects)))
		start, _, _ := strings.Cut(strings.Split(text, "\n")[1], `"row"`)
		t.write("rejects", text+start+`"row":5000,"reason":"stale"}`+"\n{}\n"+start)
		r = fixture.Must(t.try(query, to, columns))
		if r.RowsRead != r.RowsFiltered+r.RowsSkipped+r.RowsLoaded+r.RowsRejected {
			t.Errorf("got %+v, want counts that add up", r)
		}
	}
	t.Want(t, "SELECT count(*), count(DISTINCT n) FROM t", "992|992")
	var got []string
	for _, r := range t.rejects(to.Rejects) {
		if r.Row > 0 {
			got = append(got, fmt.Sprint(r.Row, " ", r.Text, r.Values["s"], " ", r.Reason != ""))
		}
	}
	want := `100 100,0<nil> true; 201 two,0,s<nil> true; 302 {"n":302,"k":"0","s":"sx"}<nil> true; 403 s403 true; ` +
		`504 {"n":504,"k":"1e3","s":"s504"}<nil> true; 605 s605 true; 706 706,0,s706,more<nil> true`
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func badRowsOfGroups(t trial) {
	path, columns := dirty(t)
	query := "SELECT n % 2 AS n, count(CAST(substr(s, 2) AS INT)) AS total FROM '" + path + "' GROUP BY 1"
	to := with{MaxRejects: 3, Rejects: filepath.Join(t.folder, "rejects"), Limit: 3}
	_, err := t.try(query, to, columns)
	fixture.WantError(t, err, "more than 3 bad rows")
	to.MaxRejects = 4
	t.load(0, query, to, columns)
	t.load(2, query, to, columns, sluice.Threads(1))
	t.Want(t, "SELECT sum(total) FROM t", "996")
	if len(t.rejects(to.Rejects)) != 4 {
		t.Errorf("got %+v, want 4 rejects", t.rejects(to.Rejects))
	}
}
