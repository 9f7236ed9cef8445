package doris_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/doris"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/doristest"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rows is how many a job has, in packets of 100.
const rows = 350

var flavours = map[string]doristest.Flavour{
	"Doris": doristest.Doris, "latest Doris": doristest.LatestDoris, "StarRocks": doristest.StarRocks,
}

// A trial is runs of one job.
type trial struct {
	*testing.T
	*doristest.Cluster
	url, folder string
}

func start(t *testing.T, flavour doristest.Flavour, columns ...string) *trial {
	if columns == nil {
		columns = []string{"n bigint"}
	}
	cluster := doristest.Start(t, flavour, columns...)
	return &trial{t, cluster, cluster.URL(), t.TempDir()}
}

func (t *trial) send(ctx context.Context, source vector.Stream, to bridge.Destination) (bridge.Report, error) {
	t.Helper()
	to.Target, to.Table, to.Name = fixture.Must(doris.New(t.url)), cmp.Or(to.Table, t.Table), "job"
	to.ProgressDir, to.PacketBytes = t.folder, cmp.Or(to.PacketBytes, 805)
	notify := to.Progress
	to.Progress = func(r bridge.Report) {
		t.wantNoSecret(r.Fault)
		if notify != nil {
			notify(r)
		}
	}
	report, err := bridge.Load(ctx, bridge.FromStream(source, bridge.Limits{}), to)
	t.wantNoSecret(err)
	return report, err
}

func (t *trial) wantNoSecret(err error) {
	if err != nil && (strings.Contains(err.Error(), "s3cr") || strings.Contains(err.Error(), "\x1b")) {
		t.Errorf("the message is not safe: %q", err)
	}
}

func (t *trial) run(to bridge.Destination) (bridge.Report, error) {
	t.Helper()
	return t.send(t.Context(), fixture.Counting(rows), to)
}

// finish requires a run to leave each number in the table once.
func (t *trial) finish(to bridge.Destination) bridge.Report {
	t.Helper()
	report, err := t.run(to)
	if err != nil || !report.Complete || report.JobLoaded != rows {
		t.Fatalf("got %+v, want all %d rows loaded", report, rows)
	}
	t.wantNumbers(0, rows)
	return report
}

func (t *trial) wantNumbers(from, to int) {
	t.Helper()
	var want []string
	for n := from; n < to; n++ {
		want = append(want, strconv.Itoa(n))
	}
	if got := t.Rows(); !slices.Equal(got, want) {
		t.Fatalf("want the numbers from %d to %d, got %d rows: %v", from, to, len(got), got)
	}
}

func (t *trial) faultAt(number int, fault doristest.Fault) {
	t.Script(func(load doristest.Load) doristest.Fault {
		if load.Number == number {
			return fault
		}
		return doristest.None
	})
}

// stopAt ends a run at a fault, before it can try again.
func (t *trial) stopAt(number int, fault doristest.Fault, to bridge.Destination) bridge.Report {
	t.Helper()
	t.faultAt(number, fault)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	to.Progress = func(r bridge.Report) {
		if r.Fault != nil {
			cancel()
		}
	}
	report, err := t.send(ctx, fixture.Counting(rows), to)
	fixture.WantError(t, err, "canceled", "may be in the table")
	if report.RowsInDoubt != 100 && to.MaxRejects == 0 {
		t.Fatalf("got %+v, want 100 rows in doubt", report)
	}
	return report
}

func TestJob(t *testing.T) {
	for name, flavour := range flavours {
		t.Run(name, func(test *testing.T) {
			t := start(test, flavour)
			if r := fixture.Must(t.run(bridge.Destination{DryRun: true})); r.RowsLoaded != rows || len(t.Loads()) > 0 {
				t.Errorf("a dry run gave %+v", r)
			}
			token := fixture.Must(t.run(bridge.Destination{Limit: 130})).Token
			t.wantNumbers(0, 130)
			if r := t.finish(bridge.Destination{Token: token, Create: true}); r.Packets != 3 || (r.Notices != "") != (name == "StarRocks") {
				t.Errorf("got %+v, want 3 packets, and a notice only from StarRocks", r)
			}
			t.Forget(0)
			if r := t.finish(bridge.Destination{}); !r.AlreadyLoaded {
				t.Errorf("got %+v, want it already loaded", r)
			}
		})
	}
}

func TestLoadingAnewTakesNewLabels(test *testing.T) {
	t := start(test, doristest.Doris)
	for i, to := range []bridge.Destination{{}, {Again: true}, {NoProgress: true}, {NoProgress: true}} {
		fixture.Must(t.run(to))
		if len(t.Rows()) != (i+1)*rows {
			t.Fatalf("%+v: the table has %d rows", to, len(t.Rows()))
		}
	}
}

