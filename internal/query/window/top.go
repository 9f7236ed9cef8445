package window

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

const (
	// mostListed is the greatest N for which each partition lists its best prefixes.
	mostListed = 16
	// leastHeld is how many rows are not worth a sweep.
	leastHeld = 32 << 10
	// A chunk ends at whichever comes first.
	chunkRows, chunkBytes = 1 << 10, 256 << 10
)

// A pruner holds those of one worker's rows that may be in the top of their partition, and at the
// end passes them on. Each partition has a bar: a row with a greater prefix of its first sort key has
// N rows before it. For the top 2 of one partition:
//
//	prefix   7  4  9  5  5  2
//	bar      -  7  7  5  5  4
//	held     x  x     x  x  x     and after a sweep, 4 and 2
//
// A sweep comes whenever the rows have grown by half. If prefixes leave too many, it compares whole keys.
type pruner struct {
	*plan
	next     sink
	reserved memory.Reservation
	by       []sorting.Key // that decide which rows are in the top

	partitions hashtable.Table
	direct     hashtable.Direct
	encoder    hashtable.Encoder
	bars       []uint64 // by partition
	best       []uint64 // N for each partition, ascending, unless N is 1 or large

	chunks, spare []*chunk
	held, bytes   int // rows in the chunks, and what they take
	swept         int // rows after the last sweep
	seen          uint64

	columns     []*vector.Vector
	ids, picked []uint32
	rowBars     []uint64
	passed      vector.Bitmap
	counted     []uint64
	flat        vector.Buffer
	sorter      sorting.Sorter
	taken       batches.Mover
}

// A chunk is some held rows of one part, in their order.
type chunk struct {
	batches.Pool
	part     int
	ids      []uint32
	prefixes []uint64
}

func newPruner(p *plan, next sink) *pruner {
	r := &pruner{plan: p, next: next, reserved: p.Account.NewReservation(), by: p.Order}
	if p.Top.Function == RowNumber {
		r.by = slices.Concat(p.Order, p.Ties)
	}
	if p.layout != nil {
		r.partitions.Reset(p.layout, 0)
	}
	return r
}

func (r *pruner) add(batch *vector.Batch, part int) error {
	if err := r.identify(batch); err != nil {
		return err
	}
	prefixes := r.prefixes(batch)
	r.screen(r.ids, prefixes)
	r.lowerBars(prefixes)
	kept := 0
	for _, row := range r.picked {
		r.picked[kept] = row
		kept += int(kernel.Bit(prefixes[row] <= r.bars[r.ids[row]]))
	}
	if err := r.hold(batch, part, r.picked[:kept], r.ids, prefixes); err != nil {
		return err
	}
	fits := r.reserve()
	if fits && r.held < r.swept+max(r.swept/2, leastHeld) {
		return nil
	}
	before := r.size()
	if err := r.sweep(); err != nil || fits || r.size() < before/2 {
		return err
	}
	return r.passOn(r.partitions.Layout())
}

func (r *pruner) size() int {
	return r.bytes + r.partitions.Size() + 8*(len(r.bars)+len(r.best))
}

// reserve reports whether the pool has room for what is held, and for its slack.
func (r *pruner) reserve() bool {
	return r.size() <= r.workerBytes(4) && r.reserved.TryGrowTo(2*int64(r.size()))
}

// identify sets r.ids to the rows' partitions, and gives each new one a bar.
func (r *pruner) identify(batch *vector.Batch) (err error) {
	r.ids, r.columns = mem.Resize(r.ids, batch.Len), appendKeys(r.columns[:0], r.keys.partition, batch)
	var wider *hashtable.Layout
	intern := func(ids []uint32, columns []*vector.Vector) bool {
		keys := r.encoder.Encode(r.partitions.Layout(), columns)
		if keys.Layout != r.partitions.Layout() {
			wider = keys.Layout
			return false
		}
		err = r.partitions.Intern(ids, keys)
		return err == nil
	}
	for len(r.columns) > 0 {
		var found bool
		if r.direct.Fits(r.columns) {
			found = r.direct.Lookup(r.ids, r.columns, intern)
		} else {
			found = intern(r.ids, r.columns)
		}
		if found {
			break
		}
		if err == nil {
			err = r.passOn(wider)
		}
		if err != nil {
			return err
		}
	}
	partitions := max(r.partitions.Len(), 1)
	r.bars = extendWithWorst(r.bars, partitions)
	if r.Top.N > 1 && r.Top.N <= mostListed {
		r.best = extendWithWorst(r.best, partitions*r.Top.N)
	}
	return nil
}

