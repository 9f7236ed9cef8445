package physical

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

// A probe measures an operator from above, on all its cursors.
//
// An operator that streams works inside its own calls, so its time is theirs less its
// inputs'. One that blocks works between the calls that it makes on its input, and then in
// what is left of its own calls once that has ended.
type probe struct {
	vector.Stream
	inputs []*probe
	blocks bool

	rows atomic.Int64
	// Nanoseconds: in its calls, between them, and of those in them, until its input ended.
	inside, between, waited atomic.Int64
	closed                  atomic.Pointer[time.Time]
}

func (r *Run) measure(n logical.Node, s vector.Stream) vector.Stream {
	p := &probe{Stream: s, blocks: n.Properties().Blocks}
	for _, input := range n.Inputs() {
		if below := r.probes[input]; below != nil {
			p.inputs = append(p.inputs, below)
		}
	}
	r.probes[n] = p
	return p
}

func (p *probe) Open() vector.Cursor {
	return &probeCursor{Transparent: batches.Transparent{Cursor: p.Stream.Open()}, probe: p}
}

type probeCursor struct {
	batches.Transparent
	probe    *probe
	returned time.Time // from the latest call
}

// call notes the start of one, and returns what notes its end.
func (c *probeCursor) call() (end func()) {
	start := time.Now()
	if !c.returned.IsZero() {
		c.probe.between.Add(int64(start.Sub(c.returned)))
	}
	return func() {
		c.returned = time.Now()
		c.probe.inside.Add(int64(c.returned.Sub(start)))
		for _, input := range c.probe.inputs {
			if ended := input.closed.Load(); c.probe.blocks && ended != nil && ended.After(start) {
				c.probe.waited.Add(int64(ended.Sub(start)))
				start = *ended
			}
		}
	}
}

func (c *probeCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	defer c.call()()
	return c.Cursor.Claim(ctx)
}

func (c *probeCursor) Next(ctx context.Context) (*vector.Batch, error) {
	defer c.call()()
	batch, err := c.Cursor.Next(ctx)
	if batch != nil {
		c.probe.rows.Add(int64(batch.Len))
	}
	return batch, err
}

func (c *probeCursor) Close() {
	c.Cursor.Close()
	c.probe.closed.Store(new(time.Now()))
}

// own returns the operator's time, summed over the workers.
func (p *probe) own() time.Duration {
	nanoseconds := p.inside.Load() - p.waited.Load()
	for _, input := range p.inputs {
		if p.blocks {
			nanoseconds += input.between.Load()
		} else {
			nanoseconds -= input.inside.Load()
		}
	}
	return time.Duration(max(nanoseconds, 0))
}

func (r *Run) describeProbe(n logical.Node) string {
	p := r.probes[n]
	text := fmt.Sprintf("%d rows, %.1f ms", p.rows.Load(), p.own().Seconds()*1000)
	if peak := r.accounts[n].Peak(); peak > 0 {
		text += ", " + describeBytes(peak) + " of memory"
	}
	if spilled := r.accounts[n].Spilled(); spilled > 0 {
		text += ", " + describeBytes(spilled) + " spilled"
	}
	return text
}

func describeBytes(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%d kB", (bytes+999)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
