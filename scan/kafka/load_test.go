package kafka_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
)

// A job loads a compacted topic of one partition into a table of SQLite.
type job struct {
	*kafkatest.Cluster
	dbtest.Database
	t          *testing.T
	to         bridge.Destination
	query      string
	parameters string
}

func newJob(t *testing.T, query string) *job {
	j := &job{Cluster: kafkatest.Start(t, 1), Database: dbtest.SQLite(t), t: t, query: query}
	j.Must(j.DeleteTopic(kafkatest.Topic))
	j.Must(j.CreateTopic(kafkatest.Topic, 1, map[string]string{"cleanup.policy": "compact"}))
	j.to = bridge.Destination{Target: must(sqlite.New(strings.TrimPrefix(j.Database.URL, "sqlite:"))), Table: "t", Create: true}
	return j
}

// run loads at most so many rows, or all for 0.
func (j *job) run(limit int64, options ...sluice.Option) error {
	j.to.Limit = limit
	_, err := sluice.Load(j.t.Context(), j.query, j.to, with(j.Cluster.URL()+j.parameters, options...)...)
	return err
}

func (j *job) wantIDs(ids string) {
	j.t.Helper()
	j.Want(j.t, "SELECT group_concat(id, ' ') FROM (SELECT id FROM t ORDER BY rowid)", ids)
}

// supersede has compaction remove the records of some keys.
func (j *job) supersede(keys ...int) {
	for _, key := range keys {
		j.Produce(&kgo.Record{Key: fmt.Append(nil, key), Value: fmt.Appendf(nil, `{"id":%d}`, 100+key)})
	}
	j.Produce(ids(0, 999, 1000)...) // since the last batch is left alone
	j.Compact()
}

func TestLoadsGoOnFromTheirOffsets(t *testing.T) {
	j := newJob(t, "SELECT id FROM topic")
	j.Produce(ids(0, 0, 3)...)
	j.Must(j.run(0))
	j.Must(j.run(0))
	j.Must(j.DeleteRecords(kafkatest.Topic, 0, 3))
	j.Must(j.run(0))
	j.Produce(ids(0, 3, 5)...)
	j.Must(j.run(0))
	j.wantIDs("0 1 2 3 4")

	j.Produce(ids(0, 5, 8)...)
	j.Must(j.DeleteRecords(kafkatest.Topic, 0, 6))
	wantError(t, j.run(0), "offsets 5 to 5 of partition 0")
	j.parameters = "?lost=skip"
	j.Must(j.run(0))
	j.parameters = ""
	j.Must(j.run(0))
	j.wantIDs("0 1 2 3 4 6 7")
}

func TestAResumedLoadIsExactAfterCompaction(t *testing.T) {
	j := newJob(t, "SELECT id FROM topic WHERE id <> 2")
	j.Produce(ids(0, 0, 8)...)
	j.Must(j.run(3))
	j.supersede(1, 3, 5)
	j.Must(j.run(0))
	j.wantIDs("0 1 3 4 6 7 101 103 105 999")
}

func TestAResumedLoadNeedsNoRecordThatItHasHad(t *testing.T) {
	j := newJob(t, "SELECT id FROM topic")
	j.Produce(ids(0, 0, 70_000)...)
	for _, limit := range []int64{1 << 15, 1, 20_000} {
		j.Must(j.run(limit))
		var loaded int64
		j.Must(j.DB.QueryRow("SELECT count(*) FROM t").Scan(&loaded))
		j.Must(j.DeleteRecords(kafkatest.Topic, 0, loaded))
	}
	j.Must(j.DeleteRecords(kafkatest.Topic, 0, 69_000))
	if err := j.run(0); !strings.Contains(fmt.Sprint(err), "offsets 52769 to 68999") { // unless the next window was the quicker
		wantError(t, err, "offsets 65536 to 68999")
		wantError(t, err, "earlier offsets may be lost too")
	}
	j.parameters = "?lost=skip"
	var told string
	j.Must(j.run(0, sluice.Notify(func(notice string) { told = notice })))
	if !strings.Contains(told, "going on at offset 69000") {
		t.Errorf("the loss was told as %q", told)
	}
	j.Want(t, "SELECT count(*), count(DISTINCT id), max(id) FROM t", "53769|53769|69999")
}

func TestBadRowsAreRejectedOnceAcrossRuns(t *testing.T) {
	j := newJob(t, "SELECT CAST(id AS TINYINT) AS id FROM topic")
	j.to.MaxRejects, j.to.Rejects = 4, filepath.Join(t.TempDir(), "rejects")
	j.Produce(kafkatest.Values(0, "x", `{"id":1}`, `{"id":300}`, "y", `{"id":2}`, `{"id":3}`, "z")...)
	for range 8 {
		j.Must(j.run(1))
	}
	j.wantIDs("1 2 3")
}

