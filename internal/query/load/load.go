// Package load describes a query to the loader of package bridge: as a job, with the files
// that it names, and with CSV columns read as the table's types.
package load

import (
	"context"
	"errors"
	"slices"
	"strings"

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
		return catchUp(q, to, func(to bridge.Destination) (bridge.Report, error) { return runOpened(ctx, q, to) })
	})
}

func runOpened(ctx context.Context, q *query.Query, to bridge.Destination) (bridge.Report, error) {
	report, err := runListed(ctx, q, to)
	if !errors.Is(err, inventory.ErrUnopened) {
		return report, err
	} else if err := reopen(ctx, q); err != nil {
		return report, err
	}
	return runListed(ctx, q, to)
}

// reopen opens all files of a query, by its settings as they are now.
func reopen(ctx context.Context, q *query.Query) error {
	s := q.Settings
	s.File.Notify = nil // the first opening has told
	next, err := query.Prepare(ctx, q.Statement, s)
	if err == nil {
		q.Adopt(next)
	}
	return err
}

func runListed(ctx context.Context, q *query.Query, to bridge.Destination) (bridge.Report, error) {
	source, err := Offer(ctx, q, q.Listed, to, nil)
	if err != nil {
		return bridge.Report{}, err
	}
	report, err := All(ctx, source, to)
	if report.AlreadyLoaded && source.Origin.RowByRow {
		noteLookupFolders(q, to, &report)
	}
	return report, err
}

// noteLookupFolders is for an append that has found nothing new, perhaps since the folder that grows is not the main table.
func noteLookupFolders(q *query.Query, to bridge.Destination, report *bridge.Report) {
	if slices.ContainsFunc(newMains(q, q.Listed), func(t *mainTable) bool { return mayGrow(t.Source, t.listed) }) {
		return
	}
	for _, t := range q.Lookups() {
		if !mayGrow(t.Source, t.Files()) {
			continue
		}
		notice := t.Path() + " is a lookup, so its new files load no rows; to follow them, write it first in FROM"
		report.Notices = strings.TrimPrefix(report.Notices+"\n"+notice, "\n")
		if to.Notify != nil {
			to.Notify(notice)
		}
	}
}

// mayGrow reports whether a table is a folder or a glob.
func mayGrow(source *sql.Source, files []scan.Entry) bool {
	return len(files) == 0 || !slices.Contains(source.Paths, files[0].Path)
}

// All finishes an attempt that an earlier run has left, and then loads the files that
// have come since.
func All(ctx context.Context, source bridge.Source, to bridge.Destination) (bridge.Report, error) {
	first, err := InItsTime(source.Origin, func() (bridge.Report, error) { return bridge.Load(ctx, source, to) })
	if err != nil || !first.Complete || !source.Origin.Rest {
		return first, err
	}
	to, source.Origin.Idle = After(first, to)
	to.Again = false // it was meant for the first attempt
	second, err := All(ctx, source, to)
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
	last.RowsRead += first.RowsRead
	last.RowsFiltered += first.RowsFiltered
	last.RowsSkipped += first.RowsSkipped
	last.RowsSent += first.RowsSent
	last.RowsLoaded += first.RowsLoaded
	last.RowsRejected += first.RowsRejected
	last.Packets += first.Packets
	last.Bytes += first.Bytes
	last.Retries += first.Retries
	last.Elapsed += first.Elapsed
	last.JobLoaded += first.JobLoaded
	last.JobRejected += first.JobRejected
	last.AlreadyLoaded = last.AlreadyLoaded && first.AlreadyLoaded
	return last
}
