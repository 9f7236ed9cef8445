package physical

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

func (r *Run) aggregate(n *logical.Aggregate) (vector.Stream, error) {
	return r.group(n.Input, r.Spec(n))
}

func (r *Run) partial(n *logical.Partial) (vector.Stream, error) {
	spec := r.Spec(&n.Groups)
	private.Of(&spec).GivesStates = true
	return r.group(n.Groups.Input, spec)
}

func (r *Run) final(n *logical.Final) (vector.Stream, error) {
	input, layout, err := r.input(n.Groups.Input)
	if err != nil {
		return nil, err
	}
	rows := logical.NewLayout(append(n.Columns()[:len(n.Groups.Keys)], n.Args...), nil) // that the states stand for
	steps, err := agg.NewSteps(rows.Schema, r.specIn(rows, &n.Groups))
	if err != nil {
		return nil, err
	}
	return steps.Finish(agg.Partial{picked{input, steps.Tables()[0], layout.Positions(n.Uses())}})
}

// picked is some columns of a stream, under another schema.
type picked struct {
	vector.Stream
	schema  *arrow.Schema
	columns []int
}

func (p picked) Schema() *arrow.Schema { return p.schema }

func (p picked) Open() vector.Cursor {
	return &pickedCursor{Cursor: p.Stream.Open(), columns: p.columns}
}

type pickedCursor struct {
	vector.Cursor
	columns []int
	out     vector.Batch
}

func (c *pickedCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.Cursor.Next(ctx)
	if batch == nil {
		return nil, err
	}
	c.out.Len, c.out.Columns = batch.Len, c.out.Columns[:0]
	for _, column := range c.columns {
		c.out.Columns = append(c.out.Columns, batch.Columns[column])
	}
	return &c.out, nil
}

func (r *Run) group(n logical.Node, spec agg.Spec) (vector.Stream, error) {
	input, err := r.Stream(n)
	if err != nil {
		return nil, err
	}
	groups, err := agg.Group(input, spec)
	if err != nil {
		return nil, &expr.Error{Message: err.Error()}
	}
	if held, ok := groups.(*spill.Held); ok { // so that a run which stops early leaves no file
		return held.Stream, nil
	}
	return groups, nil
}

// Spec describes an aggregation to package agg.
func (r *Run) Spec(n *logical.Aggregate) agg.Spec {
	return r.specIn(logical.NewLayout(n.Input.Columns(), nil), n)
}

func (r *Run) specIn(layout logical.Layout, n *logical.Aggregate) agg.Spec {
	spec := n.Place(layout)
	spec.Workers, spec.TempDir = r.Workers, r.TempDir
	private.Of(&spec).Account = r.Account()
	private.Of(&spec).HashMode = r.HashMode
	return spec
}