func extendWithWorst(prefixes []uint64, n int) []uint64 {
	old := len(prefixes)
	prefixes = mem.Extend(prefixes, n-old)
	kernel.Fill(prefixes[old:], math.MaxUint64)
	return prefixes
}

func (r *pruner) prefixes(batch *vector.Batch) []uint64 {
	if len(r.by) > 0 {
		return r.sorter.Prefixes(r.by[0], r.flat.Flatten(batch.Columns[r.by[0].Column]))
	}
	r.counted = mem.Resize(r.counted, batch.Len)
	for row := range r.counted { // the first rows are best, unless all are peers
		r.seen += kernel.Bit(r.Top.Function == RowNumber)
		r.counted[row] = r.seen
	}
	return r.counted
}

// screen picks the rows that pass their bars.
func (r *pruner) screen(ids []uint32, prefixes []uint64) {
	r.rowBars, r.passed = mem.Resize(r.rowBars, len(ids)), r.passed.Resize(len(ids))
	kernel.Gather(r.rowBars, r.bars, ids)
	kernel.Less(r.passed, r.rowBars, prefixes)
	r.passed.Not(r.passed, len(ids))
	r.picked = mem.Resize(r.picked, r.passed.Count())
	kernel.Rows(r.picked, r.passed)
}

// lowerBars takes the picked rows into account.
func (r *pruner) lowerBars(prefixes []uint64) {
	bars, ids, n := r.bars, r.ids, r.Top.N
	switch {
	case n == 1:
		for _, row := range r.picked {
			bars[ids[row]] = min(bars[ids[row]], prefixes[row])
		}
	case n <= mostListed:
		countsDistinct := r.Top.Function == DenseRank
		for _, row := range r.picked {
			id, prefix := int(ids[row]), prefixes[row]
			best := r.best[id*n:][:n]
			if countsDistinct && slices.Contains(best, prefix) {
				continue
			}
			for i, other := range best {
				best[i], prefix = min(other, prefix), max(other, prefix)
			}
			bars[id] = min(bars[id], best[n-1])
		}
	}
}

// hold copies some rows of a batch, which has those ids and prefixes, to the end of the chunks.
func (r *pruner) hold(batch *vector.Batch, part int, rows, ids []uint32, prefixes []uint64) error {
	if len(rows) == 0 {
		return nil
	}
	c := r.chunkFor(part)
	r.bytes -= c.size()
	if err := c.Add(r.taken.Take(batch.Columns, rows)); err != nil {
		return err
	}
	at := len(c.ids)
	c.ids, c.prefixes = mem.Extend(c.ids, len(rows)), mem.Extend(c.prefixes, len(rows))
	kernel.Gather(c.ids[at:], ids, rows)
	kernel.Gather(c.prefixes[at:], prefixes, rows)
	r.held, r.bytes = r.held+len(rows), r.bytes+c.size()
	return nil
}

func (c *chunk) size() int { return c.Size() + 12*len(c.ids) }

func (r *pruner) chunkFor(part int) *chunk {
	if n := len(r.chunks); n > 0 {
		if c := r.chunks[n-1]; c.part == part && c.Len() < chunkRows && c.Size() < min(chunkBytes, r.workerBytes(64)) {
			return c
		}
	}
	c := new(chunk)
	if n := len(r.spare); n > 0 {
		c, r.spare = r.spare[n-1], r.spare[:n-1]
	}
	c.Reset()
	c.part, c.ids, c.prefixes = part, c.ids[:0], c.prefixes[:0]
	r.chunks = append(r.chunks, c)
	return c
}

