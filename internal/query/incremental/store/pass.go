package store

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	partRows    = 1 << 14 // whose columns stay in cache
	minPartRows = 1 << 9  // of each run, or else finding them costs more than they do
	// A segment is rewritten with the newer rows once it has at most this many times as
	// many. So each is that much larger than the next, and a table has few.
	absorbRatio = 2
	smallRows   = 1 << 10 // are not worth a file
)

// A pass merges a delta into a table, one range of hashes at a time. It is a stream of
// the rows that are new or have changed.
type pass struct {
	table    *table
	delta    *delta
	absorbed []*segment // which are copied to the draft, newest first
	kept     []*segment // older ones, which are only searched
	draft    *draft     // nil if the pass only reads, and then it gives every row
	steps    *agg.Steps
	finishes bool // whether it gives results in place of states
	repeats  bool // whether it also gives groups that the delta leaves as they were
	onlyNew  bool // whether it gives no group that was there before
	onlyOld  bool // whether it gives just the groups that the delta lacks

	bits            int   // of a hash, that choose its part
	reserved        int64 // bytes, for the parts that workers have in hand
	claimed, merged atomic.Int64
}

// newPass plans the next segment of a table, or the reading of all if d is nil.
func (u *Update) newPass(t *table, d *delta) (p *pass, err error) {
	p = u.planPass(t, d, d == nil)
	if d != nil && d.rows > 0 {
		p.draft = &draft{segment: segment{types: t.types}, searched: true}
		p.draft.file, err = u.folder.create()
	}
	return p, err
}

// planPass chooses the segments to absorb and the number of parts, and reserves for those.
func (u *Update) planPass(t *table, d *delta, readsAll bool) *pass {
	p := &pass{table: t, delta: d, steps: u.steps, kept: t.segments}
	if d == nil {
		p.delta = new(delta)
	}
	rows, bytes := p.delta.rows, p.delta.bytes
	for len(p.kept) > 0 && (readsAll || rows > 0 && p.kept[0].rows <= max(absorbRatio*rows, smallRows)) {
		s := p.kept[0]
		p.absorbed, p.kept, rows, bytes = append(p.absorbed, s), p.kept[1:], rows+s.rows, bytes+s.bytes
	}
	runs := int64(len(p.delta.held) + len(p.delta.spilled) + 1)
	parts := max(rows/max(partRows, runs*minPartRows), min(rows/minPartRows, int64(4*u.workers)), bytes/u.workerMemory)
	p.bits = bits.Len64(uint64(parts))
	p.reserved = rowCopies * int64(u.workers) * (bytes >> p.bits)
	u.workspace.Account.Grow(p.reserved)
	return p
}

// drain merges all parts, and gives nobody their rows.
func (p *pass) drain(ctx context.Context, workers int) error {
	return work.Run(ctx, workers, func(ctx context.Context, _ int) error {
		cursor := p.Open()
		defer cursor.Close()
		for {
			if _, ok, err := cursor.Claim(ctx); !ok || err != nil {
				return err
			}
		}
	})
}

// finish gives the table the pass's segment, and reports whether that is whole.
func (p *pass) finish() bool {
	if p.merged.Load() < 1<<p.bits {
		return false
	}
	if p.draft != nil && p.draft.rows > 0 {
		p.table.segments = append([]*segment{p.draft.seal()}, p.kept...)
	}
	return true
}

func (p *pass) Schema() *arrow.Schema {
	if p.finishes {
		return p.steps.Schema()
	}
	return p.table.schema
}

func (p *pass) Open() vector.Cursor {
	return &cursor{pass: p, reader: reader{types: p.table.types}, combiner: p.steps.NewCombiner()}
}

// A group is the rows of a cursor's pool that have one key.
type group struct {
	row uint32 // the newest
	old uint32 // the one before that, or 0: the first row of a pool is never an older one
}

// A cursor merges the part that it claims, and then hands out its rows.
type cursor struct {
	*pass
	reader
	fresh, copied uint32  // where the delta's rows end in the pool, and the absorbed ones
	groups        []group // in the order of their hashes
	out           []uint32
	given         int

	sorter         sorter
	writer         writer
	combiner       *agg.Combiner
	earlier, later batches.Mover
	batch          vector.Batch
	places         []int // among groups
	wanted         []uint64
	olds, news     []uint32
}

func (c *cursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	part = int(c.claimed.Add(1)) - 1
	if part >= 1<<c.bits {
		return 0, false, nil
	}
	first := uint64(part) << (64 - c.bits)
	if err := c.merge(ctx, hashRange{first, first | ^uint64(0)>>c.bits}); err != nil {
		return 0, false, err
	}
	c.merged.Add(1)
	return part, true, ctx.Err()
}

