package distributed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Prepare readies a table for the plan's divisions.
func (p *Plan) Prepare(ctx context.Context, to bridge.Destination, s query.Settings) (bridge.Report, error) {
	q, err := p.open(ctx, 0, 0, nil, s)
	if err != nil {
		return bridge.Report{}, err
	}
	defer q.Close()
	if err := cmp.Or(load.RefuseRewriting(ctx, q, to), load.RefuseTextVersions(q, to)); err != nil {
		return bridge.Report{}, err
	}
	s, files := p.settings(s), entriesOf(p.body.Files)
	source, err := p.whole(q, to)
	if err != nil {
		return bridge.Report{}, err
	} else if len(files) == 0 && !q.Tables[0].IsFeed() {
		return p.divide(ctx, source, load.Answered(&s, to))
	}
	origin := load.OriginOf(source)
	if err := load.Locate(ctx, q, files, origin); err != nil {
		return bridge.Report{}, err
	}
	origin.Path = p.Path() // by which the divisions lock too
	if !q.FollowsFirst() || q.Tables[0].IsFeed() {
		return p.divide(ctx, source, load.Answered(&s, to))
	}
	s.File.Notify = nil // planning has told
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
		return load.MarkEmpty(ctx, table, origin.Listing, chosen)
	}
	return p.divide(ctx, source, load.Answered(&s, to))
}

// divide gives the plan the time of the load that it goes on with, if there is one.
func (p *Plan) divide(ctx context.Context, source bridge.Source, to bridge.Destination) (bridge.Report, error) {
	report, err := load.InItsTime(load.OriginOf(source), func() (bridge.Report, error) { return bridge.Divide(ctx, source, to, p.Divisions()) })
	if err != nil || load.OriginOf(source).Now == p.body.Now {
		return report, err
	}
	body := p.body
	body.Now = load.OriginOf(source).Now
	earlier, err := body.seal()
	if err == nil {
		*p = *earlier
	}
	return report, err
}

// whole describes the rows of all divisions, given those of any. The files are only spelled.
func (p *Plan) whole(q *query.Query, to bridge.Destination) (bridge.Source, error) {
	if reason := indivisible(q, to.Mode, to.Key); reason != "" && p.Divisions() > 1 {
		return bridge.Source{}, fmt.Errorf("this load needs a plan of one division, since %s", reason)
	}
	source, err := load.Describe(q, entriesOf(p.body.Files))
	origin := load.OriginOf(source)
	// Pieces have the groups of all files.
	origin.Narrows = origin.RowByRow && q.FollowsFirst() && !q.Tables[0].IsFeed()
	origin.Outline, origin.Path, origin.Lookups = p.body.Outline, p.Path(), p.body.Lookups
	// Which rows a division has is part of the attempt, and users store its hash.
	origin.Cut = fmt.Sprintf("Divisions=%d;", p.Divisions())
	if groups, ok := exchangeOf(q).(*logical.Aggregate); ok && p.Divisions() > 1 && groups.Retyped != nil {
		origin.Cut += fmt.Sprintf("Keys=%s;", groups.Retyped)
	}
	for division := 0; division < p.Divisions() && !p.Shuffles(); division++ {
		start := p.body.Splits[p.firstSplit(division)]
		origin.Cut += fmt.Sprintf("%d.%d.%d;", start.File, start.Group, start.At)
	}
	if source.Files == nil { // the filter has ruled out every folder
		source.Files = []string{p.Path() + "\x00" + p.id}
	}
	return source, err
}

// firstSplit returns where a division starts, in a plan that does not shuffle.
func (p *Plan) firstSplit(division int) int { return division * p.Splits() / p.Divisions() }

// Load puts the division's rows into a table exactly once.
func (d *Division) Load(ctx context.Context, to bridge.Destination) (bridge.Report, error) {
	source, err := d.of.whole(d.Query, to)
	if err != nil {
		return bridge.Report{}, err
	}
	var rewrite query.Rewrite
	how := query.Load{Seeks: len(d.Query.Table.Files()) > 0, Into: to}
	load.OriginOf(source).Choose = func(_ context.Context, chosen []int) error {
		if d.Query.FollowsFirst() {
			var files []int
			files, rewrite = d.narrow(chosen)
			how.Files = map[*sql.Source][]int{d.Query.Tables[0].Source: files}
		}
		return nil
	}
	source.Read = func(place []byte) (bridge.Reading, error) {
		how.From = place
		return d.Query.StartLoad(rewrite, how)
	}
	return bridge.LoadDivision(ctx, source, to, d.number, d.of.Divisions())
}

// narrow leaves out of a division that does not shuffle the files that are not among the
// chosen ones of its plan.
func (d *Division) narrow(chosen []int) ([]int, query.Rewrite) {
	from := d.of.firstSplit(d.number)
	share, _ := d.of.between(from, d.of.firstSplit(d.number+1))
	kept := []int{}
	for file := range d.Query.Table.Files() {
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
	return kept, within(share)
}
