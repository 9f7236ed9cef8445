package expr

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/vector"
)

// Project returns a stream with a column for each expression, under the name of
// the same position. The expressions are bound to the schema of s.
func Project(s vector.Stream, names []string, exprs []*Bound) vector.Stream {
	fields := make([]arrow.Field, len(exprs))
	for i, e := range exprs {
		fields[i] = arrow.Field{Name: names[i], Type: e.Type(), Nullable: true}
		if column, ok := e.column(); ok {
			fields[i].Metadata = s.Schema().Field(column).Metadata
		} else if e.root.json {
			fields[i] = format.JSONField(names[i])
		} else if e.root.uuid {
			fields[i].Metadata = format.UUIDMetadata()
		}
	}
	return &stage{s, arrow.NewSchema(fields, nil), exprs, func() transform { return NewEvaluator(exprs...).Eval }}
}

// Filter returns the rows of s for which p, which is bound to its schema, is TRUE.
func Filter(s vector.Stream, p *Predicate) vector.Stream {
	return &stage{s, s.Schema(), nil, func() transform {
		return (&filter{tester: p.NewTester()}).apply
	}}
}

// A transform makes one batch of another, or nil if no row is left.
type transform func(*vector.Batch) (*vector.Batch, error)

type stage struct {
	input        vector.Stream
	schema       *arrow.Schema
	projected    []*Bound // nil for a filter
	newTransform func() transform
}

func (s *stage) Schema() *arrow.Schema { return s.schema }

func (s *stage) Open() vector.Cursor {
	return &stageCursor{s.input.Open(), s.projected, s.newTransform()}
}

type stageCursor struct {
	vector.Cursor
	projected []*Bound
	transform transform
}

// SetDynamicFilter passes on a test of columns that are the input's own, unless dropping rows
// could hide an error from some runs of a query and not from others.
func (c *stageCursor) SetDynamicFilter(columns []int, keep func(*vector.Batch) vector.Bitmap) {
	input, ok := c.Cursor.(batches.Filterable)
	if !ok || c.projected == nil || slices.ContainsFunc(c.projected, func(e *Bound) bool { return e.root.canFail }) {
		return
	}
	sources := make([]int, len(columns))
	for i, column := range columns {
		if sources[i], ok = c.projected[column].column(); !ok {
			return
		}
	}
	input.SetDynamicFilter(sources, keep)
}

// Defer passes on a request for a column that is the input's own, and has no other use.
func (c *stageCursor) Defer(column int) batches.Deferred {
	input, ok := c.Cursor.(batches.Deferrer)
	if !ok || c.projected == nil {
		return nil
	}
	source, ok := c.projected[column].column()
	for i, e := range c.projected {
		ok = ok && (i == column || !slices.Contains(e.root.columns, source))
	}
	if !ok {
		return nil
	}
	return input.Defer(source)
}

// Blame implements [batches.Blamer] for a projection, whose rows are those of its input.
func (c *stageCursor) Blame(row int, err error) error {
	if c.projected == nil {
		return err
	}
	return batches.Blame(c.Cursor, row, err)
}

func (c *stageCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for {
		batch, err := c.Cursor.Next(ctx)
		if batch == nil || err != nil {
			return nil, err
		}
		batch, err = c.transform(batch)
		if failure, ok := errors.AsType[*DataError](err); ok {
			return nil, batches.Blame(c.Cursor, private.Of(failure).Row, err)
		} else if batch != nil || err != nil {
			return batch, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

type filter struct {
	tester *Tester
	picked vector.Selection
	mover  batches.Mover
}

func (f *filter) apply(batch *vector.Batch) (*vector.Batch, error) {
	kept, err := f.tester.Test(batch)
	if err != nil {
		return nil, err
	}
	switch f.picked.Reset(kept, batch.Len); f.picked.Count {
	case 0:
		return nil, nil
	case batch.Len:
		return batch, nil
	}
	return f.mover.Select(batch, &f.picked), nil
}
