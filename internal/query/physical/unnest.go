package physical

import (
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/unnest"
	"github.com/sluice/sluice/vector"
)

func (r *Run) unnest(n *logical.Unnest) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	spec := unnest.Spec{
		Passed: layout.Positions(logical.IDs(n.Passed())), Lists: layout.Positions(n.Lists),
		Outer: n.Outer, Ordinal: len(n.Made) > len(n.Lists),
	}
	columns := n.Columns()
	for i, position := range spec.Passed { // whose metadata the tree may lack
		columns[i].Field = layout.Schema.Field(position)
	}
	spec.Schema = logical.NewLayout(columns, nil).Schema
	return unnest.Stream(input, spec), nil
}
