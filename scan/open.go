package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/work"
)

const (
	// keptMetadata is about the most memory that a table's parsed footers take. The
	// files past it are parsed again when they are read.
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
	// Stores serve the paths that start with their scheme, such as "s3". The one
	// under "" serves those without any, and is [Local] by default.
	Stores map[string]Store
	// Stdin is what the path "-" reads; os.Stdin by default.
	Stdin io.Reader
	// Filter, if not nil, is a condition that all scans of the table will apply. The
	// partitions that it rules out are left out of the table, with their files unopened.
	Filter  expr.Expr
	Workers int // that open files; 0 means one a core

	// Outline, if not nil, is what [Table.Outline] gave for other files of the same path,
	// or for all. The table has their columns and types too, and may have no file.
	Outline []byte
	// Choose, if not nil, says which of the listed files make the table, before any is opened.
	Choose func(Listing) (wanted []bool, err error)
	// Files, if not nil, are the table's files, and nothing is listed. They are among the
	// [Table.Files] of the table that gave Outline.
	Files []Entry
}

// Listing is what a path names.
type Listing struct {
	Files    []Entry  // in row order; a pipe has a negative size
	RuledOut []string // the folders that [Options.Filter] has left out
}

// Open finds the files that a path names, which is a file, a folder or a glob, and
// reads their metadata. ctx governs only that.
func Open(ctx context.Context, path string, options Options) (*Table, error) {
	store, within, err := storeOf(path, options.Stores)
	if err != nil {
		return nil, err
	}
	f := &finder{store: store, parallel: remoteRequests}
	f.partitions = &partitions{declared: options.File.Columns, filter: sql.Tree(options.Filter)}
	if _, isLocal := store.(fileSystem); isLocal {
		f.parallel = work.Threads(options.Workers)
	}
	known, err := parseOutline(options.Outline, f.partitions)
	switch {
	case err != nil:
	case options.Files != nil:
		f.top = known.Top
		err = f.take(options.Files)
	case path == stdinPath:
		f.add(Entry{Path: path, Size: -1}, nil)
	default:
		err = f.find(ctx, within)
	}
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
	if err = t.describe(ctx, &options); err == nil {
		err = t.unify(options.File.Columns)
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
	var notifying sync.Mutex
	var kept atomic.Int64
	known, alone := layouts{known: make(map[string]*layout)}, len(t.sources) == 1 && options.Outline == nil
	return each(ctx, len(t.sources), t.parallel, func(ctx context.Context, i int) (err error) {
		s, file := t.sources[i], options.File
		if file.Notify != nil {
			var told []string // since a sequence is opened again for each run
			s.notify = func(message string) {
				notifying.Lock()
				defer notifying.Unlock()
				if !slices.Contains(told, message) {
					told = append(told, message)
					options.File.Notify(s.entry.Path + ": " + message)
				}
			}
			file.Notify = s.notify
		}
		var schema *arrow.Schema
		var memory int64
		if s.options = &file; s.isPipe() {
			schema, err = s.describePipe(ctx, options)
		} else {
			schema, memory, err = s.describe(ctx, options.Formats)
		}
		if err != nil {
			return s.blame(ctx, err)
		}
		if !alone && s.file != nil && kept.Add(memory) > keptMetadata {
			s.forget()
		}
		if !alone || s.remote { // a run reads ahead within its own budget
			s.dropUnread()
		}
		s.layout = known.of(schema, s.labels, file.Columns)
		return nil
	})
}

// unify gives the table its columns.
func (t *Table) unify(declared *arrow.Schema) error {
	var first *source
	if len(t.layouts) > 0 {
		first = t.layouts[0].first
	} else {
		first = t.sources[0]
	}
	var fields [][]arrow.Field
	for _, l := range t.layouts { // of the outline
		fields = append(fields, l.fields)
	}
	for _, s := range t.sources {
		if s.format.GuessesTypes != first.format.GuessesTypes {
			return errorAt(t.path, "", fmt.Errorf("%s is %s but %s is %s; pick one kind of file with a glob",
				first.entry.Path, first.format.Name, s.entry.Path, s.format.Name))
		}
		for _, l := range s.labels {
			if _, err := l.value(); err != nil {
				return err
			}
		}
		if l := s.layout; l.first == nil {
			l.index, l.first = len(t.layouts), s
			t.layouts, fields = append(t.layouts, l), append(fields, l.fields)
		}
	}
	if declared != nil && !first.format.GuessesTypes { // it counts as one more file
		fields = append(fields, declared.Fields())
	}
	var keys []*column
	for _, c := range unify(nil, fields, first.format.GuessesTypes) {
		switch {
		case slices.ContainsFunc(t.layouts, func(l *layout) bool { return c.places[l.index] >= len(l.stored) }):
			keys = append(keys, c)
		case slices.ContainsFunc(t.layouts, func(l *layout) bool { return c.places[l.index] >= 0 }):
			t.columns = append(t.columns, c)
		}
	}
	t.columns = append(t.columns, keys...)
	t.schema = arrow.NewSchema(fieldsOf(t.columns), nil)
	t.settleOptions()
	if first.format.GuessesTypes && first.options.Text.Header == InferredHeader && declared == nil {
		return t.checkHeaders()
	}
	return nil
}

// checkHeaders refuses files whose first rows may be data: nothing in a file of only
// text shows that it has a header, so its names have to agree with the first file's.
func (t *Table) checkHeaders() error {
	exceeds := func(a, b *layout) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool {
			return c.places[a.index] >= 0 && c.places[a.index] < len(a.stored) && c.places[b.index] < 0
		})
	}
	first := t.layouts[0]
	for _, l := range t.layouts[1:] {
		if (first.isAllText() || l.isAllText()) && exceeds(first, l) && exceeds(l, first) {
			return errorAt(t.path, "", fmt.Errorf("the first rows of %s and %s differ, and could be names or data; "+
				"pass --header or --no-header", first.first.entry.Path, l.first.entry.Path))
		}
	}
	return nil
}

// settleOptions sets the options with which files are opened from now on.
func (t *Table) settleOptions() {
	options := make([]FileOptions, len(t.layouts))
	for i, l := range t.layouts {
		options[i] = *l.first.options
		if options[i].Notify = nil; l.first.format.GuessesTypes {
			options[i].Columns = l.redeclare(t.columns, options[i].Columns)
		}
	}
	for _, s := range t.sources {
		s.options = &options[s.layout.index]
	}
}
