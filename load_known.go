package sluice

import (
	"context"
	"errors"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Archived says, of a load or a [State], that the files which are gone since they were read
// were not compacted into new ones. A state keeps their totals. This option and the next
// three are the fields of [Destination]; docs/reruns.md has the questions that they answer.
func Archived() Option { return func(s *settings) { s.answers.Archived = true } }

// Overwritten says that a file which was read, and has other content now, is a fresh export.
func Overwritten() Option { return func(s *settings) { s.answers.Overwritten = true } }

// SkipKnown leaves out files whose content was read before, at another place.
func SkipKnown() Option { return func(s *settings) { s.answers.SkipKnown = true } }

// Again reads such files as another delivery of the same rows.
func Again() Option { return func(s *settings) { s.answers.Again = true } }

// answered adds the answers among the options to a destination's own.
func (s *settings) answered(to Destination) Destination {
	to.Archived = to.Archived || s.answers.Archived
	to.Overwritten = to.Overwritten || s.answers.Overwritten
	to.SkipKnown = to.SkipKnown || s.answers.SkipKnown
	to.Again = to.Again || s.answers.Again
	return to
}

// allAnswers adds those of the destination, if the query was told of one.
func (s *settings) allAnswers() inventory.Answers {
	if s.into == nil {
		return s.answers
	}
	to := s.answered(*s.into)
	return inventory.Answers{Archived: to.Archived, Overwritten: to.Overwritten, SkipKnown: to.SkipKnown, Again: to.Again}
}

var errNoneKnown = errors.New("no listed file is known")

// prepareForAppend is prepare, but leaves unopened the files that the table of an append
// has had, and takes their columns from its history. The loader still decides what is new.
func prepareForAppend(ctx context.Context, query *sql.Select, text string, s settings) (*Result, error) {
	to := s.into
	if to == nil || to.Check() != nil || to.Mode != "" && to.Mode != bridge.Append || to.DryRun || to.NoProgress ||
		s.allAnswers().Again || s.plan.NoPruning || query.From == "-" {
		return prepare(ctx, query, s)
	}
	known, outline := inventory.Recall(ctx, to, hintOf(text, s.params, query.From))
	if len(known) == 0 {
		return prepare(ctx, query, s)
	}
	var all []scan.Entry
	sparing := s
	sparing.table.Outline = outline
	sparing.table.Choose = func(listed []scan.Entry, _ []string) ([]bool, error) {
		all = listed
		return findUnknown(ctx, query.From, listed, known, s.table.Stores)
	}
	r, err := prepare(ctx, query, sparing)
	if errors.Is(err, errNoneKnown) {
		return prepare(ctx, query, s)
	} else if err == nil {
		r.settings.table.Outline, r.settings.table.Choose, r.listed = nil, nil, all
	}
	return r, err
}

func findUnknown(ctx context.Context, path string, listed []scan.Entry, known []inventory.File, stores map[string]scan.Store) ([]bool, error) {
	if identify(listed) == nil {
		return nil, errNoneKnown
	}
	l, err := newLocator(ctx, path, listed, stores)
	if err != nil {
		return nil, err
	}
	listing, err := l.list(ctx, listed, nil)
	if err != nil {
		return nil, err
	}
	listing.Recognize(known)
	unknown, err := make([]bool, len(listed)), errNoneKnown
	for i, f := range listing.Files {
		if unknown[i] = f.Sum == ""; !unknown[i] {
			err = nil
		}
	}
	return unknown, err
}

// listedFiles returns the files that the path names, with those that were left unopened.
func (r *Result) listedFiles() []scan.Entry {
	if r.listed != nil {
		return r.listed
	}
	return r.table.Files()
}

// openAll is for a result that needs the files which it has left unopened.
func (r *Result) openAll(ctx context.Context) error {
	next, err := prepare(ctx, r.query, r.settings)
	if err == nil {
		r.adopt(next)
	}
	return err
}

// adopt has a result read the table of another in place of its own.
func (r *Result) adopt(next *Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.table.Close()
	r.table, r.options, r.latest, r.started, r.listed = next.table, next.options, next.latest, false, nil
}
