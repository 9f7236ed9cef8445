package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/scan"
)

// A numberLog is a feed of numbers, in a test that runs in a folder of its own. Each commit is
// a file of numbers, or deletes the file of an earlier one.
type numberLog struct {
	t       *testing.T
	id      string
	commits []numberCommit
	next    int
	expired int // the versions before it cannot be read
}

type numberCommit struct {
	numbers []int
	deletes int // the version whose numbers go, or 0
}

func (l *numberLog) add(count int) {
	query := fmt.Sprintf("SELECT range AS n FROM range(%d, %d)", l.next, l.next+count)
	result := must(sluice.Query(l.t.Context(), query))
	defer result.Close()
	var commit numberCommit
	for ; len(commit.numbers) < count; l.next++ {
		commit.numbers = append(commit.numbers, l.next)
	}
	l.commits = append(l.commits, commit)
	must(result.WriteFile(l.t.Context(), l.file(len(l.commits)), parquet.Format))
}

func (l *numberLog) delete(version int) {
	l.commits = append(l.commits, numberCommit{deletes: version})
}

func (l *numberLog) file(version int) string { return fmt.Sprint(l.id, version, ".parquet") }

// live returns the versions after from whose numbers the log has at another.
func (l *numberLog) live(from, to int) (versions []int) {
	for i, commit := range l.commits[from:to] {
		if commit.deletes == 0 {
			versions = append(versions, from+i+1)
		}
		versions = slices.DeleteFunc(versions, func(version int) bool { return version == commit.deletes })
	}
	return versions
}

func (l *numberLog) numbers() (numbers []int) {
	for _, version := range l.live(0, len(l.commits)) {
		numbers = append(numbers, l.commits[version-1].numbers...)
	}
	return numbers
}

func (l *numberLog) option() sluice.Option {
	return sluice.Feeds(scan.FeedKind{
		Names: func(path string) bool { return path == "log://"+l.id[:1] },
		Open: func(_ context.Context, _ string, options scan.FeedOptions) (scan.Feed, error) {
			return openLog{l, options}, nil
		},
	})
}

type openLog struct {
	*numberLog
	options scan.FeedOptions
}

func (l openLog) ID() string { return l.id }

func (openLog) Close() error { return nil }

func (l openLog) Read(ctx context.Context, fromText, toText string) (*scan.Snapshot, error) {
	from, _ := strconv.Atoi(fromText)
	to, err := strconv.Atoi(toText)
	if err != nil && l.options.At != nil {
		to = int(*l.options.At)
	} else if err != nil {
		to = len(l.commits)
	}
	if to < l.expired {
		return nil, fmt.Errorf("version %d has expired", to)
	}
	for i, commit := range l.commits[from:to] {
		if commit.deletes > 0 && fromText != "" {
			return nil, &scan.Rewritten{Cause: fmt.Sprint("commit ", from+i+1, " deleted rows")}
		}
	}
	snapshot := &scan.Snapshot{Version: strconv.Itoa(to), Schema: schemaOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true})}
	for _, version := range l.live(from, to) {
		entry, err := scan.Local().Stat(ctx, l.file(version))
		if err != nil {
			return nil, err
		}
		snapshot.Files = append(snapshot.Files, scan.FeedFile{Entry: entry, Store: scan.Local(), Format: &l.options.Formats[0]})
	}
	return snapshot, nil
}

// A fedLoad is a command that loads a log into the table t.
type fedLoad struct {
	*numberLog
	typedTable
	query   string
	options []sluice.Option
	notices []string
}

func newFedLoad(t *testing.T, columns, query string, mode bridge.Mode, options ...sluice.Option) *fedLoad {
	f := &fedLoad{numberLog: &numberLog{t: t, id: "a"}, typedTable: typedSQLite(t, columns), query: query}
	f.to.Mode = mode
	if mode == bridge.Upsert {
		f.to.Key = []string{strings.Fields(columns)[0]}
	}
	f.to.Notify = func(notice string) { f.notices = append(f.notices, notice) }
	f.options = append([]sluice.Option{f.option(), sluice.Notify(f.to.Notify)}, options...)
	return f
}

func (f *fedLoad) try(change func(*sluice.Destination)) (bridge.Report, error) {
	to := f.to
	if change != nil {
		change(&to)
	}
	return sluice.Load(f.t.Context(), f.query, to, f.options...)
}

