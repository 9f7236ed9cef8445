// Package sorting holds the stream stages of ORDER BY, LIMIT and OFFSET.
//
// Each worker of a sort collects rows, orders them by radix and leaves them as a run, in memory or
// on disk. A run is cut into blocks, whose last keys are its fences. Some of the fences, in order,
// divide the result into parts. A cursor copies its part's rows out of every run and orders them
// by radix once more, which is faster than merging by comparison and needs no second algorithm.
// Where keys are too long for their fences to stay in memory, the parts are found one after
// another.
package sorting

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Key is a column to order by, of any type that is not nested.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

// Range keeps Limit rows after the first Offset, or all if Limit is negative.
type Range struct{ Offset, Limit int64 }

// end returns the number of rows up to the window's last.
func (w Range) end() int64 {
	if w.Limit == 0 {
		return 0
	}
	if w.Limit < 0 || w.Limit > math.MaxInt64-w.Offset {
		return math.MaxInt64
	}
	return w.Offset + w.Limit
}

// clip returns which of n rows are in the window, if others come before them.
func (w Range) clip(before int64, n int) (from, to int) {
	to = int(min(max(w.end()-before, 0), int64(n)))
	return int(min(max(w.Offset-before, 0), int64(to))), to
}

// Spec says how to sort.
type Spec struct {
	Keys []Key
	Range
	Workers int             // that read the input; 0 means one a core
	Account *memory.Account // nil means no limit
	TempDir string          // takes what the account cannot hold
}

// Sort returns a window of the ordered rows of input. Rows with equal keys keep
// their order. The first Claim reads the whole input.
func Sort(input vector.Stream, spec Spec) vector.Stream {
	if len(spec.Keys) == 0 || spec.Limit == 0 {
		return Limit(input, spec.Range, spec.Account)
	}
	p := newConfig(input.Schema(), spec)
	return spill.NewBlocking(input.Schema(), p.Workspace, func(ctx context.Context) (vector.Stream, error) {
		return p.consume(ctx, input)
	})
}

// A config is what all workers of a sort know.
type config struct {
	Keys []Key
	Range
	Workers int
	budget
	// types are those of a run's columns: the input's and, if the order of ties
	// can show, the number of the part that each row came from.
	types  []arrow.DataType
	inputs int   // columns
	ranks  []Key // Keys and that number, which order rows of different runs
}

func newConfig(schema *arrow.Schema, spec Spec) *config {
	p := &config{Keys: spec.Keys, Range: spec.Range, Workers: work.Threads(spec.Workers), inputs: schema.NumFields(), ranks: spec.Keys}
	p.Workspace = spill.NewWorkspace(memory.OrPrivate(spec.Account, 0), p.Workers, spec.TempDir)
	for _, field := range schema.Fields() {
		p.types = append(p.types, field.Type)
	}
	for column, t := range p.types {
		isKey := slices.ContainsFunc(p.Keys, func(key Key) bool { return key.Column == column })
		if p.Workers > 1 && (!isKey || arrow.IsFloating(t.ID()) || t.ID() == arrow.FLOAT16) {
			p.types = append(p.types, arrow.PrimitiveTypes.Uint32)
			p.ranks = append(slices.Clone(p.Keys), Key{Column: p.inputs})
			break
		}
	}
	return p
}

// consume turns the input into runs that one merger can take.
func (p *config) consume(ctx context.Context, input vector.Stream) (vector.Stream, error) {
	p.settle(p.Workers)
	runs, spaces := make([][]*run, p.Workers), make([]*workspace, p.Workers)
	for worker := range spaces {
		spaces[worker] = p.newWorkspace()
	}
	err := work.Recruit(ctx, p.Workers, func(ctx context.Context, worker int) error {
		c := collector{workspace: spaces[worker], most: p.handBytes}
		err := c.read(ctx, input)
		runs[worker] = c.runs
		return err
	})
	if err != nil {
		return nil, err
	}
	p.reserveForMerging(spaces)
	few, err := p.reduce(ctx, slices.Concat(runs...), spaces)
	if err != nil {
		return nil, err
	}
	s := &sorted{config: p, schema: input.Schema(), spare: make(chan *workspace, len(spaces))}
	s.merger, err = spaces[0].newMerger(few, p.Range)
	for _, space := range spaces {
		s.spare <- space
	}
	close(s.spare)
	return s, err
}

// reserveForMerging gives the workers hands of one size, as large as the pool now allows.
// Runs that are all in memory need no more than a part at a time.
func (p *config) reserveForMerging(spaces []*workspace) {
	if !p.spilling.Load() {
		return
	}
	room := p.Account.Available()
	for _, space := range spaces {
		room += space.reserved.Size()
	}
	p.handBytes = min(max(handSize(room, p.Workers), p.leastHand), p.handBytes)
	for _, space := range spaces {
		space.reserved.Resize(handSlack * int64(p.handBytes))
	}
}

// sorted is the stream of the rows in some runs.
type sorted struct {
	*config
	schema *arrow.Schema
	merger merger
	spare  chan *workspace // of the workers, for the cursors
}

func (s *sorted) Schema() *arrow.Schema { return s.schema }

func (s *sorted) Open() vector.Cursor {
	space := <-s.spare
	if space == nil {
		space = s.newWorkspace()
	}
	return &sortCursor{stream: s, space: space}
}

type sortCursor struct {
	stream *sorted
	space  *workspace
}

func (c *sortCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	return c.stream.merger.claim(ctx, c.space)
}

func (c *sortCursor) Next(context.Context) (*vector.Batch, error) {
	return c.space.next(c.stream.inputs), nil
}

func (*sortCursor) Close() {}
