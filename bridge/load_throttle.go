package bridge

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// throttledCommits is about how many packets a throttled load sends in a second.
const throttledCommits = 8

// A throttle paces all that a load sends. Each packet pays before it goes.
type throttle struct {
	rows, bytes *rate.Limiter // nil for no limit
	first       sync.Once
}

func newThrottle(to *Destination) *throttle {
	limiter := func(perSecond int64) *rate.Limiter {
		if perSecond == 0 || to.DryRun {
			return nil
		}
		// A slow spell is made up for by two packets at most.
		return rate.NewLimiter(rate.Limit(perSecond), int(min(2*perSecond/throttledCommits, math.MaxInt32-1))+1)
	}
	return &throttle{rows: limiter(to.RowsPerSecond), bytes: limiter(to.BytesPerSecond)}
}

func (t *throttle) wait(ctx context.Context, rows, bytes int) error {
	now, delay := time.Now(), time.Duration(0)
	limiters := [...]*rate.Limiter{t.rows, t.bytes}
	t.first.Do(func() {
		for _, limiter := range limiters {
			if limiter != nil {
				limiter.ReserveN(now, limiter.Burst()) // no head start
			}
		}
	})
	for i, n := range [...]int{rows, bytes} {
		for limiter := limiters[i]; limiter != nil && n > 0; n -= limiter.Burst() {
			delay = max(delay, limiter.ReserveN(now, min(n, limiter.Burst())).DelayFrom(now))
		}
	}
	if delay == 0 {
		return nil
	}
	return sleep(ctx, delay)
}
