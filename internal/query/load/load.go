// Package load describes a query to the loader of package bridge: as a job, with the files
// that it names, and with CSV columns read as the table's types.
package load

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Run loads a query that has no state.
func Run(ctx context.Context, q *query.Query, to bridge.Destination) (bridge.Report, error) {
	to = Answered(&q.Settings, to)
	return AsTable(ctx, q, &q.Settings, to, func() error { return reopen(ctx, q) }, func() (bridge.Report, error) {
		return catchUp(q, to, func(to bridge.Destination) (bridge.Report, error) {
			return All(to, func(to bridge.Destination, idle bool) (bridge.Report, bool, error) { return attempt(ctx, q, to, idle) })
		})
	})
}

// attempt is an [Attempt] that opens the query again until it has the rows that the loader asks for.
func attempt(ctx context.Context, q *query.Query, to bridge.Destination, idle bool) (report bridge.Report, rest bool, err error) {
	const mostOpenings = 8 // three are enough, unless other runs keep changing the history
	var lost error
	var restarts bool
	for range mostOpenings {
		source, failed := Offer(ctx, q, q.Listed, to, nil)
		if failed != nil {
			return report, false, failed
		}
		o := OriginOf(source)
		if q.Settings.Watched && o.Times != "" && to.Mode != bridge.Replace {
			return report, false, query.Refusal("with --watch, a filter cannot read the current time, since each row is " +
				"filtered only once; pass --mode replace, or drop --watch")
		}
		hasFeeds := len(feedsOf(q.Tables)) > 0 && o.Listing != nil
		if hasFeeds {
			followFeeds(q, o)
		}
		o.Continues = o.RowByRow && (q.Settings.Watched || len(feedsOf(q.Mains())) > 0)
		o.Lost, o.Restarts = lost, restarts
		report, rest, err = Once(ctx, source)(to, idle)
		rewritten, isRewritten := errors.AsType[*scan.Rewritten](err)
		switch {
		case errors.Is(err, inventory.ErrUnopened):
			unopened := err
			if err = reopen(ctx, q); err == nil {
				err = unopened
				continue
			}
		case !isRewritten:
			if report.AlreadyLoaded && o.RowByRow {
				noteLookupFolders(q, to, &report)
			} else if err == nil && rest && len(o.Versions) > 0 {
				unpin(q)
				err = reopen(ctx, q)
			}
			return report, rest, err
		case to.Mode == bridge.Upsert:
			restarts = true
			notify(to, rewritten.Cause+", so all rows are loaded again; those that were deleted stay in the table")
		default:
			err = RefuseAppend(err)
		}
		if !hasFeeds || lost != nil {
			break
		}
		// The versions may be those of an unfinished attempt, which the loader can then give up.
		lost = err
		unpin(q)
		if reopen(ctx, q) != nil {
			break
		}
	}
	return report, false, err
}

func notify(to bridge.Destination, notice string) {
	if to.Notify != nil {
		to.Notify(notice)
	}
}

// reopen opens all files of a query, by its settings as they are now.
func reopen(ctx context.Context, q *query.Query) error {
	s := q.Settings
	var isOpen atomic.Bool // until then, there is only what the first opening has told
	if tell := s.File.Notify; tell != nil {
		s.File.Notify = func(notice string) {
			if isOpen.Load() {
				tell(notice)
			}
		}
	}
	next, err := query.Prepare(ctx, q.Statement, s)
	isOpen.Store(true)
	if err == nil {
		q.Adopt(next)
	}
	return err
}

// noteLookupFolders is for an append that has found nothing new, perhaps since the folder that grows is not the main table.
func noteLookupFolders(q *query.Query, to bridge.Destination, report *bridge.Report) {
	if slices.ContainsFunc(newMains(q, q.Listed), func(t *mainTable) bool { return t.IsFeed() || mayGrow(t.Source, t.listed) }) {
		return
	}
	for _, t := range q.Lookups() {
		if !mayGrow(t.Source, t.Files()) {
			continue
		}
		notice := t.Path() + " is a lookup, so its new files load no rows; to follow them, write it first in FROM"
		report.Notices = strings.TrimPrefix(report.Notices+"\n"+notice, "\n")
		notify(to, notice)
	}
}

// mayGrow reports whether a table is a folder or a glob.
func mayGrow(source *sql.Source, files []scan.Entry) bool {
	return len(files) == 0 || !slices.Contains(source.Paths, files[0].Path)
}

// An Attempt has the loader make one attempt, or only give a token if idle is set. rest reports
// that it was an earlier run's, and has left out some rows that may be new.
type Attempt func(to bridge.Destination, idle bool) (_ bridge.Report, rest bool, _ error)

// Once returns the attempts on a source that is never opened again.
func Once(ctx context.Context, source bridge.Source) Attempt {
	return func(to bridge.Destination, idle bool) (bridge.Report, bool, error) {
		o := OriginOf(source)
		o.Idle = idle
		report, err := InItsTime(o, func() (bridge.Report, error) { return bridge.Load(ctx, source, to) })
		return report, o.Rest, err
	}
}

// All finishes an attempt that an earlier run has left, and then loads the rows that have come since.
func All(to bridge.Destination, attempt Attempt) (bridge.Report, error) {
	return goOn(to, attempt, false)
}

func goOn(to bridge.Destination, attempt Attempt, idle bool) (bridge.Report, error) {
	first, rest, err := attempt(to, idle)
	if err != nil || !first.Complete || !rest {
		return first, err
	}
	to, idle = After(first, to)
	to.Again = false // it was meant for the first attempt
	second, err := goOn(to, attempt, idle)
	if second.AlreadyLoaded {
		return first, err
	}
	return AddReports(first, second), err
}

// After returns the destination for what follows a finished load in the same run, and
// whether that has reached the run's limit.
func After(first bridge.Report, to bridge.Destination) (_ bridge.Destination, spent bool) {
	done := first.RowsLoaded + first.RowsRejected
	spent = to.Limit > 0 && done >= to.Limit
	to.Token, to.Arrived, to.Limit = "", nil, max(to.Limit-done, 0)
	return to, spent
}

// AddReports returns the report of a run that has done two loads.
func AddReports(first, last bridge.Report) bridge.Report {
	last.Started = first.Started
	if last.Files != first.Files {
		last.Files = strings.Trim(first.Files+"\n"+last.Files, "\n")
	}
	last.RowsRead += first.RowsRead
	last.RowsFiltered += first.RowsFiltered
	last.RowsSkipped += first.RowsSkipped
	last.RowsSent += first.RowsSent
	last.RowsLoaded += first.RowsLoaded
	last.RowsRejected += first.RowsRejected
	last.RowsSuperseded += first.RowsSuperseded
	last.RowsDeleted += first.RowsDeleted
	last.Packets += first.Packets
	last.Bytes += first.Bytes
	last.Retries += first.Retries
	last.Elapsed += first.Elapsed
	last.JobLoaded += first.JobLoaded
	last.JobRejected += first.JobRejected
	last.AlreadyLoaded = last.AlreadyLoaded && first.AlreadyLoaded
	return last
}
