package work_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/work"
)

func TestThreads(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	for asked, want := range map[int]int{-1: cores, 0: cores, 1: 1, 100: 100} {
		if got := work.Threads(asked); got != want {
			t.Errorf("Threads(%d) = %d, want %d", asked, got, want)
		}
	}
}

func TestWorkersRunAtOnce(t *testing.T) {
	runs := make([]int, 4)
	var started sync.WaitGroup
	started.Add(len(runs))
	err := work.Run(t.Context(), len(runs), func(_ context.Context, worker int) error {
		started.Done()
		started.Wait()
		runs[worker]++
		return nil
	})
	if err != nil || !slices.Equal(runs, []int{1, 1, 1, 1}) {
		t.Errorf("got %v and %v, want one run of each", runs, err)
	}
}

// failOne lets one worker fail while the others wait to be cancelled.
func failOne(ctx context.Context, fail func() error) error {
	return work.Run(ctx, 3, func(ctx context.Context, worker int) error {
		if worker == 1 {
			return fail()
		}
		<-ctx.Done()
		return ctx.Err()
	})
}

func TestFirstErrorCancelsTheOthers(t *testing.T) {
	broken := errors.New("broken")
	if err := failOne(t.Context(), func() error { return broken }); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}

func TestPanicBecomesAnErrorWithItsStack(t *testing.T) {
	err := failOne(t.Context(), func() error { panic("boom") })
	if err == nil || !strings.Contains(err.Error(), "boom") || !strings.Contains(err.Error(), "work_test.go") {
		t.Errorf("got %v, want the panic's value and place", err)
	}
}

func TestCallerCanCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := failOne(ctx, func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestShortWorkStartsFewWorkers(t *testing.T) {
	var started atomic.Int64
	err := work.Recruit(t.Context(), 1000, func(context.Context, int) error {
		started.Add(1)
		return nil
	})
	if n := started.Load(); err != nil || n < work.FirstWorkers || n == 1000 {
		t.Errorf("got %d workers and %v, want the first ones and not all", n, err)
	}
}

func TestLongWorkStartsAllWorkers(t *testing.T) {
	const workers = work.FirstWorkers + 3
	for name, pass := range map[string]func(){"busy": runtime.Gosched, "waiting": func() { time.Sleep(10 * time.Millisecond) }} {
		var started atomic.Int64
		runs := make([]int, workers)
		err := work.Recruit(t.Context(), workers, func(_ context.Context, worker int) error {
			runs[worker]++
			for started.Add(1); started.Load() < workers; {
				pass()
			}
			return nil
		})
		if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, workers)) {
			t.Errorf("%s: got %v and %v, want one run of each", name, runs, err)
		}
	}
}

func TestRecruitReturnsTheErrorOfALateWorker(t *testing.T) {
	broken := errors.New("broken")
	err := work.Recruit(t.Context(), 64, func(ctx context.Context, worker int) error {
		if worker == work.FirstWorkers {
			return broken
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}
