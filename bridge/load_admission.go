package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wording"
)

// An admission is the start of a recorded run. It reads the table's history, applies the
// rules for running a job again to a copy, and stores the outcome in one transaction if
// nobody else has changed the records meanwhile.
type admission struct {
	*loader
	session Session
	ledger  Ledger
	table   tableStatus
	answers inventory.Answers

	history        *history
	state          string // of its record
	encoded        []byte // as it was read
	entry          *jobEntry
	stored         map[string]*stored // by key
	former         formerRecords
	fenced, unused []*stored // the records to remove: of open attempts, and of others
	removed        map[string]bool
	forgets        bool // whether the table starts over

	// The outcome: the attempt to load, or nil if there is nothing to do.
	attempt *attempt
	next    checkpoint
	hasRest bool // whether that leaves out listed files that may be new
	// streamed is where the rows of a finished job ended, if they came from no files.
	streamed *position
}

var errConflict = errors.New("other loads keep changing the table's records")

// admit settles what the run is to load, and makes that attempt's record its own.
func (l *loader) admit(ctx context.Context, s Session, token checkpoint) (err error) {
	const tries = 100
	for try := range tries {
		a := &admission{loader: l, session: s, ledger: s.(Ledger), stored: make(map[string]*stored), removed: make(map[string]bool)}
		a.answers = inventory.Answers{Archived: l.Archived, Overwritten: l.Overwritten, SkipKnown: l.SkipKnown, Again: l.Again && l.Token == ""}
		if err = a.recall(ctx); err == nil {
			err = a.decide(ctx, token)
		}
		if err == nil {
			err = a.commit(ctx)
		}
		if !errors.Is(err, errConflict) {
			break
		} else if err := errors.Join(s.Rollback(ctx), sleep(ctx, time.Duration(try)*time.Millisecond)); err != nil {
			return err
		}
	}
	return err
}

// recall reads the history and its open attempts, and then looks at the table. In that
// order, a table that is empty has really lost whatever rows they count.
func (a *admission) recall(ctx context.Context) error {
	if err := a.ledger.Prepare(ctx); err != nil {
		return err
	}
	record, err := a.ledger.Recall(ctx, historyKey)
	if err != nil {
		return err
	}
	a.state = record.State
	a.history, a.encoded, err = parseHistory(record)
	if err := a.checkDamage(historyKey, err); err != nil {
		return err
	}
	for _, open := range slices.Clone(a.history.Open) {
		switch s, err := a.recallAttempt(ctx, open.Key); {
		case err != nil:
			return err
		case s.State == "" || s.damage != nil:
			a.drop(open)
		case s.Done:
			if err := a.finish(ctx, open); err != nil {
				return err
			}
		}
	}
	if err := a.recallFormer(ctx); err != nil {
		return err
	}
	a.table, err = a.inspect(ctx, a.ledger)
	return err
}

func (a *admission) recallAttempt(ctx context.Context, key string) (_ *stored, err error) {
	if a.stored[key] == nil {
		if a.stored[key], err = recallAttempt(ctx, a.ledger, key); err != nil {
			return nil, err
		}
	}
	return a.stored[key], a.checkDamage(key, a.stored[key].damage)
}

func (a *admission) checkDamage(key string, damage error) error {
	if damage == nil || a.answers.Again {
		return nil
	}
	where := "the progress table"
	if local, ok := a.session.(*journal); ok {
		where = local.path(key)
	}
	return wording.Errorf("the job's record in %s %w; --again loads all rows anew", where, damage)
}

// finish adds the files of an attempt that is done to those of its job.
func (a *admission) finish(ctx context.Context, done *attempt) error {
	h, s := a.history, a.stored[done.Key]
	entry := h.job(done.Job)
	if err := a.dropLast(ctx, entry); err != nil {
		return err
	}
	entry.Files = h.listOf(inventory.Merge(h.filesOf(entry.Files), h.filesOf(done.Files)))
	entry.Last, entry.Plan, entry.Loaded = done.Key, done.ID, entry.Loaded+s.Loaded
	h.Filled = h.Filled || s.Loaded > done.Gone && !s.Hidden
	h.addReceipt(done.Run, done.After)
	h.Open = slices.DeleteFunc(h.Open, func(open *attempt) bool { return open == done })
	return nil
}

