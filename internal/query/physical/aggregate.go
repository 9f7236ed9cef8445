package physical

import (
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

func (r *Run) aggregate(n *logical.Aggregate) (vector.Stream, error) {
	input, err := r.Stream(n.Input)
	if err != nil {
		return nil, err
	}
	groups, err := agg.Group(input, r.Spec(n))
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
	layout := logical.NewLayout(n.Input.Columns(), nil)
	spec := agg.Spec{Keys: layout.Positions(n.Keys), Workers: r.Workers, TempDir: r.TempDir}
	private.Of(&spec).Account = r.Account()
	private.Of(&spec).HashMode = r.HashMode
	for _, c := range n.Calls {
		spec.Calls = append(spec.Calls, c.Place(layout))
	}
	return spec
}
