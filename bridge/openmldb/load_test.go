package openmldb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
)

func TestURLs(t *testing.T) {
	for _, url := range []string{
		"openmldb://u:hush@h/db", "openmldb://u:hush@h:1", "openmldb://u:hush@/db", "openmldb://u:hush@h:1/db?zk=z:2", "openmldb://u:hush/x@h:1/db",
		"openmldb://u:1/hush@h:1/db", "openmldb://u:1#hush@h:1/db", "openmldb://u:hush%@h:1/db", "openmldb:///db?zk=z:2&zkCert=a:b&hush",
		"openmldb:///db?zk=hush", "openmldb://h:1/db?method=hush", "openmldb://h:1/db?partSize=64MiB", "openmldb://h:1/db?timeout=hush", "mysql://h:1/db",
	} {
		if _, err := New(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got error %v, want one without the password", url, err)
		}
	}
	target, err := New("openmldb://u:hush@/db?zk=b:2,a:1&zkPath=/x/&zkCert=u:hush&method=put&partSize=1MiB&timeout=5s")
	must(t, err)
	same(t, "address", target.Promise().Address, "openmldb:a:1,b:2/x/db")
}

func TestLogin(t *testing.T) {
	j := newJob(t, "", 10)
	j.Cluster = standin.Start(t, standin.Options{User: "ann", Password: "p@ss"}, cards())
	j.aim("openmldb://ann:hush@" + j.NameServer + "/shop")
	_, err := j.run()
	wantText(t, err, "wrong user or password")
	same(t, "the password shows", strings.Contains(err.Error(), "hush"), false)
	j.aim("openmldb://ann:p%40ss@" + j.NameServer + "/shop")
	j.finish(cards())
	t.Setenv("OPENMLDB_PASSWORD", "p@ss")
	j.aim("openmldb://ann@" + j.NameServer + "/shop")
	same(t, "already loaded", j.finish(cards()).AlreadyLoaded, true)
}

func TestBulkLoadThenPut(t *testing.T) {
	j := newJob(t, "partSize=4KiB", 3000, cards())
	j.PacketBytes, j.limits.Memory, j.DryRun = 10_000, 100_000, true
	report, err := j.run()
	must(t, err)
	same(t, "a dry run", fmt.Sprint(report.RowsLoaded, j.Calls("BulkLoad")), "3000 0")
	j.DryRun = false
	j.Inject(func(call standin.Call) (none standin.Fault) {
		same(t, "a part is too large", call.Bytes > 4096, false)
		return none
	})
	report = j.finish(cards())
	same(t, "report", fmt.Sprint(report.RowsLoaded, report.Complete, len(report.Notices), j.Calls("Put")), "3000 true 0 0")
	same(t, "packets", int(report.Packets), j.Calls("BulkLoad"))
	same(t, "already loaded", j.finish(cards()).AlreadyLoaded, true)

	parts := j.Calls("BulkLoad")
	record, more := cardRows(50)
	j.Name, j.record, j.want = "another", record, append(j.want, more...)
	wantText(t, j.finish(cards()).Notices, "loading by Put, a row at a time, since the table already holds rows")
	same(t, "parts", j.Calls("BulkLoad"), parts)
}

func TestUnsafeTablesTakePut(t *testing.T) {
	aggregate := cards()
	aggregate.Database, aggregate.ID, aggregate.Base = preAggregates, 6, 5
	for reason, change := range map[string]func(*standin.Table){
		"crashes the tablet": func(t *standin.Table) { t.Indexes[1].Key = []string{"card"} },
		"on disk":            func(t *standin.Table) { t.OnDisk = true },
		"clustered":          func(t *standin.Table) { t.Indexes[0].Clustered = true },
		"compressed":         func(t *standin.Table) { t.Snappy = true },
		"pre-aggregation":    func(t *standin.Table) { t.ID = 7; aggregate.Base = 7 },
	} {
		table := cards()
		aggregate.Base = 99
		change(&table)
		j := newJob(t, "method=bulk", 50, table, aggregate)
		_, err := j.run()
		wantText(t, err, "method=bulk is refused", reason)
		j.aim("openmldb://" + j.NameServer + "/shop")
		wantText(t, j.finish(table).Notices, "loading by Put", reason)
		same(t, "parts", j.Calls("BulkLoad"), 0)
	}
}

