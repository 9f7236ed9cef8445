package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// A chaosJob is a load, and the rows that it has to end with.
type chaosJob struct {
	flags, query string
	// outcome gives the table's row for an id of the input, or "" if that is rejected.
	outcome func(id int) string
}

// deleted is the outcome of an id whose key the table must not have.
const deleted = "deleted"

func chaosJobs(rows int) []chaosJob {
	const groups = 5000
	row := func(id, n int, isGood bool) string {
		if !isGood {
			return ""
		}
		return fmt.Sprintf("%d|%d", id, n)
	}
	// A row is bad by its CHECK, by a cast, or as a line of CSV.
	checked := func(id int) string { return row(id, id%3000, id%3000 != 2999) }
	// The versions of a key come in an order of its own, and some of them delete it.
	versions := rows / groups
	changes := fmt.Sprintf("SELECT id %% %d AS id, (id // %[1]d + id %% %[1]d) %% %d AS n, id %% 3 = 0 AS gone FROM 'rows.parquet'", groups, versions)
	changed := func(id int) string {
		key := id % groups
		if newest := key + groups*(versions-1-key%versions); newest%3 == 0 {
			return deleted
		}
		return row(key, versions-1, true)
	}
	return []chaosJob{
		{"--mode upsert --key id --newest-by n --delete-if gone", changes, changed},
		{"--mode replace --replace-where id>=-1", "SELECT id, id % 3000 AS n FROM 'rows.parquet'", checked},
		{"", "SELECT id, id % 3000 AS n FROM 'rows.parquet'", checked},
		{"", "SELECT id, CAST(n AS INT) AS n FROM 'rows.csv'", func(id int) string {
			return row(id, id%3000, id%3000 != 2999 && id%1700 != 1699 && id%2300 != 2299)
		}},
		{"", "SELECT id, max(id) % 3000 AS n FROM 'rows.parquet' GROUP BY id HAVING sum(id / 3) >= 0", checked},
		{"--mode replace", "SELECT id, id % 3000 AS n FROM 'rows.parquet'", checked},
		{"--mode upsert --key id", fmt.Sprintf("SELECT id %% %d AS id, id // %[1]d AS n FROM 'rows.parquet'", groups),
			func(id int) string { return row(id%groups, rows/groups-1, true) }},
	}
}

// A chaos kills loads at random moments and runs them again. If there is a server,
// it also cuts their connections and restarts that.
type chaos struct {
	*testing.T
	dbtest.Database
	folder, url string
	rows        int
	random      *rand.Rand
	kills       int
	restarts    int

	mu       sync.Mutex // of the rest, which the proxy uses
	cutter   *rand.Rand
	cuts     map[dbtest.Cut]int // at a COMMIT
	messages int                // until moment is signalled
	moment   chan struct{}
}

func runChaos(t *testing.T, db dbtest.Database, rows, kills int) {
	c := &chaos{
		T: t, Database: db, folder: t.TempDir(), url: db.URL, rows: rows, cuts: map[dbtest.Cut]int{},
		random: rand.New(rand.NewPCG(1, 2)), cutter: rand.New(rand.NewPCG(3, 4)),
	}
	if c.hasServer() {
		c.url = dbtest.Proxy(t, db.URL, c.decide)
	}
	c.writeInputs()
	jobs, done := chaosJobs(rows), 0
	for ; (c.kills < kills || done < len(jobs)) && !t.Failed(); done++ {
		job := jobs[done%len(jobs)]
		c.Exec(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (id bigint, n int CHECK (n < 2999))")
		switch {
		case strings.Contains(job.flags, "upsert"): // the others have no key that would refuse a doubled row
			c.Exec(t, "CREATE UNIQUE INDEX by_id ON t (id)")
		case strings.Contains(job.flags, "replace"):
			c.Exec(t, "INSERT INTO t VALUES (-1, 0)")
		}
		if strings.Contains(job.flags, "replace-where") {
			c.Exec(t, "INSERT INTO t VALUES (-2, 0)")
		}
		_ = os.Remove(filepath.Join(c.folder, "rejects"))
		for tries := 0; !c.run(job, tries < 2+kills/25); tries++ {
			if got := c.Query(t, "SELECT count(*) FROM t WHERE id <> -2"); strings.Contains(job.flags, "replace") && got != "1" {
				c.checkTable(job, c.Query(t, allRows))
			}
		}
		c.check(job)
	}
	t.Logf("%d jobs, %d kills, %d restarts, %d cuts before COMMIT and %d after",
		done, c.kills, c.restarts, c.cuts[dbtest.CutBefore], c.cuts[dbtest.CutAfter])
	if c.hasServer() && min(c.restarts, c.cuts[dbtest.CutBefore], c.cuts[dbtest.CutAfter]) == 0 {
		t.Error("some kind of fault never happened")
	}
}

func (c *chaos) hasServer() bool { return !strings.HasPrefix(c.URL, "sqlite:") }

func (c *chaos) writeInputs() {
	type record struct {
		ID int64 `parquet:"id"`
	}
	records, text := make([]record, c.rows), []byte("id,n\n0,0\n")
	for id := 1; id < c.rows; id++ {
		switch records[id].ID = int64(id); {
		case id%1700 == 1699:
			text = fmt.Appendf(text, "%d,x\n", id)
		case id%2300 == 2299:
			text = fmt.Appendf(text, "%d,1,2\n", id)
		default:
			text = fmt.Appendf(text, "%d,%d\n", id, id%3000)
		}
	}
	c.must(os.WriteFile(filepath.Join(c.folder, "rows.csv"), text, 0o644))
	c.must(parquet.WriteFile(filepath.Join(c.folder, "rows.parquet"), records, parquet.MaxRowsPerRowGroup(int64(c.rows/3))))
}

func (c *chaos) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *chaos) decide(isCommit bool) dbtest.Cut {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages--
	if c.messages == 0 {
		close(c.moment)
	}
	if isCommit && c.cutter.IntN(4) == 0 {
		cut := dbtest.CutBefore + dbtest.Cut(c.cutter.IntN(2))
		c.cuts[cut]++
		return cut
	} else if c.cutter.IntN(2000) == 0 {
		return dbtest.CutBefore
	}
	return dbtest.NoCut
}

