package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// countLimit bounds the work of checking that a table still has a job's rows.
const countLimit = 1 << 20

var errOtherJob = errors.New("the token is of another job: its query, table, mode or input files differ")

// start connects, and finds where the job stands.
func (l *loader) start(ctx context.Context) error {
	token, err := unseal[progress](l.Token)
	if err != nil {
		return fmt.Errorf("the token %w", err)
	} else if l.Token != "" && token.Job != l.job.id {
		return errOtherJob
	}
	l.links = []*link{{locks: true}}
	return l.retry(ctx, l.links[0], func(s Session) error {
		if l.recorded {
			return l.resume(ctx, s, token)
		}
		next := l.dated(progress{Job: l.job.id, Attempt: hashTexts(l.Table)})
		if l.Token != "" {
			if token.Attempt != next.Attempt {
				return errOtherJob
			}
			next = token
		}
		err := l.prepareStage(ctx, s, next)
		if err == nil {
			l.progress = next
		}
		return err
	})
}

// dated gives a direct session's job the time of its start.
func (l *loader) dated(first progress) progress {
	if l.direct != nil {
		first.Started = time.Now().UnixNano()
	}
	return first
}

// resume reads the job's record, and makes it this run's.
func (l *loader) resume(ctx context.Context, s Session, token progress) error {
	ledger := &totalling{Ledger: s.(Ledger), divisions: l.divisions}
	if err := ledger.Prepare(ctx); err != nil {
		return err
	}
	record, err := ledger.Recall(ctx, l.job.key)
	if err != nil {
		return err
	} else if l.job.isDivision && record.State == "" {
		return errUnplanned
	}
	next, files, err := l.decide(ctx, s, record, token)
	if err != nil || next.Done {
		l.progress = next
		return err
	} else if next.Doubt.held() {
		return unreleased(next.Doubt)
	}
	if err := l.prepareStage(ctx, s, next); err != nil {
		return err
	}
	next.Owner, next.Label, next.Unlike = nonce(), l.label(next), false
	if next.Stamp, err = ledger.Stamp(ctx); err != nil {
		return err
	}
	if err := l.record(ctx, ledger, record.State, next, files); err != nil {
		// A commit of a killed copy, or of a try before, may have arrived only now.
		if ctx.Err() == nil && !l.transient(err) && s.Rollback(ctx) == nil {
			if now, failed := ledger.Recall(ctx, l.job.key); failed == nil && now.State != record.State {
				return l.resume(ctx, s, token)
			}
		}
		return err
	}
	if err = s.Commit(ctx); err == nil {
		l.progress = next
	}
	return err
}

// decide returns the progress to go on from and, if that is a new start, its files.
func (l *loader) decide(ctx context.Context, s Session, record Record, token progress) (progress, string, error) {
	old, stateErr := unseal[progress](record.State)
	files, filesErr := unseal[[]byte](record.Files)
	again, appends := l.Again, l.request.Mode == Append
	if err := errors.Join(stateErr, filesErr); err != nil && !again {
		where := "the progress table"
		if local, ok := s.(*journal); ok {
			where = local.path
		}
		return progress{}, "", fmt.Errorf("the job's record in %s %w; --again loads all rows anew", where, err)
	}
	switch {
	case l.Token != "" && (old.Job != token.Job || old.Attempt != token.Attempt || old.Row < token.Row):
		return progress{}, "", errors.New("the token is not of the job that the table has: it is for another table, " +
			"or this one was emptied or loaded anew; run without it")
	case l.Token != "" && !old.Done: // the record is never behind, and may be ahead
		return old, "", nil
	case l.Token != "":
		doubt, err := l.doubt(ctx, s, old)
		if err == nil && doubt != "" {
			err = fmt.Errorf("the token's job is finished, but the table %s since; run without it", doubt)
		}
		return old, "", err
	case old.Job == l.job.id && (!again || !old.Done && !old.Unlike):
		doubt, err := l.doubt(ctx, s, old)
		if err != nil && (!again || l.transient(err)) {
			return progress{}, "", fmt.Errorf("checking that the job's rows are still there: %w", err)
		}
		if doubt == "" && err == nil {
			return old, "", nil
		}
		if old.Loaded == 0 { // no row can be doubled
			old.Row, old.Done, old.Doubt = 0, false, nil
		} else if appends && !again {
			return progress{}, "", l.doubted(old, doubt)
		}
	}
	next, files, err := l.job.succeed(ctx, old, files, appends, again)
	if err != nil {
		return progress{}, "", err
	}
	return l.dated(next), seal(files), nil
}

