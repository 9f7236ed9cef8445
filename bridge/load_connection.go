package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	defaultRetryFor = 5 * time.Minute
	// A server that has never answered is more likely misspelled than restarting.
	firstRetryFor = 2 * time.Second
	// lockWait is for a server to notice that a killed copy of the job is gone.
	lockWait = 10 * time.Second
)

// A link is a connection that comes back after it breaks.
type link struct {
	session Session // nil while it is broken
	locks   bool    // whether it holds the job's lock
	looked  bool    // whether the session has made sure that the table has rows
}

func (k *link) drop() {
	if k.session != nil {
		k.session.Close()
		k.session, k.looked = nil, false
	}
}

// undo rolls back, and drops a session that cannot.
func (k *link) undo(ctx context.Context) {
	if k.session != nil && k.session.Rollback(ctx) != nil {
		k.drop()
	}
}

// connect gives a link a session that is ready to send.
func (l *loader) connect(ctx context.Context, k *link) (err error) {
	if k.session != nil {
		return nil
	}
	s, err := l.Target.Connect(ctx, l.request)
	if err != nil {
		return err
	}
	k.session = s
	if direct, ok := s.(Direct); ok {
		if s, err = l.adopt(direct); err != nil {
			k.drop()
			return err
		}
		k.session = s
	}
	if l.newEncoder == nil {
		err = l.meet(ctx, s)
	} else if _, err = s.Bind(ctx, l.columns); err == nil && k.locks && l.recorded {
		// The lock may still be with the session that broke. The record keeps other
		// copies out even so.
		_, err = s.(Ledger).Lock(ctx, l.job.lock)
	}
	if err != nil {
		k.drop()
	}
	return err
}

// meet takes the job's lock, and matches the table's columns with the source's.
func (l *loader) meet(ctx context.Context, s Session) error {
	if _, ok := s.(Stager); !ok && l.request.Mode == Replace {
		return errors.New("this target cannot replace a table")
	}
	ledger, ok := s.(Ledger)
	l.recorded = ok && !l.NoProgress && !l.DryRun
	if l.recorded || ok && !l.DryRun && l.request.Mode == Replace { // a table has only one stage
		if err := lock(ctx, ledger, l.job.lock); err != nil {
			return err
		}
	}
	table, err := s.Columns(ctx)
	if err == nil {
		l.columns, err = matchColumns(l.source.Schema, table)
	}
	if err == nil {
		l.newEncoder, err = s.Bind(ctx, l.columns)
	}
	return err
}

func lock(ctx context.Context, ledger Ledger, job string) error {
	for start := time.Now(); time.Since(start) < lockWait; {
		if ok, err := ledger.Lock(ctx, job); ok || err != nil {
			return err
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("another copy of this job is running; gave up waiting for it after %v", lockWait)
}

// addLinks connects the other writers. A load does without those that the server refuses.
func (l *loader) addLinks(ctx context.Context) {
	for !l.DryRun && len(l.links) < cap(l.idle) {
		k := new(link)
		if l.connect(ctx, k) != nil {
			return
		}
		l.links = append(l.links, k)
		l.idle <- k
	}
}

func (l *loader) transient(err error) bool {
	_, ours := errors.AsType[permanent](err)
	return !ours && l.promise.Transient != nil && l.promise.Transient(err)
}

// A permanent error is never retried, whatever the target would make of its cause.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// retry repeats a step while its faults are transient, with nothing left of the try before.
func (l *loader) retry(ctx context.Context, k *link, step func(Session) error) error {
	delays := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 5 * time.Second,
	}
	var since time.Time
	for {
		err := l.connect(ctx, k)
		if err == nil {
			err = step(k.session)
		}
		if err == nil || ctx.Err() != nil || !l.transient(err) {
			return err
		}
		patience := cmp.Or(l.RetryFor, defaultRetryFor)
		if l.newEncoder == nil {
			patience = min(patience, firstRetryFor)
		}
		if since.IsZero() {
			since = time.Now()
		} else if time.Since(since) >= patience {
			return fmt.Errorf("gave up after retrying for %v: %w", patience, err)
		}
		k.undo(ctx)
		l.tally.Retries++
		l.notify(err)
		if err := sleep(ctx, delays.NextBackOff()); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
