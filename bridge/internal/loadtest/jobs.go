package loadtest

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/dbtest"
	"github.com/sluice/sluice/scan"
)

type with = bridge.Destination

func finishedJob(t trial) {
	query := all(t.file("a.csv", 0, rows)) + " WHERE k >= ?"
	r := t.load(rows, query, with{}, sluice.Params(0))
	if !r.Complete || r.AlreadyLoaded || r.Token != "" || r.RowsRead != rows || r.Packets < 4 || r.LatencyP99 < r.LatencyP50 {
		t.Errorf("got %+v", r)
	}
	respelled := strings.Replace(query, "SELECT ", "select\n  ", 1) + ";"
	if r = t.load(0, respelled, with{}, sluice.Params(0)); !r.AlreadyLoaded || r.JobLoaded != rows || r.RowsRead != 0 {
		t.Errorf("got %+v", r)
	}
	t.load(rows, query, with{Again: true}, sluice.Params(0))
	t.load(rows, query, with{}, sluice.Params(-1))
	t.wantNumbers(rows, 3)
	t.Want(t, "SELECT count(*) FROM sluice_progress", "2")
}

func emptiedTable(t trial) {
	query := all(t.file("a.csv", 0, rows))
	t.load(rows, query, with{})
	t.Exec(t, "DROP TABLE t")
	t.interrupt(query, with{})
	t.Exec(t, "DELETE FROM t")
	t.load(rows, query, with{})
	t.Exec(t, "DELETE FROM t")
	t.load(rows, all(t.file("b.csv", rows, 2*rows)), with{})
	t.load(rows, query, with{})
	t.wantNumbers(2*rows, 1)
	t.Exec(t, "DELETE FROM t WHERE n > 0")
	t.refuse(query, with{}, "down to 1 rows", "--again")
}

func recreatedTable(t trial) {
	query := "SELECT n FROM '" + t.file("a.csv", 0, 2) + "'"
	t.Exec(t, "CREATE TABLE t (n int CHECK (n > 5))")
	t.load(0, query, with{MaxRejects: 2, Rejects: t.write("rejects", "")})
	t.Exec(t, "DROP TABLE t")
	token := t.load(1, query, with{Limit: 1}).Token
	t.load(1, query, with{Token: token})

	t.Exec(t, "DROP TABLE t", "CREATE TABLE t (n int)", "INSERT INTO t VALUES (7), (8)")
	t.refuse(query, with{}, "made anew", "--again")
	t.refuse(query, with{Token: token}, "made anew", "without it")
}

func changedInputs(t trial) {
	query := all(t.folder + "/*.csv")
	first := t.file("a.csv", 0, rows)
	done := t.interrupt(query, with{}).RowsLoaded
	second := t.file("b.csv", rows, 2*rows)
	t.refuse(query, with{}, "have changed", fmt.Sprint(done, " rows"))
	fixture.Must(0, os.Remove(second))
	_, err := t.try(query, with{}, sluice.Text(scan.TextOptions{Nulls: []string{"s1"}}))
	fixture.WantError(t, err, "have changed")
	t.load(rows-done, query, with{})

	t.file("b.csv", rows, 2*rows)
	t.refuse(query, with{}, "already loaded 1 of these 2 files", "a.csv")
	fixture.Must(0, os.Rename(first, first+".done"))
	t.load(rows, query, with{})
	fixture.Must(0, os.Rename(first+".done", first))
	t.refuse(query, with{}, "already loaded 2 of these 2 files")
	t.wantNumbers(2*rows, 1)

	// A job that has loaded nothing yet may change.
	query = "SELECT CAST(n AS INT) AS n FROM '" + t.write("c.txt", "n\n1\n1e99\n") + "'"
	t.refuse(query, with{}, "row 2")
	t.write("c.txt", "n\n1\n2\n")
	t.load(2, query, with{})

	// A file that has grown would double its rows, and one with other rows would not.
	t.write("c.txt", "n\n1\n2\n3\n")
	t.refuse(query, with{}, "already loaded 1 of these 1 files", "c.txt")
	t.write("c.txt", "n\n1\n30\n40\n")
	t.load(3, query, with{})
}

// An export puts new rows under the same names each day, and on some days a file has none.
func overwrittenInputs(t trial) {
	const files = 20
	query := all(t.folder + "/*.csv")
	for day, first := range []int{0, 1, 0, 0, 2} {
		t.file("first.csv", 1000*day, 1000*day+first)
		for i := range files {
			n := int(math.Pow10(day+4)) + i // so that the size changes, however coarse the clock
			t.file(fmt.Sprint(i, ".csv"), n, n+1)
		}
		t.load(int64(files+first), query, with{})
	}
}

func noFiles(t trial) {
	text := string(fixture.Must(os.ReadFile(t.file("a.csv", 0, rows))))
	input := func(text string) sluice.Option { return sluice.Stdin(strings.NewReader(text)) }
	t.load(rows, all("-"), with{}, input(text))
	t.load(rows, all("-"), with{}, input(text))
	t.Want(t, "SELECT count(*) FROM sluice_progress", "0")
	_, err := t.try(all("-"), with{Limit: 1}, input(text))
	fixture.WantError(t, err, "--name")

	t.load(300, all("-"), with{Name: "monday", Limit: 300}, input(text))
	for _, other := range []string{strings.Replace(text, "s5\n", "t5\n", 1), "n,k,s\n0,0,s0\n"} {
		_, err = t.try(all("-"), with{Name: "monday"}, input(other))
		fixture.WantError(t, err, "not those that the job's earlier run had")
	}
	t.load(rows-300, all("-"), with{Name: "monday"}, input(text))
	t.wantNumbers(rows, 3)

	to := with{Name: "tuesday", Mode: bridge.Replace, Limit: 300, Again: true}
	t.load(300, all("-"), to, input(text))
	_, err = t.try(all("-"), to, input("n\n0\n"))
	fixture.WantError(t, err, "--again starts over")
	t.load(1, all("-"), to, input("n\n0\n"))
	t.wantNumbers(1, 1)
}

