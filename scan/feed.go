package scan

import (
	"context"
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
)

// Feed is a source with a log that says which rows it has now, and which are new since an
// earlier version: a lake table or a topic. A folder has no log, so its list of files stands in for one.
//
// A version is a short text that only its feed understands. Users store it. For a table
// that has had two appends and then a delete:
//
//	Read("", "")     all rows, and the version "3"
//	Read("", "1")    the rows of the first append
//	Read("1", "2")   the rows of the second
//	Read("2", "")    a [*Rewritten] that names commit 3
type Feed interface {
	// ID tells the source from all others, and from one that is later made under its name.
	ID() string
	// Read lists the rows that the source has gained between two versions. An empty from is
	// the start, and an empty to is now. Two versions always give the same files in the same order.
	Read(ctx context.Context, from, to string) (*Snapshot, error)
	// Close ends the reading of the files. It may be called again.
	Close() error
}

// Snapshot is the rows that a [Feed] has between two versions.
type Snapshot struct {
	// Version is where the rows end. It is never empty, and equals from if nothing has happened since.
	Version string
	Schema  *arrow.Schema // at that version
	Files   []FeedFile    // in row order
	// Expires means that old rows leave the source though nobody has deleted them, as in a topic.
	Expires bool
}

// FeedFile is a data file of a [Snapshot], or a range of its records.
type FeedFile struct {
	Entry
	Store Store // nil if Format reads no bytes of a file
	// Format opens it with the snapshot's columns, and without any rows that were deleted.
	// It is given the file's real size, even where that is not the Entry's.
	Format *Format
	// Bounds, if not nil, returns what the log proves about a column of the snapshot in this file.
	Bounds func(column int) expr.Bounds
}

// Rewritten is the error of a [Feed] whose rows are no longer those of an earlier version and some more.
type Rewritten struct {
	Cause string // such as "commit 3 deleted or updated rows"
}

func (r *Rewritten) Error() string { return r.Cause }

// ErrEmpty is the error of a [Feed] that takes its columns from its rows, and has had none yet.
var ErrEmpty = errors.New("it has no records yet from which to tell its columns")

// FeedKind finds the feeds of one kind, such as Delta Lake tables.
type FeedKind struct {
	// Names reports whether a path is of this kind by its text alone, such as its scheme. It may be nil.
	Names func(path string) bool
	// Mark, if not empty, is the subfolder by which a folder may be of this kind.
	Mark string
	// Open returns nil if a folder that has the mark turns out to be a plain one.
	Open func(ctx context.Context, path string, options FeedOptions) (Feed, error)
}

// FeedOptions are what a [FeedKind] gets of a table's [Options].
type FeedOptions struct {
	// StoreOf returns the store that holds a path, and the path as that store takes it.
	StoreOf func(path string) (Store, string, error)
	Formats []Format
	File    FileOptions
	// At, if not nil, is the number of the version that stands for now.
	At *int64
	// Earlier, if not nil, is the schema that an earlier reading had. A feed that guesses its types starts from it.
	Earlier *arrow.Schema
	// KeepsTypes forbids it to widen those, so that a value which does not fit is a bad row.
	KeepsTypes bool
}

// Span is which of a [Feed]'s rows a table has: those gained after From, up to To.
type Span struct {
	Feed string `json:"feed"` // its ID, or empty for plain files
	From string `json:"from,omitempty"`
	To   string `json:"to"`

	// Rewritten is why From is empty, though a later version was asked for.
	Rewritten string `json:"-"`
	Expires   bool   `json:"-"` // as in [Snapshot]
}
