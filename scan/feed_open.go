package scan

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

// findFeed returns the feed that a path names, or nil if it names plain files.
func findFeed(ctx context.Context, path string, options *Options, known outline, root lookup) (_ Feed, err error) {
	given := FeedOptions{Formats: options.Formats, File: options.File, At: options.At, KeepsTypes: options.KeepsTypes}
	given.StoreOf = func(path string) (Store, string, error) {
		store, within, err := storeOf(path, options.Stores)
		if local, ok := store.(fileSystem); ok {
			local.forFeed = true
			store = local
		}
		return store, within, err
	}
	if given.Earlier, err = known.feedSchema(); err != nil {
		return nil, err
	}
	for _, kind := range options.Feeds {
		switch {
		case kind.Names == nil:
		case len(options.MorePaths) > 0 && (kind.Names(path) || slices.ContainsFunc(options.MorePaths, kind.Names)):
			return nil, errors.New("a list of paths can name only files; put a topic or a table together with others by UNION ALL")
		case kind.Names(path):
			return kind.Open(ctx, path, given)
		}
	}
	if path == stdinPath || options.MorePaths != nil || options.Files != nil && known.Feed == nil {
		return nil, nil
	}
	for _, kind := range markedKinds(ctx, path, options, root) {
		if feed, err := kind.Open(ctx, path, given); feed != nil || err != nil {
			return feed, err
		}
	}
	return nil, nil
}

// markedKinds returns those whose mark a folder has. Any fault is left for the listing to meet.
func markedKinds(ctx context.Context, path string, options *Options, root lookup) []FeedKind {
	kinds := slices.DeleteFunc(slices.Clone(options.Feeds), func(kind FeedKind) bool { return kind.Mark == "" })
	store, within, err := storeOf(path, options.Stores)
	if err != nil || len(kinds) == 0 {
		return nil
	} else if entry, err := root(); err != nil || !entry.IsFolder {
		return nil
	}
	probe := func(ctx context.Context, i int) error {
		// The slash spares a bucket the search for a file of that name.
		if mark, err := store.Stat(ctx, join(within, kinds[i].Mark)+"/"); err != nil || !mark.IsFolder {
			kinds[i].Mark = ""
		}
		return nil
	}
	if _, isLocal := store.(fileSystem); isLocal {
		for i := range kinds {
			_ = probe(ctx, i)
		}
	} else if each(ctx, len(kinds), len(kinds), probe) != nil {
		return nil
	}
	return slices.DeleteFunc(kinds, func(kind FeedKind) bool { return kind.Mark == "" })
}

// openFeed makes a table of a feed's rows, which then closes the feed.
func openFeed(ctx context.Context, feed Feed, path string, options *Options, known outline) (*Table, error) {
	span := Span{Feed: feed.ID()}
	if options.Files != nil {
		span.From, span.To = known.Feed.From, known.Feed.To
	} else if options.Between != nil {
		span.From, span.To = options.Between(span.Feed)
	}
	snapshot, err := feed.Read(ctx, span.From, span.To)
	if rewritten, ok := errors.AsType[*Rewritten](err); ok && span.From != "" && options.Files == nil {
		span.From, span.Rewritten = "", rewritten.Cause
		snapshot, err = feed.Read(ctx, "", span.To)
	}
	var t *Table
	if err == nil {
		span.To, span.Expires = snapshot.Version, snapshot.Expires
		t, err = narrowedTableOf(ctx, new(*snapshot), path, options)
	}
	if err != nil {
		_ = feed.Close()
		return nil, blamePath(ctx, path, err)
	}
	t.feed, t.span = feed, span
	return t, nil
}

// narrowedTableOf leaves out the files that are not wanted.
func narrowedTableOf(ctx context.Context, snapshot *Snapshot, path string, options *Options) (_ *Table, err error) {
	all := snapshot.Files
	if err := options.checkForFeed(path, all); err != nil {
		return nil, err
	}
	var ruledOut int
	var ranks []int
	if options.Files != nil {
		snapshot.Files, err = pick(all, options.Files)
	} else {
		ranks, err = pruneFiles(ctx, snapshot, options)
		ruledOut = len(all) - len(snapshot.Files)
	}
	if err != nil {
		return nil, err
	}
	shown := columnarFormat(all)
	t, err := tableOf(ctx, snapshot, path, options)
	if err != nil {
		return nil, err
	}
	t.found.Files, t.found.FilesPruned = ruledOut, ruledOut
	t.ranks = ranks
	if shown != nil {
		t.layouts[0].first.format = shown
	}
	return t, nil
}

