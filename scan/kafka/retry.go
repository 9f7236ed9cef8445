package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/remote"
)

const (
	usualPatience = 2 * time.Minute
	// firstPatience is for a server that has never answered, whose name may be mistyped.
	firstPatience = 2 * time.Second
)

// retry repeats a step until it has been failing for some time, or gives a [backoff.Permanent] error.
func retry(ctx context.Context, patience time.Duration, step func(isAgain bool) error) error {
	delays := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 2 * time.Second,
	}
	for isAgain, begun := false, time.Now(); ; isAgain = true {
		err := step(isAgain)
		if final, ok := errors.AsType[*backoff.PermanentError](err); ok {
			return final.Err
		} else if err == nil {
			return nil
		} else if time.Since(begun) > patience {
			return remote.Outage{Err: fmt.Errorf("gave up after retrying for %v: %w", patience, err)}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delays.NextBackOff()):
		}
	}
}
