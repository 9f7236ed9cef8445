package physical

import (
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

func (r *Run) sort(n *logical.Sort) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	spec := sorting.Spec{Keys: sortKeys(layout, n.Keys), Range: n.Range, Workers: r.Workers, Account: r.Account(), TempDir: r.TempDir}
	return sorting.Sort(input, spec), nil
}

func sortKeys(layout logical.Layout, keys []logical.SortKey) (placed []sorting.Key) {
	for _, key := range keys {
		placed = append(placed, sorting.Key{Column: layout.Position(key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return placed
}

func (r *Run) limit(n *logical.Limit) (vector.Stream, error) {
	input, err := r.Stream(n.Input)
	if err != nil {
		return nil, err
	}
	return sorting.Limit(input, n.Range, r.Account()), nil
}