func TestDefaults(t *testing.T) {
	table := cards()
	table.Columns[1].Name, table.Indexes[1].Key = "N", []string{"s", "N"}
	table.Columns = append(table.Columns,
		standin.Column{Name: "s", Type: "string", Default: new("x")}, standin.Column{Name: "d", Type: "date", Default: new("7931397")},
		standin.Column{Name: "f", Type: "float", Default: new("1.500000")}, standin.Column{Name: "b", Type: "bool", NotNull: true, Default: new("1")},
		standin.Column{Name: "none", Type: "varchar"})
	j := newJob(t, "", 20, table)
	for i := range j.want {
		j.want[i] += "|x|2021-07-05|1.5|true|NULL"
	}
	j.finish(table)
}

func TestAddedColumns(t *testing.T) {
	table := cards()
	table.Added, table.Columns = 2, append(table.Columns, standin.Column{Name: "s", Type: "string"}, standin.Column{Name: "a", Type: "array"})
	for _, method := range []string{"method=bulk", "method=put"} {
		newJob(t, method, 20, table).finish(table)
	}
	j := newJob(t, "", 0, table)
	j.record = recordOf(t, append(j.record.Schema().Fields(), arrow.Field{Name: "S", Type: arrow.BinaryTypes.String}), `[{"at": 1}]`)
	_, err := j.run()
	wantText(t, err, `column "s" was added`, "leave it out")
	table.Indexes[1].Key = []string{"s"}
	_, err = newJob(t, "", 20, table).run()
	wantText(t, err, `column "s" was added`, "drop its index")
}

func TestColumnOfTheNullType(t *testing.T) {
	for _, of := range []string{"bool", "date", "string", "double", "timestamp"} {
		table := cards()
		table.Columns = append(table.Columns, standin.Column{Name: "v", Type: of, Default: new("1")})
		j := newJob(t, "", 0, table)
		rows := fixture.Repeat(1, 1, fixture.Of("at", arrow.PrimitiveTypes.Int64, 5, 6), fixture.Of("v", arrow.Null, nil, nil))
		_, err := bridge.Load(t.Context(), bridge.FromStream(rows, bridge.Limits{}), j.Destination)
		must(t, err)
		sameRows(t, j.Rows(table.ID, 0), []string{"NULL|NULL|5|NULL", "NULL|NULL|6|NULL"})
	}
}

func TestRemadeIndex(t *testing.T) {
	for _, onDisk := range []bool{false, true} {
		table := cards()
		table.OnDisk, table.Indexes = onDisk, append(table.Indexes, standin.Index{Key: []string{"n"}, Remade: true})
		newJob(t, "", 20, table).finish(table) // the last index keeps its place

		table.Indexes[1].Remade, table.Indexes[2].Remade = true, false
		report, err := newJob(t, "", 20, table).run()
		wantText(t, err, "made again under another name", "restart")
		same(t, "loaded and in doubt", fmt.Sprint(report.RowsLoaded, report.RowsInDoubt), map[bool]string{false: "0 0", true: "0 1"}[onDisk])
	}
}

func TestRefusedBeforeAnyRow(t *testing.T) {
	dropIndex := func(onDisk bool) func(*job) {
		return func(j *job) {
			table := cards()
			table.OnDisk, table.Indexes = onDisk, slices.Insert(table.Indexes, 1, standin.Index{Key: []string{"n"}, Deleted: true})
			j.Cluster.Create(table)
		}
	}
	for fault, change := range map[string]func(*job){
		"make it with CREATE TABLE":  func(j *job) { j.Table, j.Destination.Create = "other", true },
		"only --mode append":         func(j *job) { j.Mode, j.Key = bridge.Upsert, []string{"n"} },
		"leaves out dropped indexes": dropIndex(false),
		"through ZooKeeper":          dropIndex(true),
		"code 300": func(j *job) {
			j.failOnce(1, func(c standin.Call) bool { return c.Method == "ShowTable" }, standin.Fault{Code: 300})
		},
		"code 1001": func(j *job) { j.aim("openmldb://" + j.Tablets[0] + "/shop") },
		`row 2, column "at": NULL cannot be the time of an index`: func(j *job) {
			j.record, j.PacketBytes = recordOf(t, j.record.Schema().Fields(), `[{"at": 1}, {"at": null}]`), 1
		},
	} {
		j := newJob(t, "", 10, cards())
		change(j)
		report, err := j.run()
		wantText(t, err, fault)
		same(t, fault+": rows and calls", fmt.Sprint(report.RowsLoaded, j.Calls("BulkLoad"), j.Calls("Put")), "0 0 0")
	}
}

