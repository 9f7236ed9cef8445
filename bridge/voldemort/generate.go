package voldemort

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// An emitter hands a batch or a bad row to a stream's reader, and returns once that
// wants more. It returns false if it never will.
type emitter func(*vector.Batch, error) bool

var errStopped = errors.New("the rows were not read to their end")

// columns emits a batch, unless it is empty.
func (emit emitter) columns(columns ...*vector.Vector) error {
	if rows := columns[0].Len; rows > 0 && !emit(&vector.Batch{Len: rows, Columns: columns}, nil) {
		return errStopped
	}
	return nil
}

// generate returns a stream of one part, which has what a function emits.
func generate(run func(context.Context, emitter) error, fields ...arrow.Field) vector.Stream {
	return &generator{schema: arrow.NewSchema(fields, nil), run: run}
}

type generator struct {
	schema  *arrow.Schema
	run     func(context.Context, emitter) error
	claimed atomic.Bool
}

func (g *generator) Schema() *arrow.Schema { return g.schema }

func (g *generator) Open() vector.Cursor { return &generatorCursor{generator: g} }

type generatorCursor struct {
	*generator
	next func() (*vector.Batch, error, bool)
	stop func()
}

func (c *generatorCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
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

func (c *generatorCursor) Next(context.Context) (*vector.Batch, error) {
	batch, err, _ := c.next()
	return batch, err
}

func (c *generatorCursor) Close() {
	if c.stop != nil {
		c.stop()
	}
}
