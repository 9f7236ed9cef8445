package physical

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

func (r *Run) filter(n *logical.Filter) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	predicate, err := layout.BindPredicate(n.Condition)
	if err != nil {
		return nil, err
	}
	stage := func(s vector.Stream) vector.Stream { return expr.Filter(s, predicate) }
	if !n.Tolerant {
		return stage(input), nil
	}
	t := newTolerant(input, stage)
	_, isWhere := n.Input.(*logical.Scan)
	_, unnests := logical.Find[*logical.Unnest](n)
	if isWhere || n.Input.Properties().Streams && !unnests { // so its rows are the input's
		t.dropped = &r.filtered
	}
	return t, nil
}

func (r *Run) project(n *logical.Project) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	names, exprs := make([]string, len(n.Items)), make([]*expr.Bound, len(n.Items))
	for i, item := range n.Items {
		names[i] = item.Name
		if exprs[i], err = layout.BindItem(item); err != nil {
			return nil, err
		}
	}
	stage := func(s vector.Stream) vector.Stream { return expr.Project(s, names, exprs) }
	if !n.Tolerant {
		return stage(input), nil
	}
	return newTolerant(input, stage), nil
}
