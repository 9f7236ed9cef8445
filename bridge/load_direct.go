package bridge

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/internal/work"
)

// join tells a direct session of the run.
func (l *loader) join(ctx context.Context) error {
	p := l.checkpoint
	if l.Arrived != nil {
		p.Started++ // as settle will
	}
	switch {
	case l.Arrived != nil && p.Doubt == nil:
		return wording.New("--arrived settles rows that are in doubt, and this job has none")
	case l.direct == nil:
		return nil
	case p.Doubt != nil && l.Limit > 0 && l.Limit < p.Doubt.Row-p.Row:
		return wording.Errorf("the last run left a packet of %d rows in doubt, so --limit cannot be less", p.Doubt.Row-p.Row)
	}
	if err := l.hold(); err != nil {
		return err
	}
	limits := l.reading.Limits
	err := l.direct.Join(ctx, Job{
		Attempt: hashTexts(p.Job, l.Table, p.Attempt, fmt.Sprint(p.Started)), Started: time.Unix(0, p.Started), Done: p.Row,
		MaxRejects: l.MaxRejects, Workers: work.Threads(limits.Workers), Connections: l.Connections,
		Memory: cmp.Or(l.reading.Spare, limits.Memory), TempDir: l.reading.TempDir,
		FromFiles: len(l.source.Files) > 0, Notify: l.notice, Transmit: l.transmit,
	})
	if surveyor, ok := l.direct.(Surveyor); ok && err == nil {
		// Without places, a resumed run reads from the first row too.
		l.reading.Rows, l.reading.Place = surveyor.Survey(l.reading.Rows), nil
		added := l.reading.Rows.Schema().NumFields() - 1
		l.carried = append(l.carried, added)
		if len(l.reading.Keys) > 0 {
			l.reading.Keys = append(slices.Clip(l.reading.Keys), added)
		}
	}
	return err
}

// note makes a checkpoint the job's, and stores it unless a holder has the rows.
func (l *loader) note(ctx context.Context, next checkpoint) error {
	if l.recorded && l.held == nil {
		if err := l.record(ctx, l.connections[0].session.(Ledger), "", next); err != nil {
			return err
		}
	}
	l.reach(next)
	return nil
}

// A directSend is the sending of one txBatch to a direct session, in its turn. Nothing
// can be undone, so the progress moves with each send.
type directSend struct {
	delivery
	start checkpoint // before the txBatch
	at    int        // the first row of the vectors that is not done
	span  int        // the most rows for the next send, which is less near a bad one
}

func (l *loader) sendDirectly(ctx context.Context, conn *connection, p *txBatch) error {
	h := directSend{delivery: delivery{loader: l, txBatch: p, paid: true}, start: l.checkpoint, span: p.rows.Len}
	if d := l.checkpoint.Doubt; d != nil && (d.Row != p.end.Row || d.Digest != p.end.Digest) {
		return errUnlike
	} else if d != nil && d.Bad != h.startingAt(0, d).Bad {
		return fmt.Errorf("a change to the URL or the table makes other rows bad; unless that is undone, %w", errUnlike)
	}
	if s, ok := l.direct.(call.Confirmer); ok && p.good(0, p.rows.Len) == 0 {
		if err := l.retry(ctx, conn, func(Session) error { return s.Confirm(ctx, l.checkpoint.Row) }); err != nil {
			return err
		}
	}
	for p.sentBytes = 0; p.good(h.at, p.rows.Len) > 0; {
		if err := l.retry(ctx, conn, func(s Session) error { return h.step(ctx, s) }); err != nil {
			return err
		}
	}
	if l.checkpoint.Row == p.end.Row && l.checkpoint.Done == p.final {
		return nil
	} else if err := h.advance(ctx, p.rows.Len, nil); err != nil || l.checkpoint.Done == p.final {
		return err
	}
	return l.swap(ctx, conn)
}

// step sends some rows, and notes what became of them.
func (h *directSend) step(ctx context.Context, s Session) error {
	p, doubt := h.txBatch, h.checkpoint.Doubt
	to := min(p.nthGood(h.at, h.span-1)+1, p.rows.Len)
	if doubt != nil {
		to = sort.Search(p.rows.Len, func(at int) bool { return p.number(at) > doubt.Row })
	}
	if err := p.encode(h.at, to); err != nil {
		return err
	}
	rows := p.packet.Rows
	if doubt != nil && h.Arrived != nil {
		return h.settle(ctx, rows)
	} else if doubt != nil && doubt.Fault != "" {
		return unsettled(doubt.Fault)
	}
	taken, err := h.send(ctx, s, to)
	if taken < 0 || taken > rows || err == nil && taken != rows {
		return permanent{fmt.Errorf("the database took %d of %d rows", taken, rows)}
	} else if err == nil {
		h.span = min(2*h.span, p.rows.Len)
		return h.advance(ctx, to, nil)
	}
	if fault, ok := errors.AsType[*RowError](err); ok && taken < rows {
		return h.refused(ctx, fault, taken, rows-taken)
	}
	err = fmt.Errorf("rows %d to %d: %w", p.packet.First, p.packet.Last, err)
	if state, ok := errors.AsType[*StateError](err); !ok {
		doubt = h.checkpoint.Doubt
	} else if doubt == nil && state.Doubtful > 0 {
		doubt = h.doubtUpTo(h.after(min(taken+state.Doubtful, rows)))
	}
	if taken == rows {
		doubt = nil
	} else if doubt != nil && errors.Is(err, ErrInDoubt) {
		doubt = new(*doubt)
		doubt.Fault = err.Error()
	}
	if h.held != nil {
		return permanent{err}
	}
	return cmp.Or(h.advance(ctx, h.after(taken), doubt), err)
}

