package physical

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

// A union has the parts of each branch in turn, numbered throughout.
type union struct {
	schema    *arrow.Schema
	branches  []vector.Stream
	positions [][]int // of its columns in each branch

	// Claims hold mu for reading, so whoever moves on to the next branch knows of all parts so far.
	mu      sync.RWMutex
	current int
	before  int          // the parts of the earlier branches
	claimed atomic.Int64 // and those of the current one
}

func (r *Run) union(n *logical.Union) (vector.Stream, error) {
	u, fields := new(union), make([]arrow.Field, len(n.Output))
	for i, branch := range n.Branches {
		input, layout, err := r.input(branch)
		if err != nil {
			return nil, err
		}
		u.branches, u.positions = append(u.branches, input), append(u.positions, layout.Positions(n.Sources[i]))
		for column, position := range u.positions[i] { // a column stays a UUID, say, if it is one in all branches
			if own := layout.Schema.Field(position); i == 0 {
				fields[column] = own
			} else if !arrow.TypeEqual(format.TypeOf(own), format.TypeOf(fields[column])) || format.IsJSON(own) != format.IsJSON(fields[column]) {
				fields[column] = n.Output[column].Field
			}
			fields[column].Name, fields[column].Nullable = n.Output[column].Name, true
		}
	}
	u.schema = arrow.NewSchema(fields, nil)
	return u, nil
}

func (u *union) Schema() *arrow.Schema { return u.schema }

// Open opens all branches, since one that spills keeps its file only while it has a cursor.
func (u *union) Open() vector.Cursor {
	c := &unionCursor{of: u, batch: vector.Batch{Columns: make([]*vector.Vector, u.schema.NumFields())}}
	for _, branch := range u.branches {
		c.cursors = append(c.cursors, branch.Open())
	}
	return c
}

// leave moves on from a branch that has no part left, unless another cursor has done so.
func (u *union) leave(branch int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == branch {
		u.current++
		u.before += int(u.claimed.Swap(0))
	}
}

type unionCursor struct {
	of      *union
	cursors []vector.Cursor // those before branch are closed
	branch  int
	batch   vector.Batch
}

func (c *unionCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	for {
		if part, ok, err = c.claimCurrent(ctx); ok || err != nil || c.branch == len(c.cursors) {
			return part, ok, err
		}
		c.of.leave(c.branch)
	}
}

func (c *unionCursor) claimCurrent(ctx context.Context) (part int, ok bool, err error) {
	u := c.of
	u.mu.RLock()
	defer u.mu.RUnlock()
	c.closeUpTo(u.current)
	if c.branch == len(c.cursors) {
		return 0, false, nil
	}
	if part, ok, err = c.cursors[c.branch].Claim(ctx); ok {
		u.claimed.Add(1)
	}
	return u.before + part, ok, err
}

func (c *unionCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.cursors[c.branch].Next(ctx)
	if batch == nil || err != nil {
		return nil, err
	}
	c.batch.Len = batch.Len
	for i, position := range c.of.positions[c.branch] {
		c.batch.Columns[i] = batch.Columns[position]
	}
	return &c.batch, nil
}

func (c *unionCursor) Close() { c.closeUpTo(len(c.cursors)) }

func (c *unionCursor) closeUpTo(branch int) {
	for ; c.branch < branch; c.branch++ {
		c.cursors[c.branch].Close()
	}
}

func (r *Run) repeat(n *logical.Repeat) (vector.Stream, error) {
	input, layout, err := r.input(n.Input)
	if err != nil {
		return nil, err
	}
	return wrapped{input, func(c vector.Cursor) vector.Cursor {
		return &repeatingCursor{Cursor: c, column: layout.Position(n.Times), most: r.batchRows()}
	}}, nil
}

type repeatingCursor struct {
	vector.Cursor
	column, most int

	batch  *vector.Batch
	times  []int64 // of its rows
	row    int     // that is being repeated
	given  int64   // times so far
	rows   []uint32
	buffer vector.Buffer
	mover  batches.Mover
}

func (c *repeatingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.times, c.row, c.given = nil, 0, 0
	return c.Cursor.Claim(ctx)
}

func (c *repeatingCursor) Next(ctx context.Context) (_ *vector.Batch, err error) {
	if c.row == len(c.times) {
		if c.batch, err = c.Cursor.Next(ctx); c.batch == nil || err != nil {
			return nil, err
		}
		c.times, c.row = vector.Values[int64](c.buffer.Flatten(c.batch.Columns[c.column])), 0
	}
	for c.rows = c.rows[:0]; len(c.rows) < c.most && c.row < len(c.times); {
		c.rows = append(c.rows, uint32(c.row))
		c.given++
		if c.given == c.times[c.row] {
			c.row, c.given = c.row+1, 0
		}
	}
	return c.mover.Take(c.batch.Columns, c.rows), nil
}