func TestBulkLoadWithRejects(t *testing.T) {
	j := newJob(t, "", 0, cards())
	j.finish(cards())
	same(t, "parts for no rows", j.Calls("BulkLoad"), 0)
	j.record = recordOf(t, j.record.Schema().Fields(), `[{"at": 1}, {"at": -1}, {"at": 3, "n": 3000000000}, {"at": 4}]`)
	j.Name, j.MaxRejects, j.Rejects, j.want = "bad", 2, filepath.Join(t.TempDir(), "bad"), []string{"NULL|NULL|1", "NULL|NULL|4"}
	same(t, "rejected", j.finish(cards()).RowsRejected, 2)
	same(t, "puts", j.Calls("Put"), 0)
}

func TestBulkLoadFailures(t *testing.T) {
	isData := func(c standin.Call) bool { return c.Method == "BulkLoad" && c.Partition == 1 && !c.IsIndex && !c.IsEOF }
	isIndex := func(c standin.Call) bool { return c.Partition == 1 && c.IsIndex }
	for _, c := range []struct {
		picks       func(standin.Call) bool
		fault       standin.Fault
		want, wreck string
		inDoubt     bool
	}{
		{isData, standin.Fault{Code: 103}, "none readable on the leader; ", "has a binlog but no readable rows", false},
		{isData, standin.Fault{Code: 2004}, "code 2004", "has a binlog", false},
		{isData, standin.Fault{Code: 126}, "one more part may have taken effect", "has a binlog", true},
		{isData, standin.Fault{Applied: true, HangUp: true}, "closed the connection", "has a binlog", true},
		{isData, standin.Fault{Applied: true, Silent: true}, "timeout", "has a binlog", true},
		{isData, standin.Fault{NoBinlog: true}, "the leader acknowledged", "expiry is off", false},
		{isIndex, standin.Fault{Code: 104}, "index entries readable, expiry off; ", "expiry is off", false},
		{isIndex, standin.Fault{Applied: true, Code: 2001}, "expiry off, and one more part", "expiry is off", true},
	} {
		t.Run(c.want, func(t *testing.T) {
			j := newJob(t, "partSize=1KiB", 500, cards())
			if c.fault.Silent {
				j.aim("openmldb://" + j.NameServer + "/shop?partSize=1KiB&timeout=1s")
			}
			j.Connections = 1
			j.failOnce(2, c.picks, c.fault)
			report, err := j.run()
			wantText(t, err, c.want, "partition 0: complete", "partitions 2 to 3: untouched", "drop the table")
			same(t, "loaded", report.RowsLoaded, 0)
			account, _ := errors.AsType[*BulkLoadError](err)
			state, held := account.Partitions[1], j.Contents(5)[1]
			same(t, "in doubt", state.InDoubt, c.inDoubt)
			if !c.fault.Applied && !c.fault.NoBinlog {
				same(t, "the account", fmt.Sprint(state.Logged, state.Indexed), fmt.Sprint(held.Binlog, len(held.Entries)))
			}
			parts := j.Calls("BulkLoad")
			_, err = j.run()
			wantText(t, err, "an earlier run stopped")
			j.NoProgress = true // as on another machine
			_, err = j.run()
			wantText(t, err, c.wreck, "drop the table")
			same(t, "later calls", fmt.Sprint(j.Calls("BulkLoad"), j.Calls("Put")), fmt.Sprint(parts, 0))

			table := cards()
			table.ID, j.NoProgress = 8, false
			j.Cluster.Create(table)
			j.aim("openmldb://" + j.NameServer + "/shop")
			j.finish(table)
		})
	}
}

