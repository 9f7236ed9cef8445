package load

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// Version returns the file that stands for a feed's table, at its newest version.
func Version(ctx context.Context, t query.Table) (inventory.File, error) {
	place, _, _ := strings.Cut(t.Source.Paths[0], "?")
	if scheme := schemeOf(place); scheme == "" || scheme == "file" || t.Settings.Table.Stores[scheme] != nil {
		l, err := NewLocator(ctx, t.Source.Paths[0], nil, t.Settings.Table.Stores)
		if err != nil {
			return inventory.File{}, err
		}
		place = strings.TrimSuffix(l.resolved, "/")
	}
	return inventory.AtVersion(t.Span().Feed, place, t.Newest()), nil
}

// addFeed lists a feed once, however many branches of a union read it.
func addFeed(ctx context.Context, t query.Table, listing *inventory.Listing) (place string, _ error) {
	newest, err := Version(ctx, t)
	if err != nil {
		return "", err
	}
	if listed, ok := inventory.Latest(listing.Files, newest.Feed()); !ok {
		listing.AddFeed(newest)
	} else if listed.Sum != newest.Sum {
		return "", query.Refusal("a load can follow only one version of %s; load each branch of the union by itself", t.Path())
	}
	return newest.Place, nil
}

// followFeeds lets the loader choose the versions of a query's feeds. Where those are not
// the ones that are open, it changes the settings and returns [inventory.ErrUnopened].
func followFeeds(q *query.Query, o *inventory.Origin) {
	want := func(t query.Table, span scan.Span, newest string) {
		spans := map[*sql.Source]query.Wanted{}
		maps.Copy(spans, q.Settings.Spans)
		spans[t.Source] = query.Wanted{Span: span, Newest: newest}
		q.Settings.Spans = spans
	}
	o.Pin = func(versions []inventory.File) error {
		for i, t := range feedsOf(q.Lookups()) {
			want(t, scan.Span{Feed: versions[i].Feed(), To: versions[i].Version}, "")
		}
		return inventory.ErrUnopened
	}
	choose := o.Choose
	o.Choose = func(ctx context.Context, files []int) (err error) {
		for _, t := range feedsOf(q.Mains()) {
			open := t.Span()
			from, to, ok := o.Listing.Between(open.Feed, files)
			wanted := scan.Span{Feed: open.Feed, From: from, To: to}
			switch {
			case !ok || open.From == from && open.To == to:
			case open.Rewritten != "" && t.Settings.Spans[t.Source].Span == wanted:
				return &scan.Error{Path: t.Path(), Err: &scan.Rewritten{Cause: open.Rewritten}}
			default:
				want(t, wanted, t.Newest())
				err = inventory.ErrUnopened
			}
		}
		if err == nil {
			return choose(ctx, files)
		} else if q.Tables[0].IsFeed() && o.Earlier != nil {
			q.Settings.Table.Outline = o.Earlier
		}
		return err
	}
}

func feedsOf(tables []query.Table) []query.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(t query.Table) bool { return !t.IsFeed() })
}

// unpin has the next opening take the lookups as they are now, and the main tables as they are open.
func unpin(q *query.Query) {
	q.Settings.Spans = make(map[*sql.Source]query.Wanted)
	for _, t := range feedsOf(q.Mains()) {
		q.Settings.Spans[t.Source] = query.Wanted{Span: t.Span(), Newest: t.Newest()}
	}
}

// RefuseAppend explains why an append cannot go past a change of old rows.
func RefuseAppend(rewritten error) error {
	return wording.Errorf("%w, so the rows that were loaded are no longer those of the source, and an append cannot mend that; "+
		"pass --mode replace, or --mode upsert with a key if deleted rows may stay in the table", rewritten)
}
