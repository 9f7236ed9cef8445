package work

import (
	"context"
	"sync"
	"sync/atomic"
)

// Each calls job for the numbers below n, on up to parallel goroutines. It stops at
// a failure, and returns that of the least number so that it does not vary.
func Each(ctx context.Context, n, parallel int, job func(ctx context.Context, i int) error) error {
	if n == 1 && ctx.Err() == nil {
		return Catch(func() error { return job(ctx, 0) })
	}
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failure  error
		failedAt = n
	)
	err := Run(ctx, min(n, parallel), func(ctx context.Context, _ int) error {
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			if err := job(ctx, i); err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < failedAt {
					failure, failedAt = err, i
				}
				mu.Unlock()
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return failure
}
