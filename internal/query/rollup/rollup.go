// Package rollup aggregates by several sets of keys: ROLLUP, CUBE and GROUPING SETS.
//
// It aggregates the input once, by all the keys, and stops short of the last step. Each group's
// states then go to one group of each set, where the keys that the set lacks are NULL:
//
//	country  kind  states          country  kind  set  states
//	FR       buy   s1        ->    FR       buy   0    s1
//	                               FR       NULL  1    s1
//	                               NULL     NULL  2    s1
package rollup

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// Group returns the groups of each set, which lists some of spec's keys by their places there.
// Its columns are the keys, the number of the set as an int32, and the calls.
func Group(input vector.Stream, spec agg.Spec, sets [][]int) (vector.Stream, error) {
	finest, err := agg.NewSteps(input.Schema(), spec)
	if err != nil {
		return nil, err
	}
	keys, fields := len(spec.Keys), input.Schema().Fields()
	spec.Keys = append(slices.Clip(spec.Keys), len(fields))
	fields = append(fields, arrow.Field{Name: "grouping set", Type: arrow.PrimitiveTypes.Int32})
	bySet, err := agg.NewSteps(arrow.NewSchema(fields, nil), spec)
	if err != nil {
		return nil, err
	}
	var copies agg.Partial
	for table, schema := range bySet.Tables() {
		copies = append(copies, &copier{schema: schema, keys: keys, sets: sets, hasStates: table == 0})
	}
	groups, err := bySet.Finish(copies)
	if err != nil {
		return nil, err
	}
	return &stream{Blocking: groups.(*spill.Blocking), input: input, finest: finest, copies: copies}, nil
}

type stream struct {
	*spill.Blocking // the groups of all sets
	input           vector.Stream
	finest          *agg.Steps
	copies          agg.Partial

	reducing sync.Once
	err      error
}

func (s *stream) Open() vector.Cursor { return &cursor{s.Blocking.Open(), s} }

func (s *stream) reduce(ctx context.Context) error {
	return s.finest.Reduce(ctx, s.input, func(partial agg.Partial) error {
		for i, table := range partial {
			c := s.copies[i].(*copier)
			c.input = table
			defer func() { c.input = nil }()
		}
		return s.Consume(ctx)
	})
}

type cursor struct {
	vector.Cursor
	of *stream
}

func (c *cursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.of.reducing.Do(func() { c.of.err = c.of.reduce(ctx) })
	if c.of.err != nil {
		return 0, false, c.of.err
	}
	return c.Cursor.Claim(ctx)
}

// A copier gives each row of one table of a partial result once for each set. Its part 0 has
// the states of no rows for each set without keys, which has a group even if the input is empty.
type copier struct {
	schema    *arrow.Schema
	input     vector.Stream
	keys      int
	sets      [][]int
	hasStates bool
	begun     atomic.Bool
}

func (c *copier) Schema() *arrow.Schema { return c.schema }

func (c *copier) Open() vector.Cursor {
	return &copyCursor{Cursor: c.input.Open(), of: c, buffers: make([]vector.Buffer, c.schema.NumFields())}
}

type copyCursor struct {
	vector.Cursor
	of      *copier
	batch   *vector.Batch // nil in part 0
	set     int           // that the batch is given for next
	isFirst bool
	buffers []vector.Buffer
	out     vector.Batch
}

func (c *copyCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.isFirst = !c.of.begun.Swap(true)
	if c.isFirst {
		return 0, true, nil
	}
	c.set = len(c.of.sets)
	part, ok, err = c.Cursor.Claim(ctx)
	return part + 1, ok, err
}

func (c *copyCursor) Next(ctx context.Context) (_ *vector.Batch, err error) {
	sets := c.of.sets
	for c.isFirst && c.set < len(sets) && (len(sets[c.set]) > 0 || !c.of.hasStates) {
		c.set++
	}
	if c.set == len(sets) {
		if c.isFirst {
			return nil, nil
		}
		if c.batch, err = c.Cursor.Next(ctx); c.batch == nil {
			return nil, err
		}
		c.set = 0
	}
	c.copyFor(c.set)
	c.set++
	return &c.out, nil
}

func (c *copyCursor) copyFor(set int) {
	c.out.Len, c.out.Columns = 1, c.out.Columns[:0]
	if c.batch != nil {
		c.out.Len = c.batch.Len
	}
	for i := range c.buffers {
		var v *vector.Vector
		switch t := c.of.schema.Field(i).Type; {
		case i == c.of.keys:
			v = c.buffers[i].Flat(t, c.out.Len)
			kernel.Fill(vector.Values[int32](v), int32(set))
		case c.batch != nil && i > c.of.keys:
			v = c.batch.Columns[i-1]
		case slices.Contains(c.of.sets[set], i):
			v = c.batch.Columns[i]
		default:
			v = c.buffers[i].Nulls(t, c.out.Len)
		}
		c.out.Columns = append(c.out.Columns, v)
	}
}
