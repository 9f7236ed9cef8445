// Package sorting holds the stream stages of ORDER BY, LIMIT and OFFSET.
//
// Each worker of a sort collects rows, orders them by radix and leaves them as a
// run, in memory or on disk. A run is cut into blocks, whose last keys are its
// fences. Some of the fences, in order, divide the result into parts. A cursor
// copies its part's rows out of every run and orders them by radix once more,
// which is faster than merging by comparison and needs no second algorithm.
package sorting

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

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
	Workers int           // that read the input; 0 means one a core
	Memory  int64         // bytes for all workers; 0 means no limit
	Spill   *spill.Shared // takes what Memory cannot hold; without it there is no limit
}

// Sort returns a window of the ordered rows of input. Rows with equal keys keep
// their order. The first Claim reads the whole input.
func Sort(input vector.Stream, spec Spec) vector.Stream {
	if len(spec.Keys) == 0 || spec.Limit == 0 {
		return Limit(input, spec.Range)
	}
	return &sorted{plan: newPlan(input.Schema(), spec), input: input}
}

// A plan is what all workers of a sort know.
type plan struct {
	Spec
	budget
	// types are those of a run's columns: the input's and, if the order of ties
	// can show, the number of the part that each row came from.
	types  []arrow.DataType
	inputs int   // columns
	ranks  []Key // Keys and that number, which order rows of different runs
}

func newPlan(schema *arrow.Schema, spec Spec) *plan {
	spec.Workers = work.Threads(spec.Workers)
	if spec.Spill == nil {
		spec.Memory = 0
	}
	p := &plan{Spec: spec, inputs: schema.NumFields(), ranks: spec.Keys}
	p.divide(spec.Memory, spec.Workers)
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

type sorted struct {
	*plan
	input vector.Stream

	once   sync.Once
	err    error
	merger *merger
	spare  chan *workspace // of the workers, for the cursors
}

func (s *sorted) Schema() *arrow.Schema { return s.input.Schema() }

func (s *sorted) Open() vector.Cursor {
	if s.Spill != nil {
		s.Spill.Retain()
	}
	return &sortCursor{stream: s}
}

// consume turns the input into runs that one merger can take.
func (s *sorted) consume(ctx context.Context) error {
	runs, spaces := make([][]*run, s.Workers), make([]*workspace, s.Workers)
	err := work.Run(ctx, s.Workers, func(ctx context.Context, worker int) error {
		spaces[worker] = &workspace{plan: s.plan}
		c := collector{workspace: spaces[worker]}
		err := c.read(ctx, s.input)
		runs[worker] = c.runs
		return err
	})
	if err != nil {
		return err
	}
	few, err := s.reduce(ctx, slices.Concat(runs...), spaces)
	if err != nil {
		return err
	}
	s.merger, err = spaces[0].newMerger(few, s.Range)
	s.spare = make(chan *workspace, len(spaces))
	for _, space := range spaces {
		s.spare <- space
	}
	close(s.spare)
	return err
}

type sortCursor struct {
	stream *sorted
	space  *workspace
}

func (c *sortCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	s := c.stream
	if s.once.Do(func() { s.err = s.consume(ctx) }); s.err != nil {
		return 0, false, s.err
	}
	if part = int(s.merger.claimed.Add(1)) - 1; part >= len(s.merger.cuts)-1 {
		return 0, false, nil
	}
	if c.space == nil {
		if c.space = <-s.spare; c.space == nil {
			c.space = &workspace{plan: s.plan}
		}
	}
	err = c.space.load(ctx, s.merger, part)
	return part, err == nil, err
}

func (c *sortCursor) Next(context.Context) (*vector.Batch, error) {
	return c.space.next(c.stream.inputs), nil
}

func (c *sortCursor) Close() {
	if c.stream != nil && c.stream.Spill != nil {
		c.stream.Spill.Release()
	}
	*c = sortCursor{}
}
