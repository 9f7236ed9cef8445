package bridge

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/wording"
)

const (
	// minTurnWait is the least that a packet which was sent early waits for its turn.
	minTurnWait = 300 * time.Millisecond
	// commitGrace is how long a commit may go on after the load is cancelled.
	commitGrace = 10 * time.Second
)

// A turn is a txBatch's place in the order.
type turn struct {
	number    int64
	started   chan struct{} // closed once it has a connection
	committed chan struct{}
}

func newTurn(number int64) turn { return turn{number, make(chan struct{}), make(chan struct{})} }

func await[T any](ctx context.Context, c <-chan T) (value T, err error) {
	select {
	case value = <-c:
	case <-ctx.Done():
	}
	return value, ctx.Err()
}

// deliver takes a txBatch from vectors to a commit. Connections are taken in order, so the
// txBatch whose turn it is never lacks one. Only that txBatch's faults count.
func (l *loader) deliver(ctx context.Context, p *txBatch) error {
	p.whole = false
	encodeErr := p.encode(0, p.rows.Len)
	if _, err := await(ctx, p.before.started); err != nil {
		return err
	}
	if l.held == nil {
		if err := l.throttle.wait(ctx, p.packet.Rows, p.packet.Size()); err != nil {
			return err
		}
	}
	conn, err := await(ctx, l.idle)
	if err != nil {
		return err
	}
	close(p.started)
	d := delivery{loader: l, txBatch: p, paid: true}
	setback := encodeErr == nil && l.direct == nil && d.sendEarly(ctx, conn)
	if _, err := await(ctx, p.before.committed); err != nil {
		return err
	}
	if setback {
		// If the rows of packets collide, more will. Wait ever longer to try again.
		l.setbacks = min(l.setbacks+1, 16)
		l.waitUntil.Store(p.turn.number + 2<<l.setbacks)
	} else if d.sent {
		l.setbacks = max(l.setbacks-1, 0)
	}
	if err := cmp.Or(l.checkRejects(p, l.checkpoint), encodeErr); err != nil {
		return err
	}
	if l.direct != nil && !l.DryRun {
		err = l.sendDirectly(ctx, conn, p)
	} else if err = l.retry(ctx, conn, func(Session) error { return d.commit(ctx, conn) }); err == nil {
		l.reach(d.next)
		l.tally.RowsSuperseded += p.outcome.Superseded
		l.tally.RowsDeleted += p.outcome.Deleted
		l.filled = d.leavesRows
	}
	if err != nil {
		return err
	} else if p.end.Row > p.first && l.held == nil {
		l.tally.addPacket(p.sentBytes, p.latency)
	}
	l.notify(nil)
	l.idle <- conn
	close(p.committed)
	return nil
}

// reach moves the job on, and counts the rows on the way.
func (l *loader) reach(next checkpoint) {
	l.tally.RowsLoaded += next.Loaded - l.checkpoint.Loaded
	l.tally.RowsRejected += next.Rejected - l.checkpoint.Rejected
	l.checkpoint = next
}

// A delivery is the tries to commit one txBatch.
type delivery struct {
	*loader
	txBatch    *txBatch
	paid       bool // whether the throttle has already let the next packet pass
	sent       bool // whether the current transaction has all good rows
	inDoubt    bool // whether a commit went without an answer
	next       checkpoint
	leavesRows bool // as far as it has had to look
}

// sendEarly sends a txBatch while those before it are under way, and reports whether
// that was in vain. The database cannot see that the transaction then waits for
// theirs, so if they wait for its locks, only a time limit ends the deadlock.
func (d *delivery) sendEarly(ctx context.Context, conn *connection) (inVain bool) {
	p := d.txBatch
	select {
	case <-p.before.committed:
		return false
	default:
		if conn.session == nil || p.packet.Rows == 0 || p.turn.number < d.waitUntil.Load() {
			return false
		}
	}
	p.sentBytes, p.outcome = 0, edit.Outcome{}
	err := d.checkRows(ctx, conn)
	if err == nil {
		err = d.send(ctx, conn.session, 0, p.rows.Len)
	}
	if err == nil {
		select {
		case <-p.before.committed:
			if d.sent, err = d.takeTurn(ctx, conn.session, true); d.sent {
				return false
			}
		case <-time.After(max(minTurnWait, 2*p.latency)):
		case <-ctx.Done():
		}
	}
	conn.undo(ctx)
	if err != nil && d.transient(err) {
		d.tally.earlyRetries.Add(1)
	}
	return true
}