// doubt says why the rows that a job has loaded may be gone, or else returns "".
func (l *loader) doubt(ctx context.Context, s Session, old progress) (string, error) {
	ledger, mode := s.(Ledger), l.request.Mode
	if mode == Replace && !old.Done {
		staged, err := s.(Stager).Stage(ctx)
		if staged != old.Loaded {
			return "has lost its stage", err
		}
		return "", err
	}
	if old.Row == 0 && old.Doubt == nil && mode != Replace {
		return "", nil
	}
	if stamp, err := ledger.Stamp(ctx); err != nil || stamp != old.Stamp {
		return "was truncated, rewritten or made anew", err
	}
	least := min(old.Loaded, countLimit)
	if mode == Upsert {
		least = min(least, max(old.Left, 1))
	}
	rows, err := ledger.Count(ctx, least+1)
	if rows < least || mode == Replace && rows > old.Loaded {
		return fmt.Sprintf("is down to %d rows", rows), err
	}
	return "", err
}

func (l *loader) doubted(old progress, doubt string) error {
	advice := "--again loads all rows anew"
	if !old.Done {
		advice += ", and --token " + old.token() + " goes on regardless"
	}
	return fmt.Errorf("this job has loaded %d rows, but the table %s since; %s", old.Loaded, doubt, advice)
}

// prepareStage readies the stage of a replacement, which starts empty.
func (l *loader) prepareStage(ctx context.Context, s Session, from progress) error {
	if l.request.Mode != Replace || l.DryRun {
		return nil
	}
	stager := s.(Stager)
	if from.Row == 0 {
		if err := stager.Unstage(ctx); err != nil {
			return err
		}
	}
	rows, err := stager.Stage(ctx)
	if err == nil && rows != from.Loaded {
		return fmt.Errorf("the token is for a stage of %d rows, but there are %d; run without it", from.Loaded, rows)
	}
	return err
}

// record replaces the job's record, in the session's transaction.
func (l *loader) record(ctx context.Context, ledger Ledger, old string, next progress, files string) error {
	record := Record{State: seal(next), Files: files, Rows: next.Loaded}
	if l.request.Mode == Replace && !next.Done {
		record.Rows = 0
	}
	ok, err := ledger.Record(ctx, l.job.key, old, record)
	if err == nil && !ok {
		return errors.New("the job's record has changed: another copy has taken over, or the table was emptied, " +
			"replaced or restored")
	}
	return err
}

// noteUnlike lets Again start over a job that may never be able to go on.
func (l *loader) noteUnlike(ctx context.Context) error {
	next := l.progress
	next.Unlike = true
	return l.retry(ctx, l.links[0], func(s Session) error {
		if err := l.record(ctx, s.(Ledger), seal(l.progress), next, ""); err != nil {
			return err
		}
		return s.Commit(ctx)
	})
}

// forget drops what a job leaves behind that no run can resume. A failure leaves
// one more row in the progress table.
func (l *loader) forget(ctx context.Context) {
	s := l.links[0].session
	if !l.job.nameless || l.progress.Job == "" || s == nil || l.DryRun {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if s.Rollback(ctx) != nil {
		return
	}
	if l.recorded {
		if ok, _ := s.(Ledger).Record(ctx, l.job.key, seal(l.progress), Record{}); !ok || s.Commit(ctx) != nil {
			return
		}
	}
	if l.request.Mode == Replace {
		_ = s.(Stager).Unstage(ctx)
	}
}
