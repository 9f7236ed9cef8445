//go:build unix

package loadtest

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

type with = bridge.Destination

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
	copies.Wait()
	if reports[0].AlreadyLoaded == reports[1].AlreadyLoaded || reports[0].Fault != nil || reports[1].Fault != nil {
		t.Errorf("got %+v, want no fault, and just one already loaded", reports)
	}
	t.wantNumbers(rows, 1)

	for i := range reports {
		copies.Go(func() {
			reports[i], _ = t.try(query, with{RowsPerSecond: 5 * rows, Mode: bridge.Replace, NoProgress: true})
		})
	}
	copies.Wait()
	if reports[0].Fault != nil || reports[1].Fault != nil {
		t.Errorf("got %+v, want no fault", reports)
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
		token = r.Token
		if (token == "") != (i == 4) || r.RowsRead != r.RowsSkipped+r.RowsLoaded || i == 4 && r.RowsRead != rows/4 {
			t.Fatalf("chunk %d: got %+v, want counts that add up, and a token until the last", i, r)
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

	// The token of a finished replacement starts no other.
	replacing := with{Mode: bridge.Replace, Limit: rows - 1}
	replacing.Token = t.load(rows-1, query, replacing).Token
	t.load(1, query, replacing)
	t.load(0, query, replacing)
}

func noProgress(t trial) {
	query := all(t.file("a.csv", 0, rows))
	token := t.load(100, query, with{NoProgress: true, Limit: 100}).Token
	t.load(rows-100, query, with{NoProgress: true, Token: token})
	t.load(rows, query, with{ProgressTable: "child"})
	t.load(0, query, with{ProgressTable: "child"})
	t.wantNumbers(rows, 2)

	few := all(t.file("b.csv", 0, 10))
	t.load(10, few, with{Mode: bridge.Replace, NoProgress: true})
	t.load(10, few, with{Mode: bridge.Replace, NoProgress: true, ProgressTable: "child"})
	t.load(rows, query, with{ProgressTable: "child"})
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
		t.Errorf("got %+v, want 4 retries that send rows again", r)
	}
	t.wantNumbers(rows, 1)
	commits = 100
	t.refuse(query, with{Target: target, NoProgress: true}, "reply to a commit was lost", "rows 1 to")
}
