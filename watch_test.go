package sluice_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// watchSteps runs each step after a round, and returns the rows that each round has read, or -1 for an idle one.
func watchSteps(t *testing.T, query string, options []sluice.Option, steps ...func()) (read []int64) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watcher := sluice.Watcher{Interval: 20 * time.Millisecond, After: func(round sluice.Round) {
		if round.Idle {
			round.Report.RowsRead = -1
		}
		read = append(read, round.Report.RowsRead)
		if len(read) > len(steps) {
			stop()
		} else if step := steps[len(read)-1]; step != nil {
			step()
		}
	}}
	if err := sluice.Watch(ctx, query, watcher, options...); err != nil {
		t.Fatal(err)
	}
	return read
}

func saving(path, text string) func() { return func() { saveText(path, text) } }

func TestAWatchTakesEachFileOnceItHasSettled(t *testing.T) {
	for name, c := range map[string]struct {
		mode  bridge.Mode
		state bool
		last  int64
	}{
		"append": {bridge.Append, false, 2}, "upsert": {bridge.Upsert, false, 2}, "replace": {bridge.Replace, false, 4},
		"under a state": {bridge.Append, true, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFedLoad(t, "n integer primary key", "SELECT n FROM 'in'", c.mode)
			options := []sluice.Option{sluice.Into(f.to)}
			if c.state {
				options = append(options, sluice.State("state"))
			}
			must(0, os.Mkdir("in", 0o700))
			half, whole := saving("in/c", "n\n3"), saving("in/c", "n\n30\n40\n")
			second := func() { saveText("in/b", "n\n2\n"); saveText("in/c", "n\n") }
			read := watchSteps(t, f.query, options, saving("in/a", "n\n1\n"), nil, second, half, whole, nil, nil)
			want := []int64{-1, -1, 1, -1, 1, -1, c.last, -1}
			if c.mode == bridge.Replace {
				want[4] = 2
			}
			if !slices.Equal(read, want) {
				t.Errorf("the rounds read %v rows, want %v", read, want)
			}
			f.Want(t, "SELECT group_concat(n) FROM t", "1,2,30,40")
		})
	}
}

func TestAWatchedUpsertTakesAFileThatIsOverwritten(t *testing.T) {
	f := newFedLoad(t, "k integer primary key, n integer", "SELECT * FROM 'in'", bridge.Upsert)
	saveText("in/a", "k,n\n1,1\n")
	saveText("in/b", "k,n\n2,2\n")
	watchSteps(t, f.query, []sluice.Option{sluice.Into(f.to)}, nil, saving("in/a", "k,n\n1,10\n"), nil, func() { must(0, os.Remove("in/b")) })
	f.Want(t, "SELECT * FROM t", "1|10\n2|2")
}

func TestAWatchKnowsAFileThatIsRotated(t *testing.T) {
	f := newFedLoad(t, "k integer primary key, n integer", "SELECT n // 1000 AS k, sum(n) AS n FROM 'in' GROUP BY k", bridge.Upsert)
	must(0, os.Mkdir("in", 0o700))
	rotate := func() { must(0, os.Rename("in/log", "in/log.1")); saveText("in/log", "n\n20\n") }
	steps := []func(){saving("in/log", "n\n1\n"), nil, rotate, saving("in/log", "n\n20\n300\n"), nil}
	read := watchSteps(t, f.query, []sluice.Option{sluice.Into(f.to), sluice.State("state")}, steps...)
	if want := []int64{-1, -1, 1, 0, -1, 2}; !slices.Equal(read, want) {
		t.Errorf("the rounds read %v rows, want %v", read, want)
	}
	f.Want(t, "SELECT n FROM t", "321")
}

func TestAWatchWaitsForAFileThatIsEmptiedToBeWrittenAgain(t *testing.T) {
	f := newFedLoad(t, "n integer", "SELECT n FROM 'in'", bridge.Replace)
	must(0, os.Mkdir("in", 0o700))
	first := func() { saveText("in/a", "n\n1\n"); saveText("in/b", "n\n2\n") }
	refill := func() { f.Want(t, "SELECT sum(n) FROM t", "3"); saveText("in/b", "n\n20\n") }
	watchSteps(t, f.query, []sluice.Option{sluice.Into(f.to)}, first, nil, saving("in/b", ""), refill, nil, saving("in/b", ""), nil, func() {
		f.Want(t, "SELECT sum(n) FROM t", "1")
	})
}

func TestAWatchWaitsForAFolderThatIsBeingPublished(t *testing.T) {
	f := newFedLoad(t, "n integer", "SELECT n FROM 'in'", bridge.Append)
	must(0, os.Mkdir("in", 0o700))
	const marker = "in/" + hive.Unfinished
	finish := func() { saveText("in/a", "n\n1\n"); must(0, os.Remove(marker)) }
	watchSteps(t, f.query, []sluice.Option{sluice.Into(f.to)}, saving(marker, "{}"), finish, nil)
	f.Want(t, "SELECT n FROM t", "1")
}

