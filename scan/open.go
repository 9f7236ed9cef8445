package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/work"
)

const (
	// keptMetadata is about the most memory that a table's parsed footers take, where
	// that is ample. The files past it are parsed again when they are read.
	keptMetadata = 32 << 20
	// remoteRequests is how many files or folders are asked for at once, if each
	// answer takes long to start.
	remoteRequests = 32
)

// Options say how to find and read a table's files.
type Options struct {
	// Formats are offered each file in turn, so one that takes any content comes last.
	Formats []Format
	// File applies to each file. Its Columns also give the types of partition keys,
	// and names by position to columns that are called _col0, _col1 and so on.
	File FileOptions
	// Unapplied, if not nil, is told of options in File that do not apply to the files, which are then no error.
	Unapplied func(error)
	// MorePaths have further files of the table. Filter then rules out no partition.
	MorePaths []string
	// Stores serve the paths that start with their scheme, such as "s3". The one
	// under "" serves those without any, and is [Local] by default.
	Stores map[string]Store
	// Feeds are the kinds of sources with a log that the path may name.
	Feeds []FeedKind
	// At, if not nil, is the number of the version of a feed to read.
	At *int64
	// Stdin is what the path "-" reads; os.Stdin by default.
	Stdin io.Reader
	// HeedsPauses has a pipe that is silent or slow pass on the rows that have come. If that
	// happens early, the types are inferred from those few.
	HeedsPauses bool
	// Withholds, if not nil, names files of a folder or a glob that are not to be read yet. They count as ruled out.
	Withholds func(Entry) bool
	// Listings, if not nil, keeps the entries of each folder by its path. All openings that share it see the same files.
	Listings *sync.Map
	// Filter, if not nil, is a condition that all scans of the table will apply. The
	// partitions that it rules out are left out of the table. A few of their
	// files are opened, so that the types of columns do not depend on the filter.
	// The files of a feed are ruled out by their bounds, and none of those is opened.
	Filter  expr.Expr
	Workers int // that open files; 0 means one a core

	// Outline, if not nil, is what [Table.Outline] gave for other files of the same path,
	// or for all. The table has their columns and types too, and may have no file.
	Outline []byte
	// KeepsTypes is that of [FeedOptions], for the types in Outline.
	KeepsTypes bool
	// Choose, if not nil, says which of the listed files make the table, before any is opened.
	// They are in row order, and ruledOut has the folders that Filter has left out.
	Choose func(files []Entry, ruledOut []string) (wanted []bool, err error)
	// Between, if not nil, stands in for Choose with a feed. It gives the versions for [Feed.Read]. If
	// the rows since the first cannot be told, the table has all rows, and its [Span] says why.
	Between func(feed string) (from, to string)
	// Files, if not nil, are the table's files, and nothing is listed. They are among the
	// [Table.Files] of the table that gave Outline.
	Files []Entry
}

// Open finds the files that a path names, which is a file, a folder, a glob or a [Feed], and
// reads their metadata. ctx governs only that.
func Open(ctx context.Context, path string, options Options) (*Table, error) {
	if err := refusePassword(path); err != nil {
		return nil, err
	}
	known, err := parseOutline(options.Outline)
	if err != nil {
		return nil, err
	} else if known.Feed != nil && options.Files != nil && len(options.Files) == 0 {
		return openOutlined(ctx, path, &options, known)
	}
	root := lookUp(ctx, path, options.Stores)
	switch feed, err := findFeed(ctx, path, &options, known, root); {
	case err != nil:
		return nil, blamePath(ctx, path, err)
	case feed != nil:
		return openFeed(ctx, feed, path, &options, known)
	case options.At != nil:
		return nil, errorAt(path, "", errors.New("AT needs a Delta Lake or Iceberg table, and plain files have no versions"))
	case known.Feed != nil && options.Files != nil:
		return nil, errorAt(path, "", ErrChanged)
	case known.Feed != nil:
		known, options.Outline = outline{}, nil
	}
	return openFiles(ctx, path, options, known, root)
}

// A lookup describes what a path names. It asks the store once.
type lookup func() (Entry, error)

