package bridge

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wording"
)

func replaceInstead() string { return wording.Of("pass --mode replace, or --mode upsert with a key") }

// chooseFiles returns the listed files that a new attempt takes, or none. asked has what
// came of the job's unfinished attempts.
func (a *admission) chooseFiles(ctx context.Context, asked inventory.Outcome) ([]int, error) {
	if !a.continues() || a.job.nameless {
		if err := a.checkNewState(ctx); err != nil {
			return nil, err
		}
		c, err := a.compare(ctx, nil)
		if err != nil {
			return nil, err
		}
		return a.distinctFiles(c), nil
	}
	own := a.history.filesOf(a.entry.Files)
	if a.request.Mode == Upsert {
		return a.chooseChanged(ctx, own)
	}
	c, err := a.compare(ctx, append(own, a.rivalFiles(own)...))
	if err != nil {
		return nil, err
	}
	policy := inventory.Policy{Answers: a.answers, Otherwise: replaceInstead()}
	if run := a.job.Run; run != nil && !run.First { // the state has asked already
		policy.Answers = inventory.Answers{Again: true}
	}
	o, err := c.Settle(ctx, policy)
	if err != nil {
		return nil, permanent{err}
	}
	// Again answers all questions at once, so one stop has to show them all.
	o.Asked, o.Stop, o.Fresh = o.Asked || asked.Asked, errors.Join(asked.Stop, o.Stop), append(o.Fresh, asked.Fresh...)
	skipped := a.askOfKnown(c, len(own), &o)
	a.askOfFormer(c, &o)
	a.askOfVersions(c, &o)
	if err := a.askOfUnfinished(ctx, &o); err != nil {
		return nil, err
	}
	takesAll := a.askOfShare(skipped, &o) || a.answers.Again && !o.Asked && a.job.Run == nil
	if o.Stop != nil {
		return nil, o.Stop
	}
	// Of the other jobs' files, this one keeps what it has settled.
	known := slices.Clone(o.Known[:len(own)])
	for k := len(own); k < len(o.Known); k++ {
		if k >= len(c.Known) || o.Known[k].Archived != c.Known[k].Archived || c.ListedAs(k) != inventory.None && a.answers.SkipKnown {
			known = append(known, o.Known[k])
		}
	}
	a.entry.Files = a.history.listOf(known)
	wanted := make(map[int]bool)
	for _, file := range o.Fresh {
		wanted[file] = true
	}
	return slices.DeleteFunc(a.distinctFiles(c), func(file int) bool { return !takesAll && !wanted[file] }), nil
}

// checkNewState stops the first upsert of a state whose totals would not take the place of an earlier state's.
func (a *admission) checkNewState(ctx context.Context) error {
	j := &a.job
	if j.Run == nil || !j.Run.First || j.RowByRow || a.request.Mode != Upsert || a.answers.Again {
		return nil
	}
	known := a.history.filesOf(a.entry.Files)
	isEdited := len(known) == 0 && len(a.history.Receipts) > 0 // only another query's state has filled the table
	if isEdited {
		known = a.rivalFiles(nil)
	}
	c, err := a.compare(ctx, known)
	if err != nil {
		return err
	}
	overlaps := slices.ContainsFunc(c.Matches, func(m inventory.Match) bool { return !m.IsNew() && !m.Repeats })
	missing, err := c.Missing(ctx)
	if err != nil {
		return permanent{err}
	}
	var cause string
	switch {
	case len(missing) > 0:
		cause = "count " + inventory.Names(missing) + ", which has changed or is gone"
	case overlaps && isEdited:
		cause = "were made by another query"
	case overlaps && a.entry.Settings != "" && a.entry.Settings != j.settings:
		cause = "were made with other flags or lookups"
	default:
		return nil
	}
	return wording.Errorf("the state is new, and the table's totals %s; to make them anew from the files that are there, run once "+
		"with --mode replace and --emit all; to overwrite only those that these files give, pass --again", cause)
}