func TestUntouchedTableLoadsAgain(t *testing.T) {
	j := newJob(t, "", 100, cards())
	j.Connections = 1
	j.failOnce(1, func(c standin.Call) bool { return c.Method == "BulkLoad" }, standin.Fault{Code: 453})
	_, err := j.run()
	wantText(t, err, "code 453", "no row has reached the table")
	j.finish(cards())
}

// whileReading runs a step once, after the table was first surveyed.
func (j *job) whileReading(step func()) {
	j.Progress = func(bridge.Report) {
		if step != nil {
			step()
			step = nil
		}
	}
}

func TestTableChangesWhileRowsAreRead(t *testing.T) {
	j := newJob(t, "", 100, cards())
	j.whileReading(func() { j.MoveLeaders(5) })
	j.finish(cards())

	j = newJob(t, "", 100, cards())
	other := *j
	other.Name = "other"
	other.aim("openmldb://" + j.NameServer + "/shop?method=put")
	j.whileReading(func() { _, _ = other.run() })
	_, err := j.run()
	wantText(t, err, "already holds rows", "no row has reached the table")

	j = newJob(t, "", 100, cards())
	table := cards()
	table.Partitions = 3
	j.whileReading(func() { j.Cluster.Create(table) })
	_, err = j.run()
	wantText(t, err, "altered or made anew")
	same(t, "parts", j.Calls("BulkLoad"), 0)
}

// A watched target tells when it has connected.
type watched struct {
	bridge.Target
	connected chan struct{}
}

func (w watched) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	defer close(w.connected)
	return w.Target.Connect(ctx, request)
}

// The table is empty when the second copy connects, and full when it gets the job's lock.
func TestSecondCopyLoadsNothing(t *testing.T) {
	j := newJob(t, "", 100, cards())
	second, connected, ended := *j, make(chan struct{}), make(chan bridge.Report, 1)
	second.Target = watched{j.Target, connected}
	j.whileReading(func() {
		go func() { report, _ := second.run(); ended <- report }()
		<-connected
	})
	j.finish(cards())
	report := <-ended
	same(t, fmt.Sprint("already loaded, after ", report.Fault), report.AlreadyLoaded, true)
}

func TestNewTableTakesOtherFiles(t *testing.T) {
	j := newJob(t, "", 100, cards())
	load := func(file string) error {
		source := j.source()
		source.Files = []string{file}
		_, err := bridge.Load(t.Context(), source, j.Destination)
		return err
	}
	j.failOnce(1, func(c standin.Call) bool { return c.IsIndex }, standin.Fault{Code: 127})
	wantText(t, load("first"), "drop the table")
	table := cards()
	table.ID = 8
	j.Cluster.Create(table)
	must(t, load("mended"))
	sameRows(t, j.Rows(8, 0), j.want)
}

func TestTruncatedTable(t *testing.T) {
	j := newJob(t, "", 100, cards())
	j.finish(cards())
	j.Truncate(5)
	_, err := j.run()
	wantText(t, err, "only truncated", "method=bulk")
	j.aim("openmldb://" + j.NameServer + "/shop?method=bulk")
	j.finish(cards())
}

func TestCancelledBulkLoadGivesAccount(t *testing.T) {
	j := newJob(t, "", 100, cards())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.Inject(func(c standin.Call) standin.Fault {
		if c.IsIndex {
			cancel()
		}
		return standin.Fault{Silent: c.IsIndex}
	})
	_, err := bridge.Load(ctx, j.source(), j.Destination)
	same(t, "cancelled", errors.Is(err, context.Canceled), true)
	wantText(t, err, "in the binlog", "drop the table")
}

func isPut(c standin.Call) bool { return c.Method == "Put" }

func oneIndex() standin.Table {
	table := cards()
	table.Indexes = table.Indexes[:1]
	return table
}

