package agg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

const (
	partGroups = 4 * vector.BatchRows // partial results that are worth a claim of their own
	// Each share reads its whole partition, so it has at least so many rows or bytes.
	minShareRows, minShareBytes = 64, 1 << 20
)

// A merger is the stream of the groups in some runs.
type merger struct {
	*config
	budget  *budget
	runs    []*run
	widest  *hashtable.Layout // holds the keys of every run
	parts   []mergePart
	claimed atomic.Int64

	tableSize int                // the most content of a cursor's table
	reserved  memory.Reservation // for all those tables
}

// A mergePart is the partitions [from, to). If they are too large for one table,
// several parts each take a share of their keys.
type mergePart struct {
	from, to      int
	share, shares int
	rows, size    int // about how many partial results it merges, and the bytes of all its shares
}

func newMerger(p *config, b *budget, runs []*run) *merger {
	m := &merger{config: p, budget: b, runs: runs, widest: p.layout, reserved: b.Account.NewReservation()}
	m.tableSize = min(max(b.tableSize(b.Account.Available()), b.leastTable()), b.mostTable())
	part, size := mergePart{}, 0
	for part.to < partitions {
		for _, r := range runs {
			rows := int(r.offsets[part.to+1] - r.offsets[part.to])
			part.rows, size = part.rows+rows, size+rows*r.size/int(r.offsets[partitions])
		}
		part.to++
		if part.to == partitions || p.layout != nil && (part.rows >= partGroups || size > m.tableSize/2 || p.grows && size > cachedBytes/2) {
			m.addShares(part, size)
			part, size = mergePart{from: part.to, to: part.to}, 0
		}
	}
	if m.widest != nil {
		for _, r := range runs {
			m.widest = m.widest.Union(r.layout)
		}
	}
	return m
}

func (m *merger) addShares(part mergePart, size int) {
	part.shares, part.size = 1, size
	if m.layout != nil {
		part.shares += min(size/m.tableSize, max(part.rows/minShareRows, size/minShareBytes))
	}
	held := size / part.shares
	if m.grows { // a group may be larger than any share, and is then seen to when it is met
		part.shares, held = min(part.shares, max(part.rows/max(len(m.runs), 1), 1)), min(size, m.tableSize)
	}
	m.reserved.Resize(max(m.reserved.Size(), int64(tableSlack*m.Workers*held)))
	part.rows /= part.shares
	for ; part.share < part.shares; part.share++ {
		m.parts = append(m.parts, part)
	}
}

// release returns the runs' memory to the budget.
func (m *merger) release() {
	for _, r := range m.runs {
		if r.groups != nil {
			m.budget.Account.Shrink(r.held)
		}
	}
	m.runs = nil
	m.reserved.Free()
}

func (m *merger) Schema() *arrow.Schema { return m.schema }

func (m *merger) Open() vector.Cursor {
	return &cursor{merger: m, states: newStates(m.config), buffers: make([]vector.Buffer, len(m.results))}
}

// A cursor merges the part that it claims, and then finishes it batch by batch.
type cursor struct {
	*merger
	states
	part      mergePart
	pending   []mergePart      // the rest of what it has claimed, if that was too large
	streamed  []*vector.Vector // by call, its result if that came of streaming
	streaming bool             // whether the share is one group, whose values stay in the runs
	merged    []*vector.Vector // the states of all its groups
	row       int

	reader            spill.Reader
	read, sliced, own groupBatch
	decoder           hashtable.Decoder
	hashes            []uint64
	rows              []uint32
	buffers           []vector.Buffer
	zeros             vector.Buffer
	out               vector.Batch
}

func (c *cursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	part = int(c.claimed.Add(1)) - 1
	if part >= len(c.parts) {
		return 0, false, nil
	}
	c.pending = append(c.pending[:0], c.parts[part])
	if err := c.mergeNext(ctx); err != nil {
		return 0, false, err
	}
	return part, true, nil
}

// mergeNext merges the next pending share, or as much of it as fits.
func (c *cursor) mergeNext(ctx context.Context) error {
	for {
		c.part, c.pending = c.pending[0], c.pending[1:]
		c.reset(c.widest, c.part.rows+min(c.part.rows, vector.BatchRows))
		c.setStreaming(false)
		err := c.eachBatch(ctx, c.mergeBatch)
		if err == nil {
			break
		} else if !errors.Is(err, errShareTooLarge) {
			return err
		}
		c.pending = append(c.part.halves(), c.pending...)
	}
	if len(c.Keys) == 0 {
		c.groups = 1 // also when there was no input
	}
	c.row, c.merged = 0, c.merged[:0]
	for i := range c.inputs {
		c.merged = c.inputs[i].appendStates(c.merged, c.groups)
	}
	return c.streamResults(ctx)
}

