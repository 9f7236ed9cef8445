package bridge

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// A divided job has the record that it would have as one load, with Divisions set. That
// record settles whether the job may start, and names its attempt. Each division is a
// job of its own under that attempt, so none ever has to decide whether to start over.
//
// The divisions' records are made and removed only in a transaction that changes the
// job's. Each packet replaces its division's record, so none commits once the attempt has ended.

var (
	errUnshared = errors.New("this target cannot take rows from many tasks exactly once, as PostgreSQL and MySQL can; " +
		"write the result to files, and load those with sluice load")
	errUnplanned = errors.New("it is not ready for this plan, or was emptied, or another job has taken over; " +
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
	switch {
	case err != nil || l.DryRun:
	case l.request.Mode == Replace: // whose one division has the job's record
		l.links = []*link{{}}
		err = l.retry(ctx, l.links[0], func(Session) error { return nil })
	default:
		l.divisions = divisions
		err = l.start(ctx)
	}
	return Report{JobLoaded: l.progress.Loaded, Complete: l.progress.Done, AlreadyLoaded: l.progress.Done}, l.blame(ctx, err)
}

// LoadDivision is [Load] for one division, counted from 0, of a source that [Divide] has
// seen. The source has the Recipe, Files and Settings of the whole, and reads the division.
// A second copy waits for the first, and goes on from where that ended.
func LoadDivision(ctx context.Context, source Source, to Destination, division, divisions int) (Report, error) {
	whole, err := newDividedLoader(source, to, divisions)
	if err != nil {
		return Report{}, err
	}
	l := whole
	if l.request.Mode != Replace {
		to.Again = false // which Divide has dealt with
		l, _ = newLoader(source, to)
	}
	l.request.Create = l.request.Create && l.DryRun
	err = whole.consult(ctx, func(ledger Ledger) (err error) {
		if !l.DryRun && l != whole {
			l.job, err = whole.job.findDivision(ctx, ledger, division)
		}
		if err != nil || l.DryRun {
			return err
		}
		return awaitJob(ctx, ledger, l.job.key)
	})
	if err != nil {
		return Report{}, l.blame(ctx, err)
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
		return nil, errors.New("rows that come from no files need a --name to be loaded in divisions")
	case to.NoProgress:
		return nil, errors.New("--no-progress would let a repeated task load its rows twice")
	case to.Limit > 0 || to.Token != "":
		return nil, errors.New("--limit and --token need a job with one position, and many tasks have no such")
	case to.MaxRejects > 0 || to.Rejects != "":
		return nil, errors.New("many tasks cannot share --max-rejects and --rejects; filter the bad rows out in the query")
	case divisions < 1 || divisions > 1 && to.Mode == Replace:
		return nil, fmt.Errorf("a load in mode %s cannot have %d divisions", l.request.Mode, divisions)
	default:
		return l, nil
	}
}

// consult runs a step on a session of its own, which creates no table and holds no lock.
func (l *loader) consult(ctx context.Context, step func(Ledger) error) error {
	to := l.Destination
	to.DryRun = true
	dry, err := newLoader(l.source, to)
	if err != nil {
		return err
	}
	k := new(link)
	defer k.drop()
	return dry.retry(ctx, k, func(s Session) error {
		if ledger, ok := s.(Ledger); ok && dry.direct == nil {
			return step(ledger)
		}
		return permanent{errUnshared}
	})
}

func divisionKey(whole progress, division int) string {
	return hashTexts(whole.Job, whole.Attempt, strconv.Itoa(division))
}

// findDivision returns the job of a division, under the current attempt at j.
func (j *job) findDivision(ctx context.Context, ledger Ledger, division int) (job, error) {
	if err := ledger.Prepare(ctx); err != nil {
		return job{}, err
	}
	record, err := ledger.Recall(ctx, j.key)
	if err != nil {
		return job{}, err
	}
	whole, _ := unseal[progress](record.State)
	if whole.Job != j.id || division < 0 || division >= whole.Divisions {
		return job{}, permanent{errUnplanned}
	}
	key := divisionKey(whole, division)
	return job{key: key, id: key, isDivision: true}, nil
}

// A totalling ledger shows the record of a divided job with the sum of its divisions'
// progress, so that the usual rules apply to it, also for a load that is not divided.
type totalling struct {
	Ledger
	divisions int // of the job that is starting, or 0

	state  string // as it is stored
	whole  progress
	states []string // of its divisions
}

func (t *totalling) Recall(ctx context.Context, job string) (Record, error) {
	record, err := t.Ledger.Recall(ctx, job)
	t.state, t.states = record.State, nil
	if t.whole, _ = unseal[progress](record.State); err != nil || t.whole.Divisions == 0 {
		return record, err
	}
	sum := t.whole
	sum.Row, sum.Loaded, sum.Left, sum.Done = 0, 0, 0, true
	for division := range sum.Divisions {
		one, err := t.Ledger.Recall(ctx, divisionKey(sum, division))
		if err != nil {
			return record, err
		}
		t.states = append(t.states, one.State)
		p, err := unseal[progress](one.State)
		if err != nil { // and so the whole is damaged
			record.State = one.State
			continue
		}
		sum.Row, sum.Loaded, sum.Left = sum.Row+p.Row, sum.Loaded+p.Loaded, max(sum.Left, p.Left)
		sum.Done, sum.Unlike = sum.Done && p.Done, sum.Unlike || p.Unlike
	}
	if sum.Loaded == 0 && sum.Earlier > 0 {
		// Prepare keeps a record that counts no rows, even if the earlier jobs' are gone.
		if rows, err := t.Count(ctx, 1); rows == 0 && err == nil {
			sum.Earlier = 0
		}
	}
	if record.State == t.state {
		record.State = seal(sum)
	}
	return record, nil
}

// Record also removes the divisions of an attempt that has ended, unless one has changed
// since Recall, and makes those that the next lacks.
func (t *totalling) Record(ctx context.Context, job, _ string, next Record) (bool, error) {
	p, _ := unseal[progress](next.State)
	goesOn := p.Attempt == t.whole.Attempt
	for division, state := range t.states {
		if state == "" || goesOn {
			continue
		}
		if ok, err := t.Ledger.Record(ctx, divisionKey(t.whole, division), state, Record{}); !ok || err != nil {
			return false, err
		}
	}
	for division := range t.divisions {
		if goesOn && t.states[division] != "" {
			continue
		}
		key := divisionKey(p, division)
		if ok, err := t.Ledger.Record(ctx, key, "", Record{State: seal(progress{Job: key, Attempt: nonce()})}); !ok || err != nil {
			return false, err
		}
	}
	if p.Divisions = t.divisions; p.Divisions > 0 {
		next.Rows = 0 // or else emptying the table would drop the record, and leave divisions that run
	}
	next.State = seal(p)
	return t.Ledger.Record(ctx, job, t.state, next)
}
