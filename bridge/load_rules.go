package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wording"
)

// This file has the rules for running a load again, which docs/reruns.md states for users.

var errStaleToken = errors.New("the token is not of the attempt that the table has: it is of another job or table, " +
	"or this one was emptied or loaded anew; run without it")

func (a *admission) decide(ctx context.Context, token checkpoint) error {
	a.enter()
	a.divideFeeds()
	if err := a.migrate(ctx); err != nil {
		return err
	} else if err := a.checkTable(ctx); err != nil {
		return err
	} else if err := a.checkReceipt(); err != nil {
		return err
	}
	appends := a.continues()
	if a.Token != "" {
		// An append's token only shows where the job was, since no file loads twice anyway.
		if s, err := a.findToken(token); err != nil {
			return err
		} else if a.job.part != "" && s.Job != a.job.id { // one job may replace many parts
			return errOtherJob
		} else if s.Done && !appends {
			a.next = s.checkpoint
			return nil
		}
	}
	var asked inventory.Outcome
	if goesOn, err := a.resume(ctx, &asked); goesOn || err != nil {
		return err
	} else if a.Token != "" && !appends {
		return errOtherJob
	}
	files, err := a.chooseFiles(ctx, asked)
	if err != nil {
		return err
	} else if len(files) > 0 {
		return a.begin(ctx, files)
	}
	if run := a.job.Run; run != nil {
		a.history.addReceipt(run.ID, run.After)
	}
	if a.divisions > 0 {
		a.entry.Plan = a.job.id
	}
	a.next = checkpoint{Job: a.job.id, Loaded: a.entry.Loaded, Done: true}
	if last := a.stored[a.entry.Last]; last != nil && a.job.streams && last.Divisions == 0 && !a.answers.SkipKnown {
		a.streamed = &last.position
	}
	return nil
}

// continues reports whether the run takes only what its job has not had.
func (a *admission) continues() bool {
	return a.request.Mode == Append || a.request.Mode == Upsert && a.job.Continues
}

func (a *admission) compare(ctx context.Context, known []inventory.File) (*inventory.Comparison, error) {
	a.job.Listing.Recognize(a.history.files)
	c, err := a.job.Listing.Compare(ctx, known)
	if err != nil {
		return nil, permanent{err}
	}
	return c, nil
}

// checkTable forgets the jobs of a table that was emptied, and doubts those of one that
// has rows, but not surely theirs.
func (a *admission) checkTable(ctx context.Context) error {
	h := a.history
	rewritten := a.state != "" && h.wasRewritten(a.table.stamp)
	skips := a.answers.SkipKnown && a.request.Mode == Append
	if a.table.empty && (rewritten || a.wasFilled()) {
		if skips {
			return nil
		} else if err := a.refuseMixture(ctx); err != nil {
			return err
		}
		return a.forgetAll(ctx)
	}
	if rewritten {
		h.doubtAll()
	}
	if a.entry.Last == "" {
		return nil
	}
	last, err := a.recallAttempt(ctx, a.entry.Last)
	if err == nil && last.State == "" { // the user has deleted it
		a.entry.Files, a.entry.Last, a.entry.Loaded = nil, "", 0
	}
	return err
}

// wasFilled reports whether the table should have rows.
func (a *admission) wasFilled() bool {
	hasFilled := func(open *attempt) bool {
		s := a.stored[open.Key]
		// A direct session may count a row as loaded that a later one supersedes, and never send it.
		return s.Loaded > open.Gone && !s.Hidden && !s.Doubt.held() && (open.Mode == Append || open.Mode == Upsert && a.direct == nil)
	}
	return a.history.Filled || slices.ContainsFunc(a.history.Open, hasFilled) ||
		slices.ContainsFunc(a.former.all, func(s *stored) bool { return s.Rows > 0 })
}

// refuseMixture stops an append into an emptied table, if some of its files were loaded and some not.
func (a *admission) refuseMixture(ctx context.Context) error {
	if a.request.Mode != Append || a.answers.Again {
		return nil
	}
	known := a.history.filesOf(a.entry.Files)
	for _, open := range a.history.Open {
		if a.job.owns(open) && a.stored[open.Key].hasRows() {
			known = append(known, a.history.filesOf(open.Files)...)
		}
	}
	c, err := a.compare(ctx, known)
	if err != nil {
		return err
	}
	var loaded, fresh []inventory.File
	for file, m := range c.Matches {
		if f := c.Files[file]; m.Same != inventory.None && !f.Empty {
			loaded = append(loaded, f)
		} else if m.Same == inventory.None && !m.Repeats {
			fresh = append(fresh, f)
		}
	}
	if len(loaded) == 0 || len(fresh) == 0 {
		return nil
	}
	return wording.Errorf("the table was emptied after it had %s, and %s is new; if it is a staging table that gets drained, "+
		"pass --skip-known to load only what is new; if its rows were lost, pass --again once to load all",
		inventory.Names(loaded), inventory.Names(fresh))
}

