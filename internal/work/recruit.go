package work

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// FirstWorkers is how many workers [Recruit] starts at once.
	FirstWorkers = 8
	// workerTime is the processor time that pays for a worker. Its pages and tables
	// take several milliseconds to fill, however few rows it then gets.
	workerTime   = 25 * time.Millisecond
	recruitEvery = 2 * time.Millisecond
)

// Recruit is [Run] for workers that claim their work from one queue, and return when that
// is empty. Beyond the first few, it starts only as many as the work so far pays for, so
// job may not be called for the higher numbers.
func Recruit(ctx context.Context, workers int, job func(ctx context.Context, worker int) error) error {
	if workers <= FirstWorkers {
		return Run(ctx, workers, job)
	}
	group, ctx := errgroup.WithContext(ctx)
	recruiting, stop := context.WithCancel(ctx)
	defer stop()
	ticker := time.NewTicker(recruitEvery)
	defer ticker.Stop()
	start, before := time.Now(), processorTime()
	for worker := range workers {
		for worker >= FirstWorkers && worker >= paidWorkers(processorTime()-before, time.Since(start), workers) {
			select {
			case <-recruiting.Done():
				return group.Wait()
			case <-ticker.C:
			}
		}
		group.Go(func() error {
			defer stop()
			return Catch(func() error { return job(ctx, worker) })
		})
	}
	return group.Wait()
}

// paidWorkers returns how many of all workers are worth starting. If those so far have mostly
// waited, as for a remote store, more of them cost little and hide more of that.
func paidWorkers(spent, elapsed time.Duration, all int) int {
	if elapsed >= workerTime && spent < elapsed/2 {
		return all
	}
	return int(spent / workerTime)
}
