// Package iceberg reads Apache Iceberg tables, of format versions 1 to 3, as a [scan.Feed].
//
// A table is a tree of files that never change, and a commit makes a new root:
//
//	metadata file     the schemas, the partition specs and the snapshots
//	  manifest list   one for each snapshot
//	    manifest      data files or delete files, with their partitions and statistics
//
// The root package reads tables by their folders and metadata files unasked. Package rest adds
// catalogues. docs/iceberg.md gives the rules.
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// Kind finds a table by its folder, or by one of its metadata files.
var Kind = scan.FeedKind{Names: isMetadataFile, Mark: metadataFolder, Open: openPath}

const metadataFolder = "metadata"

func isMetadataFile(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".metadata.json")
}

// openPath returns nil for what only has the name of a table's file or folder.
func openPath(ctx context.Context, name string, options scan.FeedOptions) (scan.Feed, error) {
	store, name, err := options.StoreOf(name)
	if err != nil {
		return nil, err
	}
	options.StoreOf = storesBeside(lake.PlaceOf(name), options.StoreOf)
	if !isMetadataFile(name) {
		f := &folder{store: store, path: join(name, metadataFolder)}
		feed, err := open(ctx, f.current, name, options)
		if errors.Is(err, errNoMetadata) {
			return nil, nil
		}
		return feed, err
	}
	file, err := store.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (file.IsFolder || file.Size <= 0) { // such as a glob
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m, err := readMetadata(ctx, store, file)
	if errors.Is(err, errForeign) {
		return nil, nil
	}
	return open(ctx, func(context.Context) (*metadata, error) { return m, err }, tableFolderOf(name), options)
}

// tableFolderOf returns the table's folder if a metadata file lies in its usual place there, or else "".
func tableFolderOf(file string) string {
	folder, _ := path.Split(file)
	above, name := path.Split(strings.TrimSuffix(folder, "/"))
	if name != metadataFolder {
		return ""
	}
	return cmp.Or(above, ".")
}

// FromCatalog returns the table whose metadata, as JSON, a catalogue gives at each call of current.
// Its files are read where that says they are. It is for the Open of a [scan.FeedKind].
func FromCatalog(ctx context.Context, current func(context.Context) ([]byte, error), options scan.FeedOptions) (scan.Feed, error) {
	return open(ctx, func(ctx context.Context) (*metadata, error) {
		text, err := current(ctx)
		if err != nil {
			return nil, err
		}
		return parseMetadata(text)
	}, "", options)
}

// A feed is one table.
type feed struct {
	options scan.FeedOptions
	folder  string // where it lies, if that is known apart from its metadata
	current func(context.Context) (*metadata, error)

	id     string
	unread *metadata // what open found, which spares the first Read a second look
}

func open(ctx context.Context, current func(context.Context) (*metadata, error), folder string, options scan.FeedOptions) (scan.Feed, error) {
	m, err := current(ctx)
	if err != nil {
		return nil, err
	}
	return &feed{options: options, folder: folder, current: current, id: m.id(), unread: m}, nil
}

func (f *feed) ID() string { return f.id }

func (f *feed) Close() error { return nil }

func (f *feed) Read(ctx context.Context, from, to string) (*scan.Snapshot, error) {
	m, err := f.refresh(ctx)
	if err != nil {
		return nil, err
	}
	end, err := m.versionAt(to, f.options.At)
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(m, end.schema, newMover(m, f.folder), f.options)
	if err != nil {
		return nil, err
	}
	snapshot := &scan.Snapshot{Version: end.String(), Schema: p.table.Schema()}
	switch from {
	case snapshot.Version:
	case "":
		snapshot.Files, err = p.allFiles(ctx, end.snapshot)
	default:
		snapshot.Files, err = p.filesSince(ctx, from, end.snapshot)
	}
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

func (f *feed) refresh(ctx context.Context) (m *metadata, err error) {
	m, f.unread = f.unread, nil
	if m != nil {
		return m, nil
	}
	m, err = f.current(ctx)
	if err == nil && m.id() != f.id {
		return nil, lake.Rewritten("the table was dropped and made anew")
	}
	return m, err
}