// dropLast removes the record of a job's last attempt, unless it lists files of version 1.
func (a *admission) dropLast(ctx context.Context, entry *jobEntry) error {
	if entry.Last == "" {
		return nil
	}
	last, err := a.recallAttempt(ctx, entry.Last)
	if err == nil && len(formerHashes(last.Record)) == 0 {
		a.unused = append(a.unused, last)
	}
	return err
}

// drop ends an open attempt. If it is still running, it can commit nothing more.
func (a *admission) drop(open *attempt) {
	a.fenced = append(a.fenced, a.stored[open.Key])
	a.history.Open = slices.DeleteFunc(a.history.Open, func(other *attempt) bool { return other == open })
}

// forgetAll is for a table that has lost its rows.
func (a *admission) forgetAll(ctx context.Context) error {
	for _, open := range slices.Clone(a.history.Open) {
		a.drop(open)
	}
	for _, entry := range a.history.Jobs {
		if err := a.dropLast(ctx, entry); err != nil {
			return err
		}
	}
	a.unused = append(a.unused, a.former.all...)
	a.history, a.former, a.forgets = new(history), formerRecords{}, true
	a.enter()
	return nil
}

// enter finds the job's entry, or adds one.
func (a *admission) enter() {
	j := &a.job
	a.entry = a.history.job(j.meaning)
	if a.entry != nil {
		return
	}
	a.entry = &jobEntry{Meaning: j.meaning, Family: j.family, Name: j.name}
	if !j.nameless {
		a.history.Jobs = append(a.history.Jobs, a.entry)
	}
}

// begin makes a new attempt on some listed files the outcome.
func (a *admission) begin(ctx context.Context, files []int) error {
	first := a.dated(checkpoint{Job: a.job.id, Attempt: nonce()})
	open := &attempt{Key: hashTexts(first.Job, first.Attempt), Job: a.job.meaning, Mode: a.request.Mode, Part: a.job.part, Command: a.job.command}
	open.Timeless = a.job.timeless
	a.stored[open.Key] = &stored{key: open.Key, checkpoint: first}
	a.entry.Share = a.job.part != "" && a.job.meaning != a.job.family && (a.entry.Share || a.entry.Began == 0)
	a.entry.Called, a.entry.Path = a.Name, a.job.Path
	a.entry.Mode, a.entry.Began = a.request.Mode, a.tally.Started.Unix()
	if !a.job.nameless {
		a.history.Open = append(a.history.Open, open)
	}
	return a.take(ctx, open, files)
}

// take makes an open attempt the outcome. Its files are now those listed ones.
func (a *admission) take(ctx context.Context, open *attempt, files []int) error {
	j := &a.job
	a.attempt, a.next = open, a.stored[open.Key].checkpoint
	j.Earlier = a.entry.Outline
	if a.next.Doubt.held() {
		return unreleased(a.next.Doubt)
	} else if err := j.checkTime(a.next); err != nil {
		return err
	} else if err := j.choose(ctx, files); err != nil {
		return permanent{err}
	}
	open.ID, open.Files = j.id, a.history.listOf(j.Listing.Pick(files))
	open.Versions = a.history.listOf(j.Versions)
	open.Picked, open.Listed = files, len(j.Listing.Files)
	if j.Run != nil {
		open.Run, open.After = j.Run.ID, j.Run.After
	}
	a.entry.Hint, a.entry.Outline, a.entry.Settings = hashTexts(j.Hint), j.Outline, j.settings
	return nil
}

