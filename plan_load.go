package sluice

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bridge"
)

// Prepare readies a table for the plan's divisions, and is called once before they load
// it. It creates the table if asked, refuses what many tasks cannot do safely, and applies
// the rules for running a job again to the whole job. See [bridge.Divide].
//
// The options are as for [Plan.Partial]: an append looks at the start of each file.
func (p *Plan) Prepare(ctx context.Context, to Destination, options ...Option) (bridge.Report, error) {
	r, err := p.open(ctx, 0, 0, nil, options)
	if err != nil {
		return bridge.Report{}, err
	}
	defer r.Close()
	if err := r.refuseRewriting(ctx, to); err != nil {
		return bridge.Report{}, err
	}
	source, err := p.whole(r, to)
	if err != nil {
		return bridge.Report{}, err
	}
	if files := entriesOf(p.body.Files); len(files) > 0 {
		s := p.settings(options)
		s.file.Notify = nil // planning has told
		source.Head = func(ctx context.Context, file, n int) ([]byte, error) {
			table, err := p.openFiles(ctx, files[file:file+1], s)
			if err != nil {
				return nil, err
			}
			defer table.Close()
			return table.Head(ctx, 0, n)
		}
	}
	return bridge.Divide(ctx, source, to, p.Divisions())
}

// whole describes the rows of all divisions, given those of any.
func (p *Plan) whole(r *Result, to Destination) (bridge.Source, error) {
	if reason := indivisible(r.plan(), to.Mode, to.Key); reason != "" && p.Divisions() > 1 {
		return bridge.Source{}, fmt.Errorf("this load needs a plan of one division, since %s", reason)
	}
	// Which rows a division has is part of the job, and users store its hash.
	source := bridge.Source{
		Schema: r.Schema(), Recipe: recipeOf(r.text, r.params), Files: identify(entriesOf(p.body.Files)),
		Settings: fmt.Sprintf("%sDivisions=%d;", describeReading(r.file), p.Divisions()),
	}
	for division := 0; division < p.Divisions() && !p.Shuffles(); division++ {
		start := p.body.Splits[p.firstSplit(division)]
		source.Settings += fmt.Sprintf("%d.%d.%d;", start.File, start.Group, start.At)
	}
	if source.Files == nil { // the filter has ruled out every folder
		source.Files = []string{p.Path() + "\x00" + p.id}
	}
	return source, nil
}

// firstSplit returns where a division starts, in a plan that does not shuffle.
func (p *Plan) firstSplit(division int) int { return division * p.Splits() / p.Divisions() }

// Load puts the division's rows into a table exactly once, however often and wherever it
// runs. It takes the destination that [Plan.Prepare] had.
func (d *Division) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	source, err := d.of.whole(d.Result, to)
	if err != nil {
		return bridge.Report{}, err
	}
	source.Read = d.source(to).Read
	return bridge.LoadDivision(ctx, source, to, d.number, d.of.Divisions())
}
