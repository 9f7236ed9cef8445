// Package work runs one function on several goroutines, and tells what the machine has for them.
package work

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Threads returns asked if it is positive, and else the number of usable cores.
func Threads(asked int) int {
	if asked > 0 {
		return asked
	}
	return runtime.GOMAXPROCS(0)
}

// Run calls job once for each worker, concurrently, and waits for all of them.
// The first error cancels the others' context and is returned; so is a panic.
func Run(ctx context.Context, workers int, job func(ctx context.Context, worker int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error { return Catch(func() error { return job(ctx, worker) }) })
	}
	return group.Wait()
}

// Catch calls job, and returns a panic as an error that has its stack and wraps its
// value. Any goroutine that runs a decoder or a user's code needs that.
func Catch(job func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			cause, ok := value.(error)
			if !ok {
				cause = fmt.Errorf("%v", value)
			}
			err = fmt.Errorf("a worker panicked: %w\n%s", cause, debug.Stack())
		}
	}()
	return job()
}
