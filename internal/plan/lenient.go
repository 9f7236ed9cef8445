package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/vector"
)

// A lenient stream is a stage of expressions that yields a [*vector.BadRow] for each
// row on which they fail. It finds those by halving the batch.
type lenient struct {
	input   vector.Stream
	stage   func(vector.Stream) vector.Stream
	schema  *arrow.Schema
	dropped *atomic.Int64 // if not nil, counts the rows that the stage filters out
}

func (l *lenient) Schema() *arrow.Schema { return l.schema }

func (l *lenient) Open() vector.Cursor {
	pieces := &pieces{Cursor: l.input.Open(), schema: l.input.Schema()}
	return &lenientCursor{l.stage(pieces).Open(), pieces, l.dropped}
}

type lenientCursor struct {
	vector.Cursor
	pieces  *pieces
	dropped *atomic.Int64
}

func (c *lenientCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for p := c.pieces; ; {
		p.given = 0
		batch, err := c.Cursor.Next(ctx)
		_, failed := errors.AsType[*expr.DataError](err)
		if failed = failed && p.view.Len > 0; failed {
			p.given -= p.view.Len
		} else if batch != nil {
			p.given -= batch.Len
		}
		if c.dropped != nil {
			c.dropped.Add(int64(p.given))
		}
		if !failed {
			return batch, err
		} else if p.view.Len == 1 {
			return nil, &vector.BadRow{Err: err, Text: describeRow(p.schema, &p.view)}
		}
		p.ends, p.from = append(p.ends, p.from, p.from-p.view.Len/2), p.from-p.view.Len
	}
}

// pieces is a stream of one cursor, which gives the batches of another in pieces.
type pieces struct {
	vector.Cursor
	schema *arrow.Schema

	batch *vector.Batch
	from  int          // its first row that is still to give
	ends  []int        // of the pieces, the next one last
	given int          // rows
	view  vector.Batch // the latest piece; empty after an error from below
	mover batches.Mover
}

func (p *pieces) Schema() *arrow.Schema { return p.schema }

func (p *pieces) Open() vector.Cursor { return p }

func (p *pieces) Next(ctx context.Context) (_ *vector.Batch, err error) {
	if len(p.ends) == 0 {
		if p.batch, err = p.Cursor.Next(ctx); p.batch == nil || err != nil {
			p.view.Len = 0
			return nil, err
		}
		p.from, p.ends = 0, append(p.ends, p.batch.Len)
	}
	last := len(p.ends) - 1
	p.view = *p.mover.Slice(p.batch, p.from, p.ends[last]-p.from)
	p.from, p.ends, p.given = p.ends[last], p.ends[:last], p.given+p.view.Len
	return &p.view, nil
}

// describeRow writes the one row of a batch as a JSON object.
func describeRow(schema *arrow.Schema, batch *vector.Batch) string {
	var members []string
	for i, field := range schema.Fields() {
		value := []byte("null")
		if v := new(vector.Buffer).Flatten(batch.Columns[i]); !v.IsNull(0) {
			value = format.JSON(format.TypeOf(field))(nil, v, 0)
		}
		members = append(members, format.JSONKey(field.Name)+string(value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// badRows carries bad rows past the steps that group and sort.
type badRows struct {
	most int64

	mu    sync.Mutex
	rows  []*vector.BadRow
	first sync.Once
}

type wrapped struct {
	vector.Stream
	wrap func(vector.Cursor) vector.Cursor
}

func (w wrapped) Open() vector.Cursor { return w.wrap(w.Stream.Open()) }

// hold returns s without its bad rows, or as it is if b is nil.
func (b *badRows) hold(s vector.Stream) vector.Stream {
	if b == nil {
		return s
	}
	return wrapped{s, func(c vector.Cursor) vector.Cursor { return holdingCursor{c, b} }}
}

type holdingCursor struct {
	vector.Cursor
	*badRows
}

func (c holdingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for {
		batch, err := c.Cursor.Next(ctx)
		bad, ok := errors.AsType[*vector.BadRow](err)
		if !ok {
			return batch, err
		}
		c.mu.Lock()
		c.rows = append(c.rows, bad)
		tooMany := int64(len(c.rows)) > c.most
		if c.mu.Unlock(); tooMany {
			return nil, rejects.TooMany(c.most, bad.Err)
		}
	}
}

// release returns s after the bad rows, all of which are known once it has a first part.
func (b *badRows) release(s vector.Stream) vector.Stream {
	return wrapped{s, func(c vector.Cursor) vector.Cursor { return &releasingCursor{Cursor: c, held: b} }}
}

type releasingCursor struct {
	vector.Cursor
	held    *badRows
	rows    []*vector.BadRow // still to give
	claimed bool             // whether the cursor below has a part
}

func (c *releasingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	isFirst := false
	c.held.first.Do(func() { part, c.claimed, err = c.Cursor.Claim(ctx); isFirst = true })
	if !isFirst {
		part, c.claimed, err = c.Cursor.Claim(ctx)
	} else if err == nil {
		c.rows = slices.SortedFunc(slices.Values(c.held.rows), func(a, b *vector.BadRow) int {
			return cmp.Or(strings.Compare(a.Error(), b.Error()), strings.Compare(a.Text, b.Text))
		})
	}
	return part, c.claimed || len(c.rows) > 0, err
}

func (c *releasingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	if len(c.rows) > 0 {
		bad := c.rows[0]
		c.rows = c.rows[1:]
		return nil, bad
	} else if !c.claimed {
		return nil, nil
	}
	return c.Cursor.Next(ctx)
}
