package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errOtherJob = errors.New("the token is of another job: its query, table, mode or input files differ")

// start connects, and finds where the job stands.
func (l *loader) start(ctx context.Context) error {
	token, err := unseal[checkpoint](l.Token)
	if err != nil {
		return fmt.Errorf("the token %w", err)
	}
	l.connections = []*connection{{locks: true}}
	return l.retry(ctx, l.connections[0], func(s Session) error {
		switch {
		case l.job.key != "":
			return l.claim(ctx, s)
		case l.recorded:
			return l.admit(ctx, s, token)
		default:
			return l.startUnrecorded(ctx, s, token)
		}
	})
}

// startUnrecorded has only the token to go by.
func (l *loader) startUnrecorded(ctx context.Context, s Session, token checkpoint) error {
	next := l.dated(checkpoint{Job: l.job.id, Attempt: hashTexts(l.Table)})
	if l.Token != "" {
		if err := l.job.checkTime(token); err != nil {
			return err
		} else if token.Job != l.job.id && token.Job != l.job.formerID || token.Attempt != next.Attempt {
			return errOtherJob
		}
		next = token
	}
	err := l.prepareStage(ctx, s, &next)
	if err == nil {
		l.checkpoint = next
		l.tally.noteFiles(l.job.Listing.Files)
	}
	return err
}

// dated gives an attempt the query's time, and that of its start if the session is direct.
func (l *loader) dated(first checkpoint) checkpoint {
	first.Now = l.job.Now
	if l.direct != nil {
		first.Started = time.Now().UnixNano()
	}
	return first
}

// prepareStage readies the stage of a replacement, which starts empty.
func (l *loader) prepareStage(ctx context.Context, s Session, from *checkpoint) error {
	if l.request.Mode != Replace || l.DryRun {
		return nil
	} else if l.swapper() != nil {
		return l.prepareSwap(ctx, s, from)
	}
	stager := s.(Stager)
	if from.Row == 0 {
		if err := stager.Unstage(ctx); err != nil {
			return err
		}
	}
	rows, err := stager.Stage(ctx)
	if err == nil && rows != from.Loaded {
		return fmt.Errorf("the stage should have %d rows, but there are %d; run the load again, without a token", from.Loaded, rows)
	}
	return err
}

func (l *loader) recordOf(p checkpoint) Record {
	if l.request.Mode == Replace && !p.Done || p.Divisions > 0 {
		return Record{State: seal(p)}
	}
	return Record{State: seal(p), Rows: p.Loaded}
}

// record replaces the attempt's record, in the session's transaction.
func (l *loader) record(ctx context.Context, ledger Ledger, old string, next checkpoint) error {
	ok, err := ledger.Record(ctx, l.job.key, old, l.recordOf(next))
	if err == nil && !ok {
		return errors.New("the job's record has changed: another copy has taken over, or the table was emptied, " +
			"replaced or restored")
	}
	return err
}

// noteUnlike lets Again start over a job that may never be able to go on.
func (l *loader) noteUnlike(ctx context.Context) error {
	next := l.checkpoint
	next.Unlike = true
	return l.retry(ctx, l.connections[0], func(s Session) error {
		if err := l.record(ctx, s.(Ledger), seal(l.checkpoint), next); err != nil {
			return err
		}
		return s.Commit(ctx)
	})
}

// forget drops what a job leaves behind that no run can resume. A failure leaves
// one more row in the progress table.
func (l *loader) forget(ctx context.Context) {
	s := l.connections[0].session
	if !l.job.nameless || l.checkpoint.Job == "" || s == nil || l.DryRun {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if s.Rollback(ctx) != nil {
		return
	}
	if l.recorded {
		if ok, _ := s.(Ledger).Record(ctx, l.job.key, seal(l.checkpoint), Record{}); !ok || s.Commit(ctx) != nil {
			return
		}
	}
	if l.request.Mode == Replace {
		_ = l.dropStage(ctx, s)
	}
}