func (c *cursor) merge(ctx context.Context, part hashRange) error {
	if err := c.gather(part); err != nil {
		return err
	}
	c.match()
	if c.onlyOld {
		c.keepOld()
		return nil
	}
	for _, s := range c.kept {
		if err := c.search(ctx, s); err != nil {
			return err
		}
	}
	found := uint32(c.Len())
	if err := c.fold(); err != nil {
		return err
	}
	c.out, c.news, c.given = c.out[:0], c.news[:0], 0
	for _, g := range c.groups {
		touched := g.row < c.fresh || g.row >= found
		changed := g.row >= found || touched && g.old == 0
		if touched && !changed {
			g.row = g.old
		}
		if c.draft == nil || touched && (g.old == 0 || !c.onlyNew && (changed || c.repeats)) {
			c.out = append(c.out, g.row)
		}
		if changed || g.row < c.copied {
			c.news = append(c.news, g.row)
		}
	}
	if c.draft == nil {
		return nil
	}
	return c.writer.write(c.draft, &c.Pool, c.news)
}

func (c *cursor) keepOld() {
	c.out, c.given = c.out[:0], 0
	for _, g := range c.groups {
		if g.row >= c.fresh {
			c.out = append(c.out, g.row)
		}
	}
}

// gather fills the pool with the part's rows, from the newest to the oldest.
func (c *cursor) gather(part hashRange) error {
	c.Reset(c.types...)
	for _, run := range c.delta.held {
		if err := c.copyRun(run, part); err != nil {
			return err
		}
	}
	copySpans := func(segments []*segment) (end uint32, err error) {
		for i := 0; i < len(segments) && err == nil; i++ {
			err = c.copySpan(segments[i], part)
		}
		return uint32(c.Len()), err
	}
	var err error
	if c.fresh, err = copySpans(c.delta.spilled); err == nil {
		c.copied, err = copySpans(c.absorbed)
	}
	return err
}

// match finds the pool's groups.
func (c *cursor) match() {
	rows := c.Rows()
	hashes, keys := hashesOf(rows), rows.Columns[:c.table.keys]
	order, sorted := c.sorter.sort(hashes, c.bits)
	groups, alike := c.groups[:0], 0 // the first group that has the current hash
next:
	for i, row := range order {
		if i == 0 || sorted[i] != sorted[i-1] {
			alike = len(groups)
		}
		for at := alike; at < len(groups); at++ {
			if g := &groups[at]; same(keys, int(g.row), keys, int(row)) {
				if g.old == 0 {
					g.old = row
				}
				continue next
			}
		}
		groups = append(groups, group{row: row})
	}
	c.groups = groups
}

// search looks in a segment for the delta's groups that no newer one has.
func (c *cursor) search(ctx context.Context, s *segment) error {
	hashes := hashesOf(c.Rows())
	c.places, c.wanted = c.places[:0], c.wanted[:0]
	for at, g := range c.groups {
		if g.row < c.fresh && g.old == 0 {
			c.places, c.wanted = append(c.places, at), append(c.wanted, hashes[g.row])
		}
	}
	if len(c.wanted) == 0 {
		return nil
	} else if err := c.copyMatches(ctx, s, c.wanted); err != nil {
		return err
	}
	rows, first := c.Rows(), 0
	keys := rows.Columns[:c.table.keys]
	for i, hash := range hashesOf(rows)[len(hashes):] {
		first += slices.Index(c.wanted[first:], hash)
		for at := first; at < len(c.wanted) && c.wanted[at] == hash; at++ {
			if g, row := &c.groups[c.places[at]], len(hashes)+i; same(keys, int(g.row), keys, row) {
				g.old = uint32(row)
			}
		}
	}
	return nil
}

// fold merges the delta's states into the stored ones. The groups that this changes get
// a new row, at the end of the pool.
func (c *cursor) fold() error {
	keys, width := c.table.keys, len(c.types)-1
	for rest := c.groups; len(rest) > 0 && width > keys; {
		c.places, c.olds, c.news = c.places[:0], c.olds[:0], c.news[:0]
		for ; len(rest) > 0 && len(c.places) < vector.BatchRows; rest = rest[1:] {
			if g := rest[0]; g.row < c.fresh && g.old != 0 {
				c.places, c.olds, c.news = append(c.places, len(c.groups)-len(rest)), append(c.olds, g.old), append(c.news, g.row)
			}
		}
		if len(c.places) == 0 {
			break
		}
		rows := c.Rows()
		earlier, start := c.earlier.Take(rows.Columns, c.olds), rows.Len
		folded, err := c.combiner.Fold(earlier, c.later.Take(rows.Columns, c.news))
		if err != nil {
			return err
		}
		for i, at := range c.places {
			if !same(folded.Columns[keys:], i, earlier.Columns[keys:], i) {
				c.groups[at].row = uint32(start + i)
			}
		}
		c.batch.Columns = append(append(c.batch.Columns[:0], folded.Columns...), earlier.Columns[width])
		c.batch.Len = folded.Len
		if err := c.Add(&c.batch); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) Next(context.Context) (*vector.Batch, error) {
	n := min(len(c.out)-c.given, vector.BatchRows)
	if n == 0 {
		return nil, nil
	}
	c.batch.Columns = append(c.batch.Columns[:0], c.Rows().Columns[:len(c.types)-1]...)
	rows := c.later.Take(c.batch.Columns, c.out[c.given:][:n])
	c.given += n
	if c.finishes {
		return c.combiner.Finish(rows)
	}
	return rows, nil
}

func (*cursor) Close() {}
