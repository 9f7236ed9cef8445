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

// A connection holds a session, and gets a new one after that breaks.
type connection struct {
	session Session // nil while it is broken
	locks   bool    // whether it holds the job's lock
	looked  bool    // whether the session has made sure that the table has rows
}

func (conn *connection) drop() {
	if conn.session != nil {
		conn.session.Close()
		conn.session, conn.looked = nil, false
	}
}

// undo rolls back, and drops a session that cannot.
func (conn *connection) undo(ctx context.Context) {
	if conn.session != nil && conn.session.Rollback(ctx) != nil {
		conn.drop()
	}
}

// connect gives a connection a session that is ready to send.
func (l *loader) connect(ctx context.Context, conn *connection) (err error) {
	if conn.session != nil {
		return nil
	}
	s, err := l.Target.Connect(ctx, l.request)
	if err != nil {
		return err
	}
	conn.session = s
	if direct, ok := s.(Direct); ok {
		if s, err = l.adopt(direct); err != nil {
			conn.drop()
			return err
		}
		conn.session = s
	}
	if err := l.askToEdit(s); err != nil {
		conn.drop()
		return err
	}
	if l.newEncoder == nil {
		err = l.meet(ctx, s)
	} else if _, err = s.Bind(ctx, l.columns); err == nil && conn.locks && l.recorded {
		// The lock may still be with the session that broke. The record keeps other
		// copies out even so.
		_, err = s.(Ledger).Lock(ctx, l.job.lock)
	}
	if err != nil {
		conn.drop()
	}
	return err
}

// meet takes the job's lock, and matches the table's columns with the source's.
func (l *loader) meet(ctx context.Context, s Session) error {
	if _, ok := s.(Stager); !ok && l.swapper() == nil && l.request.Mode == Replace {
		return errors.New("this target cannot replace a table")
	}
	ledger, ok := s.(Ledger)
	l.recorded = ok && !l.NoProgress && !l.DryRun
	if l.recorded || ok && !l.DryRun && l.request.Mode == Replace { // a part has only one stage
		if err := lock(ctx, ledger, l.job.lock); err != nil {
			return err
		}
	}
	columns, err := l.findColumns(ctx, s)
	if err != nil {
		return err
	}
	newEncoder, err := s.Bind(ctx, columns)
	if err != nil { // the next session has to be met anew
		return err
	}
	l.columns, l.newEncoder = columns, newEncoder
	if e, ok := s.(editor); ok {
		l.inTurn = !e.Overlaps()
	}
	return nil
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

// addConnections connects the other writers. A load does without those that the server refuses.
func (l *loader) addConnections(ctx context.Context) {
	for !l.DryRun && len(l.connections) < cap(l.idle) {
		conn := new(connection)
		if l.connect(ctx, conn) != nil {
			return
		}
		l.connections = append(l.connections, conn)
		l.idle <- conn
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
func (l *loader) retry(ctx context.Context, conn *connection, step func(Session) error) error {
	delays := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 5 * time.Second,
	}
	var since time.Time
	for {
		err := l.connect(ctx, conn)
		if err == nil {
			err = step(conn.session)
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
		conn.undo(ctx)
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
