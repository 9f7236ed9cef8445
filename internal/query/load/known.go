package load

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
)

// Answered adds the answers among the options to a destination's own.
func Answered(s *query.Settings, to bridge.Destination) bridge.Destination {
	to.Archived = to.Archived || s.Answers.Archived
	to.Overwritten = to.Overwritten || s.Answers.Overwritten
	to.SkipKnown = to.SkipKnown || s.Answers.SkipKnown
	to.Again = to.Again || s.Answers.Again
	return to
}

// Answers adds to the options those of the destination, if the query was told of one.
func Answers(s *query.Settings) inventory.Answers {
	if s.Into == nil {
		return s.Answers
	}
	to := Answered(s, *s.Into)
	return inventory.Answers{Archived: to.Archived, Overwritten: to.Overwritten, SkipKnown: to.SkipKnown, Again: to.Again}
}

var errNoneKnown = errors.New("no listed file is known")

// Prepare is [query.Prepare], but leaves unopened what the table of an append has had, and takes
// the columns of that from its history. The loader still decides what is new.
func Prepare(ctx context.Context, statement query.Statement, s query.Settings) (*query.Query, error) {
	to, text := s.Into, s.File.Text
	// Lines that are to be skipped could pass for a sample.
	s.Table.HeedsPauses = to != nil && !logical.Groups(statement.Syntax) && text.Skip == 0 && text.Comment == ""
	if to == nil || to.Check() != nil || to.Mode == bridge.Replace || to.DryRun || to.NoProgress ||
		Answers(&s).Again || s.NoPruning || statement.Path() == "-" || statement.Path() == "" {
		return query.Prepare(ctx, statement, s)
	}
	known, outline := recall(ctx, *to, statement.Hint(s.Params))
	if to.Mode == bridge.Upsert && !s.Watched { // it reads all plain files again
		known = slices.DeleteFunc(known, func(f inventory.File) bool { return !f.IsFeed })
	}
	if len(known) == 0 {
		return query.Prepare(ctx, statement, s)
	}
	var all []scan.Entry
	sparing := s
	sparing.Table.Outline = outline
	sparing.Table.Choose = func(listed []scan.Entry, _ []string) ([]bool, error) {
		all = listed
		return findUnknown(ctx, statement.Path(), listed, known, s.Table.Stores)
	}
	sparing.Table.Between = func(feed string) (from, to string) {
		last, _ := inventory.Latest(known, feed)
		return last.Version, ""
	}
	q, err := query.Prepare(ctx, statement, sparing)
	if errors.Is(err, errNoneKnown) {
		return query.Prepare(ctx, statement, s)
	} else if err != nil {
		return nil, err
	} else if !q.FollowsFirst() || to.Mode == bridge.Upsert && !q.Tree.Properties().RowByRow {
		_ = q.Close()
		return query.Prepare(ctx, statement, s)
	} else if err := q.CheckDrift(ctx); err != nil {
		_ = q.Close()
		if !q.MayKeepTypes() {
			return nil, err
		}
		s.Table.KeepsTypes = true
		return Prepare(ctx, statement, s)
	}
	q.Settings.Table.Choose, q.Settings.Table.Between, q.Listed = nil, nil, all
	if !q.Tables[0].IsFeed() { // whose earlier rows are never read again
		q.Settings.Table.Outline = nil
	}
	return q, nil
}

// recall returns the files that a table has had from a job, and their outline. Any fault is left for the load to meet.
func recall(ctx context.Context, to bridge.Destination, hint string) (known []inventory.File, outline []byte) {
	remembered, err := inventory.Recall(ctx, to)
	for _, job := range remembered.Jobs {
		if err == nil && !remembered.Emptied && job.Matches(hint, to.Name) {
			known, outline = job.Files, job.Outline
		}
	}
	return known, outline
}

func findUnknown(ctx context.Context, path string, listed []scan.Entry, known []inventory.File, stores map[string]scan.Store) ([]bool, error) {
	if len(listed) == 0 || !query.CanSpell(listed) {
		return nil, errNoneKnown
	}
	l, err := NewLocator(ctx, path, listed, stores)
	if err != nil {
		return nil, err
	}
	listing, err := l.List(ctx, listed, nil)
	if err != nil {
		return nil, err
	}
	listing.Recognize(known)
	unknown, err := make([]bool, len(listed)), errNoneKnown
	for i, f := range listing.Files {
		unknown[i] = f.Sum == ""
		if !unknown[i] {
			err = nil
		}
	}
	return unknown, err
}