// A record may become several rows here, so a load can only count those.
func TestAResumedUnnestStopsRatherThanLoseRows(t *testing.T) {
	const query = "SELECT unnest([id, -id]) AS id FROM topic"
	start := func() *job {
		j := newJob(t, query)
		j.Produce(ids(0, 1, 5)...)
		j.Must(j.run(3))
		return j
	}
	j := start()
	j.supersede(3)
	j.Must(j.run(0))
	j.wantIDs("1 -1 2 -2 4 -4 103 -103 999 -999")

	j = start()
	j.supersede(1)
	wantError(t, j.run(0), "the rows are not those that the job's earlier run had")
	j.wantIDs("1 -1 2")

	j = start()
	j.Produce(ids(0, 5, 6)...)
	j.Must(j.DeleteRecords(kafkatest.Topic, 0, 4))
	j.parameters = "?lost=skip"
	j.Must(j.run(0))
	j.wantIDs("1 -1 2 5 -5")
}

func TestColumnsOfTextGetValuesAsWritten(t *testing.T) {
	j := newJob(t, "SELECT at, price, _offset FROM topic")
	j.to.Create = false
	j.Exec(t, "CREATE TABLE t (at text, price text, _offset text)")
	for range 2 {
		j.Produce(kafkatest.Values(0, `{"at":"2026-01-02T03:04:05Z","price":1.10}`)...)
		j.Must(j.run(0))
	}
	j.Want(t, "SELECT * FROM t", "2026-01-02T03:04:05Z|1.10|0\n2026-01-02T03:04:05Z|1.10|1")
}

func TestAStrayRecordChangesNoTypeOfAJob(t *testing.T) {
	plain := newJob(t, "SELECT id + 0 AS id, old FROM topic")
	grouped := newJob(t, "SELECT id + 0 AS id, count(old) AS n FROM topic GROUP BY 1")
	grouped.to.Mode, grouped.to.Key = bridge.Upsert, []string{"id"}
	for j, options := range map[*job][]sluice.Option{plain: nil, grouped: {sluice.State(filepath.Join(t.TempDir(), "state"))}} {
		j.to.MaxRejects, j.to.Rejects = 1, filepath.Join(t.TempDir(), "rejects")
		j.Produce(kafkatest.Values(0, `{"id":1,"old":true}`)...)
		j.Must(j.run(0, options...))
		j.Must(j.DeleteRecords(kafkatest.Topic, 0, 1))
		j.Produce(kafkatest.Values(0, `{"id":"two"}`, `{"id":3}`)...)
		j.Must(j.run(0, options...))
		j.Produce(kafkatest.Values(0, `{"id":4}`)...)
		j.Must(j.run(0, options...))
		j.wantIDs("1 3 4")
	}
}

func TestAWiderNumberIsABadRowWhereItWouldChangeTheAnswer(t *testing.T) {
	for query, hasState := range map[string]bool{"SELECT id // 1 AS id FROM topic": false, "SELECT id FROM topic GROUP BY id": true} {
		j := newJob(t, query)
		var options []sluice.Option
		if hasState {
			options = append(options, sluice.State(filepath.Join(t.TempDir(), "state")))
		}
		j.Produce(ids(0, 1, 2)...)
		j.Must(j.run(0, options...))
		j.Produce(kafkatest.Values(0, `{"id":2.5}`, `{"id":3}`)...)
		wantError(t, j.run(0, options...), "partition 0, offset 1", "2.5")
		j.to.MaxRejects, j.to.Rejects = 1, filepath.Join(t.TempDir(), "rejects")
		j.Must(j.run(0, options...))
		j.Produce(ids(0, 4, 5)...)
		j.Must(j.run(0, options...))
		j.wantIDs("1 3 4")
	}
}

func TestTombstonesCanDeleteTheirKeys(t *testing.T) {
	j := newJob(t, "SELECT _key, id, _tombstone FROM topic")
	j.to.Mode, j.to.Key, j.to.DeleteIf = bridge.Upsert, []string{"_key"}, "_tombstone"
	j.Produce(ids(0, 0, 3)...)
	j.Must(j.run(0))
	j.Produce(&kgo.Record{Key: []byte("1")})
	j.Must(j.run(0))
	j.wantIDs("0 2")
}

func TestAStateOutlastsRetention(t *testing.T) {
	c, state := kafkatest.Start(t, 2), sluice.State(filepath.Join(t.TempDir(), "state"))
	const query = "SELECT count(*) AS n, sum(id) AS total FROM topic"
	c.Produce(ids(0, 0, 4)...)
	want(t, answer(t, c.URL(), query, state), "4,6")
	c.Must(c.DeleteRecords(kafkatest.Topic, 0, 4))
	want(t, answer(t, c.URL(), query, state, sluice.EmitAll()), "4,6")
	c.Produce(ids(1, 4, 6)...)
	want(t, answer(t, c.URL(), query, state), "6,15")

	c.Must(c.DeleteTopic(kafkatest.Topic))
	c.Must(c.CreateTopic(kafkatest.Topic, 2, nil))
	c.Client = c.NewClient()
	c.Produce(ids(0, 0, 9)...)
	wantError(t, answer(t, c.URL(), query, state), "made anew")
}
