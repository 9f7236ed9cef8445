package physical

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// A tolerant stream is a stage of expressions that yields a [*vector.BadRow] for each
// row on which they fail. It finds those by halving the batch.
type tolerant struct {
	input   vector.Stream
	stage   func(vector.Stream) vector.Stream
	schema  *arrow.Schema
	dropped *atomic.Int64 // if not nil, counts the rows that the stage filters out
}

func newTolerant(input vector.Stream, stage func(vector.Stream) vector.Stream) *tolerant {
	return &tolerant{input: input, stage: stage, schema: stage(input).Schema()}
}

func (t *tolerant) Schema() *arrow.Schema { return t.schema }

func (t *tolerant) Open() vector.Cursor {
	slicer := &slicer{Cursor: t.input.Open(), schema: t.input.Schema()}
	return &tolerantCursor{t.stage(slicer).Open(), slicer, t.dropped}
}

type tolerantCursor struct {
	vector.Cursor
	slicer  *slicer
	dropped *atomic.Int64
}

func (c *tolerantCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for p := c.slicer; ; {
		p.given = 0
		batch, err := c.Cursor.Next(ctx)
		_, failed := errors.AsType[*expr.DataError](err)
		failed = failed && p.view.Len > 0
		if failed {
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

// A slicer is a stream of one cursor, which gives the batches of another in slices.
type slicer struct {
	vector.Cursor
	schema *arrow.Schema

	batch *vector.Batch
	from  int          // its first row that is still to give
	ends  []int        // of the slices, the next one last
	given int          // rows
	view  vector.Batch // the latest slice; empty after an error from below
	mover batches.Mover
}

func (p *slicer) Schema() *arrow.Schema { return p.schema }

func (p *slicer) Open() vector.Cursor { return p }

func (p *slicer) Next(ctx context.Context) (_ *vector.Batch, err error) {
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
		if t, ok := twin.Parse(field.Name); ok { // whose own name means nothing to a user
			if schema.HasField(t.Of) {
				continue
			}
			field.Name = t.Of
		}
		value := []byte("null")
		if v := new(vector.Buffer).Flatten(batch.Columns[i]); !v.IsNull(0) {
			value = format.JSON(format.TypeOf(field))(nil, v, 0)
		}
		members = append(members, format.JSONKey(field.Name)+string(value))
	}
	return "{" + strings.Join(members, ",") + "}"
}
