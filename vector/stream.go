package vector

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"
)

// Stream is a table that several workers read at once. It is cut into parts,
// which are numbered from 0 in row order; each is read by the cursor that claims
// it. A stream is read once.
//
// Stages connect by wrapping each other's cursors, so one worker carries a batch
// through all of them with no hand-over.
type Stream interface {
	Schema() *arrow.Schema
	// Open returns a cursor for one goroutine. It may be called concurrently.
	Open() Cursor
}

// Cursor is one worker's way into a [Stream].
type Cursor interface {
	// Claim moves to the first part that no cursor has had, and returns its
	// number. ok is false once none is left.
	Claim(ctx context.Context) (part int, ok bool, err error)
	// Next returns the next rows of the claimed part, at least one, or nil at its
	// end. The batch is valid until the next call on the cursor.
	Next(ctx context.Context) (*Batch, error)
	// Close releases what the cursor holds.
	Close()
}

// Drain opens a cursor on s and calls visit for each batch of each part that it
// can claim.
func Drain(ctx context.Context, s Stream, visit func(*Batch) error) error {
	cursor := s.Open()
	defer cursor.Close()
	for {
		if _, ok, err := cursor.Claim(ctx); !ok || err != nil {
			return err
		}
		if err := DrainPart(ctx, cursor, visit); err != nil {
			return err
		}
	}
}

// DrainPart calls visit for each batch of the part that cursor has claimed.
func DrainPart(ctx context.Context, cursor Cursor, visit func(*Batch) error) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch, err := cursor.Next(ctx)
		if batch == nil || err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
}
