package bridge_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

// A store is a target without transactions, and its one session. It takes rows one by one.
type store struct {
	bridge.NoTransactions
	folder, stamp     string
	holds, idempotent bool
	put               func(n int) error // before a row is stored
	released          error             // what a release ends with, after one row

	job         bridge.Job
	table, held []int
}

func newStore(t *testing.T) *store {
	return &store{folder: t.TempDir(), put: func(int) error { return nil }}
}

func (s *store) Promise() bridge.Promise {
	return bridge.Promise{Idempotent: s.idempotent, Transient: func(err error) bool { return errors.Is(err, errBusy) }}
}

func (s *store) Connect(context.Context, bridge.Request) (bridge.Session, error) {
	s.held = nil
	return s, nil
}

func (*store) Columns(ctx context.Context) ([]bridge.Column, error) {
	return new(sinkSession).Columns(ctx)
}

func (*store) Bind(ctx context.Context, columns []bridge.Column) (func() bridge.Encoder, error) {
	return new(sinkSession).Bind(ctx, columns)
}

func (*store) Close() {}

func (s *store) Inspect(context.Context) (bridge.Standing, error) {
	return bridge.Standing{Stamp: s.stamp, Empty: len(s.table) == 0}, nil
}

func (s *store) Join(_ context.Context, job bridge.Job) error {
	s.job = job
	return nil
}

func (s *store) Holds() bool { return s.holds }

func (s *store) Send(_ context.Context, p *bridge.Packet) (taken int64, _ error) {
	if !p.Doubted.IsZero() {
		return 0, bridge.ErrInDoubt
	}
	for row := range slices.Chunk(p.Data, 10) {
		n := int(binary.LittleEndian.Uint64(row))
		err := s.put(n)
		if bad, ok := errors.AsType[*bridge.RowError](err); ok {
			bad.Row = taken + 1
		}
		if err != nil {
			return taken, err
		}
		taken++
		if s.holds {
			s.held = append(s.held, n)
		} else {
			s.table = append(s.table, n)
		}
	}
	return taken, nil
}

func (s *store) Release(ctx context.Context) error {
	if _, untouched := errors.AsType[*bridge.StateError](s.released); untouched {
		return s.released
	} else if s.released != nil {
		s.table = append(s.table, s.held[0])
		return s.released
	}
	s.table = append(s.table, s.held...)
	return s.job.Transmit(ctx, len(s.held), 0, func() error { return nil })
}

func (s *store) load(t *testing.T, to bridge.Destination) (bridge.Report, error) {
	to.Target, to.Table, to.ProgressDir, to.PacketBytes = s, "t", s.folder, cmp.Or(to.PacketBytes, 325)
	to.Name = cmp.Or(to.Name, "sample")
	return bridge.Load(t.Context(), bridge.FromStream(fixture.Counting(100), bridge.Limits{}), to)
}

// failOnce has the first put of a row fail.
func (s *store) failOnce(row int, fault error) {
	s.put = func(n int) (err error) {
		if n == row {
			err, fault = fault, nil
		}
		return err
	}
}

func (s *store) wantAllBut(t *testing.T, missing ...int) {
	t.Helper()
	var want []int
	for n := range 100 {
		if !slices.Contains(missing, n) {
			want = append(want, n)
		}
	}
	if !slices.Equal(s.table, want) {
		t.Errorf("got the table %v, want %v", s.table, want)
	}
}

var errBroken = errors.New("broken")

// stopAt leaves a job whose rows before one are loaded, and none in doubt.
func (s *store) stopAt(t *testing.T, row int) {
	t.Helper()
	s.failOnce(row, &bridge.StateError{Err: errBroken})
	r, err := s.load(t, bridge.Destination{})
	if !errors.Is(err, errBroken) || r.RowsLoaded != int64(row) || r.RowsInDoubt > 0 {
		t.Fatalf("got %+v and error %v, want %d rows loaded, none in doubt, and %v", r, err, row, errBroken)
	}
}

func TestDirectGoesOnWithinAPacket(t *testing.T) {
	s := newStore(t)
	s.stopAt(t, 53)
	first := s.job
	if r := fixture.Must(s.load(t, bridge.Destination{})); r.RowsLoaded != 47 || !r.Complete {
		t.Errorf("got %+v, want the last 47 rows loaded", r)
	}
	s.wantAllBut(t)
	if s.job.Attempt != first.Attempt || !s.job.Started.Equal(first.Started) || s.job.Done != 53 {
		t.Errorf("got the job %+v, want %+v with 53 rows done", s.job, first)
	}
}

func TestDirectRetriesWithinAPacket(t *testing.T) {
	s := newStore(t)
	s.stopAt(t, 53)
	s.failOnce(71, &bridge.StateError{Err: errBusy})
	if r := fixture.Must(s.load(t, bridge.Destination{})); r.RowsLoaded != 47 || r.Retries != 1 || !r.Complete {
		t.Errorf("got %+v, want the last 47 rows loaded with one retry", r)
	}
	s.wantAllBut(t)
}

