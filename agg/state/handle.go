package state

import (
	"errors"
	"fmt"
	"time"
)

// These errors come from a [Handle] that is asked for what it cannot do.
var (
	ErrTimeout     = errors.New("cannot set this timeout")
	ErrNoWatermark = errors.New("there is no watermark")
)

// Handle is the state and the deadline of one key. It is valid during one call of
// the function, and for one goroutine at a time. What it holds when that call
// returns is what the trigger stores.
type Handle[S any] struct {
	*moment
	value           S
	exists, changed bool
	timedOut        bool
	deadline        instant
}

// A moment is what all calls of a trigger share.
type moment struct {
	timeouts       Timeouts
	now, watermark instant
	hasWatermark   bool
}

// Exists reports whether the key has a state.
func (h *Handle[S]) Exists() bool { return h.exists }

// Get returns the state, or the zero S and false if there is none. It is this call's
// own copy: changes to it are stored only after [Handle.Update].
func (h *Handle[S]) Get() (S, bool) { return h.value, h.exists }

// Update sets the state.
func (h *Handle[S]) Update(value S) { h.value, h.exists, h.changed = value, true, true }

// Remove drops the state, if there is one. It leaves a deadline that this call sets.
func (h *Handle[S]) Remove() {
	var zero S
	h.value, h.exists, h.changed = zero, false, true
}

// TimedOut reports whether the call is for the key's deadline, and so has no rows.
// The state stays until it is removed.
func (h *Handle[S]) TimedOut() bool { return h.timedOut }

// TimeoutAfter asks for a call in the first trigger that starts more than d after
// this one. It needs [ProcessingTime]. Any call for the key cancels the deadline.
func (h *Handle[S]) TimeoutAfter(d time.Duration) error {
	switch {
	case h.timeouts != ProcessingTime:
		return fmt.Errorf("%w: TimeoutAfter needs Spec.Timeouts to be ProcessingTime, not %s", ErrTimeout, h.timeouts)
	case d <= 0:
		return fmt.Errorf("%w: the duration %s is not positive", ErrTimeout, d)
	}
	h.deadline = h.now + instant(d.Microseconds())
	return nil
}

// TimeoutAt asks for a call in the first trigger whose watermark is after t, which
// must not be before the current one. It needs [EventTime]. Any call for the key
// cancels the deadline.
func (h *Handle[S]) TimeoutAt(t time.Time) error {
	switch deadline := instantOf(t); {
	case h.timeouts != EventTime:
		return fmt.Errorf("%w: TimeoutAt needs Spec.Timeouts to be EventTime, not %s", ErrTimeout, h.timeouts)
	case deadline == 0:
		return fmt.Errorf("%w: %s is not after the zero time", ErrTimeout, t)
	case deadline < h.watermark:
		return fmt.Errorf("%w: %s is before the watermark, %s", ErrTimeout, t.UTC(), h.watermark.time())
	default:
		h.deadline = deadline
		return nil
	}
}

// Now returns the processing time: when the trigger first started.
func (h *Handle[S]) Now() time.Time { return h.now.time() }

// Watermark returns the latest event time of earlier triggers less [Spec.Delay], or
// the zero Time until there is one. It needs [Spec.EventTime], and a batch has none.
func (h *Handle[S]) Watermark() (time.Time, error) {
	if !h.hasWatermark {
		return time.Time{}, fmt.Errorf("%w: it needs Spec.EventTime, and a trigger rather than a batch", ErrNoWatermark)
	}
	return h.watermark.time(), nil
}

// horizon is the time before which deadlines are due.
func (m *moment) horizon() instant {
	switch m.timeouts {
	case ProcessingTime:
		return m.now
	case EventTime:
		return m.watermark
	default:
		return 0
	}
}