func TestAWatchFollowsAFeed(t *testing.T) {
	f := newFedLoad(t, "k integer primary key, n integer", "SELECT n // 2 AS k, count(*) AS n FROM 'log://a' GROUP BY k", bridge.Upsert)
	f.add(3)
	f.options = append(f.options, sluice.Into(f.to), sluice.State("state"))
	read := watchSteps(t, f.query, f.options, nil, func() { f.add(2) }, func() { f.delete(1) }, nil)
	if want := []int64{3, -1, 2, 2, -1}; !slices.Equal(read, want) {
		t.Errorf("the rounds read %v rows, want %v", read, want)
	}
	f.Want(t, "SELECT * FROM t", "1|1\n2|1")
}

func TestAWatchRefusesWhatWouldRepeatRows(t *testing.T) {
	table := typedSQLite(t, "n integer")
	saveText("in/a", "n\n1\n")
	unrecorded := table.to
	unrecorded.NoProgress = true
	for phrase, c := range map[string]struct {
		query   string
		options []sluice.Option
	}{
		"needs --state":  {"FROM 'in'", nil},
		"--no-progress":  {"FROM 'in'", []sluice.Option{sluice.Into(unrecorded)}},
		"--again":        {"FROM 'in'", []sluice.Option{sluice.Into(table.to), sluice.Again()}},
		"the pipe":       {"FROM '-'", []sluice.Option{sluice.Into(table.to)}},
		"current time":   {"FROM 'in' WHERE n < epoch(now())", []sluice.Option{sluice.Into(table.to)}},
		"no such file o": {"FROM 'out'", []sluice.Option{sluice.Into(table.to)}},
	} {
		watcher := sluice.Watcher{Interval: time.Millisecond, Take: func(ctx context.Context, r *sluice.Result) error {
			_, err := r.Load(ctx, table.to)
			return err
		}}
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		wantFault(t, sluice.Watch(ctx, c.query, watcher, c.options...), phrase)
		stop()
	}
}

func TestAnIdlePipeCommitsWhatItHas(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ header, row string }{"CSV": {"n\n", "%d\n"}, "JSON": {"", `{"n":%d}` + "\n"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := dbtest.SQLite(t)
			table := typedTable{db, sluice.Destination{Target: must(sqlite.New(strings.TrimPrefix(db.URL, "sqlite:"))), Table: "t", Create: true}}
			r, w := io.Pipe()
			loaded := make(chan int64, 16)
			table.to.Progress = func(r bridge.Report) { loaded <- r.RowsLoaded }
			go func() { // each row waits for the commit of the one before
				defer w.Close()
				fmt.Fprint(w, c.header)
				for n := range int64(2) {
					fmt.Fprintf(w, c.row, n+1)
					for rows := range loaded {
						if rows > n {
							break
						}
					}
				}
			}()
			ctx, stop := context.WithTimeout(t.Context(), time.Minute)
			defer stop()
			must(sluice.Load(ctx, "SELECT n FROM '-'", table.to, sluice.Stdin(r)))
			table.Want(t, "SELECT n FROM t", "1\n2")
		})
	}
}

// BenchmarkWatchRounds times three rounds among many old files: one finds nothing, one sees a new file, and one takes it.
func BenchmarkWatchRounds(b *testing.B) {
	for _, files := range []int{2000, 20_000} {
		for _, kind := range []string{"load", "state"} {
			b.Run(fmt.Sprint(kind, "/", files), func(b *testing.B) { benchmarkRounds(b, files, kind == "state") })
		}
	}
}

func benchmarkRounds(b *testing.B, files int, hasState bool) {
	b.Chdir(b.TempDir())
	deliver := func(i int) { saveText(fmt.Sprintf("in/part-%06d.csv", i), fmt.Sprintf("k,n\n%d,%d\n", i%10, i)) }
	for i := range files {
		deliver(i)
	}
	query, option := "FROM 'in'", sluice.Into(sluice.Destination{Target: must(sqlite.New("db")), Table: "t", Create: true})
	watcher := sluice.Watcher{Interval: time.Nanosecond}
	if hasState {
		query, option = "SELECT k, sum(n) FROM 'in' GROUP BY k", sluice.State("state")
		watcher.Take = func(ctx context.Context, r *sluice.Result) error {
			_, err := r.Write(ctx, io.Discard, bridge.CSV)
			return err
		}
	}
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	took, added, next := map[string]time.Duration{}, 0, "first"
	watcher.After = func(round sluice.Round) {
		took[next] += time.Since(round.Began)
		switch {
		case !round.Idle:
			next = "idle"
		case next == "seen":
			next = "taken"
		case next == "idle" && b.Loop():
			deliver(files + added)
			added, next = added+1, "seen"
		case next == "idle":
			stop()
		}
	}
	must(0, sluice.Watch(ctx, query, watcher, option))
	for _, round := range []string{"idle", "seen", "taken"} {
		b.ReportMetric(took[round].Seconds()*1000/float64(added), "ms/"+round)
	}
}
