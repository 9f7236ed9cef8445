package bridge

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// sorted returns the rows of s by partition, and what to call once they are no longer read.
func (p *partitioning) sorted(ctx context.Context, s vector.Stream, limits Limits) (_ vector.Stream, stop func()) {
	if len(p.keys) == 0 {
		return s, func() {}
	} else if _, hasBadRows := s.(rejects.Stream); !hasBadRows {
		p.checksLate = true
		return p.sort(s, limits), func() {}
	}
	// Bad rows have to be put aside first, in the order of the result.
	newChecker := func() Encoder {
		return &rowChecker{partitionEncoder: p.newEncoder().(*partitionEncoder), copier: &copier{fields: s.Schema().Fields()}}
	}
	good := &goodRows{schema: s.Schema()}
	good.start = sync.OnceValue(func() *exchange { return startExchange(ctx, s, limits, outputPacketBytes, newChecker) })
	return p.sort(good, limits), func() { good.start().stop() }
}

func (p *partitioning) sort(s vector.Stream, limits Limits) vector.Stream {
	spec := sorting.Spec{Range: sorting.Range{Limit: -1}, Workers: limits.Workers, TempDir: limits.TempDir}
	spec.Account = memory.OrPrivate(private.Of(&limits).Account, limits.Memory)
	for _, key := range p.keys {
		spec.Keys = append(spec.Keys, sorting.Key{Column: key.column})
	}
	return sorting.Sort(s, spec)
}

// A rowChecker copies the rows that have a partition, and that the format can take.
type rowChecker struct {
	*partitionEncoder
	copier Encoder
	trial  Packet
}

func (*rowChecker) Seal(*Packet) {}

func (c *rowChecker) Encode(p *Packet, batch *vector.Batch) (err error) {
	keys, rest := c.divide(batch)
	for row := range batch.Len {
		if c.name, err = c.appendPath(c.name[:0], keys, row); err != nil {
			return err
		}
	}
	c.trial.Reset()
	if err := c.encoder.Encode(&c.trial, rest); err != nil {
		return err
	}
	return c.copier.Encode(p, batch)
}

// goodRows is a stream with a part for each packet of an exchange of row checkers.
type goodRows struct {
	schema *arrow.Schema
	start  func() *exchange // called late, so that the sort has its share of memory first

	mu    sync.Mutex
	parts int
}

func (s *goodRows) Schema() *arrow.Schema { return s.schema }

func (s *goodRows) Open() vector.Cursor { return &goodCursor{goodRows: s} }

type goodCursor struct {
	*goodRows
	packet Packet
	given  int // of its rows
	slicer batches.Mover
}

func (c *goodCursor) Claim(context.Context) (part int, ok bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.start().next()
	if p == nil {
		return 0, false, err
	}
	c.packet.Body, p.Body = p.Body, c.packet.Body
	c.packet.Rows, c.given = p.Rows, 0
	c.parts++
	return c.parts - 1, true, nil
}

func (c *goodCursor) Next(context.Context) (*vector.Batch, error) {
	n := min(c.packet.Rows-c.given, vector.BatchRows)
	if n == 0 {
		return nil, nil
	}
	c.given += n
	return c.slicer.Slice(batchOf(&c.packet, c.schema), c.given-n, n), nil
}

func (*goodCursor) Close() {}