// chooseChanged is chooseFiles for an upsert that continues. Rows may come twice, so it takes whatever is in question.
func (a *admission) chooseChanged(ctx context.Context, own []inventory.File) ([]int, error) {
	c, err := a.compare(ctx, own)
	if err != nil {
		return nil, err
	}
	o, err := c.Settle(ctx, inventory.Policy{Answers: a.answers, Repeatable: true, Otherwise: wording.Of("pass --mode replace")})
	if err != nil {
		return nil, permanent{err}
	} else if o.Stop != nil {
		return nil, o.Stop
	}
	for k, known := range o.Known {
		o.Known[k].Doubted = known.Doubted && !a.answers.SkipKnown
	}
	a.entry.Files = a.history.listOf(slices.DeleteFunc(slices.Clone(o.Known), func(f inventory.File) bool { return f.Archived }))
	return slices.DeleteFunc(a.distinctFiles(c), func(file int) bool {
		same := c.Matches[file].Same
		return same != inventory.None && !o.Known[same].Doubted && !a.answers.Again && !a.job.Restarts
	}), nil
}

// distinctFiles returns the listed files without the links to earlier ones, if the load can leave any out.
func (a *admission) distinctFiles(c *inventory.Comparison) []int {
	return slices.DeleteFunc(c.All(), func(file int) bool { return c.Matches[file].Repeats && a.job.Narrows })
}

// isRival reports whether another job's rows may be those of this one. A job of another
// name is a second feed.
func (a *admission) isRival(other *jobEntry) bool {
	return other != a.entry && other.Name == a.entry.Name
}

// rivalFiles returns those that the table has had from other jobs only. Jobs of one family
// have each taken their own rows of a file, as one run for each day does.
func (a *admission) rivalFiles(own []inventory.File) (files []inventory.File) {
	type sighting struct {
		sum, location string
		time          int64
	}
	seen := make(map[sighting]bool)
	note := func(files []inventory.File) {
		for _, f := range files {
			seen[sighting{sum: f.Sum, location: f.Location}] = true
			seen[sighting{sum: f.Sum, time: f.Time}] = true
		}
	}
	note(own)
	for _, other := range slices.Backward(a.history.Jobs) {
		if a.isRival(other) && other.Family != a.entry.Family {
			theirs := slices.DeleteFunc(a.history.filesOf(other.Files), func(f inventory.File) bool {
				return f.Empty || seen[sighting{sum: f.Sum, location: f.Location}] || seen[sighting{sum: f.Sum, time: f.Time}]
			})
			note(theirs)
			files = append(files, theirs...)
		}
	}
	return files
}

// askOfShares asks about the listed files of which the table has had only a share, and returns them.
// SkipKnown is an answer only if it can be meant for no other file.
func (a *admission) askOfShares(c *inventory.Comparison, own int, o *inventory.Outcome) (partial []int) {
	hasShare, hasOthers := a.onlyShares(), false
	for file, m := range c.Matches {
		if m.Same >= own && hasShare(c.Known[m.Same]) {
			partial = append(partial, file)
		} else if m.Same >= own {
			hasOthers = true
		}
	}
	if partial == nil || a.answers.SkipKnown && !hasOthers {
		return nil
	}
	otherwise := wording.Of("; if it has no other rows, pass --skip-known")
	if hasOthers {
		otherwise = ""
	}
	o.Ask(a.answers.Again, "%s is new, but for the rows that a --replace-where has taken from it; pass --again to load all of it, "+
		"and then replace that part once more%s", inventory.Names(a.job.Listing.Pick(partial)), otherwise)
	return partial
}

// onlyShares returns a test of whether the table has had no more than a share of any file at that one's location.
func (a *admission) onlyShares() func(inventory.File) bool {
	isWhole := make(map[string]bool)
	if slices.ContainsFunc(a.history.Jobs, func(j *jobEntry) bool { return j.Share }) {
		for _, j := range a.history.Jobs {
			for _, f := range a.history.filesOf(j.Files) {
				isWhole[f.Location] = isWhole[f.Location] || !j.Share && j.Name == a.entry.Name
			}
		}
	}
	return func(f inventory.File) bool {
		whole, isKnown := isWhole[f.Location]
		return isKnown && !whole
	}
}