// send sends the good rows of [from, to).
func (d *delivery) send(ctx context.Context, s Session, from, to int) error {
	p := d.txBatch
	if err := p.encode(from, to); err != nil {
		return err
	}
	if !d.DryRun {
		if err := d.pay(ctx); err != nil {
			return err
		}
		d.tally.sent.Add(int64(p.packet.Rows))
		start := time.Now()
		rows, err := s.Send(ctx, &p.packet)
		p.latency += time.Since(start)
		if err == nil && rows != int64(p.packet.Rows) {
			err = fmt.Errorf("the database took %d of %d rows; a trigger or rule may have dropped some", rows, p.packet.Rows)
		}
		if err != nil {
			return fmt.Errorf("rows %d to %d: %w", p.number(from), p.number(to-1), err)
		} else if e, ok := s.(editor); ok {
			p.outcome.Add(e.Outcome())
		}
	}
	p.sentBytes += p.packet.Size()
	return nil
}

// pay waits until the throttle lets the packet pass.
func (d *delivery) pay(ctx context.Context) error {
	if d.paid {
		d.paid = false
		return nil
	}
	return d.throttle.wait(ctx, d.txBatch.packet.Rows, d.txBatch.packet.Size())
}

// commit is one try, in the txBatch's turn.
func (d *delivery) commit(ctx context.Context, conn *connection) error {
	p, s := d.txBatch, conn.session
	if d.inDoubt {
		if record, err := s.(Ledger).Recall(ctx, d.job.key); err != nil || record.State == seal(d.next) {
			return err
		}
		d.inDoubt = false
	}
	if !d.sent && (d.watch.hadRows || d.checkpoint.Loaded > 0) {
		if err := d.checkRows(ctx, conn); err != nil {
			return err
		}
	}
	if !d.sent {
		if _, err := d.takeTurn(ctx, s, false); err != nil {
			return err
		}
		p.sentBytes, p.outcome = 0, edit.Outcome{}
		allowed := d.MaxRejects - d.checkpoint.Rejected - int64(len(p.unread))
		err := p.sift(0, p.rows.Len, allowed, func(from, to int) error { return d.send(ctx, s, from, to) })
		if err = cmp.Or(d.checkRejects(p, d.checkpoint), err); err != nil {
			return err
		}
	}
	d.sent, d.next = false, d.checkpoint
	d.next.position, d.next.Done = p.end, p.final
	d.next.Loaded += int64(p.good(0, p.rows.Len))
	d.next.Rejected += p.rejected()
	defer func(start time.Time) { p.latency += time.Since(start) }(time.Now())
	if err := d.beforeCommit(ctx, s); err != nil || d.DryRun {
		return err
	}
	lasting, cancel := call.Outlast(ctx, commitGrace)
	defer cancel()
	err := s.Commit(lasting)
	d.inDoubt = err != nil
	if d.inDoubt && !d.recorded && d.transient(err) {
		return permanent{fmt.Errorf("the reply to a commit was lost, so the table has either all of rows %d to %d or none: %w",
			p.first+1, p.end.Row, err)}
	}
	return err
}

// beforeCommit adds all else that has to hold once the rows do. The record comes before
// the rejects, so that a run which has lost the job leaves their file alone.
func (d *delivery) beforeCommit(ctx context.Context, s Session) (err error) {
	if d.recorded {
		if err := d.checkStamp(ctx, s.(Ledger), &d.next); err != nil {
			return err
		}
		if err := d.record(ctx, s.(Ledger), seal(d.checkpoint), d.next); err != nil {
			return err
		}
	}
	if d.next.Done && d.request.Mode == Replace && !d.DryRun {
		if err := d.publish(ctx, s); err != nil {
			return fmt.Errorf("replacing the old rows: %w", err)
		}
	}
	if d.recorded && d.edits.Deletes {
		if d.leavesRows, err = d.noteFilling(ctx, s.(Ledger), d.filled); err != nil {
			return err
		}
	}
	if err := d.rejects.write(d.txBatch, d.txBatch.first, d.txBatch.end.Row); err != nil {
		return permanent{err}
	}
	return ctx.Err()
}

// publish swaps the rows of a replacement. That of a part leaves the history as a deletion
// and an upsert would.
func (d *delivery) publish(ctx context.Context, s Session) error {
	rows, err := s.(Stager).Publish(ctx)
	if err != nil {
		return err
	} else if rows != d.next.Loaded {
		return fmt.Errorf("the table took %d of %d staged rows", rows, d.next.Loaded)
	}
	if d.edits.Part != nil {
		d.txBatch.outcome = s.(editor).Outcome()
	}
	switch {
	case !d.recorded:
		return nil
	case d.edits.Part == nil:
		return d.forgetOthers(ctx, s.(Ledger))
	default:
		_, err := d.noteFilling(ctx, s.(Ledger), true)
		return err
	}
}

// checkRejects returns the first of a txBatch's bad rows that is one too many.
func (l *loader) checkRejects(p *txBatch, before checkpoint) error {
	allowed := max(l.MaxRejects-before.Rejected, 0)
	if p.rejected() <= allowed {
		return nil
	}
	var err error = p.rejections()[allowed].RowError
	if l.MaxRejects > 0 {
		err = wording.Errorf("the job has more than %d bad rows (--max-rejects): %w", l.MaxRejects, err)
	}
	return permanent{err}
}
