package physical

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

const batchesPerPart = 16

// A numbered stream has batches that can be made in any order.
type numbered struct {
	schema *arrow.Schema
	count  func() int64
	// newReader returns what makes the batches of one cursor.
	newReader func() func(batch int64) (*vector.Batch, error)
	claimed   atomic.Int64
}

func (s *numbered) Schema() *arrow.Schema { return s.schema }

func (s *numbered) Open() vector.Cursor { return &numberedCursor{of: s, read: s.newReader()} }

type numberedCursor struct {
	of        *numbered
	read      func(int64) (*vector.Batch, error)
	next, end int64
}

func (c *numberedCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	part = int(c.of.claimed.Add(1) - 1)
	c.next = int64(part) * batchesPerPart
	c.end = min(c.next+batchesPerPart, c.of.count())
	return part, c.next < c.end, ctx.Err()
}

func (c *numberedCursor) Next(context.Context) (*vector.Batch, error) {
	if c.next >= c.end {
		return nil, nil
	}
	c.next++
	return c.read(c.next - 1)
}

func (*numberedCursor) Close() {}

func (r *Run) batchRows() int { return cmp.Or(max(r.BatchRows, 0), vector.BatchRows) }

// generate makes a stream of the rows of a node. Each cursor has a maker of its own, of the rows [from, from+n).
func (r *Run) generate(n logical.Node, rows int64, newMaker func() func(from int64, n int) *vector.Batch) vector.Stream {
	size := int64(r.batchRows())
	return &numbered{
		schema: logical.NewLayout(n.Columns(), nil).Schema,
		count:  func() int64 { return rows/size + min(rows%size, 1) },
		newReader: func() func(int64) (*vector.Batch, error) {
			maker := newMaker()
			return func(batch int64) (*vector.Batch, error) {
				return maker(batch*size, int(min(size, rows-batch*size))), nil
			}
		},
	}
}

func (r *Run) values(n *logical.Values) vector.Stream {
	return r.generate(n, int64(n.Rows.Len), func() func(int64, int) *vector.Batch {
		var mover batches.Mover
		return func(from int64, rows int) *vector.Batch { return mover.Slice(n.Rows, int(from), rows) }
	})
}

func (r *Run) series(n *logical.Series) vector.Stream {
	return r.generate(n, n.Rows, func() func(int64, int) *vector.Batch {
		var buffer vector.Buffer
		batch := vector.Batch{Columns: make([]*vector.Vector, 1)}
		return func(from int64, rows int) *vector.Batch {
			batch.Len, batch.Columns[0] = rows, buffer.Flat(n.Output.Type, rows)
			values, next := vector.Values[int64](batch.Columns[0]), n.Start+from*n.Step
			for i := range values {
				values[i] = next
				next += n.Step
			}
			return &batch
		}
	})
}
