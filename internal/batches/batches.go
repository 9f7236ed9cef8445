// Package batches collects, rearranges and picks the rows of batches, in memory that
// it reuses.
package batches

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// Pick copies the picked elements of src to dst, whose length is s.Count.
func Pick[T any](dst, src []T, s *vector.Selection) {
	if s.Sparse() {
		kernel.Gather(dst, src, s.Rows())
	} else {
		kernel.Compact(dst, src[:s.Len], s.Bits)
	}
}

// Filterable takes a dynamic filter: it is a [vector.Cursor] that can drop rows before it reads
// their other columns, for a consumer that learns as it goes which rows it has no use for.
type Filterable interface {
	// SetDynamicFilter offers a test of the given columns, which sets the bits of the rows
	// to keep. The cursor may call it during Next, or ignore it.
	SetDynamicFilter(columns []int, keep func(*vector.Batch) vector.Bitmap)
}

// Blamer is a [vector.Cursor] that knows where the rows of its latest batch come from.
type Blamer interface {
	// Blame adds the place of a row to an error about it.
	Blame(row int, err error) error
}

// Blame is [Blamer.Blame] for any cursor.
func Blame(c vector.Cursor, row int, err error) error {
	if b, ok := c.(Blamer); ok {
		return b.Blame(row, err)
	}
	return err
}

// Transparent is for a cursor that wraps another and gives the same batches. It passes on
// what its consumer offers or asks for, which would otherwise be lost without a sign.
type Transparent struct{ vector.Cursor }

// SetDynamicFilter implements [Filterable].
func (t Transparent) SetDynamicFilter(columns []int, keep func(*vector.Batch) vector.Bitmap) {
	if s, ok := t.Cursor.(Filterable); ok {
		s.SetDynamicFilter(columns, keep)
	}
}

// Blame implements [Blamer].
func (t Transparent) Blame(row int, err error) error { return Blame(t.Cursor, row, err) }

// Defer implements [Deferrer].
func (t Transparent) Defer(column int) Deferred {
	if d, ok := t.Cursor.(Deferrer); ok {
		return d.Defer(column)
	}
	return nil
}