func interruption(t trial) {
	query := all(t.file("a.csv", 0, rows))
	done := t.interrupt(query, with{}).RowsLoaded
	t.wantNumbers(int(done), 1)
	done += t.interrupt(query, with{Again: true}).RowsLoaded // which goes on too
	t.load(rows-done, query, with{RowsPerSecond: 1e6}, sluice.Threads(1))
	t.wantNumbers(rows, 1)
}

func twoCopies(t trial) {
	query := all(t.file("a.csv", 0, rows))
	var copies sync.WaitGroup
	var reports [2]bridge.Report
	for i := range reports {
		copies.Go(func() { reports[i], _ = t.try(query, with{RowsPerSecond: 5 * rows}) })
	}
	if copies.Wait(); reports[0].AlreadyLoaded == reports[1].AlreadyLoaded || reports[0].Fault != nil || reports[1].Fault != nil {
		t.Errorf("got %+v", reports)
	}
	t.wantNumbers(rows, 1)

	for i := range reports {
		copies.Go(func() {
			reports[i], _ = t.try(query, with{RowsPerSecond: 5 * rows, Mode: bridge.Replace, NoProgress: true})
		})
	}
	if copies.Wait(); reports[0].Fault != nil || reports[1].Fault != nil {
		t.Errorf("got %+v", reports)
	}
	t.wantNumbers(rows, 1)
}

func chunks(t trial) {
	for i := range 4 {
		t.file(fmt.Sprint(i, ".csv"), i*rows/4, (i+1)*rows/4)
	}
	token := ""
	for i := range 5 {
		r := t.load(rows/5, all(t.folder), with{Limit: rows / 5, Token: token}, sluice.Threads(1+i%3))
		if token = r.Token; (token == "") != (i == 4) || r.RowsRead != r.RowsSkipped+r.RowsLoaded || i == 4 && r.RowsRead != rows/4 {
			t.Fatalf("chunk %d: got %+v", i, r)
		}
		t.wantNumbers((i+1)*rows/5, 1)
	}
}

func tokens(t trial) {
	query := all(t.file("a.csv", 0, rows))
	token := t.load(100, query, with{Limit: 100}).Token
	t.refuse(query+" WHERE n > 5", with{Token: token}, "another job")
	t.refuse(query, with{Token: token[:len(token)-5]}, "damaged")
	t.refuse(query, with{Token: "v2" + token[2:]}, "later release")
	t.load(100, query, with{Limit: 100, Token: token})
	t.load(rows-200, query, with{Token: token})
	t.load(0, query, with{Token: token})
	t.wantNumbers(rows, 1)
	t.Exec(t, "DELETE FROM t")
	t.refuse(query, with{Token: token}, "emptied")
}

func noProgress(t trial) {
	query := all(t.file("a.csv", 0, rows))
	token := t.load(100, query, with{NoProgress: true, Limit: 100}).Token
	t.load(rows-100, query, with{NoProgress: true, Token: token})
	t.load(rows, query, with{ProgressTable: "child"})
	t.load(0, query, with{ProgressTable: "child"})
	t.wantNumbers(rows, 2)
	t.Exec(t, "CREATE TABLE sluice_progress (proof_that_there_was_none int)")
}

func groups(t trial) {
	path := t.file("a.csv", 0, rows)
	for _, query := range []string{
		"SELECT n % 200 AS n, sum(n / 3) AS x FROM '%s' GROUP BY ALL",
		"SELECT min(n) AS n FROM '%s' GROUP BY n % 200",
		"SELECT DISTINCT n % 200 AS n FROM '%s'",
		"SELECT n % 200 AS n FROM '%s' GROUP BY 1 ORDER BY count(*) LIMIT 200",
		"SELECT n FROM '%s' WHERE n < 200 ORDER BY k DESC",
		"SELECT n - 5 AS n FROM '%s' LIMIT 200 OFFSET 5",
	} {
		t.Exec(t, "DROP TABLE IF EXISTS t")
		for threads := range 4 {
			t.load(50, strings.Replace(query, "%s", path, 1), with{Limit: 50}, sluice.Threads(1+threads))
		}
		t.wantNumbers(200, 1)
	}
}

func lostCommits(t trial) {
	if strings.HasPrefix(t.URL, "sqlite:") {
		t.Skip("a file has no connection to cut")
	}
	query, commits := all(t.file("a.csv", 0, rows)), 0
	cuts := map[int]dbtest.Cut{1: dbtest.CutAfter, 3: dbtest.CutBefore, 5: dbtest.CutAfter, 6: dbtest.CutAfter}
	target := fixture.Must(t.newTarget(dbtest.Proxy(t, t.URL, func(isCommit bool) dbtest.Cut {
		if !isCommit {
			return dbtest.NoCut
		}
		commits++
		return cuts[commits%100]
	})))
	if r := t.load(rows, query, with{Target: target}); r.Retries != 4 || r.RowsSent <= rows {
		t.Errorf("got %+v", r)
	}
	t.wantNumbers(rows, 1)
	commits = 100
	t.refuse(query, with{Target: target, NoProgress: true}, "reply to a commit was lost", "rows 1 to")
}
