package physical

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/vector"
)

// badRows are those that a run holds back until its blocking operators have read their input.
type badRows struct {
	mu    sync.Mutex
	rows  []*vector.BadRow
	first sync.Once

	// For releasing them last: the cursors that have yet to run out of parts, and the parts so far.
	busy, parts int
}

// take returns the rows in an order that does not depend on the workers.
func (b *badRows) take() []*vector.BadRow {
	rows := b.rows
	b.rows = nil
	slices.SortFunc(rows, func(a, b *vector.BadRow) int {
		return cmp.Or(strings.Compare(a.Error(), b.Error()), strings.Compare(a.Text, b.Text))
	})
	return rows
}

type wrapped struct {
	vector.Stream
	wrap func(vector.Cursor) vector.Cursor
}

func (w wrapped) Open() vector.Cursor { return w.wrap(w.Stream.Open()) }

func (r *Run) carryBadRows(n *logical.BadRows) (vector.Stream, error) {
	input, err := r.Stream(n.Input)
	return wrapped{input, func(c vector.Cursor) vector.Cursor {
		switch n.Release {
		case 0:
			return holdingCursor{c, &r.badRows, n.Most}
		case logical.ReleaseEarly:
			c = &releasingCursor{Cursor: c, held: &r.badRows}
		}
		return &lateCursor{releasingCursor: releasingCursor{Cursor: c, held: &r.badRows}}
	}}, err
}

type holdingCursor struct {
	vector.Cursor
	*badRows
	most int64
}

func (c holdingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	for {
		batch, err := c.Cursor.Next(ctx)
		bad, ok := errors.AsType[*vector.BadRow](err)
		if !ok {
			return batch, err
		}
		c.mu.Lock()
		c.rows = append(c.rows, bad)
		tooMany := int64(len(c.rows)) > c.most
		c.mu.Unlock()
		if tooMany {
			return nil, rejects.TooMany(c.most, bad.Err)
		}
	}
}

// A releasingCursor starts with the bad rows that are known once its input has a first part.
type releasingCursor struct {
	vector.Cursor
	held    *badRows
	rows    []*vector.BadRow // still to give
	claimed bool             // whether the cursor below has a part
}

func (c *releasingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	isFirst := false
	c.held.first.Do(func() { part, c.claimed, err = c.Cursor.Claim(ctx); isFirst = true })
	if !isFirst {
		part, c.claimed, err = c.Cursor.Claim(ctx)
	} else if err == nil {
		c.held.mu.Lock()
		c.rows = c.held.take()
		c.held.mu.Unlock()
	}
	return part, c.claimed || len(c.rows) > 0, err
}

func (c *releasingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	if len(c.rows) > 0 {
		bad := c.rows[0]
		c.rows = c.rows[1:]
		return nil, bad
	} else if !c.claimed {
		return nil, nil
	}
	return c.Cursor.Next(ctx)
}

// The last lateCursor to run out of parts makes one more of the bad rows.
type lateCursor struct {
	releasingCursor
	isBusy bool
}

func (c *lateCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	held := c.held
	held.mu.Lock()
	if !c.isBusy {
		c.isBusy = true
		held.busy++
	}
	held.mu.Unlock()
	part, c.claimed, err = c.Cursor.Claim(ctx)
	held.mu.Lock()
	defer held.mu.Unlock()
	if c.claimed || err != nil {
		held.parts = max(held.parts, part+1)
		return part, c.claimed, err
	}
	c.isBusy = false
	held.busy--
	if held.busy == 0 {
		c.rows = held.take()
	}
	return held.parts, len(c.rows) > 0, nil
}
