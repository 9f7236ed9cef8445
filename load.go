package sluice

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/scan"
)

// Destination is a table to load, and how to load it.
type Destination = bridge.Destination

// Load runs a query into a table of a database, as [Result.Load] does.
func Load(ctx context.Context, query string, to Destination, options ...Option) (bridge.Report, error) {
	result, err := Query(ctx, query, append(slices.Clip(options), Into(to))...)
	if err != nil {
		return bridge.Report{}, err
	}
	defer result.Close()
	return result.Load(ctx, to)
}

// Load puts the rows into a table, each exactly once: after a failure the same call goes
// on where it stopped, and an append takes only the files that the table has not had.
// See [bridge.Load].
func (r *Result) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	return r.loadAsTable(ctx, to, func() (bridge.Report, error) { return r.load(ctx, r.settings.answered(to)) })
}

func (r *Result) load(ctx context.Context, to Destination) (bridge.Report, error) {
	if r.state != nil {
		return r.loadWithState(ctx, to)
	}
	report, err := r.loadListed(ctx, to)
	if !errors.Is(err, inventory.ErrUnopened) {
		return report, err
	} else if err := r.openAll(ctx); err != nil {
		return report, err
	}
	return r.loadListed(ctx, to)
}

func (r *Result) loadListed(ctx context.Context, to Destination) (bridge.Report, error) {
	source, origin, err := r.source(ctx, to, r.listedFiles())
	if err != nil {
		return bridge.Report{}, err
	}
	return loadAll(ctx, source, origin, to)
}

// loadAll finishes an attempt that an earlier run has left, and then loads the files that
// have come since.
func loadAll(ctx context.Context, source bridge.Source, origin *inventory.Origin, to Destination) (bridge.Report, error) {
	first, err := bridge.Load(ctx, source, to)
	if err != nil || !first.Complete || !origin.Rest {
		return first, err
	}
	to, origin.Idle = after(first, to)
	to.Again = false // it was meant for the first attempt
	second, err := loadAll(ctx, source, origin, to)
	if second.AlreadyLoaded {
		return first, err
	}
	return addReports(first, second), err
}

// after returns the destination for what follows a finished load in the same run, and
// whether that has reached the run's limit.
func after(first bridge.Report, to Destination) (_ Destination, spent bool) {
	done := first.RowsLoaded + first.RowsRejected
	spent = to.Limit > 0 && done >= to.Limit
	to.Token, to.Arrived, to.Limit = "", nil, max(to.Limit-done, 0)
	return to, spent
}

func addReports(first, last bridge.Report) bridge.Report {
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

// describeRows returns all but the way to read the rows of some listed files.
func (r *Result) describeRows(listed []scan.Entry) (_ bridge.Source, _ *inventory.Origin, err error) {
	shape := r.plan().Shape
	o := &inventory.Origin{Hint: hintOf(r.text, r.params, r.Path()), RowByRow: !shape.Aggregates && !shape.Distinct && !shape.Limits}
	o.Meaning, o.Family, err = plan.Meaning(r.query, r.table.Schema())
	return bridge.Source{
		Schema: r.Schema(), Recipe: recipeOf(r.text, r.params), Files: identify(listed), Settings: describeReading(r.file), Origin: o,
	}, o, err
}

// source offers the rows of some listed files to the loader, which then chooses among them.
func (r *Result) source(ctx context.Context, to Destination, listed []scan.Entry) (bridge.Source, *inventory.Origin, error) {
	source, o, err := r.describeRows(listed)
	if err != nil {
		return source, o, err
	}
	o.Narrows, o.FileAt = true, pushdown.FileAt
	chosen := r.table
	source.Read = func(place []byte) (bridge.Reading, error) { return r.read(chosen, to, source.Files != nil, place) }
	if source.Files == nil {
		return source, o, nil
	} else if o.Outline, err = r.table.Outline(); err != nil {
		return source, o, err
	}
	l, err := newLocator(ctx, r.Path(), listed, r.settings.table.Stores)
	if err != nil {
		return source, o, err
	}
	o.Path = l.path
	o.Choose = func(ctx context.Context, files []int) (err error) {
		if chosen, err = subset(r.table, listed, files); err != nil {
			return err
		}
		return markEmpty(ctx, chosen, o.Listing, files)
	}
	o.Listing, err = l.list(ctx, listed, nil)
	return source, o, err
}

// subset returns the table of some listed files.
func subset(table *scan.Table, listed []scan.Entry, files []int) (*scan.Table, error) {
	opened := make(map[string]int)
	for i, entry := range table.Files() {
		opened[entry.Path] = i
	}
	var picked []int
	for _, file := range files {
		i, ok := opened[listed[file].Path]
		if !ok {
			return nil, inventory.ErrUnopened
		}
		picked = append(picked, i)
	}
	return table.Subset(picked), nil
}

// read plans a run for the loader.
func (r *Result) read(table *scan.Table, to Destination, seeks bool, place []byte) (bridge.Reading, error) {
	options := r.options
	options.Load = &plan.Load{Seeks: seeks, From: place, MaxBadRows: to.MaxRejects}
	p, err := plan.New(r.query, table, options)
	if err != nil {
		return bridge.Reading{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest, r.started = p, true
	return p.Reading, nil
}