func TestFaultsThatPass(t *testing.T) {
	for fault, retries := range map[doristest.Fault]int64{
		doristest.NoBackEnd: 1, doristest.Unavailable: 1, doristest.Overloaded: 1, doristest.CutBeforeBegin: 1,
		doristest.CutAborted: 1, doristest.CutCommitted: 1, doristest.Garbled: 1, doristest.CommitTimeout: 0,
		doristest.PublishTimeout: 0, doristest.ShuttingDown: 1, doristest.NoMemory: 1, doristest.Crowded: 1,
	} {
		t.Run(fmt.Sprint(fault), func(test *testing.T) {
			test.Parallel()
			t := start(test, doristest.Doris)
			t.faultAt(2, fault)
			r := t.finish(bridge.Destination{})
			if loads := t.Loads(); r.Retries != retries || (loads[1].Label == loads[2].Label) != (retries == 1) {
				t.Errorf("got %+v after %v, want %d retries, and the same label only if that is 1", r, loads, retries)
			}
		})
	}
}

func TestLabelInUse(test *testing.T) {
	test.Parallel()
	for _, flavour := range []doristest.Flavour{doristest.Doris, doristest.CloudDoris, doristest.StarRocks} {
		t := start(test, flavour)
		t.faultAt(2, doristest.CutCommitted)
		t.finish(bridge.Destination{})
		for _, commits := range []bool{true, false} {
			t := start(test, flavour)
			t.faultAt(2, doristest.CutRunning)
			r := t.finish(bridge.Destination{Progress: func(r bridge.Report) {
				if r.Fault != nil && strings.Contains(r.Fault.Error(), "still running") {
					t.End(commits)
				}
			}})
			if r.Retries != 2 {
				t.Errorf("got %+v, want 2 retries", r)
			}
		}
	}
}

func TestGroupCommit(test *testing.T) {
	t := start(test, doristest.LatestDoris)
	t.GroupCommit = doristest.ByTable
	t.faultAt(2, doristest.CutCommitted)
	t.finish(bridge.Destination{})

	t = start(test, doristest.LatestDoris)
	t.GroupCommit = doristest.Always
	for range 2 {
		_, err := t.run(bridge.Destination{})
		fixture.WantError(t, err, `its own label "group_commit_1"`, "--arrived")
	}
	t.GroupCommit = doristest.ByTable
	t.finish(bridge.Destination{Arrived: new(int64(100))})
}

func TestHeaderOfTheUser(test *testing.T) {
	t := start(test, doristest.Doris)
	t.Needs = "function_column.sequence_col"
	_, err := t.run(bridge.Destination{})
	fixture.WantError(t, err, "sequence column")
	t.url += "?header.function_column.sequence_col=n&header.warehouse=a%20b"
	t.finish(bridge.Destination{})
	if t.Loads()[1].Header.Get("warehouse") != "a b" {
		t.Errorf("got %v, want the header warehouse: a b", t.Loads()[1])
	}
}

func TestOddReplyIsNoLackOfASchema(test *testing.T) {
	for status, loads := range map[int]bool{200: false, 204: false, 302: false, 400: false, 404: true, 405: true, 501: true} {
		t := start(test, doristest.Doris)
		t.SchemaStatus = status
		if _, err := t.run(bridge.Destination{}); (err == nil) != loads || (len(t.Loads()) > 0) != loads {
			t.Errorf("%d: got %v after %d loads, want a load: %v", status, err, len(t.Loads()), loads)
		}
	}
}

func TestFaultsThatStop(test *testing.T) {
	for _, c := range []struct {
		fault   doristest.Fault
		says    string
		inDoubt int64
	}{
		{doristest.Failed, "exceeds quota", 0},
		{doristest.OddStatus, "Splendid", 100},
		{doristest.Prepared, "commit or abort", 100},
	} {
		t := start(test, doristest.Doris)
		t.faultAt(2, c.fault)
		r, err := t.run(bridge.Destination{})
		fixture.WantError(t, err, "rows 101 to 200", c.says)
		if r.RowsLoaded != 100 || r.RowsInDoubt != c.inDoubt || r.Retries > 0 {
			t.Errorf("got %+v, want 100 rows loaded, %d in doubt and no retry", r, c.inDoubt)
		}
		t.End(false)
		t.finish(bridge.Destination{})
	}
}

func TestWrongCountStopsEveryRun(test *testing.T) {
	t := start(test, doristest.Doris)
	t.faultAt(1, doristest.DropRow)
	for range 2 {
		_, err := t.run(bridge.Destination{})
		fixture.WantError(t, err, "committed 99 of 100 rows", "--arrived")
	}
	fixture.Must(t.run(bridge.Destination{Arrived: new(int64(100))}))
	t.wantNumbers(1, rows)
}

