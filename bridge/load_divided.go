package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/wording"
)

// A divided job is admitted as one load would be, which settles its attempt and its files.
// Each division then only claims a record under that attempt, so none ever has to decide
// whether to start over.

var (
	errUnshared = errors.New("this target cannot take rows from many tasks exactly once, as PostgreSQL and MySQL can; " +
		"write the result to files, and load those with sluice load")
	errUnplanned = wording.New("it is not ready for this plan, or was emptied, or another job has taken over; " +
		"run sluice plan with the same --to, --table, --mode, --key and --name")
)

// Divide readies a table for a source whose rows come in divisions, which [LoadDivision]
// may then load from many machines. It reads no rows. It creates the table if asked, and
// applies the rules for running a job again to the job as a whole, for which the report's
// JobLoaded and AlreadyLoaded hold. Whatever many tasks cannot do safely is refused.
//
// The source's Settings must tell how it is divided. A replacement has one division, and
// the rows of an upsert that have one key lie in one.
func Divide(ctx context.Context, source Source, to Destination, divisions int) (Report, error) {
	l, err := newDividedLoader(source, to, divisions)
	if err != nil {
		return Report{}, err
	}
	defer l.close(ctx)
	err = l.consult(ctx, func(Ledger) error { return nil })
	if err == nil && !l.DryRun {
		if l.request.Mode != Replace { // whose one division has the attempt's own record
			l.divisions = divisions
		}
		err = l.start(ctx)
	}
	return Report{JobLoaded: l.checkpoint.Loaded, Complete: l.checkpoint.Done, AlreadyLoaded: l.checkpoint.Done}, l.blame(ctx, err)
}

// LoadDivision is [Load] for one division, counted from 0, of a source that [Divide] has
// seen. The source has the Recipe, Files and Settings of the whole, and reads the division.
// A second copy waits for the first, and goes on from where that ended.
func LoadDivision(ctx context.Context, source Source, to Destination, division, divisions int) (Report, error) {
	l, err := newDividedLoader(source, to, divisions)
	if err != nil {
		return Report{}, err
	}
	l.request.Create, l.AddColumns = l.request.Create && l.DryRun, l.AddColumns && l.DryRun
	err = l.consult(ctx, func(ledger Ledger) error {
		if l.DryRun {
			return nil
		} else if err := l.findDivision(ctx, ledger, division); err != nil || l.checkpoint.Done {
			return err
		}
		return awaitJob(ctx, ledger, l.job.lock)
	})
	if err != nil {
		return Report{}, l.blame(ctx, err)
	} else if l.checkpoint.Done {
		return Report{JobLoaded: l.checkpoint.Loaded, Complete: true, AlreadyLoaded: true}, nil
	}
	return l.load(ctx)
}

// awaitJob waits until no session has a job's lock. A scheduler that has started a second
// copy of a task would count it as a failure if that gave up.
func awaitJob(ctx context.Context, ledger Ledger, job string) error {
	for {
		if ok, err := ledger.Lock(ctx, job); ok || err != nil {
			return err
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func newDividedLoader(source Source, to Destination, divisions int) (*loader, error) {
	l, err := newLoader(source, to)
	switch {
	case err != nil:
		return nil, err
	case l.promise.Writers < 2:
		return nil, errUnshared
	case l.job.nameless:
		return nil, wording.New("rows that come from no files need a --name to be loaded in divisions")
	case to.NoProgress:
		return nil, wording.New("--no-progress would let a repeated task load its rows twice")
	case to.Limit > 0 || to.Token != "":
		return nil, wording.New("--limit and --token need a job with one position, and many tasks have no such")
	case to.MaxRejects > 0 || to.Rejects != "":
		return nil, wording.New("many tasks cannot share --max-rejects and --rejects; filter the bad rows out in the query")
	case divisions < 1 || divisions > 1 && to.Mode == Replace:
		return nil, fmt.Errorf("a load in mode %s cannot have %d divisions", l.request.Mode, divisions)
	default:
		return l, nil
	}
}

// consult runs a step on a session of its own, which creates no table and holds no lock.
func (l *loader) consult(ctx context.Context, step func(Ledger) error) error {
	to := l.Destination
	to.DryRun, to.Notify = true, nil
	dry, err := newLoader(l.source, to)
	if err != nil {
		return err
	}
	conn := new(connection)
	defer conn.drop()
	return dry.retry(ctx, conn, func(s Session) error {
		if ledger, ok := s.(Ledger); ok && dry.direct == nil {
			return step(ledger)
		}
		return permanent{errUnshared}
	})
}

// findDivision finds the record of a division under the attempt that [Divide] has left,
// or else that there is nothing to load.
func (l *loader) findDivision(ctx context.Context, ledger Ledger, division int) error {
	j := &l.job
	if err := ledger.Prepare(ctx); err != nil {
		return err
	}
	record, err := ledger.Recall(ctx, historyKey)
	if err != nil {
		return err
	}
	h, _, _ := parseHistory(record) // a damaged one has no attempt
	found := &attempt{Key: j.formerKey, Job: j.meaning, Picked: j.Listing.All()}
	i := slices.IndexFunc(h.Open, func(open *attempt) bool { return open.ID == j.id })
	if i >= 0 {
		found = h.Open[i]
	}
	whole, err := recallAttempt(ctx, ledger, found.Key)
	if err != nil {
		return err
	}
	table, err := l.inspect(ctx, ledger)
	hasLostRows := func(stamp string, filled bool) bool {
		return !l.SkipKnown && (wasRewritten(stamp, table.stamp) || table.empty && filled)
	}
	switch entry := h.job(j.meaning); {
	case err != nil:
		return err
	case i < 0 && entry != nil && entry.Plan == j.id && !hasLostRows(h.Stamp, h.Filled):
		l.checkpoint.Done = true
		return nil
	case whole.State == "" || i < 0 && whole.Job != j.formerID || division < 0 || division >= max(whole.Divisions, 1):
		return permanent{errUnplanned}
	case whole.Now != j.Now:
		return permanent{errUnplanned}
	case l.request.Mode == Replace:
		j.key = found.Key
		l.keepForReplacement(h, found)
	case whole.Divisions == 0 || hasLostRows(whole.Stamp, whole.Loaded > found.Gone && !whole.Hidden):
		return permanent{errUnplanned}
	default:
		j.key = divisionKey(whole.checkpoint, division)
		j.lock = j.key
	}
	if j.Narrows && i >= 0 {
		return j.choose(ctx, found.Picked)
	}
	return nil
}

// claim makes a division's record this run's.
func (l *loader) claim(ctx context.Context, s Session) error {
	ledger := s.(Ledger)
	for {
		own, err := recallAttempt(ctx, ledger, l.job.key)
		switch {
		case err != nil:
			return err
		case own.State == "" || own.damage != nil:
			return errUnplanned
		case own.Done:
			l.checkpoint = own.checkpoint
			return nil
		}
		table, err := l.inspect(ctx, ledger)
		if err == nil {
			err = l.prepareStage(ctx, s, &own.checkpoint)
		}
		if err != nil {
			return err
		}
		next := own.checkpoint
		next.Owner, next.Stamp = nonce(), cmp.Or(next.Stamp, table.stamp)
		ok, err := ledger.Record(ctx, l.job.key, own.State, l.recordOf(next))
		if err != nil {
			return err
		} else if !ok { // a commit of a killed copy has arrived only now
			if err := s.Rollback(ctx); err != nil {
				return err
			}
			continue
		}
		if err := s.Commit(ctx); err != nil {
			return err
		}
		l.checkpoint = next
		l.startWatch(table)
		return nil
	}
}