func lookUp(ctx context.Context, path string, stores map[string]Store) lookup {
	return sync.OnceValues(func() (Entry, error) {
		store, within, err := storeOf(path, stores)
		if err != nil {
			return Entry{}, err
		}
		return store.Stat(ctx, within)
	})
}

func openFiles(ctx context.Context, path string, options Options, known outline, root lookup) (*Table, error) {
	store, within, err := storeOf(path, options.Stores)
	if err != nil {
		return nil, err
	}
	f := &finder{store: store, parallel: remoteRequests, budget: options.File.Memory, withholds: options.Withholds, listings: options.Listings}
	f.partitions = &partitions{declared: options.File.Columns, filter: sql.Tree(options.Filter)}
	if _, isLocal := store.(fileSystem); isLocal {
		f.parallel = work.Threads(options.Workers)
	}
	switch err = known.startKeys(f.partitions); {
	case err != nil:
	case options.Files != nil:
		f.top = known.Top
		err = f.take(options.Files)
	case path == stdinPath:
		f.add(Entry{Path: path, Size: -1}, nil)
	case options.MorePaths != nil:
		err = f.findAll(ctx, append([]string{path}, options.MorePaths...), options.Stores)
	default:
		err = f.find(ctx, within, root)
	}
	listed := len(f.sources)
	if err == nil && options.Choose != nil {
		err = f.choose(options.Choose, options.Outline != nil)
	}
	if err != nil {
		return nil, err
	}
	t := &Table{decoders: new(sync.Pool), path: path, top: f.top, sources: f.sources, parallel: f.parallel}
	t.found = Stats{FoldersPruned: len(f.pruned), Ignored: f.ignored}
	options.File.Columns = f.partitions.ofFiles()
	if t.layouts, err = known.layouts(f.partitions, &options); err != nil {
		return nil, err
	} else if t.keys = f.partitions.keys; len(t.sources)+len(t.layouts) == 0 {
		return nil, errorAt(path, "", errors.New("no file was chosen, and no outline gives the columns"))
	}
	var witnesses []*source
	if err = t.describe(ctx, &options); err == nil {
		t.adoptBlanks()
		witnesses = t.consult(ctx, f, &options)
		err = cmp.Or(ctx.Err(), t.unify(&options.File, witnesses))
	}
	if err == nil && options.Outline == nil && len(t.sources) == listed { // or else the options may be for other files
		if err = t.checkOptions(options.File, witnesses); err != nil && options.Unapplied != nil {
			options.Unapplied(err)
			err = nil
		}
	}
	if err != nil || len(t.sources) > 0 && t.sources[0].ruledOut {
		_ = t.Close()
		t.sources = nil
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// describe reads the metadata of all files.
func (t *Table) describe(ctx context.Context, options *Options) error {
	var kept atomic.Int64
	file, notices := options.File, newNotices(options.File.Notify)
	mostKept := int64(keptMetadata)
	if file.Memory > 0 {
		mostKept = min(mostKept, file.Memory/8-listMemory(t.sources)/2)
	}
	known, alone := layouts{known: make(map[string]*layout)}, len(t.sources) == 1 && options.Outline == nil
	return each(ctx, len(t.sources), t.parallel, func(ctx context.Context, i int) (err error) {
		s := t.sources[i]
		s.options, s.notices = &file, notices
		var schema *arrow.Schema
		var memory int64
		switch {
		case s.store == nil: // a feed's records, which are not fetched until they are read
			schema = t.layouts[0].schema
		case s.format != nil:
			schema, memory, err = s.describeLogged(ctx)
			s.layout = t.layouts[0] // a feed's files have its columns
		case s.isPipe():
			schema, err = s.describePipe(ctx, options)
		default:
			schema, memory, err = s.describe(ctx, options.Formats)
		}
		if err != nil {
			return s.blame(ctx, err)
		}
		if s.layout == nil {
			s.layout = known.of(s, schema, file.Columns)
		}
		if !alone && s.file != nil && kept.Add(memory) > mostKept {
			s.forget()
		}
		if !alone || s.remote { // a run reads ahead within its own budget
			s.dropUnread()
		}
		return nil
	})
}
