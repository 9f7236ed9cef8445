package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
)

// Describe returns what a load is of, without a look at any file. Unless listed is nil, it has the first table's.
func Describe(q *query.Query, listed []scan.Entry) (_ bridge.Source, err error) {
	o := &inventory.Origin{Hint: q.Hint(q.Settings.Params), RowByRow: q.Tree.Properties().RowByRow}
	o.Now, o.Times = q.Clock()
	o.SetNow = func(now int64) error {
		err := q.SetTime(time.UnixMicro(now))
		o.Now, o.Times = q.Clock()
		return err
	}
	o.Meaning, o.Family, err = logical.Meaning(q.Syntax, q.Opened())
	source := bridge.Source{
		Schema: q.Schema(), Recipe: q.Recipe(), Files: query.Spell(newMains(q, listed).entries()),
		Settings: query.DescribeReading(q.Settings.File),
	}
	private.Of(&source).Origin = o
	return source, err
}

// OriginOf returns the origin of a source that [Describe] has made.
func OriginOf(source bridge.Source) *inventory.Origin { return private.Of(&source).Origin }

// Offer offers the rows of the main tables' files to the loader, which then chooses among them.
// listed is as for [Describe], and rewrite as for [query.Query.StartLoad].
func Offer(ctx context.Context, q *query.Query, listed []scan.Entry, to bridge.Destination, rewrite query.Rewrite) (bridge.Source, error) {
	mains := newMains(q, listed)
	source, err := Describe(q, listed)
	if err != nil {
		return source, err
	}
	how := query.Load{Seeks: source.Files != nil, MaxBadRows: to.MaxRejects, Into: to}
	source.Read = func(place []byte) (bridge.Reading, error) {
		how.From = place
		return q.StartLoad(rewrite, how)
	}
	o := OriginOf(source)
	_, hasUnion := logical.Find[*logical.Union](q.Tree) // some of whose rows may come from no main table
	o.Narrows, o.FileAt = o.RowByRow || len(q.Mains()) > 0 && !hasUnion, pushdown.FileAt
	if source.Files == nil {
		return source, nil
	} else if o.Outline, err = q.Table.Outline(); err != nil {
		return source, err
	} else if err := mains.locate(ctx, o); err != nil {
		return source, err
	}
	o.Choose = func(ctx context.Context, files []int) (err error) {
		how.Files, err = mains.choose(ctx, o.Listing, files)
		return err
	}
	if q.Settings.NoPruning && len(o.Listing.Feeds()) > 0 { // a place counts the files that pruning has left
		o.Cut = "NoPruning;"
	}
	for _, t := range feedsOf(q.Lookups()) {
		o.Versions = append(o.Versions, inventory.AtVersion(t.Span().Feed, "", t.Span().To))
	}
	if !to.DryRun && !to.NoProgress {
		o.Lookups, o.Unseen, err = SumLookups(ctx, q)
	}
	return source, err
}

// SumLookups returns an [inventory.Origin]'s Lookups and Unseen. A program's functions count as lookups.
func SumLookups(ctx context.Context, q *query.Query) (sum string, unseen bool, _ error) {
	text := []byte(q.Functions())
	for _, t := range q.Lookups() {
		if t.IsFeed() {
			text = fmt.Appendf(text, "%q %q\n", t.Span().Feed, t.Span().To)
			continue
		}
		files := t.Files()
		if slices.ContainsFunc(files, isPipe) {
			unseen = true
			continue
		}
		_, listing, err := list(ctx, t, files)
		if err == nil {
			sum, err = listing.Sum(ctx)
		}
		if err != nil {
			return "", false, err
		}
		text = slices.Concat(text, []byte(sum), []byte{'\n'})
	}
	if len(text) == 0 {
		return "", unseen, nil
	}
	return "Lookups=" + query.Hash(text) + ";", unseen, nil
}

// Locate sets the Listing and the Path of an origin. listed is as for [Describe].
func Locate(ctx context.Context, q *query.Query, listed []scan.Entry, o *inventory.Origin) error {
	return newMains(q, listed).locate(ctx, o)
}

func isPipe(file scan.Entry) bool { return file.Size < 0 }

func list(ctx context.Context, t query.Table, files []scan.Entry) (*Locator, *inventory.Listing, error) {
	l, err := NewLocator(ctx, t.Source.Paths[0], files, t.Settings.Table.Stores)
	if err != nil {
		return nil, nil, err
	}
	listing, err := l.List(ctx, files, nil)
	return l, listing, err
}