func TestPutHasResultForEachRow(t *testing.T) {
	j := newJob(t, "method=put", 10, oneIndex())
	j.MaxRejects, j.Rejects, j.want = 1, filepath.Join(t.TempDir(), "bad"), slices.Delete(j.want, 3, 4)
	j.failOnce(4, isPut, standin.Fault{Code: 116})
	report := j.finish(oneIndex())
	same(t, "report", fmt.Sprint(report.RowsLoaded, report.RowsRejected, len(report.Notices), j.Calls("Put")), "9 1 0 10")
	rejects, err := os.ReadFile(j.Rejects)
	must(t, err)
	wantText(t, string(rejects), `"row":4`, "code 116")
}

func TestPutKeepsPrimaryKeysUnique(t *testing.T) {
	table := cards()
	table.Indexes[0].Clustered = true
	j := newJob(t, "", 0, table)
	j.record = recordOf(t, j.record.Schema().Fields(), `[{"card": "a", "at": 1}, {"card": "a", "at": 2}, {"card": "a", "at": 1, "n": 5}]`)
	_, err := j.run()
	wantText(t, err, "row 3", "primary key")
	must(t, j.Check(table))
	sameRows(t, j.Rows(table.ID, 1), []string{"a|NULL|1", "a|NULL|2"})
}

// Some of these calls are a row's second.
func TestPutRetriesOnlyWhatDidNothing(t *testing.T) {
	for nth := 1; nth <= 4; nth++ {
		j := newJob(t, "method=put", 10, cards())
		j.failOnce(nth, isPut, standin.Fault{Code: []int{100, 104, 2003, 2004}[nth-1]})
		same(t, "retries", j.finish(cards()).Retries, 1)
	}
	j := newJob(t, "method=put", 100, cards())
	j.PacketBytes = 500
	j.whileReading(func() { j.MoveLeaders(5) })
	same(t, "retries", j.finish(cards()).Retries, 1)
}

func TestPutResumes(t *testing.T) {
	j := newJob(t, "", 10, oneIndex())
	j.Limit = 2
	report, err := j.run()
	must(t, err)
	wantText(t, report.Notices, "--limit")

	j.Limit = 0
	j.failOnce(2, isPut, standin.Fault{Code: 160})
	report, err = j.run()
	wantText(t, err, "code 160")
	same(t, "loaded and in doubt", fmt.Sprint(report.JobLoaded, report.RowsInDoubt), "3 0")

	j.failOnce(3, isPut, standin.Fault{Applied: true, HangUp: true})
	_, err = j.run()
	same(t, "the cause is kept", errors.Is(err, io.EOF), true)
	wantText(t, err, "6 to 6")
	puts := j.Calls("Put")
	_, err = j.run()
	same(t, "in doubt", errors.Is(err, bridge.ErrInDoubt), true)
	same(t, "puts", j.Calls("Put"), puts)
	j.Arrived = new(int64(1))
	j.finish(oneIndex())
}

func TestPutNamesHalfLoadedRow(t *testing.T) {
	j := newJob(t, "method=put", 10, cards())
	failures := 0
	for nth := 1; nth <= 4; nth++ {
		j.Cluster.Create(cards())
		j.failOnce(nth, isPut, standin.Fault{Code: 116})
		j.NoProgress = true
		_, err := j.run()
		isHalf := len(j.Rows(5, 0)) != len(j.Rows(5, 1))
		same(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "only some indexes may list it"), isHalf)
		if isHalf {
			failures++
		}
	}
	same(t, "some row had two partitions", failures > 0, true)
}

func TestCancelledPutFinishesItsRow(t *testing.T) {
	j := newJob(t, "method=put", 100, cards())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.failOnce(0, func(c standin.Call) bool {
		if isPut(c) {
			cancel()
		}
		return false
	}, standin.Fault{})
	report, err := bridge.Load(ctx, j.source(), j.Destination)
	same(t, "report", fmt.Sprint(errors.Is(err, context.Canceled), report.RowsLoaded, report.RowsInDoubt), "true 1 0")
	j.finish(cards())
}
