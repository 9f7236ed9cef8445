package agg

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// An aggregation is a stream of groups that takes its input when it is first read.
type aggregation struct {
	*plan
	take func(context.Context, *workspace) error
	file spill.Shared

	once   sync.Once
	result *merger
	err    error
}

func newAggregation(p *plan, take func(context.Context, *workspace) error) *aggregation {
	a := &aggregation{plan: p, take: take}
	a.file.Folder = p.TempDir
	return a
}

func (a *aggregation) Schema() *arrow.Schema { return a.schema }

func (a *aggregation) Open() vector.Cursor {
	a.file.Retain()
	return &lazyCursor{of: a}
}

// A lazyCursor waits for the input to be consumed, and then reads the result.
type lazyCursor struct {
	vector.Cursor
	of *aggregation
}

func (c *lazyCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	a := c.of
	if a.once.Do(func() { a.result, a.err = a.consume(ctx) }); a.err != nil {
		return 0, false, a.err
	}
	if c.Cursor == nil {
		c.Cursor = a.result.Open()
	}
	return c.Cursor.Claim(ctx)
}

func (c *lazyCursor) Close() { c.of.file.Release() }

// consume turns the input into runs.
func (a *aggregation) consume(ctx context.Context) (*merger, error) {
	w := newWorkspace(a.plan, &a.file.File)
	if err := a.take(ctx, w); err != nil {
		return nil, err
	}
	for i, set := range w.sets {
		distinct, err := set.finish(ctx)
		if err != nil {
			return nil, err
		}
		if err := fill(ctx, distinct, i+1, w.groups); err != nil {
			return nil, err
		}
		distinct.release()
	}
	return w.groups.finish(ctx)
}

// A workspace has the tables of one aggregation.
type workspace struct {
	plan   *plan
	groups tables
	sets   []tables
}

func newWorkspace(p *plan, file *spill.File) *workspace {
	budget := newBudget(p.Memory, p.Workers, 1+len(p.sets), file)
	w := &workspace{plan: p, groups: newTables(p, budget)}
	for _, set := range p.sets {
		w.sets = append(w.sets, newTables(set, budget))
	}
	return w
}

// read adds rows of the input.
func (w *workspace) read(ctx context.Context, rows vector.Stream) error {
	if !w.plan.readsInput() {
		return fill(ctx, rows, inputRows, w.sets...)
	}
	return fill(ctx, rows, inputRows, append([]tables{w.groups}, w.sets...)...)
}

// tables has a table for each worker.
type tables []*table

func newTables(p *plan, b *budget) tables {
	t := make(tables, p.Workers)
	for worker := range t {
		t[worker] = newTable(p, b)
	}
	return t
}

// fill adds each batch of a source to its worker's table among each of readers.
func fill(ctx context.Context, s vector.Stream, source int, readers ...tables) error {
	return work.Run(ctx, len(readers[0]), func(ctx context.Context, worker int) error {
		return vector.Drain(ctx, deferring{s, source, readers[0][worker]}, func(batch *vector.Batch) error {
			for _, reader := range readers {
				if err := reader[worker].add(batch, source); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// finish empties and drops the tables, and returns the stream of their groups.
func (t tables) finish(ctx context.Context) (*merger, error) {
	if err := work.Run(ctx, len(t), func(_ context.Context, worker int) error { return t[worker].flush() }); err != nil {
		return nil, err
	}
	var runs []*run
	for _, table := range t {
		runs = append(runs, table.runs...)
	}
	defer clear(t)
	return newMerger(t[0].plan, t[0].budget, runs), nil
}