// checkReceipt makes sure that the table has the rows on which a state's run builds.
func (a *admission) checkReceipt() error {
	run := a.job.Run
	if run == nil || run.After == "" || a.direct != nil || a.history.hasReceipt(run.After) {
		return nil
	}
	return inventory.ErrNoReceipt
}

// findToken returns the attempt that a token is of. Its record is never behind, and may be ahead.
func (a *admission) findToken(token checkpoint) (*stored, error) {
	candidates := []*stored{a.stored[a.entry.Last], a.former.own}
	for _, open := range a.history.Open {
		if a.job.owns(open) && open.Mode == a.request.Mode {
			candidates = append(candidates, a.stored[open.Key])
		}
	}
	for _, s := range candidates {
		if s != nil && s.Job == token.Job && s.Attempt == token.Attempt && s.Row >= token.Row {
			return s, nil
		}
	}
	return nil, errStaleToken
}

// resume goes on with an unfinished attempt on the listed files, if it can. It ends those
// that stand in the way, as far as that doubles nothing or the user has asked for it.
func (a *admission) resume(ctx context.Context, asked *inventory.Outcome) (goesOn bool, _ error) {
	for _, open := range slices.Clone(a.history.Open) {
		sharesStage := open.Mode == Replace && a.request.Mode == Replace && open.Part == a.job.part
		if !a.job.owns(open) || !sharesStage && (open.Mode == Replace || a.request.Mode == Replace) {
			if sharesStage {
				a.drop(open)
			}
			continue
		}
		if err := a.pinLookups(open); err != nil {
			return false, err
		}
		s := a.stored[open.Key]
		c, err := a.compare(ctx, a.history.filesOf(open.Files))
		if err != nil {
			return false, err
		}
		files, obstacle, err := a.findResumable(ctx, open, c)
		if err != nil {
			return false, err
		} else if obstacle == "" {
			a.hasRest = a.continues() && len(files) < len(c.Files)
			return true, a.take(ctx, open, files)
		}
		if concerns, err := c.Concerns(ctx); err != nil {
			return false, permanent{err}
		} else if !concerns && !sharesStage {
			continue
		}
		a.drop(open)
		if a.request.Mode != Append {
			continue
		}
		if s.hasRows() {
			asked.Ask(a.answers.Again, "this job stopped after loading %d rows, and %s; or delete those rows and pass --again once",
				s.Loaded, obstacle)
		}
		if a.answers.Again { // which was meant for this attempt, and not for the job's earlier ones
			asked.Asked = true
			for known := range c.Known {
				asked.Fresh = append(asked.Fresh, c.ListedAs(known))
			}
		}
	}
	return false, nil
}

// findResumable returns the listed files on which an attempt can go on, or else what
// keeps it from that and how to mend it.
func (a *admission) findResumable(ctx context.Context, open *attempt, c *inventory.Comparison) (files []int, obstacle string, _ error) {
	s := a.stored[open.Key]
	isDoubted := slices.ContainsFunc(c.Known, func(f inventory.File) bool { return f.Doubted })
	switch {
	case open.Command != a.job.command || s.Divisions != a.divisions:
		return nil, wording.Of("its files, its lookups, the flags for reading them, its mode or its divisions have changed since; " +
			"put them back to go on"), nil
	case a.job.Lost != nil:
		return nil, fmt.Sprintf("its rows can no longer be read (%v); mend that to go on", a.job.Lost), nil
	case s.Unlike && a.answers.Again:
		return nil, "cannot go on", nil
	case open.Mode == Replace:
		if ok, err := a.hasStage(ctx, a.session, s.checkpoint); err != nil || !ok {
			return nil, "has lost its stage", err
		}
	case isDoubted && (open.Mode == Upsert || !a.answers.SkipKnown):
		return nil, wording.Of("the table was truncated, rewritten or made anew since; if it still has those rows, pass --skip-known"), nil
	}
	if !a.continues() {
		files = a.distinctFiles(c)
		if len(c.Known) == len(c.Files) { // version 1 read a file under each of its names
			files = c.All()
		}
		if a.job.Pin != nil { // it keeps the versions that it began with
			files = slices.DeleteFunc(files, func(file int) bool { return c.Files[file].IsFeed && c.Matches[file].IsNew() })
		}
		if !inventory.SameRows(c.Pick(files), c.Known) {
			return nil, "its files have changed", nil
		}
		return files, "", nil
	}
	for known := range c.Known {
		if file := c.ListedAs(known); file != inventory.None {
			files = append(files, file)
		} else if !a.canShorten(s, known) {
			return nil, c.Known[known].Place + " has changed or is no longer listed; put it back to go on", nil
		} else {
			break
		}
	}
	if (!a.job.Narrows || s.Divisions > 0) && (open.Listed != len(c.Files) || !slices.Equal(files, open.Picked)) {
		return nil, "its files have changed since; put them back to go on", nil
	}
	return files, "", nil
}

// canShorten reports whether an attempt has not yet come to one of its files, so that it
// can end before that. So a file with a bad row can be mended.
func (a *admission) canShorten(s *stored, file int) bool {
	return a.job.FileAt != nil && a.direct == nil && s.Place != nil && s.Divisions == 0 && a.job.FileAt(s.Place) < file
}
