package window

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// IsWhole reports whether a frame is its row's whole partition. Without an order all rows are peers.
func IsWhole[C any](start, end Bound[C], isOrdered bool) bool {
	reaches := func(b Bound[C]) bool { return b.Unit == Unbounded || !isOrdered && b.Unit == Groups && b.Offset == 0 }
	return reaches(start) && reaches(end)
}

// aggregateWhole gives each row the result of its partition.
func (f *function) aggregateWhole(ctx context.Context, rows *neighbours) (*vector.Vector, error) {
	if f.pager.table == rows.table {
		totals, err := f.totalsOf(ctx, rows.ordered)
		if err != nil {
			return nil, err
		}
		f.pager.open(totals)
	}
	f.choices = mem.Resize(f.choices, rows.batch.Len)
	first := rows.partitions.rank(rows.first+1) - 1
	rows.partitions.number(f.choices, rows.first, first)
	if end := rows.partitions.rank(rows.first + rows.batch.Len); f.copied != [2]int{first, end} { // a long partition's may be a long list
		f.copied = [2]int{first, end}
		f.values.Reset(f.pager.table.types[0])
		if err := f.pager.copyTo(&f.values, 0, first, end); err != nil {
			return nil, err
		}
	}
	return f.out.Take(f.values.Vector(), f.choices), nil
}

// totalsOf returns a table with the result of each partition, and makes it if it is the first to ask.
func (f *function) totalsOf(ctx context.Context, o *ordered) (_ *table, err error) {
	t := &o.trees[f.index]
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.totals != nil {
		return t.totals, nil
	}
	if len(f.builders) == 0 {
		builder, err := f.newFolder(0)
		if err != nil {
			return nil, err
		}
		f.builders = append(f.builders, builder)
	}
	builder, store := f.builders[0], shelf{account: o.account, file: f.plan.space.File}
	builder.open(o.table)
	var pages []page
	var types []arrow.DataType
	for from, to := 0, 0; from < o.rows; from = to {
		to = o.partitions.find(o.partitions.rank(min(from+vector.BatchRows, o.rows)), from)
		results, err := builder.foldPartitions(ctx, o, from, to)
		if err != nil {
			return nil, err
		}
		next, err := store.store(results)
		if err != nil {
			return nil, err
		}
		pages, types = append(pages, next), append(types[:0], results.Columns[0].Type)
	}
	t.totals = newTable(types, store.file, pages)
	return t.totals, nil
}

// foldPartitions returns the results of the partitions that have the rows [from, to).
func (f *folder) foldPartitions(ctx context.Context, o *ordered, from, to int) (*vector.Batch, error) {
	first := o.partitions.rank(from)
	partitions := o.partitions.rank(to) - first
	// Fewer groups would be summed in lanes, and the last digits of floats would then depend on the pages.
	f.groups.Reset(max(partitions, kernel.LaneGroups+1))
	err := f.pagers[0].slices(from, to, func(row int, batch *vector.Batch) error {
		f.ids = mem.Resize(f.ids, batch.Len)
		o.partitions.number(f.ids, row, first)
		if err := f.groups.Update(f.ids, batch); err != nil {
			return err
		} else if err := checkStates(o, f.groups.Kept()); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	results, err := f.groups.Results()
	if err != nil {
		return nil, err
	}
	return f.taken.Slice(&vector.Batch{Len: results.Len, Columns: []*vector.Vector{results}}, 0, partitions), nil
}