func TestResumeSendsTheSamePacket(test *testing.T) {
	for _, fault := range []doristest.Fault{doristest.CutCommitted, doristest.CutAborted} {
		for _, next := range []bridge.Destination{{PacketBytes: 300}, {PacketBytes: 1 << 20}, {NoProgress: true}} {
			t := start(test, doristest.Bare)
			if r := t.stopAt(2, fault, bridge.Destination{NoProgress: next.NoProgress}); next.NoProgress {
				next.Token = r.Token
			}
			t.finish(next)
			if t.Loads()[1].Label != t.Loads()[2].Label {
				t.Errorf("got %v, want one label for the second and third", t.Loads())
			}
		}
	}
}

func TestOldDoubts(test *testing.T) {
	test.Parallel()
	for _, c := range []struct {
		name    string
		number  int
		fault   doristest.Fault
		kept    int   // labels
		arrived int64 // or -1 if the server can tell
	}{
		{"committed", 2, doristest.CutCommitted, 1, -1},
		{"aborted", 2, doristest.CutAborted, 1, -1},
		{"never begun", 2, doristest.CutBeforeBegin, 1, -1},
		{"committed and forgotten", 2, doristest.CutCommitted, 0, 100},
		{"aborted and forgotten", 2, doristest.CutAborted, 0, 0},
		{"the first, never begun", 1, doristest.CutBeforeBegin, 9, 0},
	} {
		for _, flavour := range []doristest.Flavour{doristest.Doris, doristest.StarRocks} {
			test.Run(c.name, func(test *testing.T) {
				t, to := start(test, flavour), bridge.Destination{}
				t.url += "?label_life=0s"
				t.stopAt(c.number, c.fault, to)
				t.Forget(c.kept)
				if c.arrived >= 0 {
					_, err := t.run(to)
					fixture.WantError(t, err, "forgotten", "--arrived")
					if !errors.Is(err, bridge.ErrInDoubt) || len(t.Loads()) != c.number {
						t.Fatalf("got %v after %d loads, want ErrInDoubt after %d", err, len(t.Loads()), c.number)
					}
					to.Arrived = &c.arrived
				}
				t.finish(to)
			})
		}
	}
	t := start(test, doristest.Bare)
	t.url += "?label_life=0s"
	t.stopAt(2, doristest.CutCommitted, bridge.Destination{})
	_, err := t.run(bridge.Destination{})
	fixture.WantError(t, err, "--arrived")
}

func TestRowsThatTheServerRefuses(test *testing.T) {
	test.Parallel()
	t := start(test, doristest.Doris)
	bad := []string{"0", "117", "118", "199", "349"}
	t.Partitioned = func(row []string) bool { return !slices.Contains(bad, row[0]) }
	_, err := t.run(bridge.Destination{})
	fixture.WantError(t, err, "row 1: ", "no partition", "_load_error_log")

	rejects := filepath.Join(t.folder, "rejects")
	_, err = t.run(bridge.Destination{MaxRejects: 2, Rejects: rejects})
	fixture.WantError(t, err, "more than 2 bad rows", "row 119: ")
	t.wantNumbers(1, 117)

	r := fixture.Must(t.run(bridge.Destination{MaxRejects: 5, Rejects: rejects}))
	lines := strings.Split(strings.TrimSpace(string(fixture.Must(os.ReadFile(rejects)))), "\n")
	if r.JobLoaded != rows-5 || r.JobRejected != 5 || len(t.Rows()) != rows-5 || len(lines) != 5 {
		t.Fatalf("got %+v, and %q, want 5 rows rejected and the rest loaded", r, lines)
	}
	for i, line := range lines {
		if !strings.Contains(line, `"values":{"n":`+bad[i]+"}") {
			t.Errorf("got %s, want the row of %s", line, bad[i])
		}
	}
}

func TestRefusedRowStaysOutOfADoubtfulPacket(test *testing.T) {
	t := start(test, doristest.Doris)
	t.Partitioned = func(row []string) bool { return row[0] != "0" }
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	t.Script(func(load doristest.Load) doristest.Fault {
		if strings.HasSuffix(load.Label, "_17") { // the one after the bad row
			return doristest.CutCommitted
		}
		return doristest.None
	})
	to := bridge.Destination{MaxRejects: 1, Rejects: filepath.Join(t.folder, "rejects"), Progress: func(bridge.Report) { cancel() }}
	if r, _ := t.send(ctx, fixture.Counting(rows), to); r.RowsInDoubt != 16 {
		t.Fatalf("got %+v, want 16 rows in doubt", r)
	}
	if r := fixture.Must(t.run(to)); r.JobRejected != 1 || r.JobLoaded != rows-1 {
		t.Errorf("got %+v, want one row rejected and the rest loaded", r)
	}
	t.wantNumbers(1, rows)
}

