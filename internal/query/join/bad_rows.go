package join

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/vector"
)

// badRows is a stream without its bad rows, which it holds while the others go to disk.
type badRows struct {
	vector.Stream
	mu   sync.Mutex
	rows []*vector.BadRow
}

func (b *badRows) Open() vector.Cursor { return holdingCursor{b.Stream.Open(), b} }

type holdingCursor struct {
	vector.Cursor
	of *badRows
}

func (c holdingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for {
		batch, err := c.Cursor.Next(ctx)
		bad, ok := errors.AsType[*vector.BadRow](err)
		if !ok {
			return batch, err
		}
		c.of.mu.Lock()
		c.of.rows = append(c.of.rows, bad)
		c.of.mu.Unlock()
	}
}

// before returns a stream whose first part has the bad rows, and whose others are those of s.
func (b *badRows) before(s vector.Stream) vector.Stream {
	if len(b.rows) == 0 {
		return s
	}
	slices.SortFunc(b.rows, func(x, y *vector.BadRow) int {
		return cmp.Or(strings.Compare(x.Error(), y.Error()), strings.Compare(x.Text, y.Text))
	})
	return &releasing{Stream: s, rows: b.rows}
}

type releasing struct {
	vector.Stream
	rows  []*vector.BadRow
	first sync.Once
}

func (r *releasing) Open() vector.Cursor { return &releasingCursor{Cursor: r.Stream.Open(), of: r} }

type releasingCursor struct {
	vector.Cursor
	of      *releasing
	isFirst bool
}

func (c *releasingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.isFirst = false
	c.of.first.Do(func() { c.isFirst = true })
	if c.isFirst {
		return 0, true, nil
	}
	part, ok, err = c.Cursor.Claim(ctx)
	return part + 1, ok, err
}

func (c *releasingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	if !c.isFirst {
		return c.Cursor.Next(ctx)
	} else if len(c.of.rows) == 0 {
		return nil, nil
	}
	bad := c.of.rows[0]
	c.of.rows = c.of.rows[1:]
	return nil, bad
}