// sweep drops the held rows that later ones have displaced.
func (r *pruner) sweep() error {
	left, err := r.keepOnly(func(c *chunk) { r.screen(c.ids, c.prefixes) })
	if err == nil && left/r.Top.N > len(r.bars)+len(r.bars)/2 {
		err = r.sweepExactly()
	}
	r.swept = r.held
	return err
}

// keepOnly drops the rows of each chunk that pick leaves out of r.picked, unless those are too few
// to pay for a copy. It counts the picked ones.
func (r *pruner) keepOnly(pick func(*chunk)) (picked int, _ error) {
	old := r.chunks
	r.chunks, r.held, r.bytes = nil, 0, 0
	for _, c := range old {
		pick(c)
		picked += len(r.picked)
		if 3*len(r.picked) > 2*c.Len() {
			r.chunks, r.held, r.bytes = append(r.chunks, c), r.held+c.Len(), r.bytes+c.size()
			continue
		}
		if err := r.hold(c.Rows(), c.part, r.picked, c.ids, c.prefixes); err != nil {
			return 0, err
		}
		r.spare = append(r.spare, c)
	}
	return picked, nil
}

// sweepExactly numbers the held rows as the window would, and drops those above N.
func (r *pruner) sweepExactly() error {
	var keys batches.Pool
	var ids, prefixes vector.Buffer
	for _, c := range r.chunks {
		columns := append(appendKeys(nil, r.by, c.Rows()),
			ids.View(arrow.PrimitiveTypes.Uint32, c.Len(), mem.Cast[byte](c.ids)),
			prefixes.View(arrow.PrimitiveTypes.Uint64, c.Len(), mem.Cast[byte](c.prefixes)))
		if err := keys.Add(&vector.Batch{Len: c.Len(), Columns: columns}); err != nil {
			return err
		}
	}
	a := arranger{layout: hashtable.NewLayout([]arrow.DataType{arrow.PrimitiveTypes.Uint32}, 1)}
	a.partition, a.order = []sorting.Key{{Column: len(r.by)}}, slices.Clone(r.by)
	for i := range a.order {
		a.order[i].Column = i
	}
	rows := neighbours{ordered: new(ordered)}
	sources, err := a.arrange(context.Background(), rows.ordered, keys.Rows())
	if err != nil {
		return err
	}
	rows.moveTo(0, rows.pages[0].batch)
	numbers, isTop := make([]int64, r.held), make([]bool, r.held)
	number(numbers, &rows, r.Top.Function, 0)
	idOf, prefixOf := vector.Values[uint32](rows.batch.Columns[len(r.by)]), vector.Values[uint64](rows.batch.Columns[len(r.by)+1])
	for row, number := range numbers {
		isTop[sources[row]] = number <= int64(r.Top.N)
		if number > int64(r.Top.N) {
			r.bars[idOf[row]] = min(r.bars[idOf[row]], prefixOf[row])
		}
	}
	_, err = r.keepOnly(func(c *chunk) {
		r.picked = r.picked[:0]
		for row, is := range isTop[:c.Len()] {
			if is {
				r.picked = append(r.picked, uint32(row))
			}
		}
		isTop = isTop[c.Len():]
	})
	return err
}

// passOn gives the rows that pass their bars to the next sink, and starts over with keys in a layout.
func (r *pruner) passOn(layout *hashtable.Layout) error {
	for i, c := range r.chunks {
		r.screen(c.ids, c.prefixes)
		r.chunks[i] = nil
		if len(r.picked) == 0 {
			continue
		}
		if err := r.next.add(r.taken.Take(c.Rows().Columns, r.picked), c.part); err != nil {
			return err
		}
	}
	r.chunks, r.held, r.bytes, r.swept = nil, 0, 0, 0
	r.bars, r.best = r.bars[:0], r.best[:0]
	if layout != nil {
		r.partitions.Reset(layout, 0)
		r.direct.Forget()
	}
	return nil
}

func (r *pruner) finish() error {
	defer r.reserved.Free()
	r.spare = nil
	if err := r.passOn(nil); err != nil {
		return err
	}
	return r.next.finish()
}
