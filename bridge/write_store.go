package bridge

import (
	"context"
	"io"
)

// FileStore is a place that takes files, such as a bucket. It writes each in two steps, so
// that none is seen before it is whole, or before the other files of its result are.
//
// Paths are whole, with their scheme and with slashes. Folders come into being as they are
// needed. A store is safe for concurrent use. It does better with either of these methods:
//
//	// Rename moves a folder at one stroke, to a path where there is nothing.
//	Rename(ctx context.Context, from, to string) error
//	// Discard drops the staged files that are meant for a folder, if they lie at no draft.
//	Discard(ctx context.Context, folder string) error
type FileStore interface {
	// Stage calls write once for the content of the file at path, and keeps that safe where no
	// reader of path sees it. That may be at draft, a hidden path. A failure leaves nothing.
	Stage(ctx context.Context, path, draft string, write func(io.Writer) error) (ticket string, err error)
	// Publish makes a staged file appear, in place of any other. It may be called by another
	// process than Stage was, and with other paths if their folder has been renamed.
	Publish(ctx context.Context, path, draft, ticket string) error
	// Remove removes a file, or a folder with all in it. It is no error if there is neither.
	Remove(ctx context.Context, path string) error
}
