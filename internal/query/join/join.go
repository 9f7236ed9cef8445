// Package join pairs the rows of two streams.
//
// All workers copy the rows of one, the build side, into a [store]. An [index] of those
// makes a [table]. The other, the probe side, then streams past: each cursor's [prober] finds
// a batch's matches, and takes the columns that are wanted of both.
//
//	build side         index              probe batch    pairs
//	row  code  name    key  rows          row  country   probe  build
//	 0   fr    Paris   fr   0, 2           0   de          0      1
//	 1   de    Bonn    de   1              1   it          2      0
//	 2   fr    Lyon                        2   fr          2      2
//
// If the build side outgrows its memory, both go to disk in partitions by their keys' hash,
// and each partition is joined in that same way. One that is still too large is divided
// again or, if its keys are too few for that, joined a chunk of its build rows at a time.
package join

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Method forces one way to join, for tests. It changes the speed, but not the rows.
type Method uint8

// The methods.
const (
	Fastest     Method = iota // a direct index where the keys allow, and runtime filters
	Unfiltered                // without runtime filters
	Hashed                    // without a direct index
	Partitioned               // on disk, in partitions that are divided once more
	Chunked                   // on disk, in partitions whose build rows come in several chunks
)

// Methods lists them all.
var Methods = []Method{Fastest, Unfiltered, Hashed, Partitioned, Chunked}

// Alone says which rows of a side are given without a row of the other.
type Alone uint8

// The choices. Columns of the other side are NULL in such a row.
const (
	None Alone = iota
	Unmatched
	Matched
	Marked // all of them, each with whether it has a match
)

// Side is one input of a join.
type Side struct {
	Input vector.Stream
	Keys  []int
	Alone Alone
}

// Column is one of the result: a column of a side, or else the mark.
type Column struct {
	From  Source
	Index int
}

// Source says where a column comes from.
type Source uint8

// The sources.
const (
	FromProbe Source = iota
	FromBuild
	FromMark
)

// Bound compares two columns of one type, which is not nested. It holds if the build row's
// value lies above the probe row's, or else below it, or, unless it is strict, equals it.
type Bound struct {
	Build, Probe  int
	Above, Strict bool
}

// Spec describes a join.
type Spec struct {
	Build, Probe Side
	NullsEqual   []bool // by key
	// Condition, if not nil, is bound to the probe side's columns and then the build side's.
	Condition *expr.Predicate
	// Bounds are up to two that the condition implies. They spare testing it on most pairs.
	Bounds []Bound
	// Nearest leaves a probe row only the match that the first bound puts nearest. That bound
	// need not be in the condition. Of equally near rows, the first counts.
	Nearest bool
	// Pairs has the matching pairs given. Without it, one side must give rows alone.
	Pairs bool
	// Single makes it an error if a row of the side that gives rows alone has two matches.
	Single bool
	// In is as for a logical join. With other keys or a condition, the probe side is the left.
	In bool
	// Ordered has the rows come in the probe side's order, and then in the build side's.
	Ordered bool

	Output []Column
	Schema *arrow.Schema

	// Filter, if not nil, is given the build side's keys before the probe side is opened.
	Filter *Filter
	// BuildRows, if not nil, guesses how many rows the build side has from those that it has given.
	BuildRows func(given int) int
	Workers   int
	Account   *memory.Account // nil means no limit
	TempDir   string
	Method    Method
}

// ErrSecondMatch is the error of a [Spec.Single] join.
var ErrSecondMatch = errors.New("a subquery that stands for one value gives more than one row")

const absent = hashtable.Absent

// A plan is what all workers of a join know.
type plan struct {
	Spec
	*spill.Workspace
	probeColumns int     // that the condition is bound to
	list         *inList // for an IN without other keys or a condition
	rowBytes     int64   // what the index takes for a build row
	workers      int
}

// Join returns the rows of a join. The first Claim reads the whole build side.
func Join(spec Spec) vector.Stream {
	p := &plan{Spec: spec, probeColumns: spec.Probe.Input.Schema().NumFields(), workers: work.Threads(spec.Workers)}
	p.Workspace = spill.NewWorkspace(memory.OrPrivate(spec.Account, 0), p.workers, spec.TempDir)
	if p.In && len(p.Build.Keys) == 1 && p.Condition == nil {
		p.watchList()
	}
	if p.isNumbered() {
		p.Build.Input = numbered{p.Build.Input}
	}
	p.rowBytes = p.indexBytes()
	return spill.NewBlocking(spec.Schema, p.Workspace, p.consume)
}

// isNumbered reports whether the order of the build rows matters. Their last column then tells it.
func (p *plan) isNumbered() bool { return p.Ordered || p.Nearest }

// isCorrelatedIn reports whether each probe row has a list of its own to be IN.
func (p *plan) isCorrelatedIn() bool { return p.In && p.list == nil }

func (p *plan) consume(ctx context.Context) (vector.Stream, error) {
	rows, parts, err := p.collect(ctx)
	switch {
	case err != nil:
		return nil, err
	case parts != nil:
		return p.spill(ctx, parts)
	}
	t, err := p.newTable(ctx, rows, p.workers)
	if err != nil {
		return nil, err
	}
	rows.reserved.Resize(t.size())
	p.Workspace.Account.Guarantee(0)
	return newProbing(t), nil
}

// collect reads the build side into memory or, from the first batch that does not fit, into partitions.
func (p *plan) collect(ctx context.Context) (*store, *partitions, error) {
	var mu sync.Mutex
	var parts *partitions
	rows := p.newStore(p.BuildRows)
	err := work.Recruit(ctx, p.workers, func(ctx context.Context, _ int) error {
		var divider *divider // once the worker has found that the rows do not fit
		var memo storeMemo
		keep := func(batch *vector.Batch) error {
			mu.Lock()
			if parts == nil && p.Method < Partitioned && rows.reserve(batch) {
				return rows.add(batch, &memo, &mu)
			}
			defer mu.Unlock()
			if parts == nil {
				parts = p.newPartitions(p.fanout())
			}
			divider = parts.newDivider(buildSide)
			return rows.drain(divider.add)
		}
		err := vector.Drain(ctx, p.Build.Input, func(batch *vector.Batch) error {
			if divider == nil {
				if err := keep(batch); err != nil || divider == nil {
					return err
				}
			}
			return divider.add(batch)
		})
		if err != nil || divider == nil {
			return err
		}
		return divider.flush()
	})
	return rows, parts, err
}

func typesOf(s vector.Stream) (types []arrow.DataType) {
	for _, field := range s.Schema().Fields() {
		types = append(types, field.Type)
	}
	return types
}

// pick returns some of a list's elements, in dst's memory.
func pick[T any](dst, all []T, positions []int) []T {
	dst = slices.Grow(dst[:0], len(positions))
	for _, position := range positions {
		dst = append(dst, all[position])
	}
	return dst
}
