package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/wording"
)

// hold finds out whether the session keeps the rows back.
func (l *loader) hold() error {
	if holder, ok := l.direct.(Holder); !ok || !holder.Holds() || l.DryRun {
		return nil
	}
	if l.request.Chunked {
		return wording.New("this load sends all its rows in one go, and so takes neither --limit nor --token")
	} else if l.checkpoint.Doubt != nil && l.Arrived == nil {
		return fmt.Errorf("an earlier run left rows in doubt: %w", ErrInDoubt)
	}
	l.held = new(l.checkpoint)
	return nil
}

// release has a holder send its rows. Until it has, the record says that it is at it.
func (l *loader) release(ctx context.Context) error {
	store := func(p checkpoint) error {
		if !l.recorded {
			return nil
		}
		return l.record(ctx, l.connections[0].session.(Ledger), "", p)
	}
	sending := *l.held
	if !l.promise.Idempotent && l.checkpoint.Loaded > sending.Loaded {
		sending.Doubt, sending.Unlike = &doubt{Row: l.checkpoint.Row, Held: true}, true
	}
	if err := ctx.Err(); err != nil {
		return err
	} else if err := store(sending); err != nil {
		return err
	}
	err := l.direct.(Holder).Release(ctx)
	if err == nil {
		l.held = nil
		defer l.notify(nil)
		return store(l.checkpoint)
	}
	if state, ok := errors.AsType[*StateError](err); ok && state.Doubtful == 0 || sending.Doubt == nil {
		return account{errors.Join(err, store(*l.held))}
	}
	sending.Doubt.Fault, l.held = err.Error(), &sending
	return account{errors.Join(err, store(sending))}
}

func (l *loader) transmit(ctx context.Context, rows, bytes int, send func() error) error {
	if err := l.throttle.wait(ctx, rows, bytes); err != nil {
		return err
	}
	l.tally.sent.Add(int64(rows))
	start := time.Now()
	if err := send(); err != nil {
		return err
	}
	latency := time.Since(start)
	l.transmitted.Lock()
	defer l.transmitted.Unlock()
	l.tally.addPacket(bytes, latency)
	l.notify(nil)
	return nil
}

// An account is an error that tells of the table, and so is kept even if the run was cancelled.
type account struct{ error }

func (a account) Unwrap() error { return a.error }

// unreleased is the error of a run that finds a holder's sending unfinished.
func unreleased(d *doubt) error {
	return wording.Errorf("an earlier run stopped while it sent its rows in one go, so the table may have some, and %w; "+
		"make the table anew and run the same command, or empty it and pass --again (that run's end: %s)",
		ErrInDoubt, cmp.Or(d.Fault, "it was killed"))
}
