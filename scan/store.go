package scan

import (
	"context"
	"errors"
	"io"
	"time"
)

// Store is a place that holds files, such as a disk or a bucket. Paths are whole,
// as users write them, with any scheme and with slashes. An error for a path that
// does not exist matches fs.ErrNotExist. A store is safe for concurrent use.
type Store interface {
	// Stat describes a file or a folder.
	Stat(ctx context.Context, path string) (Entry, error)
	// List describes what lies right inside a folder, in any order.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open opens a file. ctx governs all reads of it. If the file is no longer the
	// one described, Open or a read fails with [ErrChanged]. A file that a table's log
	// names has neither a time nor a version, and then only its size counts.
	Open(ctx context.Context, file Entry) (Object, error)
}

// Resolver is a [Store] whose files have many spellings. Loads and states know a file by
// its resolved path.
type Resolver interface {
	// Resolve returns one text for all paths of a file or a folder, with no secret in it.
	Resolve(ctx context.Context, path string) (string, error)
}

// Entry is a file or a folder of a store.
type Entry struct {
	Path     string
	IsFolder bool
	isDirect bool  // whether a listing of the disk has shown it to be no link
	Size     int64 // negative for what is no regular file, such as a pipe
	// Modified and Version, such as an ETag, tell when a file is no longer the same.
	Modified time.Time
	Version  string
}

func (e Entry) same(other Entry) bool {
	return e.Size == other.Size && e.Modified.Equal(other.Modified) && e.Version == other.Version
}

// ErrChanged reports a file that is not as it was when the table was opened.
var ErrChanged = errors.New("the file has changed since the query was planned")

// Object is an open file. It may be read concurrently.
type Object interface {
	io.ReaderAt
	io.Closer
}

// Prefetcher is an [Object] whose reads are slow to start.
type Prefetcher interface {
	// Prefetch starts to fetch ranges that will soon be read, and returns at once.
	// The object may keep their bytes until release is called.
	Prefetch(ranges []Range) (release func())
}

// Range is a run of a file's bytes.
type Range struct{ Offset, Length int64 }