// eachBatch visits the partial results of the cursor's share.
func (c *cursor) eachBatch(ctx context.Context, visit func(*groupBatch) error) error {
	for _, r := range c.runs {
		if err := cmp.Or(ctx.Err(), c.visitRun(r, visit)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) visitRun(r *run, visit func(*groupBatch) error) error {
	if r.blocks == nil {
		return c.visitRows(r.groups, r.order, int(r.offsets[c.part.from]), int(r.offsets[c.part.to]), visit)
	}
	for _, block := range r.blocks[c.part.from:c.part.to] {
		if block.Size == 0 {
			continue
		}
		batch, err := c.reader.Read(c.budget.File, block, r.types)
		if err != nil {
			return err
		}
		c.read.rows, c.read.states = batch.Len, batch.Columns
		if r.layout != nil {
			c.read.states = c.read.keys.SetColumns(r.layout, batch.Columns)
		}
		if err := c.visitRows(&c.read, nil, 0, batch.Len, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) visitRows(groups *groupBatch, order []uint32, from, to int, visit func(*groupBatch) error) error {
	for ; from < to; from += vector.BatchRows {
		p, n := &c.sliced, min(vector.BatchRows, to-from)
		if order == nil {
			p.slice(groups, from, n)
		} else {
			p.take(groups, order[from:from+n])
		}
		if c.part.shares > 1 {
			p = c.ownShare(p)
			if p.rows == 0 {
				continue
			}
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

// ownShare returns the rows whose keys fall to this part.
func (c *cursor) ownShare(p *groupBatch) *groupBatch {
	c.hashes, c.rows = mem.Resize(c.hashes, p.rows), c.rows[:0]
	p.keys.Fingerprint(c.hashes)
	for row, hash := range c.hashes {
		if int(hash>>32)*c.part.shares>>32 == c.part.share {
			c.rows = append(c.rows, uint32(row))
		}
	}
	return c.own.take(p, c.rows)
}

func (c *cursor) mergeBatch(p *groupBatch) error {
	c.ids = mem.Resize(c.ids, p.rows)
	if keys := &p.keys; c.widest != nil {
		if !keys.Layout.Equal(c.widest) {
			keys = c.encoder.Encode(c.widest, c.decoder.Decode(keys))
		}
		if err := c.keys.Intern(c.ids, keys); err != nil {
			return err
		}
	}
	if err := c.merge(c.target(), p.states); err != nil || !c.grows {
		return err
	}
	return c.checkSize()
}

func (c *cursor) Next(ctx context.Context) (*vector.Batch, error) {
	for c.row == c.groups && len(c.pending) > 0 {
		if err := c.mergeNext(ctx); err != nil {
			return nil, err
		}
	}
	n := min(vector.BatchRows, c.groups-c.row)
	if n == 0 {
		return nil, nil
	}
	c.out.Len, c.out.Columns = n, c.out.Columns[:0]
	if len(c.Keys) > 0 {
		c.keys.Slice(&c.sliced.keys, c.row, n)
		c.out.Columns = append(c.out.Columns, c.decoder.Decode(&c.sliced.keys)...)
	}
	states := c.sliced.memory.Slice(&vector.Batch{Len: c.groups, Columns: c.merged}, c.row, n).Columns
	c.row += n
	if c.unfinished {
		return c.appendStates(states)
	}
	for i := range c.results {
		if c.streamed[i] != nil {
			c.out.Columns = append(c.out.Columns, c.streamed[i])
			continue
		}
		v, err := c.finish(i, &c.buffers[i], states)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.schema.Field(len(c.Keys)+i).Name, err)
		}
		c.out.Columns = append(c.out.Columns, v)
	}
	return &c.out, nil
}

func (c *cursor) appendStates(states []*vector.Vector) (*vector.Batch, error) {
	zeros := c.zeros.Flat(arrow.PrimitiveTypes.Int64, c.out.Len)
	clear(zeros.Data)
	for _, v := range states {
		v = cmp.Or(v, zeros)
		if field := c.schema.Field(len(c.out.Columns)); !arrow.TypeEqual(v.Type, field.Type) {
			return nil, fmt.Errorf("the state %s was %s without groups, and is now %s", field.Name, field.Type, v.Type)
		}
		c.out.Columns = append(c.out.Columns, v)
	}
	return &c.out, nil
}

// finish computes a call's results from the states of all accumulators, perhaps in dst.
func (p *config) finish(call int, dst *vector.Buffer, states []*vector.Vector) (*vector.Vector, error) {
	result := &p.results[call]
	if result.Finish == nil {
		return p.stateAt(states, result.states[0])[0], nil
	}
	parts := make([]State, len(result.states))
	for i, at := range result.states {
		parts[i] = p.stateAt(states, at)
	}
	return result.Finish(dst, parts)
}

func (c *cursor) Close() {}
