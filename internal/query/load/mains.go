package load

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// mains are the tables whose files a load's table remembers. The loader sees them as one
// listing, in which a file that several branches of a union read comes once.
type mains []*mainTable

type mainTable struct {
	query.Table
	listed []scan.Entry
	own    map[int]int // for each of its files in the listing, the place in listed
}

// newMains takes all tables if no main one has files. listed is as for [Describe].
func newMains(q *query.Query, listed []scan.Entry) (all mains) {
	tables := q.Mains()
	if len(tables) == 0 {
		tables = q.Tables
	}
	for _, t := range tables {
		all = append(all, &mainTable{Table: t, listed: t.Files(), own: make(map[int]int)})
	}
	if listed != nil && all[0].Source == q.Tables[0].Source {
		all[0].listed = listed
	}
	for _, t := range all {
		if t.IsFeed() {
			t.listed = []scan.Entry{{Path: t.Source.Paths[0], Version: t.Newest()}}
		}
	}
	return all
}

func (all mains) entries() (entries []scan.Entry) {
	for _, t := range all {
		entries = append(entries, t.listed...)
	}
	return entries
}

// locate sets an origin's Listing and Path.
func (all mains) locate(ctx context.Context, o *inventory.Origin) error {
	type origin struct {
		*inventory.Listing
		file int
	}
	var of []origin // for each file of the whole
	whole := &inventory.Listing{
		Hash: func(ctx context.Context, file int) (string, error) { return of[file].Hash(ctx, of[file].file) },
		Decompress: func(ctx context.Context, file int) (string, int64, error) {
			return of[file].Decompress(ctx, of[file].file)
		},
	}
	earlier := make(map[string]int) // the files of the tables so far, by location
	for _, t := range all {
		if t.IsFeed() {
			continue
		}
		l, listing, err := list(ctx, t.Table, t.listed)
		if err != nil {
			return err
		}
		added := make(map[string]int)
		t.own, whole.Files = make(map[int]int, len(listing.Files)), slices.Grow(whole.Files, len(listing.Files))
		for i, f := range listing.Files {
			at, isShared := earlier[f.Location]
			if !isShared {
				at = len(whole.Files)
				whole.Files = append(whole.Files, f)
				of = append(of, origin{listing, i})
			}
			if _, isLink := added[f.Location]; !isLink && len(all) > 1 {
				added[f.Location] = at
			}
			t.own[at] = i
		}
		maps.Copy(earlier, added)
		whole.Folders = append(whole.Folders, listing.Folders...)
		o.Path += l.path
		if whole.SizeAt == nil { // which takes what lies in another store to be still there
			whole.SizeAt = listing.SizeAt
		}
	}
	for _, t := range all {
		if !t.IsFeed() {
			continue
		}
		place, err := addFeed(ctx, t.Table, whole)
		if err != nil {
			return err
		}
		o.Path += place
	}
	o.Listing = whole
	return nil
}

// choose returns each table's share of some files of the listing, and finds which of those are empty.
func (all mains) choose(ctx context.Context, listing *inventory.Listing, files []int) (map[*sql.Source][]int, error) {
	shares := make(map[*sql.Source][]int)
	for _, t := range all {
		if t.IsFeed() { // which is opened with just the rows that are chosen
			if _, _, isChosen := listing.Between(t.Span().Feed, files); !isChosen {
				shares[t.Source] = []int{}
			}
			continue
		}
		opened := make(map[string]int)
		for i, entry := range t.Files() {
			opened[entry.Path] = i
		}
		share, at := []int{}, []int(nil)
		for _, file := range files {
			own, isOwn := t.own[file]
			if !isOwn {
				continue
			}
			i, isOpened := opened[t.listed[own].Path]
			if !isOpened {
				return nil, inventory.ErrUnopened
			}
			share = append(share, i)
			at = append(at, file)
		}
		shares[t.Source] = share
		if err := MarkEmpty(ctx, private.Of(t).Subset(t.Table.Table, share), listing, at); err != nil {
			return nil, err
		}
	}
	return shares, nil
}
