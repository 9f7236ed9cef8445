package scan

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/work"
)

// each calls job for the numbers below n, on up to parallel goroutines. It stops at
// a failure, and returns that of the least number so that it does not vary.
func each(ctx context.Context, n, parallel int, job func(ctx context.Context, i int) error) error {
	if n == 1 && ctx.Err() == nil {
		return work.Catch(func() error { return job(ctx, 0) })
	}
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failure  error
		failedAt = n
	)
	err := work.Run(ctx, min(n, parallel), func(ctx context.Context, _ int) error {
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
