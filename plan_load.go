package sluice

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/scan"
)

// Prepare readies a table for the plan's divisions, and is called once before they load
// it. It creates the table if asked, refuses what many tasks cannot do safely, and applies
// the rules for running a job again to the whole job. See [bridge.Divide].
//
// The options are as for [Plan.Partial], since each file that is new to the table is read for its content.
func (p *Plan) Prepare(ctx context.Context, to Destination, options ...Option) (bridge.Report, error) {
	r, err := p.open(ctx, 0, 0, nil, options)
	if err != nil {
		return bridge.Report{}, err
	}
	defer r.Close()
	if err := r.refuseRewriting(ctx, to); err != nil {
		return bridge.Report{}, err
	}
	s, files := p.settings(options), entriesOf(p.body.Files)
	source, origin, err := p.whole(r, to)
	if err != nil {
		return bridge.Report{}, err
	} else if len(files) == 0 {
		return bridge.Divide(ctx, source, s.answered(to), p.Divisions())
	}
	l, err := newLocator(ctx, p.Path(), files, s.table.Stores)
	if err == nil {
		origin.Listing, err = l.list(ctx, files, nil)
	}
	if err != nil {
		return bridge.Report{}, err
	}
	s.file.Notify = nil // planning has told
	origin.Choose = func(ctx context.Context, chosen []int) error {
		var entries []scan.Entry
		for _, file := range chosen {
			entries = append(entries, files[file])
		}
		table, err := p.openFiles(ctx, entries, s)
		if err != nil {
			return err
		}
		defer table.Close()
		return markEmpty(ctx, table, origin.Listing, chosen)
	}
	return bridge.Divide(ctx, source, s.answered(to), p.Divisions())
}

// whole describes the rows of all divisions, given those of any. The files are only spelled.
func (p *Plan) whole(r *Result, to Destination) (bridge.Source, *inventory.Origin, error) {
	if reason := indivisible(r.plan(), to.Mode, to.Key); reason != "" && p.Divisions() > 1 {
		return bridge.Source{}, nil, fmt.Errorf("this load needs a plan of one division, since %s", reason)
	}
	source, origin, err := r.describeRows(entriesOf(p.body.Files))
	// Pieces have the groups of all files.
	origin.Narrows, origin.Outline, origin.Path = origin.RowByRow, p.body.Outline, p.Path()
	// Which rows a division has is part of the attempt, and users store its hash.
	origin.Cut = fmt.Sprintf("Divisions=%d;", p.Divisions())
	if keys := r.plan().RetypedKeys; p.Divisions() > 1 && keys != nil {
		origin.Cut += fmt.Sprintf("Keys=%s;", keys)
	}
	for division := 0; division < p.Divisions() && !p.Shuffles(); division++ {
		start := p.body.Splits[p.firstSplit(division)]
		origin.Cut += fmt.Sprintf("%d.%d.%d;", start.File, start.Group, start.At)
	}
	if source.Files == nil { // the filter has ruled out every folder
		source.Files = []string{p.Path() + "\x00" + p.id}
	}
	return source, origin, err
}

// firstSplit returns where a division starts, in a plan that does not shuffle.
func (p *Plan) firstSplit(division int) int { return division * p.Splits() / p.Divisions() }

// Load puts the division's rows into a table exactly once, however often and wherever it
// runs. It takes the destination that [Plan.Prepare] had.
func (d *Division) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	source, origin, err := d.of.whole(d.Result, to)
	if err != nil {
		return bridge.Report{}, err
	}
	table := d.table
	origin.Choose = func(_ context.Context, chosen []int) error {
		table = d.narrow(chosen)
		return nil
	}
	source.Read = func(place []byte) (bridge.Reading, error) { return d.read(table, to, len(d.table.Files()) > 0, place) }
	return bridge.LoadDivision(ctx, source, to, d.number, d.of.Divisions())
}

// narrow leaves out of a division that does not shuffle the files that are not among the
// chosen ones of its plan.
func (d *Division) narrow(chosen []int) *scan.Table {
	from := d.of.firstSplit(d.number)
	share, _ := d.of.between(from, d.of.firstSplit(d.number+1))
	var kept []int
	for file := range d.table.Files() {
		if _, ok := slices.BinarySearch(chosen, d.of.body.Splits[from].File+file); ok {
			kept = append(kept, file)
		}
	}
	if !slices.Contains(kept, 0) {
		share.From = pushdown.Mark{}
	}
	if slices.Contains(kept, share.To.File) {
		share.To.File = len(kept) - 1
	} else {
		share.To = pushdown.Mark{File: len(kept)}
	}
	d.options.Share = &share
	return d.table.Subset(kept)
}
