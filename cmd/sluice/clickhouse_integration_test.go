//go:build integration

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/testserver/clickhousetest"
)

func TestClickHouse(t *testing.T) {
	s := clickhousetest.Engine(t)
	s.Exec(t, "CREATE TABLE shop.releases (version LowCardinality(String), stable Bool, build UInt16, day Date, at DateTime('Europe/Paris'), "+
		"price Decimal(9, 2), hits UInt64, kind Enum8('1' = 2, '2' = 1), closed Nullable(Date)) ENGINE = MergeTree ORDER BY build")
	scripts(t, "testdata/clickhouse", "URL="+s.URL())
	t.Cleanup(func() { // the scripts run after this function
		s.Want(t, "SELECT * FROM shop.releases", `1.10|true|7|2024-01-02|2024-07-01 12:00:00|1.1|18446744073709551615|1|\N`+"\n"+
			`2|false|8|2024-01-03|2024-01-01 12:00:00|2|0|2|\N`)
		s.Want(t, "SELECT * FROM shop.sales", "north|AIR|12|10.5|2019-04-14|[]\n"+`north|\N|40|7|2022-01-08|[]`)
	})
}

// A clickHouseChaos kills loads, loses and delays their statements and the replies, and restarts the server.
type clickHouseChaos struct {
	*chaos
	server           clickhousetest.Server
	hasTokens        bool
	faults, answered int
	passing          sync.RWMutex // which each request holds for reading until the server has replied
}

// TestChaosOfClickHouse answers for the user where a job stops, as it often does on the old server.
func TestChaosOfClickHouse(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) clickhousetest.Server{"Engine": clickhousetest.Engine, "Debian": clickhousetest.Debian} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &clickHouseChaos{server: start(t), hasTokens: name == "Engine", chaos: &chaos{
				T: t, folder: t.TempDir(), rows: 20_000, random: rand.New(rand.NewPCG(1, 2)), cutter: rand.New(rand.NewPCG(3, 4)),
			}}
			c.url = c.server.Proxy(t, c.follow).URL()
			c.writeInputs()
			for jobs := 0; (c.kills < killsWanted(t) || jobs < 4) && !t.Failed(); jobs++ {
				c.finish(c.prepare(jobs))
			}
			t.Logf("%d kills, %d restarts, %d faults, %d doubts answered", c.kills, c.restarts, c.faults, c.answered)
			if min(c.restarts, c.faults) == 0 || c.hasTokens && c.answered > c.restarts || !c.hasTokens && c.answered == 0 {
				t.Error("some kind of fault never happened, or tokens did not settle a doubt")
			}
		})
	}
}

// prepare makes the table for the nth job. The old server has no constraints, so there a NULL makes a row bad.
func (c *clickHouseChaos) prepare(n int) chaosJob {
	jobs := slices.DeleteFunc(chaosJobs(c.rows), func(job chaosJob) bool { return job.flags != "" && job.flags != "--mode replace" })
	job := jobs[n%len(jobs)]
	table := "(id Int64, n Int32, CONSTRAINT c CHECK n < 2999) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id"
	switch {
	case !c.hasTokens:
		job.flags, table = "", "(id Int64, n UInt16) ENGINE = MergeTree ORDER BY id"
		job.query = strings.NewReplacer("id % 3000 AS", "nullif(id % 3000, 2999) AS", "max(id) % 3000 AS", "nullif(max(id) % 3000, 2999) AS",
			"CAST(n AS INT)", "nullif(CAST(n AS INT), 2999)").Replace(job.query)
	case job.flags == "":
		table += " SETTINGS non_replicated_deduplication_window = 1000"
	}
	c.server.Exec(c.T, "DROP TABLE IF EXISTS shop.t", "CREATE TABLE shop.t "+table)
	if job.flags != "" {
		c.server.Exec(c.T, "INSERT INTO shop.t VALUES (-1, 0)")
	}
	_ = os.Remove(filepath.Join(c.folder, "rejects"))
	return job
}

func (c *clickHouseChaos) follow(statement string) clickhousetest.Fault {
	fault := c.decide(statement)
	return func(w http.ResponseWriter, pass func() (int, []byte)) {
		c.passing.RLock()
		defer c.passing.RUnlock()
		fault(w, pass)
	}
}

// query waits for the requests that are late, or of a run that was killed.
func (c *clickHouseChaos) query(text string) string {
	c.passing.Lock()
	defer c.passing.Unlock()
	return c.server.Query(c.T, text)
}