// send sends the packet, which has the rows before to, once the progress tells of it.
func (h *directSend) send(ctx context.Context, s Session, to int) (int, error) {
	p, next := h.txBatch, h.checkpoint
	p.packet.First, p.packet.Last, p.packet.Doubted = next.Row+1, h.positionAt(to).Row, time.Time{}
	if next.Doubt != nil {
		p.packet.Last, p.packet.Doubted = next.Doubt.Row, time.Unix(0, next.Doubt.Since)
		if marker, ok := h.direct.(call.Marker); ok {
			marker.Remind(next.Doubt.Mark)
		}
	}
	if h.held == nil {
		err := cmp.Or(ctx.Err(), h.pay(ctx))
		if err == nil && next.Doubt == nil && !h.promise.Idempotent {
			err = h.announce(ctx, to)
		}
		if err != nil {
			return 0, err
		}
		h.tally.sent.Add(int64(p.packet.Rows))
	}
	start, size := time.Now(), p.packet.Size()
	taken, err := s.Send(ctx, &p.packet)
	p.latency += time.Since(start)
	p.sentBytes += size * int(taken) / max(p.packet.Rows, 1)
	return int(taken), err
}

// announce notes that the rows before an index are about to go.
func (h *directSend) announce(ctx context.Context, to int) (err error) {
	next := h.checkpoint
	next.Doubt = h.startingAt(h.at, h.doubtUpTo(to))
	if marker, ok := h.direct.(call.Marker); ok {
		if next.Doubt.Mark, err = marker.Mark(ctx); err != nil {
			return err
		}
	}
	return h.note(ctx, next)
}

// refused goes on after the rows that were taken, with fewer of those left.
func (h *directSend) refused(ctx context.Context, fault *RowError, taken, left int) error {
	at := h.after(taken)
	switch before := int(fault.Row) - 1 - taken; {
	case before == 0 || left == 1:
		bad := h.txBatch.nthGood(h.at, taken)
		h.txBatch.markBad(bad, fault)
		if err := h.checkRejects(h.txBatch, h.start); err != nil {
			return cmp.Or(h.advance(ctx, at, nil), err)
		}
		// The row must be done before the next packet goes, or a later run would add it to that.
		at, h.span = bad+1, 2*taken+16
	case 0 < before && before < left:
		h.span = before
	default:
		h.span = left / 2
	}
	return h.advance(ctx, at, nil)
}

// unsettled repeats what a session said of rows in doubt.
type unsettled string

func (u unsettled) Error() string { return string(u) }

func (unsettled) Unwrap() error { return ErrInDoubt }

// settle takes the user's word for how many of the doubtful rows have arrived.
func (h *directSend) settle(ctx context.Context, rows int) error {
	arrived := *h.Arrived
	h.Arrived = nil
	if arrived > int64(rows) {
		return wording.Errorf("--arrived is %d, but only %d rows are in doubt", arrived, rows)
	}
	h.start.Started++ // so that the target cannot take what follows for the rows that were in doubt
	return h.advance(ctx, h.after(int(arrived)), nil)
}

// after returns the index that follows the next n good rows.
func (h *directSend) after(n int) int {
	if n == 0 {
		return h.at
	}
	return h.txBatch.nthGood(h.at, n-1) + 1
}

// positionAt returns the position after the rows of the vectors before an index.
func (h *directSend) positionAt(at int) position {
	p, place := h.txBatch, h.start.position
	if at == p.rows.Len {
		return p.end
	} else if at > 0 {
		n := p.number(at-1) - p.first
		place.Row, place.Skip = place.Row+n, place.Skip+n
		if len(p.digests) > 0 {
			place.Digest = p.digests[at-1]
		}
	}
	return place
}

func (h *directSend) doubtUpTo(at int) *doubt {
	if h.promise.Idempotent {
		return nil
	}
	end := h.positionAt(at)
	return &doubt{Row: end.Row, Digest: end.Digest, Since: time.Now().UnixNano()}
}

// startingAt returns a doubt that starts at an index, with the bad rows that it then has.
func (h *directSend) startingAt(at int, d *doubt) *doubt {
	if d == nil {
		return nil
	}
	next := *d
	next.Bad = 0
	for _, bad := range h.txBatch.bad[h.txBatch.findBad(at):] {
		if bad.Row <= d.Row {
			next.Bad += hash64(binary.LittleEndian.AppendUint64(nil, uint64(bad.Row)))
		}
	}
	return &next
}

// advance notes that the rows before an index are done, and which may be.
func (h *directSend) advance(ctx context.Context, at int, doubt *doubt) error {
	p, next := h.txBatch, h.start
	next.position, next.Doubt = h.positionAt(at), h.startingAt(at, doubt)
	next.Done = p.final && at == p.rows.Len && h.request.Mode != Replace
	loaded := int64(p.good(0, at))
	next.Loaded, next.Rejected = next.Loaded+loaded, next.Rejected+next.Row-p.first-loaded
	if err := h.rejects.write(p, h.checkpoint.Row, next.Row); err != nil {
		return permanent{err}
	}
	h.at = at
	return h.note(ctx, next)
}

// explain adds to a run's error what it leaves in doubt.
func (l *loader) explain(err error) error {
	p := l.checkpoint
	switch {
	case p.Doubt == nil || p.Doubt.Held:
		return err
	case errors.Is(err, ErrInDoubt):
		return wording.Errorf("%w; see how many of rows %d to %d the table has, and pass that number as --arrived", err, p.Row+1, p.Doubt.Row)
	default:
		return fmt.Errorf("%w; rows %d to %d may be in the table", err, p.Row+1, p.Doubt.Row)
	}
}
