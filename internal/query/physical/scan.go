package physical

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Scan is a scan that the planner has made.
type Scan interface {
	scan.Scan
	pushdown.Scan
}

func (r *Run) scan(n *logical.Scan) (_ vector.Stream, err error) {
	layout, options := n.Layout(), n.Pushdown
	request := scan.Request{
		Columns: layout.Positions(logical.IDs(n.Output)),
		Workers: r.Workers, BatchRows: r.BatchRows, NoPruning: r.NoPruning, Memory: r.mostAhead(),
	}
	if n.Filter != nil {
		if request.Filter, err = layout.BindPredicate(n.Filter); err != nil {
			return nil, err
		}
	}
	options.Account, options.Drained = r.Account(), r.isDrained
	options.RuntimeFilters = r.runtimeFiltersOf(n)
	options.Numbered = n.RowNumber != nil
	s, err := private.Of(n.Table).Scan(n.Table, request, options)
	if err != nil {
		return nil, err
	}
	if n.Skip > 0 && s.Skip(n.Skip) != n.Skip {
		return nil, fmt.Errorf("%s cannot skip the %d rows that its footers count", n.Table.Path(), n.Skip)
	}
	if options.Late != nil { // the first scan counts for both
		return s, nil
	}
	r.scans[n] = s
	if r.Scan == nil {
		r.Scan = s
	}
	return s, nil
}

func (r *Run) fetch(n *logical.Fetch) (vector.Stream, error) {
	chosen, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	first, _ := logical.Find[*logical.Scan](n.Input)
	column := layout.Position(n.RowNumber)
	choose := func(ctx context.Context) (numbers []int64, err error) {
		err = vector.Drain(ctx, chosen, func(batch *vector.Batch) error {
			numbers = append(numbers, vector.Values[int64](batch.Columns[column])...)
			return nil
		})
		return numbers, err
	}
	second := *n.From
	second.Pushdown.Late = &pushdown.LateMaterialization{First: r.scans[first], Choose: choose}
	return r.scan(&second)
}