// loads checks how many rows a run reads, and the table's count and sum after it.
func (f *fedLoad) loads(change func(*sluice.Destination), read int64, want string) {
	f.t.Helper()
	report, err := f.try(change)
	if err != nil {
		f.t.Fatal(err)
	} else if read >= 0 && report.RowsRead != read {
		f.t.Errorf("read %d rows, want %d", report.RowsRead, read)
	}
	f.Want(f.t, "SELECT count(*) || ' ' || total(n) FROM t", want+".0")
}

func (f *fedLoad) stops(phrase string) {
	f.t.Helper()
	_, err := f.try(nil)
	wantFault(f.t, err, phrase)
}

func oneRow(to *sluice.Destination) { to.Limit = 1 }

const allNumbers = "SELECT n FROM 'log://a'"

func eachMode(t *testing.T, test func(*testing.T, bridge.Mode, ...sluice.Option)) {
	for _, mode := range []bridge.Mode{bridge.Append, bridge.Upsert} {
		t.Run(string(mode), func(t *testing.T) { test(t, mode) })
		t.Run(string(mode)+" under a state", func(t *testing.T) { test(t, mode, sluice.State("state")) })
	}
}

func TestALoadReadsOnlyTheNewCommits(t *testing.T) {
	eachMode(t, func(t *testing.T, mode bridge.Mode, options ...sluice.Option) {
		f := newFedLoad(t, "n integer primary key", allNumbers, mode, options...)
		f.add(3)
		f.loads(nil, 3, "3 3")
		f.loads(nil, 0, "3 3")
		must(0, os.Remove(f.file(1)))
		f.add(2)
		f.loads(oneRow, -1, "4 6")
		f.add(1)
		f.loads(nil, 3, "6 15")
	})
}

func TestALoadKnowsItsVersionUnderAnotherSpelling(t *testing.T) {
	f := newFedLoad(t, "n integer", allNumbers, bridge.Append)
	f.add(3)
	f.loads(nil, 3, "3 3")
	f.add(2)
	f.query = `SELECT "n" FROM 'log://a'`
	f.loads(nil, 2, "5 10")
	f.add(1)
	f.query = "SELECT n + 0 AS n FROM 'log://a'"
	f.stops("from another query")
	f.loads(func(to *sluice.Destination) { to.SkipKnown = true }, 1, "6 15")
	f.loads(nil, 0, "6 15")
}

func TestADeleteStopsAnAppendAndRestartsAnUpsert(t *testing.T) {
	eachMode(t, func(t *testing.T, mode bridge.Mode, options ...sluice.Option) {
		f := newFedLoad(t, "n integer primary key", allNumbers, mode, options...)
		f.add(2)
		f.add(2)
		f.loads(nil, 4, "4 6")
		f.delete(1)
		f.add(1)
		if mode == bridge.Append {
			f.stops("commit 3 deleted rows")
			f.Want(t, "SELECT count(*) FROM t", "4")
			return
		}
		f.loads(nil, 3, "5 10")
		f.add(1)
		f.loads(nil, 1, "6 15")
	})
}

func TestAFeedThatIsMadeAnewStopsALoad(t *testing.T) {
	eachMode(t, func(t *testing.T, mode bridge.Mode, options ...sluice.Option) {
		f := newFedLoad(t, "n integer primary key", allNumbers, mode, options...)
		f.add(2)
		f.loads(nil, 2, "2 1")
		f.id, f.commits = "another", nil
		f.add(1)
		f.stops("log://a was made anew")
		f.options = append(f.options, sluice.Overwritten())
		f.loads(nil, 1, "3 3")
		f.options = f.options[:len(f.options)-1]
		f.add(1)
		f.loads(nil, 1, "4 6")
	})
}

func TestAResumedReplaceKeepsItsVersions(t *testing.T) {
	f := newFedLoad(t, "n integer", "SELECT n + (SELECT count(*) FROM 'log://b') AS n FROM 'log://a'", bridge.Replace)
	lookup := &numberLog{t: t, id: "b"}
	f.options = append(f.options, lookup.option())
	lookup.add(10)
	f.add(3)
	f.loads(oneRow, -1, "0 0")
	f.delete(1)
	f.add(1)
	lookup.add(10)
	f.loads(nil, -1, "3 33")
	f.loads(nil, -1, "1 23")
}