func TestFinishedJobIsNotLoadedAgain(t *testing.T) {
	for _, holds := range []bool{false, true} {
		s := newStore(t)
		s.holds = holds
		fixture.Must(s.load(t, bridge.Destination{}))
		if r := fixture.Must(s.load(t, bridge.Destination{})); !r.AlreadyLoaded {
			t.Errorf("with holds = %v, got %+v, want it already loaded", holds, r)
		}
		s.wantAllBut(t)
	}
}

func TestTableMadeAnewWithRowsStopsAJob(t *testing.T) {
	s := newStore(t)
	fixture.Must(s.load(t, bridge.Destination{}))
	s.stamp = "another"
	_, err := s.load(t, bridge.Destination{})
	fixture.WantError(t, err, "made anew", "--again")
}

func TestTableMadeAnewAndEmptyGetsANewAttempt(t *testing.T) {
	s := newStore(t)
	fixture.Must(s.load(t, bridge.Destination{}))
	first := s.job
	s.stamp, s.table = "another", nil
	fixture.Must(s.load(t, bridge.Destination{}))
	if s.job.Attempt == first.Attempt || !s.job.Started.After(first.Started) {
		t.Errorf("got the job %+v, want a later attempt than %+v", s.job, first)
	}
	s.wantAllBut(t)
}

func TestDirectBadRows(t *testing.T) {
	s, bad := newStore(t), []int{0, 39, 40, 41, 99}
	s.put = func(n int) error {
		if slices.Contains(bad, n) {
			return &bridge.RowError{Err: errBroken}
		}
		return nil
	}
	to := bridge.Destination{MaxRejects: 3, Rejects: filepath.Join(s.folder, "rejects")}
	_, err := s.load(t, to)
	fixture.WantError(t, err, "more than 3 bad rows", "row 42")
	to.MaxRejects = 5
	r := fixture.Must(s.load(t, to))
	s.wantAllBut(t, bad...)
	if lines := strings.Count(string(fixture.Must(os.ReadFile(to.Rejects))), "\n"); r.JobRejected != 5 || lines != 5 {
		t.Errorf("got %d rows rejected and %d lines for them, want 5", r.JobRejected, lines)
	}
}

func TestDoubtIsSettledByTheUser(t *testing.T) {
	s := newStore(t)
	_, err := s.load(t, bridge.Destination{Arrived: new(int64(0))})
	fixture.WantError(t, err, "has none")
	s.failOnce(53, &bridge.StateError{Doubtful: 2, Err: errBroken})
	_, err = s.load(t, bridge.Destination{})
	fixture.WantError(t, err, "rows 54 to 55 may be in the table")
	s.table = append(s.table, 53)
	for _, c := range []struct {
		to   bridge.Destination
		says string
	}{
		{bridge.Destination{}, "--arrived"},
		{bridge.Destination{Limit: 1}, "--limit cannot be less"},
		{bridge.Destination{Arrived: new(int64(3))}, "only 2 rows"},
	} {
		_, err = s.load(t, c.to)
		fixture.WantError(t, err, c.says)
	}
	fixture.Must(s.load(t, bridge.Destination{Arrived: new(int64(1))}))
	s.wantAllBut(t)
}

// Doris tells a packet that comes again by the attempt.
func TestAttemptLastsAsLongAsTheDoubt(t *testing.T) {
	s := newStore(t)
	s.failOnce(5, errBroken)
	r, _ := s.load(t, bridge.Destination{NoProgress: true})
	first := s.job.Attempt
	r, err := s.load(t, bridge.Destination{NoProgress: true, Token: r.Token, Arrived: new(int64(99))})
	fixture.WantError(t, err, "only 35 rows")
	r, _ = s.load(t, bridge.Destination{NoProgress: true, Token: r.Token})
	if s.job.Attempt != first {
		t.Error("the attempt changed before the doubt was settled")
	}
	r = fixture.Must(s.load(t, bridge.Destination{NoProgress: true, Token: r.Token, Arrived: new(int64(0)), Limit: 50}))
	second := s.job.Attempt
	fixture.Must(s.load(t, bridge.Destination{NoProgress: true, Token: r.Token}))
	s.wantAllBut(t)
	if second == first || s.job.Attempt != second {
		t.Errorf("got the attempts %s, %s and %s, want one change, after the first", first, second, s.job.Attempt)
	}
}

func TestDoubtfulRowsMustBeTheSame(t *testing.T) {
	s := newStore(t)
	s.failOnce(5, errBroken)
	_, _ = s.load(t, bridge.Destination{})
	other := fixture.Counting(7, 93)
	other.Parts[1] = other.Parts[0]
	_, err := bridge.Load(t.Context(), bridge.FromStream(other, bridge.Limits{}),
		bridge.Destination{Target: s, Table: "t", Name: "sample", ProgressDir: s.folder})
	fixture.WantError(t, err, "the rows are not those")
}

