package query

import (
	"context"
	"slices"

	"github.com/sluice/sluice/scan"
)

// editSnapshots returns kinds whose feeds pass each snapshot through edit.
func editSnapshots(kinds []scan.FeedKind, edit func(*scan.Snapshot)) []scan.FeedKind {
	edited := slices.Clone(kinds)
	for i, kind := range kinds {
		edited[i].Open = func(ctx context.Context, path string, options scan.FeedOptions) (scan.Feed, error) {
			feed, err := kind.Open(ctx, path, options)
			if feed == nil || err != nil {
				return nil, err
			}
			return editedFeed{feed, edit}, nil
		}
	}
	return edited
}

type editedFeed struct {
	scan.Feed
	edit func(*scan.Snapshot)
}

func (f editedFeed) Read(ctx context.Context, from, to string) (*scan.Snapshot, error) {
	snapshot, err := f.Feed.Read(ctx, from, to)
	if err == nil {
		f.edit(snapshot)
	}
	return snapshot, err
}

func dropBounds(snapshot *scan.Snapshot) {
	for i := range snapshot.Files {
		snapshot.Files[i].Bounds = nil
	}
}

// OpenForSchema is Open for a table of which no row will be read. A log states its columns, so one file will do.
func OpenForSchema(ctx context.Context, path string, s Settings) (*scan.Table, error) {
	s.Table.Feeds = editSnapshots(s.Table.Feeds, func(snapshot *scan.Snapshot) {
		snapshot.Files = snapshot.Files[:min(len(snapshot.Files), 1)]
	})
	return Open(ctx, path, s)
}
