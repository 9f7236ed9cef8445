package join

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// spill divides the probe side as the build side has been, and returns the join of the partitions.
func (p *plan) spill(ctx context.Context, parts *partitions) (vector.Stream, error) {
	schema := p.Schema
	if p.Ordered {
		p.Probe.Input = numbered{p.Probe.Input}
		p.Output = append(slices.Clip(p.Output), Column{FromProbe, p.probeColumns})
		p.Output = append(p.Output, Column{FromBuild, p.Build.Input.Schema().NumFields() - 1})
		p.Schema = arrow.NewSchema(append(schema.Fields(), numberField, numberField), nil)
	}
	bad := &badRows{Stream: p.Probe.Input}
	if err := work.Run(ctx, p.workers, func(ctx context.Context, _ int) error { return parts.divide(ctx, probeSide, bad) }); err != nil {
		return nil, err
	}
	account := p.Workspace.Account
	room := max(min(account.Available()/2, account.Limit()/3), p.Share)
	account.Grow(room)
	var result vector.Stream = &spilled{plan: p, all: parts.all, room: min(room/int64(p.workers)+1, mostBytes)}
	if p.Ordered {
		result = p.restoreOrder(result, schema)
	}
	return bad.before(result), nil
}

// divide writes the rows of s to their partitions, as one of its workers.
func (p *partitions) divide(ctx context.Context, side int, s vector.Stream) error {
	d := p.newDivider(side)
	if err := vector.Drain(ctx, s, d.add); err != nil {
		return err
	}
	return d.flush()
}

// restoreOrder sorts the result by its last two columns, and drops them.
func (p *plan) restoreOrder(result vector.Stream, schema *arrow.Schema) vector.Stream {
	n := schema.NumFields()
	names, columns := make([]string, n), make([]*expr.Bound, n)
	for i := range n {
		names[i] = schema.Field(i).Name
		columns[i], _ = expr.Bind(expr.ColAt(i), p.Schema) // which has that column
	}
	return expr.Project(p.sort(result, p.workers, sorting.Key{Column: n}, sorting.Key{Column: n + 1}), names, columns)
}

func (p *plan) sort(s vector.Stream, workers int, keys ...sorting.Key) vector.Stream {
	return sorting.Sort(s, sorting.Spec{Keys: keys, Range: sorting.Range{Limit: -1}, Workers: workers, Account: p.Workspace.Account, TempDir: p.TempDir})
}

// spilled is the result of a join on disk. Each partition is a part, which one cursor joins.
type spilled struct {
	*plan
	all     []partition
	room    int64 // for each cursor's table
	claimed atomic.Int64
}

func (s *spilled) Schema() *arrow.Schema { return s.Spec.Schema }

func (s *spilled) Open() vector.Cursor {
	return &spilledCursor{spilled: s, probeTypes: typesOf(s.Probe.Input)}
}

type spilledCursor struct {
	*spilled
	probeTypes []arrow.DataType
	pending    []partition // of the claimed part, which may have been divided

	// Of the current partition: the build rows that no table has had yet, and the probe rows.
	build, probe []block
	tallies      []tally // by probe block
	// Of the current table.
	prober *prober
	probed int // blocks
	rest   rest
	reader spill.Reader
}

func (c *spilledCursor) Claim(context.Context) (part int, ok bool, err error) {
	part = int(c.claimed.Add(1) - 1)
	if part >= len(c.all) {
		return 0, false, nil
	}
	c.pending, c.build, c.prober = append(c.pending[:0], c.all[part]), nil, nil
	return part, true, nil
}

func (c *spilledCursor) Next(ctx context.Context) (out *vector.Batch, err error) {
	for out == nil && err == nil {
		switch {
		case c.prober != nil:
			out, err = c.nextOfTable(ctx)
		case len(c.build) > 0:
			err = c.loadChunk(ctx)
		case len(c.pending) > 0:
			err = c.startPartition(ctx)
		default:
			return nil, nil
		}
	}
	return out, err
}

func (*spilledCursor) Close() {}

