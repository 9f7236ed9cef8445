package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Patience is how long a request is repeated while it meets passing faults. Zero means [UsualPatience].
type Patience time.Duration

// UsualPatience outlasts a burst of throttling, and a name node's failover.
const UsualPatience = Patience(90 * time.Second)

// A fault is an error that may pass.
type fault struct {
	error
	unreached bool
}

// Passing marks an error as one that waiting may cure.
func Passing(err error) error { return fault{error: err} }

// Unreached marks the error of a server that has never answered. Its address is
// more likely wrong than right, so it gets only a small part of the patience.
func Unreached(err error) error { return fault{error: err, unreached: true} }

// An Outage is the error of a server that has been waited for in vain.
type Outage struct{ Err error }

func (o Outage) Error() string { return o.Err.Error() }

func (o Outage) Unwrap() error { return o.Err }

// MayPass has a watch try again.
func (Outage) MayPass() {}

// Retry calls try until it succeeds, fails with an error that is not marked, or exhausts the patience.
func (p Patience) Retry(ctx context.Context, try func() error) error {
	whole := time.Duration(cmp.Or(p, UsualPatience))
	pauses := backoff.ExponentialBackOff{
		InitialInterval: min(50*time.Millisecond, whole/100), MaxInterval: whole / 30, Multiplier: 2, RandomizationFactor: 0.5,
	}
	for start, tries := time.Now(), 1; ctx.Err() == nil; tries++ {
		err := try()
		f, passing := errors.AsType[fault](err)
		switch waited := time.Since(start); {
		case err == nil:
			return nil
		case !passing:
			return cmp.Or(ctx.Err(), err)
		case waited >= whole, f.unreached && waited >= whole/45 && tries >= 3:
			// The cause may be io.EOF, which must not pass for the end of a file, so it is not wrapped.
			return cmp.Or[error](ctx.Err(), Outage{fmt.Errorf("%s (tried %d times in %s)", f.Error(), tries, waited.Round(time.Second))})
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