// commit stores the outcome.
func (a *admission) commit(ctx context.Context) error {
	a.history.Stamp, a.history.Altering = a.table.stamp, false
	if a.attempt != nil {
		if err := a.prepareStage(ctx, a.session, &a.next); err != nil {
			return err
		}
		a.next.Owner, a.next.Label, a.next.Unlike = nonce(), a.label(a.next), false
		a.next.Stamp, a.next.Divisions, a.next.Tracked = a.table.stamp, a.divisions, true
	}
	ok, err := a.write(ctx)
	if err != nil && ctx.Err() == nil && !a.transient(err) && a.session.Rollback(ctx) == nil {
		// Two runs that both insert the history fail in the database's own way.
		if now, failed := a.ledger.Recall(ctx, historyKey); failed == nil && now.State != a.state {
			return errConflict
		}
	}
	if err != nil {
		return err
	} else if !ok {
		return errConflict
	} else if err := a.session.Commit(ctx); err != nil {
		return err
	}
	a.checkpoint, a.job.Rest, a.job.ended = a.next, a.hasRest, a.streamed
	if run := a.job.Run; run != nil {
		run.Receipted = a.direct == nil && !a.job.nameless
	}
	if a.attempt != nil {
		a.job.key = a.attempt.Key
		a.tally.noteFiles(a.job.Listing.Pick(a.attempt.Picked))
		a.startWatch(a.table)
		a.keepForReplacement(a.history, a.attempt)
	}
	return nil
}

// write changes the records. A journal has no transactions, so the order matters: at each
// point, the history names no record that is missing, but those that are to be forgotten.
func (a *admission) write(ctx context.Context) (bool, error) {
	if ok, err := a.remove(ctx, a.fenced); !ok {
		return false, err
	}
	if a.attempt != nil {
		if ok, err := a.writeAttempt(ctx); !ok {
			return false, err
		}
	}
	isBlank := a.state == "" && len(a.history.Jobs) == 0 && a.history.Since == 0 && !a.edits.Deletes
	if encoded := a.history.encode(); !isBlank && (a.state == "" || !bytes.Equal(encoded, a.encoded)) {
		if ok, err := storeHistory(ctx, a.ledger, a.state, encoded); !ok {
			return false, err
		}
	}
	if e, ok := a.session.(editor); ok && a.forgets {
		if err := e.ForgetDeleted(ctx); err != nil {
			return false, err
		}
	}
	return a.remove(ctx, a.unused)
}

// remove deletes records, and reports whether they were as they had been read.
func (a *admission) remove(ctx context.Context, records []*stored) (bool, error) {
	states := make(map[string]string)
	for _, s := range records {
		maps.Copy(states, s.states())
	}
	for _, key := range slices.Sorted(maps.Keys(states)) {
		if states[key] == "" || a.removed[key] {
			continue
		}
		if ok, err := a.ledger.Record(ctx, key, states[key], Record{}); !ok {
			return false, err
		}
		a.removed[key] = true
	}
	return true, nil
}

func (a *admission) writeAttempt(ctx context.Context) (bool, error) {
	s := a.stored[a.attempt.Key]
	if ok, err := s.addDivisions(ctx, a.ledger, a.next); !ok || err != nil {
		return false, err
	}
	record := a.recordOf(a.next)
	if a.next.Earlier == 0 && len(formerHashes(s.Record)) > 0 { // the history has those files now
		record.Files = seal([]byte{})
	}
	return a.ledger.Record(ctx, s.key, s.State, record)
}

// keepForReplacement prepares the history that comes with the new rows.
func (l *loader) keepForReplacement(h *history, own *attempt) {
	if l.request.Mode == Replace && l.edits.Part == nil {
		next := h.only(own)
		next.Stamp = cmp.Or(l.checkpoint.Stage, next.Stamp)
		l.afterReplacement = next.encode()
	}
}

// forgetOthers is for the transaction that replaces the table's rows.
func (l *loader) forgetOthers(ctx context.Context, ledger Ledger) error {
	old, err := ledger.Recall(ctx, historyKey)
	if err != nil {
		return err
	}
	ok, err := storeHistory(ctx, ledger, old.State, l.afterReplacement)
	if err == nil && !ok {
		return errConflict
	}
	return err
}