// columnarFormat returns the format of a lake table's first file, or nil.
func columnarFormat(files []FeedFile) *Format {
	if len(files) == 0 || files[0].Format.Open == nil {
		return nil
	}
	return files[0].Format
}

// pick returns the files that are wanted, in that order.
func pick(files []FeedFile, wanted []Entry) ([]FeedFile, error) {
	byPath := make(map[string][]FeedFile, len(files))
	for _, file := range files {
		byPath[file.Path] = append(byPath[file.Path], file)
	}
	picked := make([]FeedFile, len(wanted))
	for i, entry := range wanted {
		alike := byPath[entry.Path]
		if len(alike) == 0 {
			return nil, errorAt(entry.Path, "", ErrChanged)
		}
		picked[i], byPath[entry.Path] = alike[0], alike[1:]
	}
	return picked, nil
}

// tableOf has the snapshot's columns, whatever its files have.
func tableOf(ctx context.Context, snapshot *Snapshot, path string, options *Options) (*Table, error) {
	t := &Table{decoders: new(sync.Pool), path: path, parallel: work.Threads(options.Workers)}
	stated := newLayout(snapshot.Schema, nil, nil)
	stated.first = &source{format: &Format{Name: "log"}, options: &options.File}
	if jsontype.IsMarked(snapshot.Schema) {
		stated.first.format = &Format{Name: jsontype.Name, GuessesTypes: true}
	}
	stated.first.entry.Path = path
	clear(stated.void)
	t.layouts = []*layout{stated}
	t.offsets, _ = snapshot.Schema.Metadata().GetValue(pushdown.OffsetsKey)
	room := finder{budget: options.File.Memory}
	for _, file := range snapshot.Files {
		room.sources = append(room.sources, &source{handle: handle{store: file.Store, entry: file.Entry}, format: file.Format})
		if err := room.checkRoom(file.Entry); err != nil {
			return nil, err
		}
	}
	t.sources = room.sources
	if slices.ContainsFunc(snapshot.Files, isRemote) {
		t.parallel = remoteRequests
	}
	snapshot.Files = nil // so that their statistics can go
	err := t.describe(ctx, options)
	if err == nil {
		err = t.unify(&options.File, nil)
	}
	if err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// describeLogged is describe for a file that a log names. If the log is wrong about
// its size, the feed's format decides whether the file is the one that was meant.
func (s *source) describeLogged(ctx context.Context) (*arrow.Schema, int64, error) {
	formats := []Format{*s.format}
	schema, memory, err := s.describe(ctx, formats)
	if !errors.Is(err, ErrChanged) {
		return schema, memory, err
	}
	found, statErr := s.store.Stat(ctx, s.entry.Path)
	if statErr != nil || found.Size < 0 || found.Size == s.entry.Size {
		return nil, 0, err
	}
	s.entry.Size = found.Size
	return s.describe(ctx, formats)
}

func isRemote(file FeedFile) bool {
	_, isLocal := file.Store.(fileSystem)
	return file.Store != nil && !isLocal
}

// Span says which rows of a feed the table has. It is zero for plain files.
func (t *Table) Span() Span { return t.span }

// Offsets returns the column that has the offsets of a topic's records.
func (planner) Offsets(t *Table) (column int, ok bool) {
	column = indexOf(t.schema.Fields(), t.offsets)
	return column, t.offsets != "" && column >= 0 && t.schema.Field(column).Type.ID() == arrow.INT64
}

// feedSchema returns the columns of the feed that the outline is of, or nil.
func (o outline) feedSchema() (*arrow.Schema, error) {
	if o.Feed == nil {
		return nil, nil
	}
	fields, err := decodeFields(o.Feed.Fields)
	if o.Feed.IsJSON {
		return jsontype.Marked(fields), err
	}
	return arrow.NewSchema(fields, nil), err
}

// openOutlined returns a table with the columns of a feed, and no rows.
func openOutlined(ctx context.Context, path string, options *Options, known outline) (*Table, error) {
	schema, err := known.feedSchema()
	if err != nil {
		return nil, err
	}
	t, err := tableOf(ctx, &Snapshot{Schema: schema}, path, options)
	if err == nil {
		t.span = known.Feed.Span
	}
	return t, err
}

// blamePath names a feed in an error that names no file.
func blamePath(ctx context.Context, path string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if errors.As(err, new(*Error)) || errors.As(err, new(*expr.Error)) {
		return err
	}
	return &Error{Path: path, Err: err}
}
