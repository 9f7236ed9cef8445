package bridge_test

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/vector"
)

var errBusy = errors.New("busy")

// A sink is a target that keeps no progress. It takes a column n, in 10 bytes a row.
type sink struct {
	promise bridge.Promise
	send    func(ctx context.Context, p *bridge.Packet) error

	mu      sync.Mutex
	commits []int // the rows of each
}

func newSink(writers int, send func(context.Context, *bridge.Packet) error) *sink {
	return &sink{promise: bridge.Promise{Writers: writers, Transient: func(err error) bool { return errors.Is(err, errBusy) }}, send: send}
}

func (s *sink) Promise() bridge.Promise { return s.promise }

func (s *sink) Connect(context.Context, bridge.Request) (bridge.Session, error) {
	return &sinkSession{sink: s}, nil
}

type sinkSession struct {
	*sink
	rows int
}

func (*sinkSession) Columns(context.Context) ([]bridge.Column, error) {
	return []bridge.Column{{Name: "n"}}, nil
}

func (*sinkSession) Bind(context.Context, []bridge.Column) (func() bridge.Encoder, error) {
	cell := bridge.Cell{Suffix: "\r\n", Append: func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		return append(dst, v.Data[8*row:][:8]...), nil
	}}
	return (&bridge.Layout{Cells: []bridge.Cell{cell}}).NewEncoder, nil
}

func (s *sinkSession) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	if err := s.send(ctx, p); err != nil {
		return 0, err
	}
	s.rows += p.Rows
	return int64(p.Rows), nil
}

func (s *sinkSession) Commit(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commits = append(s.commits, s.rows)
	return s.Rollback(ctx)
}

func (s *sinkSession) Rollback(context.Context) error { s.rows = 0; return nil }

func (*sinkSession) Close() {}

func load(ctx context.Context, rows vector.Stream, s *sink, to bridge.Destination) (bridge.Report, error) {
	to.Target, to.Table = s, "t"
	return bridge.Load(ctx, bridge.FromStream(rows, bridge.Limits{Workers: 3}), to)
}

func taking(d time.Duration) func(context.Context, *bridge.Packet) error {
	return func(context.Context, *bridge.Packet) error { time.Sleep(d); return nil }
}

func TestThrottle(t *testing.T) {
	for _, c := range []struct {
		rows          int
		to            bridge.Destination
		rowsPerSecond float64
	}{
		{5, bridge.Destination{RowsPerSecond: 3}, 3},
		{1000, bridge.Destination{RowsPerSecond: 1000}, 1000},
		{300_000, bridge.Destination{RowsPerSecond: 50_000}, 50_000},
		{10_000, bridge.Destination{BytesPerSecond: 50_000}, 5000},
		{10_000, bridge.Destination{RowsPerSecond: 4000, BytesPerSecond: 50_000}, 4000},
		{3, bridge.Destination{BytesPerSecond: 4}, 0.4}, // a row is above the burst
	} {
		for _, writers := range []int{1, 3} {
			synctest.Test(t, func(t *testing.T) {
				r := fixture.Must(load(t.Context(), fixture.Counting(c.rows), newSink(writers, taking(30*time.Millisecond)), c.to))
				rate, commits := float64(r.RowsLoaded)/r.Elapsed.Seconds(), float64(r.Packets)/r.Elapsed.Seconds()
				if math.Abs(rate/c.rowsPerSecond-1) > 0.05 || commits < min(5, 0.9*c.rowsPerSecond) {
					t.Errorf("%+v: %.1f rows and %.1f commits a second", c.to, rate, commits)
				}
				if math.Abs(r.LatencyP50.Seconds()/0.030-1) > 0.05 {
					t.Errorf("the latency is %v", r.LatencyP50)
				}
			})
		}
	}
}

func TestRetriesAreThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fail := false
		s := newSink(1, func(context.Context, *bridge.Packet) error {
			fail = !fail
			if fail {
				return errBusy
			}
			return nil
		})
		r := fixture.Must(load(t.Context(), fixture.Counting(4000), s, bridge.Destination{RowsPerSecond: 1000}))
		if r.RowsLoaded != 4000 || r.RowsSent != 8000 || r.Retries != r.Packets || math.Abs(r.Elapsed.Seconds()-8) > 0.4 {
			t.Errorf("got %+v, want 4000 rows, each sent twice, in 8 s", r)
		}
	})
}

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last, pauses := time.Now(), map[time.Duration]bool{}
		s := newSink(1, func(context.Context, *bridge.Packet) error {
			pauses[time.Since(last)] = true
			if time.Since(last) > 8*time.Second {
				t.Errorf("a pause of %v", time.Since(last))
			}
			last = time.Now()
			return errBusy
		})
		r, err := load(t.Context(), fixture.Counting(1), s, bridge.Destination{})
		fixture.WantError(t, err, "gave up after retrying for 5m", "busy")
		if r.Retries > 100 || len(pauses) < 40 {
			t.Errorf("%d retries, after %d different pauses", r.Retries, len(pauses))
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if r, err = load(ctx, fixture.Counting(1), s, bridge.Destination{}); !errors.Is(err, ctx.Err()) || r.Elapsed != time.Minute {
			t.Errorf("got %v after %v, want the context's error after a minute", err, r.Elapsed)
		}
	})
}

func TestOnlyTransientFaultsAreRetried(t *testing.T) {
	broken := newSink(1, func(context.Context, *bridge.Packet) error { return errors.New("no such type") })
	fragile := &sink{send: func(context.Context, *bridge.Packet) error { return errBusy }}
	for _, s := range []*sink{broken, fragile} {
		if r, err := load(t.Context(), fixture.Counting(10), s, bridge.Destination{}); err == nil || r.RowsSent != 10 {
			t.Errorf("got %+v, want a failure after 10 rows sent", r)
		}
	}
	_, err := load(t.Context(), fixture.Counting(10), broken, bridge.Destination{Mode: bridge.Replace})
	fixture.WantError(t, err, "cannot replace")
}

func TestPacketsOverlapButCommitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(3, func(_ context.Context, p *bridge.Packet) error {
			time.Sleep(time.Duration(p.Rows) * time.Millisecond)
			return nil
		})
		r := fixture.Must(load(t.Context(), fixture.Counting(801), s, bridge.Destination{PacketBytes: 900}))
		if last := len(s.commits) - 1; last < 7 || s.commits[last] >= s.commits[0] || r.Elapsed > 400*time.Millisecond {
			t.Errorf("committed %v in %v", s.commits, r.Elapsed)
		}
	})
}

func TestSlowTargetSlowsTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		rows := fixture.Counting(vector.BatchRows)
		for range 10_000 {
			rows.Parts = append(rows.Parts, rows.Parts[0])
		}
		s := newSink(2, func(ctx context.Context, _ *bridge.Packet) error { <-ctx.Done(); return ctx.Err() })
		if _, err := load(ctx, rows, s, bridge.Destination{PacketBytes: 1 << 20}); err == nil || rows.Claimed.Load() > 600 {
			t.Errorf("%d parts were read; error %v", rows.Claimed.Load(), err)
		}
	})
}

func TestRowsBeforeASourceFaultAreCommitted(t *testing.T) {
	rows := fixture.Counting(1000, 1000)
	committed := make(chan struct{}, 100)
	rows.Before = func(_ context.Context, part, _ int) error {
		if part == 1 {
			<-committed
			return errors.New("bad page")
		}
		return nil
	}
	to := bridge.Destination{PacketBytes: 900, Name: "job", Progress: func(bridge.Report) { committed <- struct{}{} }}
	r, err := load(t.Context(), rows, newSink(1, taking(0)), to)
	fixture.WantError(t, err, "bad page")
	if r.Complete || r.RowsLoaded < 800 || r.Token == "" {
		t.Errorf("got %+v, want a token after at least 800 rows", r)
	}
}

// The sample was made by a run with a Limit of 60, and every release has to open it.
func TestTokenOfVersion1(t *testing.T) {
	token := strings.TrimSpace(string(fixture.Must(os.ReadFile("testdata/token-v1"))))
	r := fixture.Must(load(t.Context(), fixture.Counting(100), newSink(1, taking(0)), bridge.Destination{Name: "sample", Token: token}))
	if r.RowsLoaded != 40 || r.JobLoaded != 100 || !r.Complete {
		t.Errorf("got %+v, want the last 40 of 100 rows loaded", r)
	}
}