// Runs are cancelled at random moments, amid faults and bad rows, and each cuts other packets.
func TestInterruptions(test *testing.T) {
	test.Parallel()
	t, random, dice := start(test, doristest.Doris), rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))
	t.Partitioned = func(row []string) bool { return !strings.HasSuffix(row[0], "77") }
	faults := []doristest.Fault{doristest.CutAborted, doristest.CutCommitted, doristest.CutBeforeBegin, doristest.Garbled}
	faults = append(faults, make([]doristest.Fault, 8)...)
	t.Script(func(doristest.Load) doristest.Fault { return faults[dice.IntN(len(faults))] })
	const many = 500
	to := bridge.Destination{MaxRejects: many, Rejects: filepath.Join(t.folder, "rejects")}
	for runs, done := 1, false; !done; runs++ {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(3*runs+random.IntN(20))*time.Millisecond)
		to.PacketBytes = 200 + random.IntN(900)
		r, err := t.send(ctx, fixture.Counting(many), to)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		done = r.Complete
	}
	got, rejects := t.Rows(), string(fixture.Must(os.ReadFile(to.Rejects)))
	slices.Sort(got)
	if len(got) != many-5 || len(slices.Compact(got)) != many-5 || strings.Count(rejects, "\n") != 5 {
		t.Errorf("got %d rows, and %s, want %d distinct rows and 5 rejects", len(got), rejects, many-5)
	}
}

func TestRefusals(test *testing.T) {
	for name, flavour := range flavours {
		test.Run(name, func(test *testing.T) {
			t := start(test, flavour, "m bigint")
			refuse := func(to bridge.Destination, phrases ...string) {
				t.Helper()
				_, err := t.run(to)
				fixture.WantError(t, err, phrases...)
			}
			refuse(bridge.Destination{}, `no column "n"`)
			refuse(bridge.Destination{Table: "u"}, "unknown table")
			refuse(bridge.Destination{Table: "u", Create: true}, "make it first")
			refuse(bridge.Destination{Table: ".."}, "cannot name")
			refuse(bridge.Destination{Mode: bridge.Replace}, "cannot replace")
			refuse(bridge.Destination{Mode: bridge.Upsert, Key: []string{"n"}}, "UNIQUE KEY")
			t.url = strings.Replace(t.url, "s3cr", "s3crx", 1)
			refuse(bridge.Destination{}, "Access denied", "check the password")
			if len(t.Loads()) > 0 {
				t.Errorf("got %v, want no load", t.Loads())
			}
			t.url += "?schema=false"
			refuse(bridge.Destination{}, "Access denied")
		})
	}
}

func TestWithoutSchema(test *testing.T) {
	t := start(test, doristest.Doris)
	t.NoSelect = true
	_, err := t.run(bridge.Destination{})
	fixture.WantError(t, err, "grant SELECT", "schema=false")
	t.url += "?schema=false"
	t.finish(bridge.Destination{})

	if r := start(test, doristest.Bare).finish(bridge.Destination{}); !strings.Contains(r.Notices, "no schema") {
		t.Errorf("got %+v, want a notice of no schema", r)
	}

	t = start(test, doristest.Doris)
	t.url = t.BackEndURL()
	_, err = t.run(bridge.Destination{})
	fixture.WantError(t, err, "is a back end", "name a front end")
	if len(t.Loads()) > 0 {
		t.Errorf("got %v, want no load", t.Loads())
	}
}

func TestPacketInDoubtKeepsItsBadRows(test *testing.T) {
	t := start(test, doristest.Doris, "n tinyint")
	to := bridge.Destination{MaxRejects: rows, Rejects: t.TempDir() + "/rejects"}
	t.stopAt(2, doristest.CutCommitted, to)
	t.url += "?schema=false" // with which the rows that were left out would count as loaded
	_, err := t.run(to)
	fixture.WantError(t, err, "makes other rows bad")
	t.url = t.URL()
	if r := fixture.Must(t.run(to)); r.JobLoaded != 128 || r.JobRejected != rows-128 {
		t.Errorf("got %+v, want 128 rows loaded and the rest rejected", r)
	}
	t.wantNumbers(0, 128)
}

func TestMergingTableIsNoted(test *testing.T) {
	t := start(test, doristest.Doris)
	t.KeysType = "UNIQUE_KEYS"
	if r := t.finish(bridge.Destination{}); !strings.Contains(r.Notices, "merges rows") {
		t.Errorf("got %+v, want a notice that the table merges rows", r)
	}
}