func (c *clickHouseChaos) decide(statement string) clickhousetest.Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.messages--; c.messages == 0 {
		close(c.moment)
	}
	odds := 3
	switch {
	case strings.HasPrefix(statement, "SELECT"):
		odds = 50
	case !c.hasTokens:
		odds = 20
	case strings.HasPrefix(statement, "INSERT"):
		odds = 8
	}
	if c.cutter.IntN(odds) > 0 {
		return clickhousetest.None
	}
	c.faults++
	faults := []clickhousetest.Fault{clickhousetest.LoseRequest, clickhousetest.LoseReply}
	if c.hasTokens { // or else no user could tell what has arrived
		faults = append(faults, clickhousetest.Delay)
	}
	return faults[c.cutter.IntN(len(faults))]
}

// finish runs a job until it ends. Meanwhile a replaced table has its old row or all the new ones.
func (c *clickHouseChaos) finish(job chaosJob) {
	const all = "SELECT id, n FROM shop.t"
	var answer string
	for tries := 0; !c.Failed(); tries++ {
		message, ended := c.run(job, answer, tries < 4 && answer == "")
		if ended && message == "" {
			break
		} else if strings.Contains(message, "pass that number as --arrived") {
			answer = c.answer(job)
		} else if answer = ""; ended && !strings.Contains(message, "gave up after retrying for 2s") {
			c.Fatalf("%s %s: %s", job.flags, job.query, message)
		}
		if rows := c.server.Query(c.T, all); job.flags != "" && rows != "-1|0" {
			c.checkTable(job, rows)
		}
	}
	c.checkTable(job, c.query(all))
	c.checkRejects(job)
	files, err := filepath.Glob(filepath.Join(c.folder, "progress", "*.progress"))
	c.must(err)
	for _, file := range append(files, filepath.Join(c.folder, "report")) {
		if bytes.Contains(must(os.ReadFile(file)), []byte(clickhousetest.Password)) {
			c.Errorf("the password is in %s", file)
		}
	}
}

// answer deletes what a packet in doubt has left in some partitions, or else counts it.
func (c *clickHouseChaos) answer(job chaosJob) string {
	c.answered++
	var report bridge.Report
	c.must(json.Unmarshal(must(os.ReadFile(filepath.Join(c.folder, "report"))), &report))
	table := "shop.t"
	if job.flags != "" {
		table = "shop." + c.server.Query(c.T, "SELECT name FROM system.tables WHERE name LIKE 'sluice_stage%' ORDER BY total_rows DESC LIMIT 1")
	}
	if c.hasTokens {
		c.server.Exec(c.T, fmt.Sprintf("ALTER TABLE %s DELETE WHERE id IN (SELECT id FROM %[1]s ORDER BY id OFFSET %d) "+
			"SETTINGS mutations_sync = 1, allow_nondeterministic_mutations = 1", table, report.JobLoaded))
	}
	return fmt.Sprint("--arrived ", must(strconv.ParseInt(c.query("SELECT count() FROM "+table), 10, 64))-report.JobLoaded)
}

// run starts a job's command, and perhaps kills it or the server. It returns the message of a failure.
func (c *clickHouseChaos) run(job chaosJob, answer string, kill bool) (message string, ended bool) {
	pace := []string{"--memory 16MB", fmt.Sprint("--threads 3 --rate ", 2*c.rows), fmt.Sprint("--rate ", 3*c.rows)}[c.random.IntN(3)]
	flags := fmt.Sprintf("load --to %s --table t --progress-dir progress --report report --max-rejects 1000 --rejects rejects %s %s %s",
		c.url, job.flags, pace, answer)
	var output strings.Builder
	command := exec.Command("sluice", append(strings.Fields(flags), job.query)...)
	command.Dir, command.Stderr = c.folder, &output
	moment, delay := make(chan struct{}), time.Duration(c.random.IntN(5000))*time.Microsecond
	c.mu.Lock()
	c.moment, c.messages = moment, 5+c.random.IntN(40)
	c.mu.Unlock()
	c.must(command.Start())
	done := make(chan error, 1)
	go func() { done <- command.Wait() }()
	var err error
	select {
	case err = <-done:
	case <-moment:
		time.Sleep(delay)
		if c.restarts < (c.kills+9)/10 {
			c.server.Restart()
			c.restarts++
		} else if kill {
			_ = command.Process.Kill() // it may have ended
		}
		err = <-done
	}
	switch {
	case strings.Contains(output.String(), clickhousetest.Password):
		c.Fatalf("the password is in %s", &output)
	case command.ProcessState.ExitCode() < 0:
		c.kills++
		return "", false
	case err != nil:
		return output.String(), true
	}
	return "", true
}