// size returns the memory that a table of some build rows takes.
func (p *plan) size(blocks ...block) (bytes int64) {
	for _, b := range blocks {
		bytes += 2*int64(b.Size) + int64(b.rows)*p.rowBytes
	}
	return bytes
}

func (c *spilledCursor) startPartition(ctx context.Context) (err error) {
	last := len(c.pending) - 1
	next := c.pending[last]
	c.pending = c.pending[:last]
	size := c.size(next.blocks[buildSide]...)
	isLarge := size > c.room || c.Method == Chunked
	if !next.isStuck && c.dividingKeys() > 0 && (size > c.room || c.Method == Partitioned) {
		return c.divide(ctx, next, size)
	}
	c.build, c.probe = next.blocks[buildSide], next.blocks[probeSide]
	c.tallies = make([]tally, len(c.probe))
	if c.Nearest && isLarge {
		if c.build, err = c.nearestFirst(ctx, c.build); err != nil {
			return err
		}
	}
	return c.loadChunk(ctx)
}

func (c *spilledCursor) divide(ctx context.Context, large partition, size int64) error {
	parts := c.newPartitions(min(int(2*size/max(c.room, 1))+2, c.fanout()))
	for side, blocks := range large.blocks {
		if err := parts.divide(ctx, side, c.read(side, blocks)); err != nil {
			return err
		}
	}
	for _, part := range parts.all {
		part.isStuck = c.size(part.blocks[buildSide]...) > size/8*7 || c.Method == Partitioned
		c.pending = append(c.pending, part)
	}
	return nil
}

// nearestFirst orders build rows so that a match in one chunk is nearer than any in a later one.
func (p *plan) nearestFirst(ctx context.Context, blocks []block) ([]block, error) {
	rows, bound := p.read(buildSide, blocks), p.Bounds[0]
	sorted := p.sort(rows, 1, sorting.Key{Column: bound.Build, Descending: !bound.Above}, sorting.Key{Column: len(rows.types) - 1})
	whole := p.newPartitions(1)
	err := whole.divide(ctx, buildSide, sorted)
	return whole.all[0].blocks[buildSide], err
}

// loadChunk makes a table of as many of the next build rows as fit.
func (c *spilledCursor) loadChunk(ctx context.Context) error {
	n, count := 0, 0
	for size := int64(0); n < len(c.build); n++ {
		size += c.size(c.build[n])
		if n > 0 && (size > c.room || c.Method == Chunked && 2*n >= len(c.build)) {
			break
		}
		count += c.build[n].rows
	}
	rows := c.newStore(func(int) int { return count })
	var memo storeMemo
	var alone sync.Mutex
	err := vector.Drain(ctx, c.read(buildSide, c.build[:n]), func(batch *vector.Batch) error {
		alone.Lock()
		return rows.add(batch, &memo, &alone)
	})
	if err != nil {
		return err
	}
	t, err := c.newTable(ctx, rows, 1)
	if err != nil {
		return err
	}
	c.build = c.build[n:]
	c.prober, c.probed, c.rest = t.newProber(len(c.build) == 0), 0, rest{}
	if t.marks != nil {
		c.rest.to = t.rows.Len
	}
	return nil
}

// nextOfTable may return nil, and then drops the table if that has given all.
func (c *spilledCursor) nextOfTable(ctx context.Context) (*vector.Batch, error) {
	if c.prober.batch != nil {
		return c.prober.next(ctx)
	}
	if c.probed == len(c.probe) || !c.prober.needsProbe() {
		out := c.rest.next(c.prober)
		if out == nil {
			c.prober, c.rest = nil, rest{}
		}
		return out, nil
	}
	batch, err := c.reader.Read(c.File, c.probe[c.probed].Block, c.probeTypes)
	if err != nil {
		return nil, err
	}
	tally := &c.tallies[c.probed]
	if tally.matched == nil {
		tally.reset(batch.Len)
	}
	c.probed++
	c.prober.start(batch, tally)
	return nil, ctx.Err()
}
