package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
)

const topicPartitions, topicUsers = 3, 300

// A topicJob is a load of records such as {"id":307,"who":7}. Its table has a row for each user, or can be grouped to that.
type topicJob struct {
	name, flags, query, check string
	outcome                   func(userTotals) string
}

// userTotals are those of a user's committed records.
type userTotals struct{ count, sum, last int }

func countAndSum(u userTotals) string { return fmt.Sprint(u.count, "|", u.sum) }

var topicJobs = []topicJob{
	{"append", "", "SELECT who, id FROM topic", "SELECT count(*), sum(id) FROM t GROUP BY who ORDER BY who", countAndSum},
	{"upsert", "--mode upsert --key who", "SELECT who, id FROM topic", "SELECT id FROM t ORDER BY who",
		func(u userTotals) string { return fmt.Sprint(u.last) }},
	{"state", "--mode upsert --key who --state state", "SELECT who, count(*) AS n, sum(id) AS total FROM topic GROUP BY who",
		"SELECT n, total FROM t ORDER BY who", countAndSum},
}

// produceUntil has a first batch written before it returns. It goes on with transactions,
// of which it aborts a third, and with records outside them, until stop is called.
func produceUntil(t *testing.T, c *kafkatest.Cluster) (stop func() [topicUsers]userTotals) {
	var totals [topicUsers]userTotals
	random, next := rand.New(rand.NewPCG(5, 6)), 0
	transactional := c.NewClient(kgo.TransactionalID("chaos"), kgo.TransactionTimeout(10*time.Minute))
	write := func(client *kgo.Client, n int, counts bool) {
		var records []*kgo.Record
		for range n {
			who := next % topicUsers
			records = append(records, &kgo.Record{Partition: int32(who % topicPartitions), Value: fmt.Appendf(nil, `{"id":%d,"who":%d}`, next, who)})
			if u := &totals[who]; counts {
				*u = userTotals{u.count + 1, u.sum + next, next}
			}
			next++
		}
		if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
	}
	write(c.Client, 5000, true)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			commits := random.IntN(3) > 0
			err := transactional.BeginTransaction()
			write(transactional, 1+random.IntN(150), commits)
			write(c.Client, 1+random.IntN(30), true)
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
			if err = cmp.Or(err, transactional.EndTransaction(t.Context(), kgo.TransactionEndTry(commits))); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}
	}()
	stop = func() [topicUsers]userTotals {
		cancel()
		<-ended
		return totals
	}
	t.Cleanup(func() { stop() })
	return stop
}

type sqlServer interface {
	Exec(t testing.TB, statements ...string)
	Query(t testing.TB, query string) string
}

// killTopicLoads kills each job so many times, and requires it to end with each committed record once.
func killTopicLoads(t *testing.T, url string, db sqlServer, jobs []topicJob, kills int) {
	for _, job := range jobs {
		t.Run(job.name, func(t *testing.T) {
			c, folder, random := kafkatest.Start(t, topicPartitions), t.TempDir(), rand.New(rand.NewPCG(7, 8))
			db.Exec(t, "DROP TABLE IF EXISTS t")
			stop := produceUntil(t, c)
			run := func(life time.Duration, pace string) (isKilled bool) {
				ctx, cancel := context.WithTimeout(t.Context(), life)
				defer cancel()
				flags := fmt.Sprintf("load --to %s --table t --create --source topic=%s %s %s", url, c.URL(), job.flags, pace)
				var output bytes.Buffer
				command := exec.CommandContext(ctx, "sluice", append(strings.Fields(flags), job.query)...)
				command.Dir, command.Stderr, command.Env = folder, &output, append(command.Environ(), "XDG_STATE_HOME="+folder)
				err := command.Run()
				if err != nil && command.ProcessState.ExitCode() > 0 {
					t.Fatalf("%s: %v\n%s", flags, err, &output)
				}
				return err != nil
			}
			// A life is random up to a span, which follows how long runs take. A rate makes for small commits.
			span, killed, finished := 200*time.Millisecond, 0, 0
			for killed < kills {
				pace := []string{"", "--threads 3", "--rate 20000", "--rate 4000 --connections 3"}[random.IntN(4)]
				if run(time.Duration((0.1+random.Float64())*float64(span)), pace) {
					killed, span = killed+1, span*11/10
				} else {
					finished, span = finished+1, span*2/3
				}
				if random.IntN(10) == 0 {
					c.ShufflePartitionLeaders()
				}
			}
			var want []string
			for _, totals := range stop() {
				want = append(want, job.outcome(totals))
			}
			run(time.Minute, "")
			if got := strings.Fields(db.Query(t, job.check)); !slices.Equal(got, want) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			t.Logf("%d runs were killed and %d finished", killed, finished)
		})
	}
}

func TestKilledLoadsOfATopic(t *testing.T) {
	db := dbtest.SQLite(t)
	killTopicLoads(t, db.URL, db, topicJobs, 4)
}

func TestATopicsLoadStoresAndShowsNoPassword(t *testing.T) {
	const password = "pass-of-ann"
	c, folder := kafkatest.Start(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", password)), t.TempDir()
	c.Client = c.NewClient(kgo.SASL(plain.Auth{User: "ann", Pass: password}.AsMechanism()))
	c.Produce(kafkatest.Values(0, `{"id":1}`, "oops", `{"id":2}`)...)
	var said []byte
	for _, line := range []string{
		"load --to sqlite:db --create --state s --report report --max-rejects 1 --rejects rejects --source t=" + c.URL() + "?prefix=a.b FROM/**/t",
		"status --to sqlite:db --table events",
	} {
		command := exec.CommandContext(t.Context(), "sluice", strings.Fields(line)...)
		command.Dir = folder
		command.Env = append(command.Environ(), "KAFKA_SECURITY_PROTOCOL=SASL_PLAINTEXT", "KAFKA_SASL_USERNAME=ann", "KAFKA_SASL_PASSWORD="+password)
		output, _ := command.CombinedOutput()
		said = append(said, output...)
	}
	for _, want := range []string{"loaded 2 rows into events", "up to the offsets [3]"} {
		if !bytes.Contains(said, []byte(want)) {
			t.Errorf("%q is not in %s", want, said)
		}
	}
	for _, file := range slices.Concat(must(filepath.Glob(folder+"/[dr]*")), must(filepath.Glob(folder+"/s/*"))) {
		said = append(said, must(os.ReadFile(file))...)
	}
	if bytes.Contains(said, []byte(password)) {
		t.Error("the password is in the output or in a file")
	}
}

func TestATopicGivesItsTableOnlyAWholeName(t *testing.T) {
	for path, want := range map[string]string{"kafka://b/orders?registry=http://r:8081": "orders", "kafka://b/shop.orders": ""} {
		if got, _ := new(loadFlags).tableFor(path); got != want {
			t.Errorf("%s gives the table %q, want %q", path, got, want)
		}
	}
}