// nextMoment is some time from now, or else just after some message to the server.
func (c *chaos) nextMoment() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	moment := make(chan struct{})
	c.moment, c.messages = moment, 0
	if c.hasServer() && c.random.IntN(4) > 0 {
		c.messages = 1 + c.random.IntN(250)
	} else {
		time.AfterFunc(time.Duration(c.random.IntN(250_000))*time.Microsecond, func() { close(moment) })
	}
	return moment
}

// run starts a job's command, perhaps kills it, and reports whether it got to its end.
func (c *chaos) run(job chaosJob, kill bool) (finished bool) {
	pace := []string{"--memory 16MB", "--memory 16MB --connections 3", fmt.Sprint("--threads 3 --rate ", 2*c.rows), "--threads 2"}
	flags := fmt.Sprintf("load --to %s --table t --max-rejects 1000 --rejects rejects %s %s",
		c.url, job.flags, pace[c.random.IntN(len(pace))])
	var output bytes.Buffer
	command := exec.Command("sluice", append(strings.Fields(flags), job.query)...)
	command.Dir, command.Stderr = c.folder, &output
	moment, delay := c.nextMoment(), time.Duration(c.random.IntN(2000))*time.Microsecond
	c.must(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	var err error
	select {
	case err = <-ended:
	case <-moment:
		time.Sleep(delay)
		if c.hasServer() && c.restarts < (c.kills+9)/10 {
			c.Restart()
			c.restarts++
		} else if kill {
			_ = command.Process.Kill() // it may have ended
		}
		err = <-ended
	}
	switch message := output.String(); {
	case strings.Contains(message, dbtest.Password):
		c.Fatalf("the password is in %s", message)
	case command.ProcessState.ExitCode() < 0:
		c.kills++
	case err != nil && !strings.Contains(message, "gave up after retrying for 2s"): // a restart before the first connection
		c.Fatalf("%s %s: %v\n%s", flags, job.query, err, message)
	}
	return err == nil
}

const allRows = "SELECT id, n FROM t"

// check requires each row of the input to be in the table or in the rejects, once.
func (c *chaos) check(job chaosJob) {
	c.checkTable(job, c.Query(c, allRows))
	c.checkRejects(job)
}

func (c *chaos) checkTable(job chaosJob, table string) {
	var want []string
	for id := range c.rows {
		if row := job.outcome(id); row != "" && row != deleted {
			want = append(want, row)
		}
	}
	if strings.Contains(job.flags, "replace-where") {
		want = append(want, "-2|0")
	}
	got := strings.Split(table, "\n")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, slices.Compact(want)) {
		c.Errorf("%s %s: the table has the wrong rows, %d of them", job.flags, job.query, len(got))
	}
}

// checkRejects is for a run that has ended by itself: a replacement that starts again writes its lines anew.
func (c *chaos) checkRejects(job chaosJob) {
	var wantRejected, rejected []int
	for id := range c.rows {
		if job.outcome(id) == "" {
			wantRejected = append(wantRejected, id+1)
		}
	}
	text, err := os.ReadFile(filepath.Join(c.folder, "rejects"))
	c.must(err)
	for line := range bytes.Lines(text) {
		var reject struct{ Row int }
		c.must(json.Unmarshal(line, &reject))
		rejected = append(rejected, reject.Row)
	}
	if !slices.Equal(rejected, wantRejected) {
		c.Errorf("%s %s: rejected rows %v, want %v", job.flags, job.query, rejected, wantRejected)
	}
}

func TestKilledLoadsOfSQLite(t *testing.T) { runChaos(t, dbtest.SQLite(t), 10_000, 5) }

func TestInterruptedLoadSaysHowToGoOn(t *testing.T) {
	c := &chaos{T: t, Database: dbtest.SQLite(t), folder: t.TempDir(), rows: 3000}
	c.writeInputs()
	c.Exec(t, "CREATE TABLE t (id int)")
	load := func(flags ...string) *exec.Cmd {
		command := exec.Command("sluice", append([]string{"load", "--to", c.URL, "--table", "t", "SELECT id FROM 'rows.parquet'"}, flags...)...)
		command.Dir = c.folder
		return command
	}
	var output bytes.Buffer
	slow := load("--rate", "10")
	slow.Stderr = &output
	c.must(slow.Start())
	for begun := time.Now(); c.Query(t, "SELECT count(*) FROM t") == "0" && time.Since(begun) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	c.must(slow.Process.Signal(os.Interrupt))
	_ = slow.Wait()
	if slow.ProcessState.ExitCode() != failedJob || !strings.Contains(output.String(), "run the same command again") {
		t.Errorf("got %v:\n%s", slow.ProcessState, &output)
	}
	c.must(load().Run())
	c.Want(t, "SELECT count(*), count(DISTINCT id) FROM t", "3000|3000")
}
