// Package agg groups the rows of a stream by keys and aggregates each group.
//
// Each worker maps a batch's keys to dense group ids, and then each [Accumulator]
// folds its arguments into arrays indexed by id. A worker's table is private, and
// ends as one or more runs: partial results, sorted into partitions by the keys'
// hash, and on disk if memory is short. Equal keys thus meet in one partition, and
// the partitions are merged independently, as the parts of the resulting stream.
//
// A DISTINCT call first groups by its arguments as well as the keys. The rows of
// that result are then its input.
//
// [Group] does all this at once. [Steps] stops halfway, for partial results that are
// stored or sent to another machine.
package agg

import (
	"context"

	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// Spec says what to compute. The result has the keys and then the calls as its
// columns, and its rows are in no particular order. Without keys it has one row.
type Spec struct {
	Keys  []int // columns of the input
	Calls []Call

	Workers int    // that read the input, and the result; 0 means one a core
	Memory  int64  // bytes past which groups spill to disk; 0 means no limit
	TempDir string // where they spill; "" means the system's temporary folder, or one on disk if that is memory

	privateSpec
	inOrder bool // whether rows and states come in an order that lists keep, as in a window
}

type privateSpec = private.Part[struct {
	Account  *memory.Account // in place of Memory
	HashMode hashtable.Mode
	// GivesStates has [Group] stop at the first table of a [Partial]. No call may be DISTINCT.
	GivesStates bool
}]

// Call applies an aggregate function to columns of the input.
type Call struct {
	Function string
	Args     []int  // none for count(*)
	Distinct bool   // takes equal arguments only once in each group
	Filter   *int   // a column of bools; only rows where it is true count
	Name     string // of the result's column; by default, the function's

	// Constants follow the arguments of a built-in function: a fraction or a []any of them for a
	// quantile, a count for max, or a separator. Each is an int, an int64, a float64 or a string.
	Constants []any
	Order     []Order // for list, string_agg, first, last and any_value
}

// Order is a column by which a call takes the rows of a group.
type Order struct {
	Column                 int
	Descending, NullsFirst bool
}

// Group returns the aggregation of input as a stream. The first Claim on it reads
// the whole input. What has spilled is dropped once the cursors are closed, if the
// stream or their context has ended.
func Group(input vector.Stream, spec Spec) (vector.Stream, error) {
	p, err := newConfig(input.Schema(), spec)
	if err != nil {
		return nil, err
	}
	if private.Of(&spec).GivesStates {
		p = p.stopped()
	}
	groups := newAggregation(p, func(ctx context.Context, w *workspace) error { return w.read(ctx, input) })
	return &spill.Held{Stream: groups}, nil
}
