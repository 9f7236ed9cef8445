package agg

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Schema lists the columns of the aggregation's result.
func (s *Steps) Schema() *arrow.Schema { return s.whole.schema }

// Combiner is Fold and Finish for a caller that stores states by key, and so has itself
// matched the groups, row by row.
// It takes flat batches that start with the columns of a [Partial]'s first table.
// It serves one goroutine, and its result is valid until its next call.
type Combiner struct {
	c      cursor
	result *arrow.Schema
}

// NewCombiner returns a combiner for one goroutine.
func (s *Steps) NewCombiner() *Combiner {
	m := &merger{config: s.unfinished}
	return &Combiner{cursor{merger: m, states: newStates(m.config), buffers: make([]vector.Buffer, len(m.results))}, s.Schema()}
}

// Fold merges the states in each row of later into those in the same row of earlier.
func (b *Combiner) Fold(earlier, later *vector.Batch) (*vector.Batch, error) {
	if err := b.take(earlier, later); err != nil {
		return nil, err
	}
	return b.c.appendStates(b.c.merged)
}

// Finish returns the result for groups whose states include their DISTINCT rows.
func (b *Combiner) Finish(groups *vector.Batch) (*vector.Batch, error) {
	if err := b.take(groups); err != nil {
		return nil, err
	}
	c := &b.c
	for call := range c.results {
		v, err := c.finish(call, &c.buffers[call], c.merged)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.result.Field(len(c.out.Columns)).Name, err)
		}
		c.out.Columns = append(c.out.Columns, v)
	}
	return &c.out, nil
}

// take merges batches, and starts the output with their keys.
func (b *Combiner) take(batches ...*vector.Batch) error {
	c, n := &b.c, batches[0].Len
	c.reset(nil, 0)
	c.ids = mem.Resize(c.ids, n)
	for id := range c.ids {
		c.ids[id] = uint32(id)
	}
	for i, batch := range batches {
		if err := c.merge(target{ids: c.ids, before: min(i, 1) * n, groups: n}, batch.Columns[len(c.Keys):]); err != nil {
			return err
		}
	}
	c.merged = c.merged[:0]
	for i := range c.inputs {
		c.merged = c.inputs[i].appendStates(c.merged, n)
	}
	c.out.Len, c.out.Columns = n, append(c.out.Columns[:0], batches[0].Columns[:len(c.Keys)]...)
	return nil
}
