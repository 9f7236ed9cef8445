package join

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

// restRows is how many build rows make a part of those that come alone.
const restRows = 1 << 16

// probing is the result of a join whose table is in memory. It has the probe side's parts, and
// then those of the build rows that come alone, which wait until the others have been read.
type probing struct {
	*table
	rests atomic.Int64 // parts of build rows that are claimed

	mu      sync.Mutex
	parts   int // of the probe side, so far
	reading int // cursors that have one of those, or are claiming one
	ended   bool
	probed  chan struct{} // closed once there is no part left, and none is being read
}

func newProbing(t *table) *probing {
	if t.Filter != nil {
		t.Filter.table.Store(t)
	}
	return &probing{table: t, probed: make(chan struct{})}
}

func (p *probing) Schema() *arrow.Schema { return p.Spec.Schema }

func (p *probing) Open() vector.Cursor {
	c := &probingCursor{of: p, prober: p.newProber(true)}
	if p.needsProbe() {
		c.input = p.Probe.Input.Open()
	}
	return c
}

type probingCursor struct {
	of      *probing
	input   vector.Cursor // nil once it has no more parts
	reading bool
	prober  *prober
	tally   tally
	rest    rest
}

func (c *probingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	p := c.of
	c.prober.batch, c.rest.to = nil, 0
	if c.input != nil {
		c.setReading(true, nil)
		part, ok, err = c.input.Claim(ctx)
		if ok || err != nil {
			c.setReading(true, func() { p.parts = max(p.parts, part+1) })
			return part, ok, err
		}
		c.setReading(false, func() { p.ended = true })
		c.Close()
		if p.Filter != nil { // which would keep the table's memory
			p.Filter.table.Store(nil)
		}
	}
	if p.marks == nil || p.rows.Len == 0 {
		return 0, false, nil
	}
	select {
	case <-p.probed:
	case <-ctx.Done():
		return 0, false, ctx.Err()
	}
	part = int(p.rests.Add(1) - 1)
	c.rest.from, c.rest.to = part*restRows, min((part+1)*restRows, p.rows.Len)
	return p.parts + part, c.rest.from < c.rest.to, nil
}

// setReading notes whether the cursor is busy with the probe side, after a change to what all share.
func (c *probingCursor) setReading(reading bool, change func()) {
	p := c.of
	p.mu.Lock()
	defer p.mu.Unlock()
	wasOver := p.ended && p.reading == 0
	if change != nil {
		change()
	}
	switch {
	case wasOver || reading == c.reading:
		return
	case reading:
		p.reading++
	default:
		p.reading--
	}
	c.reading = reading
	if p.ended && p.reading == 0 {
		close(p.probed)
	}
}

func (c *probingCursor) Next(ctx context.Context) (*vector.Batch, error) {
	if c.input == nil {
		return c.rest.next(c.prober), nil
	}
	for {
		if out, err := c.prober.next(ctx); out != nil || err != nil {
			return out, err
		}
		batch, err := c.input.Next(ctx)
		if err != nil {
			return nil, err
		} else if batch == nil {
			c.setReading(false, nil)
			return nil, nil
		}
		c.tally.reset(batch.Len)
		c.prober.start(batch, &c.tally)
	}
}

func (c *probingCursor) Close() {
	if c.input != nil {
		c.setReading(false, nil)
		c.input.Close()
		c.input = nil
	}
}

// A rest gives those of the build rows [from, to) that come alone, once all have been probed.
type rest struct {
	from, to int
	mover    batches.Mover
	tally    tally
}

func (r *rest) next(p *prober) (out *vector.Batch) {
	for out == nil && r.from < r.to {
		n := min(p.batchRows, r.to-r.from)
		rows := r.mover.Slice(p.rows, r.from, n)
		r.tally.reset(n)
		r.tally.matched.Put(0, p.marks.Bytes(), r.from, n)
		if p.list != nil {
			p.list.doubt(&r.tally, rows.Columns[p.Build.Keys[0]])
		}
		out = p.alone(FromBuild, rows, &r.tally)
		r.from += n
	}
	return out
}