func TestIdempotentTargetHasNoDoubts(t *testing.T) {
	s := newStore(t)
	s.idempotent = true
	s.failOnce(53, errBusy)
	fixture.Must(s.load(t, bridge.Destination{}))
	s.wantAllBut(t)
}

func newHolder(t *testing.T, released error) *store {
	s := newStore(t)
	s.holds, s.released = true, released
	return s
}

func TestHolderTakesNoLimit(t *testing.T) {
	_, err := newHolder(t, nil).load(t, bridge.Destination{Limit: 10})
	fixture.WantError(t, err, "neither --limit nor --token")
}

func TestHolderThatReleasedNothingStartsOver(t *testing.T) {
	s := newHolder(t, &bridge.StateError{Err: errBroken})
	r, err := s.load(t, bridge.Destination{})
	if !errors.Is(err, errBroken) || r.RowsLoaded+r.JobLoaded+r.RowsInDoubt > 0 || r.Token != "" {
		t.Errorf("got %+v and error %v, want no rows, no token, and %v", r, err, errBroken)
	}
	s.released = nil
	fixture.Must(s.load(t, bridge.Destination{}))
	s.wantAllBut(t)
}

func TestHolderThatReleasedSomeNeedsANewTable(t *testing.T) {
	s := newHolder(t, errors.New("partition 3 is half done"))
	for range 2 {
		r, err := s.load(t, bridge.Destination{})
		fixture.WantError(t, err, "partition 3")
		if r.RowsLoaded > 0 || r.Token != "" || len(s.table) != 1 {
			t.Errorf("got %+v and the table %v, want no rows loaded, no token, and one row in the table", r, s.table)
		}
		s.released = nil
	}
	s.stamp, s.table = "another", nil
	fixture.Must(s.load(t, bridge.Destination{}))
	s.wantAllBut(t)
}

func TestHolderCountsAndPacesRowsAtTheirRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newHolder(t, nil)
		r := fixture.Must(s.load(t, bridge.Destination{RowsPerSecond: 10, Progress: func(r bridge.Report) {
			if r.RowsLoaded > int64(len(s.table)) || r.Token != "" {
				t.Errorf("got %+v, want no token and at most the table's %d rows loaded", r, len(s.table))
			}
		}}))
		s.wantAllBut(t)
		if r.RowsLoaded != 100 || r.RowsSent != 100 || !r.Complete || math.Abs(r.Elapsed.Seconds()-10) > 0.5 {
			t.Errorf("got %+v, want all 100 rows sent once and loaded in 10 s", r)
		}
	})
}

func TestSecondCopyWaitsForTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, second := newStore(t), newStore(t)
		second.folder = s.folder
		s.put = func(n int) error {
			if n == 50 {
				_, err := second.load(t, bridge.Destination{})
				fixture.WantError(t, err, "another copy")
			}
			return nil
		}
		fixture.Must(s.load(t, bridge.Destination{}))
		s.wantAllBut(t)
	})
}

func TestProgressFolder(t *testing.T) {
	s, home := newStore(t), t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	s.folder = ""
	fixture.Must(s.load(t, bridge.Destination{}))
	path := slices.MaxFunc(fixture.Must(filepath.Glob(filepath.Join(home, "sluice", "*.progress"))), func(a, b string) int {
		return len(fixture.Must(os.ReadFile(a))) - len(fixture.Must(os.ReadFile(b))) // the history
	})
	whole := string(fixture.Must(os.ReadFile(path)))
	for text, says := range map[string]string{"": "damaged", whole[:40]: "damaged", "v2" + whole[2:]: "later release"} {
		fixture.Must(0, os.WriteFile(path, []byte(text), 0o600))
		_, err := s.load(t, bridge.Destination{})
		fixture.WantError(t, err, path, says, "--again")
	}
	s.table = nil
	fixture.Must(s.load(t, bridge.Destination{Again: true}))
	s.wantAllBut(t)

	s.folder = path
	_, err := s.load(t, bridge.Destination{})
	fixture.WantError(t, err, "--progress-dir")
}

// The sample is of a run that loaded 53 rows and left two in doubt. Every release has to open it.
func TestProgressFileOfVersion1(t *testing.T) {
	s := newStore(t)
	fixture.Must(0, os.CopyFS(s.folder, os.DirFS("testdata/progress-v1")))
	s.table = []int{-1}
	r, err := s.load(t, bridge.Destination{})
	if !errors.Is(err, bridge.ErrInDoubt) || r.JobLoaded != 53 || r.RowsInDoubt != 2 {
		t.Errorf("got %+v and error %v, want 53 rows loaded and 2 in doubt", r, err)
	}
	const want = "3e5233c045f58b2d769e19ee631116f5 2027-01-01T23:25:11Z"
	if got := s.job.Attempt + " " + s.job.Started.UTC().Format(time.RFC3339); got != want {
		t.Errorf("got the attempt and start %s, want %s", got, want)
	}
}
