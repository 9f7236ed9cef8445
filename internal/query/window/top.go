package window

import (
	"context"
	"math"
	"slices"
	"sort"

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

	held  holder
	swept int // rows after the last sweep
	seen  uint64

	columns            []*vector.Vector
	ids, parts, picked []uint32
	firsts             []uint32
	rowBars            []uint64
	passed             vector.Bitmap
	counted            []uint64
	flat               vector.Buffer
	sorter             sorting.Sorter
	taken              batches.Mover
}

func newPruner(p *plan, next sink) *pruner {
	r := &pruner{plan: p, next: next, reserved: p.Account.NewReservation(), by: p.Order}
	r.held.chunkBytes = min(chunkBytes, p.workerBytes(64))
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
	r.parts = mem.Resize(r.parts, batch.Len)
	kernel.Fill(r.parts, uint32(part))
	if err := r.held.add(batch, tags{r.ids, r.parts, prefixes}, r.picked[:kept]); err != nil {
		return err
	}
	fits := r.reserve()
	if fits && r.held.rows < r.swept+max(r.swept/2, leastHeld) {
		return nil
	}
	before := r.size()
	if err := r.sweep(); err != nil || fits || r.size() < before/2 {
		return err
	}
	return r.passOn(r.partitions.Layout())
}

func (r *pruner) size() int {
	return r.held.bytes + r.partitions.Size() + 8*(len(r.bars)+len(r.best))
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
func (r *pruner) screen(ids []uint32, prefixes []uint64) []uint32 {
	r.rowBars, r.passed = mem.Resize(r.rowBars, len(ids)), r.passed.Resize(len(ids))
	kernel.Gather(r.rowBars, r.bars, ids)
	kernel.Less(r.passed, r.rowBars, prefixes)
	r.passed.Not(r.passed, len(ids))
	r.picked = mem.Resize(r.picked, r.passed.Count())
	kernel.Rows(r.picked, r.passed)
	return r.picked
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
		r.fetchBest()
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

// fetchBest brings the picked rows' lists into the cache, with their misses overlapping.
func (r *pruner) fetchBest() {
	r.firsts = mem.Resize(r.firsts, len(r.picked))
	for i, row := range r.picked {
		r.firsts[i] = r.ids[row] * uint32(r.Top.N)
	}
	kernel.Gather(r.rowBars[:len(r.firsts)], r.best, r.firsts)
}

// sweep drops the held rows that later ones have displaced.
func (r *pruner) sweep() error {
	left, err := r.held.keepOnly(func(c *chunk) []uint32 { return r.screen(c.ids, c.prefixes) })
	if err == nil && left/r.Top.N > len(r.bars)+len(r.bars)/2 {
		err = r.sweepExactly()
	}
	r.swept = r.held.rows
	return err
}

// sweepExactly numbers the held rows as the window would, and drops those above N.
func (r *pruner) sweepExactly() error {
	var keys batches.Pool
	var ids, prefixes vector.Buffer
	for _, c := range r.held.chunks {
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
	numbers, isTop := make([]int64, r.held.rows), make([]bool, r.held.rows)
	number(numbers, &rows, r.Top.Function, 0)
	idOf, prefixOf := vector.Values[uint32](rows.batch.Columns[len(r.by)]), vector.Values[uint64](rows.batch.Columns[len(r.by)+1])
	for row, number := range numbers {
		isTop[sources[row]] = number <= int64(r.Top.N)
		if number > int64(r.Top.N) {
			r.bars[idOf[row]] = min(r.bars[idOf[row]], prefixOf[row])
		}
	}
	_, err = r.held.keepOnly(func(c *chunk) []uint32 {
		r.picked = r.picked[:0]
		for row, is := range isTop[:c.Len()] {
			if is {
				r.picked = append(r.picked, uint32(row))
			}
		}
		isTop = isTop[c.Len():]
		return r.picked
	})
	return err
}

// passOn gives the rows that pass their bars to the next sink, and starts over with keys in a layout.
func (r *pruner) passOn(layout *hashtable.Layout) error {
	err := r.held.drain(func(c *chunk) error {
		for rows := r.screen(c.ids, c.prefixes); len(rows) > 0; {
			part := c.parts[rows[0]]
			n := sort.Search(len(rows), func(i int) bool { return c.parts[rows[i]] > part })
			if err := r.next.add(r.taken.Take(c.Rows().Columns, rows[:n]), int(part)); err != nil {
				return err
			}
			rows = rows[n:]
		}
		return nil
	})
	r.swept = 0
	r.bars, r.best = r.bars[:0], r.best[:0]
	if layout != nil {
		r.partitions.Reset(layout, 0)
		r.direct.Forget()
	}
	return err
}

func (r *pruner) finish() error {
	defer r.reserved.Free()
	r.held.spare = nil
	if err := r.passOn(nil); err != nil {
		return err
	}
	return r.next.finish()
}
