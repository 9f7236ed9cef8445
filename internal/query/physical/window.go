package physical

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/rollup"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

func (r *Run) window(n *logical.Window) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	spec := window.Spec{
		Partition: layout.Positions(n.Partition), Order: sortKeys(layout, n.Order), Top: n.Top,
		Workers: r.Workers, Account: r.Account(), TempDir: r.TempDir,
	}
	for _, column := range layout.Positions(n.TieBreakers()) {
		spec.Ties = append(spec.Ties, sorting.Key{Column: column})
	}
	place := func(b window.Bound[logical.ColumnID]) window.Bound[int] {
		placed := window.Bound[int]{Unit: b.Unit, Offset: b.Offset}
		if b.Unit == window.Values {
			placed.Key, placed.Edge = layout.Position(b.Key), layout.Position(b.Edge)
		}
		return placed
	}
	for _, c := range n.Calls {
		spec.Calls = append(spec.Calls, window.Call{
			Call: c.Place(layout), Type: c.Type, N: c.N, IgnoreNulls: c.IgnoreNulls, Start: place(c.Start), End: place(c.End),
		})
	}
	return window.Compute(input, spec), nil
}

func (r *Run) groupingSets(n *logical.GroupingSets) (vector.Stream, error) {
	input, err := r.Stream(n.Finest.Input)
	if err != nil {
		return nil, err
	}
	groups, err := rollup.Group(input, r.Spec(&n.Finest), n.Sets)
	if err != nil {
		return nil, &expr.Error{Message: err.Error()}
	}
	return groups, nil
}
