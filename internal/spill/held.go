package spill

import (
	"context"
	"sync"

	"github.com/sluice/sluice/vector"
)

// Held is a stream whose cursors may also come one after another. A [Blocking] one's file goes with
// its last open cursor, so Held keeps one of its own open until the stream is over.
type Held struct {
	vector.Stream

	mu     sync.Mutex
	holder vector.Cursor
	over   bool
}

// Open implements [vector.Stream].
func (h *Held) Open() vector.Cursor {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holder == nil && !h.over {
		h.holder = h.Stream.Open()
	}
	return &heldCursor{Cursor: h.Stream.Open(), of: h}
}

// Release gives up the parts that no open cursor will claim.
func (h *Held) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holder != nil {
		h.holder.Close()
	}
	h.holder, h.over = nil, true
}

// IsOver reports whether the stream has ended or was released.
func (h *Held) IsOver() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.over
}

type heldCursor struct {
	vector.Cursor
	of        *Held
	cancelled func() error // that of the latest claim's context
}

func (c *heldCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.cancelled = ctx.Err
	if part, ok, err = c.Cursor.Claim(ctx); !ok || err != nil {
		c.of.Release()
	}
	return part, ok, err
}

func (c *heldCursor) Close() {
	if c.cancelled != nil && c.cancelled() != nil {
		c.of.Release()
	}
	c.Cursor.Close()
}
