package bridge

import (
	"slices"

	"github.com/sluice/sluice/internal/inventory"
)

// divideFeeds lists each feed at the versions where the job's attempts have ended or will end.
// A state does its own counting.
func (a *admission) divideFeeds() {
	if a.job.Run != nil || len(a.job.Listing.Feeds()) == 0 {
		return
	}
	var begun []inventory.File
	for _, open := range a.history.Open {
		if a.job.owns(open) && (open.Mode == Replace) == (a.request.Mode == Replace) && open.Part == a.job.part {
			begun = append(begun, a.history.filesOf(open.Files)...)
		}
	}
	own := a.history.filesOf(a.entry.Files)
	a.job.Listing.Divide(func(feed string) []inventory.File {
		versions := slices.DeleteFunc(slices.Clone(begun), func(f inventory.File) bool { return f.Feed() != feed })
		if !a.continues() {
			return versions
		}
		last, ok := inventory.Latest(own, feed)
		if !ok && len(versions) == 0 && a.request.Mode == Append {
			last, ok = inventory.Latest(a.rivalFiles(own), feed)
		}
		if ok {
			versions = slices.Insert(versions, 0, last)
		}
		return versions
	})
}

// pinLookups has an unfinished attempt go on with the versions that it has joined its first rows with.
func (a *admission) pinLookups(open *attempt) error {
	versions := a.history.filesOf(open.Versions)
	if a.job.Pin == nil || a.job.Lost != nil || len(versions) != len(a.job.Versions) || inventory.SameRows(versions, a.job.Versions) {
		return nil
	}
	return permanent{a.job.Pin(versions)}
}

// askOfVersions asks about a feed that the table has had up to another version than the run's state.
func (a *admission) askOfVersions(c *inventory.Comparison, o *inventory.Outcome) {
	run := a.job.Run
	if run == nil || a.answers.SkipKnown {
		return
	}
	for _, newest := range c.Feeds() {
		had, ok := inventory.Latest(c.Known[:len(a.entry.Files)], newest.Feed())
		if !ok {
			had, ok = inventory.Latest(c.Known, newest.Feed())
		}
		if read, _ := inventory.Latest(run.Known, newest.Feed()); ok && had.Sum != newest.Sum && had.Sum != read.Sum {
			o.Ask(a.answers.Again, "the table has had rows of %s that this state knows nothing of; run the load without --state, "+
				"or delete those rows and pass --again once", newest.Place)
		}
	}
}
