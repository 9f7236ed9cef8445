package physical

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

func (r *Run) unique(n *logical.Unique) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	return wrapped{input, func(c vector.Cursor) vector.Cursor { return &uniqueCursor{Cursor: c, node: n, layout: layout} }}, nil
}

type uniqueCursor struct {
	vector.Cursor
	node   *logical.Unique
	layout logical.Layout
	ranks  vector.Buffer
}

func (c *uniqueCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.Cursor.Next(ctx)
	if batch == nil {
		return nil, err
	}
	for row, rank := range vector.Values[int64](c.ranks.Flatten(batch.Columns[c.layout.Position(c.node.Rank)])) {
		if rank != 2 {
			continue
		}
		key, fields := vector.Batch{Len: 1}, []arrow.Field(nil)
		for _, column := range c.layout.Positions(c.node.Key) {
			value := new(vector.Buffer).Flatten(new(vector.Buffer).Take(batch.Columns[column], []uint32{uint32(row)}))
			key.Columns, fields = append(key.Columns, value), append(fields, c.layout.Schema.Field(column))
		}
		if !slices.ContainsFunc(key.Columns, func(v *vector.Vector) bool { return v.IsNull(0) }) {
			return nil, c.node.Fault(describeRow(arrow.NewSchema(fields, nil), &key))
		}
	}
	return batch, nil
}
