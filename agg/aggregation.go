package agg

import (
	"context"

	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// newAggregation returns a stream of groups that takes its input when it is first read.
func newAggregation(p *config, take func(context.Context, *workspace) error) vector.Stream {
	b := p.newBudget()
	return spill.NewBlocking(p.schema, b.Workspace, func(ctx context.Context) (vector.Stream, error) {
		return newWorkspace(p, b).consume(ctx, take)
	})
}

// consume turns the input into runs.
func (w *workspace) consume(ctx context.Context, take func(context.Context, *workspace) error) (*merger, error) {
	if err := take(ctx, w); err != nil {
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
	config *config
	groups tables
	sets   []tables
}

func newWorkspace(p *config, budget *budget) *workspace {
	w := &workspace{config: p, groups: newTables(p, budget)}
	for _, set := range p.sets {
		w.sets = append(w.sets, newTables(set, budget))
	}
	return w
}

// read adds rows of the input.
func (w *workspace) read(ctx context.Context, rows vector.Stream) error {
	if !w.config.readsInput() {
		return fill(ctx, rows, inputRows, w.sets...)
	}
	return fill(ctx, rows, inputRows, append([]tables{w.groups}, w.sets...)...)
}

// tables has a table for each worker.
type tables []*table

func newTables(p *config, b *budget) tables {
	t := make(tables, p.Workers)
	for worker := range t {
		t[worker] = newTable(p, b)
	}
	return t
}

// fill adds each batch of a source to its worker's table among each of readers.
func fill(ctx context.Context, s vector.Stream, source int, readers ...tables) error {
	return work.Recruit(ctx, len(readers[0]), func(ctx context.Context, worker int) error {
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
	if err := work.Run(ctx, len(t), func(_ context.Context, worker int) error { return t[worker].close() }); err != nil {
		return nil, err
	}
	var runs []*run
	for _, table := range t {
		runs = append(runs, table.runs...)
	}
	defer clear(t)
	return newMerger(t[0].config, t[0].budget, runs), nil
}