// askOfKnown asks about the listed files that the table has had, unless it surely has
// this job's rows of them. It returns those that are to be skipped.
func (a *admission) askOfKnown(c *inventory.Comparison, own int, o *inventory.Outcome) (skipped []int) {
	var foreign, doubted []int
	partial := a.askOfShares(c, own, o)
	for file, m := range c.Matches {
		switch {
		case m.Same == inventory.None || c.Files[file].Empty || slices.Contains(o.Fresh, file):
		case partial != nil && m.Same >= own: // the next run asks about the others, since their answer may be the opposite
		case a.answers.SkipKnown:
			o.Known[m.Same].Doubted = false
			skipped = append(skipped, file)
		case m.Same >= own:
			foreign = append(foreign, file)
		case c.Known[m.Same].Doubted || a.table.uncounted != nil:
			doubted = append(doubted, file)
		default:
			skipped = append(skipped, file)
		}
	}
	if len(foreign) > 0 {
		o.Ask(a.answers.Again, "the table has had %s from another query; if this is that query edited, pass --skip-known "+
			"to load only the other files; if it is a second feed, give it a --name of its own", inventory.Names(c.Pick(foreign)))
	}
	if len(doubted) > 0 {
		cause := errors.New("was truncated, rewritten or made anew since")
		if a.table.uncounted != nil {
			cause = a.table.uncounted
		}
		o.Ask(a.answers.Again, "the table has had %s, but %w; if it still has those rows, pass --skip-known; "+
			"if it has lost them, pass --again once", inventory.Names(c.Pick(doubted)), cause)
	}
	o.Fresh = slices.Concat(o.Fresh, foreign, doubted, partial)
	return skipped
}

// askOfUnfinished asks about the files of which another job has loaded an unknown share.
func (a *admission) askOfUnfinished(ctx context.Context, o *inventory.Outcome) error {
	for _, open := range slices.Clone(a.history.Open) {
		other, s := a.history.job(open.Job), a.stored[open.Key]
		if open.Mode == Replace || !a.isRival(other) || !s.hasRows() && other.Family == a.entry.Family {
			continue
		}
		c, err := a.compare(ctx, a.history.filesOf(open.Files))
		if err != nil {
			return err
		}
		shared := slices.DeleteFunc(slices.Clone(o.Fresh), func(file int) bool { return file == inventory.None || c.Matches[file].IsNew() })
		if len(shared) == 0 {
			continue
		} else if s.hasRows() {
			o.Ask(a.answers.Again, "another query stopped after loading %d rows, perhaps of %s; run that one to its end first; "+
				"or if this is a second feed, give it a --name of its own; or delete those rows and pass --again once",
				s.Loaded, c.Files[shared[0]].Place)
		}
		a.drop(open)
	}
	return nil
}

// askOfShare asks if skipping some files would not give what the user expects, and
// reports whether it did. The question is then about all files.
func (a *admission) askOfShare(skipped []int, o *inventory.Outcome) bool {
	if len(skipped) == 0 {
		return false
	}
	names, settings := inventory.Names(a.job.Listing.Pick(skipped)), a.job.settings
	switch {
	case len(o.Fresh) == 0 && (a.answers.SkipKnown || a.job.Run != nil || a.entry.Settings == ""):
		a.entry.Settings = settings
		return false
	case len(o.Fresh) == 0 && a.entry.Settings != settings:
		o.Ask(a.answers.Again, "the table has had %s, read with other flags or lookups; if those rows are right, pass --skip-known; "+
			"if not, delete them and pass --again once, or pass --mode replace", names)
	case len(o.Fresh) > 0 && !a.job.Narrows:
		o.Ask(a.answers.Again, "the table has had %s, and this load cannot leave files out; name only new files, "+
			"or %s, or pass --again once to append the rows of all", names, replaceInstead())
	case len(o.Fresh) > 0 && !a.job.RowByRow && !a.answers.SkipKnown:
		o.Ask(a.answers.Again, "the table has had %s, and the query groups or limits the rows of all files; to keep totals, %s "+
			"and perhaps --state; to append those of the new files alone, pass --skip-known", names, replaceInstead())
	default:
		return false
	}
	return true
}