func TestNewRowsMeetTheNewestLookup(t *testing.T) {
	f := newFedLoad(t, "n integer", "SELECT n + (SELECT count(*) FROM 'log://b') AS n FROM 'log://a'", bridge.Append)
	lookup := &numberLog{t: t, id: "b"}
	f.options = append(f.options, lookup.option())
	lookup.add(10)
	f.add(3)
	f.loads(oneRow, -1, "1 10")
	f.add(1)
	lookup.add(10)
	f.loads(nil, -1, "4 56")
}

func TestAnAttemptWhoseVersionHasExpired(t *testing.T) {
	for _, mode := range []bridge.Mode{bridge.Append, bridge.Upsert, bridge.Replace} {
		t.Run(string(mode), func(t *testing.T) {
			f := newFedLoad(t, "n integer primary key", allNumbers, mode)
			f.add(3)
			must(f.try(oneRow))
			f.add(1)
			f.expired = 2
			if mode != bridge.Append {
				f.loads(nil, 4, "4 6")
				return
			}
			f.stops("version 1 has expired")
			f.Exec(t, "DELETE FROM t")
			f.loads(func(to *sluice.Destination) { to.Again = true }, 4, "4 6")
		})
	}
}

func TestAStateStopsWhereItsTableIsAhead(t *testing.T) {
	f := newFedLoad(t, "n integer", allNumbers, bridge.Append)
	f.add(3)
	f.loads(nil, 3, "3 3")
	f.add(1)
	f.options = append(f.options, sluice.State("state"))
	f.stops("this state knows nothing of")
}

func TestAPlanKeepsItsVersion(t *testing.T) {
	f := newFedLoad(t, "n integer", allNumbers, bridge.Append)
	f.add(3)
	f.add(2)
	plan := shipped(t, "SELECT n % 2 AS k, count(*) AS c FROM 'log://a' GROUP BY 1", sluice.Cut{SplitRows: 1}, f.option())
	f.delete(1)
	lines := merged(t, plan, shuffled(t, plan, 1, f.option()), f.option())
	if want := []string{`{"k":0,"c":3}` + "\n", `{"k":1,"c":2}` + "\n"}; !slices.Equal(slices.Sorted(slices.Values(lines[1:])), want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}

// Loads stop at random rows, while commits add and delete.
func TestAStateOverAFeedEqualsThePlainAnswer(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newFedLoad(t, "k integer primary key, n integer", "SELECT n // 3 AS k, sum(n) AS n FROM 'log://a' GROUP BY k",
			bridge.Upsert, sluice.State("state"))
		f.Exec(t, "INSERT INTO t VALUES (-1, 0)") // of another feed
		f.add(5)
		for range 10 {
			if live := f.live(0, len(f.commits)); random.IntN(3) == 0 && len(live) > 0 {
				f.delete(live[random.IntN(len(live))])
			} else {
				f.add(1 + random.IntN(8))
			}
			if random.IntN(3) == 0 {
				must(f.try(oneRow))
				continue
			}
			must(f.try(nil))
			sums, want := map[int]int{}, "-1|0"
			for _, n := range f.numbers() {
				sums[n/3] += n
			}
			for k := range f.next {
				if sum, ok := sums[k]; ok {
					want += fmt.Sprintf("\n%d|%d", k, sum)
				}
			}
			f.Want(t, "SELECT k, n FROM t ORDER BY k", want)
		}
	}
}

func TestAStateGivesAllGroupsAfterADelete(t *testing.T) {
	f := newFedLoad(t, "n integer", "", bridge.Append, sluice.State("state"))
	run := func(query string) (string, error) {
		result, err := sluice.Query(t.Context(), query, f.options...)
		if err != nil {
			return "", err
		}
		defer result.Close()
		return answer(t.Context(), result)
	}
	const query = "SELECT n // 2 AS k, count(*) AS c FROM 'log://a' GROUP BY k"
	f.add(3)
	f.add(3)
	must(run(query))
	f.delete(2)
	if got, want := must(run(query)), "k,c: [0 2] [1 1]"; got != want || !strings.Contains(strings.Join(f.notices, ""), "commit 3 deleted rows") {
		t.Errorf("got %s with the notices %q, want %s and word of the commit", got, f.notices, want)
	}
	f.options = append(f.options, sluice.State("rows"))
	must(run(allNumbers))
	f.delete(1)
	if _, err := run(allNumbers); !errors.Is(err, sluice.ErrStateMismatch) {
		t.Errorf("got %v, want a stop, since rows were given that are deleted now", err)
	}
}
