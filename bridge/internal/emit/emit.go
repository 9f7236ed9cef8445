// Package emit makes a stream of the batches that a function comes up with, and sorts it.
package emit

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// To hands batches to a stream's reader. Its methods return once that wants more, and
// with an error if it never will.
type To func(*vector.Batch, error) bool

var errStopped = errors.New("the rows were not read to their end")

// Columns emits a batch, unless it is empty.
func (to To) Columns(columns ...*vector.Vector) error {
	if rows := columns[0].Len; rows > 0 && !to(&vector.Batch{Len: rows, Columns: columns}, nil) {
		return errStopped
	}
	return nil
}

// Bad emits a bad row.
func (to To) Bad(row *vector.BadRow) error {
	if !to(nil, row) {
		return errStopped
	}
	return nil
}

// Stream returns a stream of one part, which has what a function emits.
func Stream(run func(context.Context, To) error, fields ...arrow.Field) vector.Stream {
	return &stream{schema: arrow.NewSchema(fields, nil), run: run}
}

// Sorted orders a stream on one goroutine. What exceeds so many bytes, unless they are 0, waits in a folder.
func Sorted(s vector.Stream, keys []sorting.Key, bytes int64, folder string) vector.Stream {
	return sorting.Sort(s, sorting.Spec{
		Keys: keys, Range: sorting.Range{Limit: -1}, Workers: 1, Account: memory.ForBudget(bytes).NewAccount(), TempDir: folder,
	})
}

type stream struct {
	schema  *arrow.Schema
	run     func(context.Context, To) error
	claimed atomic.Bool
}

func (s *stream) Schema() *arrow.Schema { return s.schema }

func (s *stream) Open() vector.Cursor { return &cursor{stream: s} }

type cursor struct {
	*stream
	next func() (*vector.Batch, error, bool)
	stop func()
}

func (c *cursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	if c.claimed.Swap(true) {
		return 0, false, nil
	}
	c.next, c.stop = iter.Pull2(func(yield func(*vector.Batch, error) bool) {
		if err := c.run(ctx, yield); err != nil {
			yield(nil, err)
		}
	})
	return 0, true, nil
}

func (c *cursor) Next(context.Context) (*vector.Batch, error) {
	batch, err, _ := c.next()
	return batch, err
}

func (c *cursor) Close() {
	if c.stop != nil {
		c.stop()
	}
}
