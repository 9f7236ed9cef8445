package scan

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Sequence is a file in a streaming format: it has no footer and is read once, from front
// to back. One worker at a time cuts off the next chunk, and all decode theirs at once.
type Sequence interface {
	Schema() *arrow.Schema
	// Next cuts off the following rows, or returns nil at the end. Loads store the
	// numbers of chunks, so a file is cut alike in every run and release. used, if not nil,
	// is a chunk of any sequence that the caller has done with.
	Next(used Chunk) (Chunk, error)
	// Close releases what the sequence holds, but not the reader under it.
	Close()
}

// Chunk is consecutive rows of a [Sequence], for one goroutine. Its errors name
// the line or the record.
type Chunk interface {
	// Advance moves to the next batch and returns its rows: at most limit, and 0 at
	// the end of the chunk.
	Advance(limit int) (n int, err error)
	// Read decodes those rows of the batch that picked picks, at least one. The
	// vector is valid until the next Advance.
	Read(column int, picked *vector.Selection) (*vector.Vector, error)
}

// A fetchingChunk asks a server for its records as it advances. It is told each time
// what governs that, and the offset before which none is wanted.
type fetchingChunk interface {
	Prepare(ctx context.Context, from int64)
}

// A linedChunk is text, and knows the line on which a row of its batch starts.
type linedChunk interface {
	LineOf(row int) (int64, error)
}

// RowFault is an error of a [Chunk] that is about one row, and after which the chunk
// can go on. From Advance, it stands for that row. From Read, it undoes the last
// Advance: the next ones give the rows before the bad one, the fault again, and the rest.
type RowFault struct {
	Err  error
	Text string // the row as it is written
}

func (f *RowFault) Error() string { return f.Err.Error() }

func (f *RowFault) Unwrap() error { return f.Err }

// Seekable is what the reader under a [Sequence] also is, unless it reads a pipe.
type Seekable interface {
	io.ReaderAt
	Size() int64
}

// LocalFile returns r as a Seekable, or nil if it is none or if its store is remote.
// Only what is read in order from such a store is fetched ahead.
func LocalFile(r io.Reader) Seekable {
	if file, ok := r.(*fileReader); ok && file.remote {
		return nil
	}
	file, _ := r.(Seekable)
	return file
}
