package work_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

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
