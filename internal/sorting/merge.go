package sorting

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A part ends at whichever comes first, so that it is ordered within cache.
const (
	partRows  = 32 << 10
	partBytes = 2 << 20
)

// A merger deals out the rows of several runs as parts. Rows of equal ranks are in
// the order of their runs.
type merger interface {
	// claim takes the next part into a worker's hand, and orders it.
	claim(ctx context.Context, w *workspace) (part int, ok bool, err error)
}

func (w *workspace) newMerger(runs []*run, window Range) (merger, error) {
	if !slices.ContainsFunc(runs, func(r *run) bool { return r.unfenced }) {
		return w.newFencedMerger(runs, window)
	}
	for _, r := range runs {
		w.unfence(r)
	}
	return newSerialMerger(runs, window), nil
}

// A fencedMerger knows all its parts from the fences, so workers load them independently.
type fencedMerger struct {
	runs    []*run
	window  Range
	fences  keyColumns // of all runs, one after another
	cuts    []cut      // part i lies between cuts i and i+1
	claimed atomic.Int64
}

// A cut lies just after a fence, or before all rows.
type cut struct {
	run    int // whose fence it is, or -1
	fence  uint32
	blocks []int // how many of each run lie wholly before it
}

// straddle returns the most bytes that the blocks on which one cut falls can have.
func straddle(runs []*run) (bytes int) {
	for _, r := range runs {
		bytes += r.widest
	}
	return bytes
}

// newFencedMerger takes the fences out of the runs.
func (w *workspace) newFencedMerger(runs []*run, window Range) (*fencedMerger, error) {
	m := &fencedMerger{runs: runs, window: window}
	var fences batches.Pool
	var owners []int32
	for i, r := range runs {
		if err := fences.Add(r.fences.Rows()); err != nil {
			return nil, err
		}
		owners = append(owners, slices.Repeat([]int32{int32(i)}, len(r.blocks))...)
		r.fences = batches.Pool{}
	}
	if fences.Len() == 0 {
		return m, nil
	}
	m.fences = keyColumns{w.ranks, fences.Rows().Columns}
	least := straddle(runs) // so that a part has a block's worth of each run
	if w.spilling.Load() {
		// Two parts read each block that a cut falls on, so a part should have many more.
		least = min(4*least, max(w.handBytes-least, least))
	}
	enough := min(partBytes, w.handBytes/2)
	blocks := make([]int, len(runs))
	m.cuts = []cut{{run: -1, blocks: slices.Clone(blocks)}}
	var rows, rowsAtCut int64
	bytes := 0
	for i, fence := range w.sorter.order(&m.fences, fences.Len(), fences.Len()) {
		owner := int(owners[fence])
		r, b := runs[owner], blocks[owner]
		rows, bytes = rows+r.blocks[b].end-r.start(b), bytes+r.blocks[b].bytes
		blocks[owner]++
		full := bytes >= least && (bytes >= enough || rows-rowsAtCut >= partRows)
		if !full && rows < window.end() && i < fences.Len()-1 {
			continue
		}
		if m.mostRowsBefore(blocks) <= window.Offset {
			m.cuts = m.cuts[:0]
		}
		m.cuts, rowsAtCut, bytes = append(m.cuts, cut{owner, fence, slices.Clone(blocks)}), rows, 0
		if rows >= window.end() {
			break
		}
	}
	return m, nil
}

func (m *fencedMerger) mostRowsBefore(blocks []int) (rows int64) {
	for i, r := range m.runs {
		rows += r.start(min(blocks[i]+1, len(r.blocks)))
	}
	return rows
}

func (m *fencedMerger) claim(ctx context.Context, w *workspace) (part int, ok bool, err error) {
	part = int(m.claimed.Add(1)) - 1
	if part >= len(m.cuts)-1 {
		return 0, false, nil
	}
	err = w.load(ctx, m, part)
	return part, err == nil, err
}

// load takes a part in hand and orders it.
func (w *workspace) load(ctx context.Context, m *fencedMerger, part int) error {
	w.hand.Reset()
	w.stretches = w.stretches[:0]
	if ok, err := w.loadStretches(m, part); ok || err != nil {
		return err
	}
	var before int64
	for i := range m.runs {
		if err := ctx.Err(); err != nil {
			return err
		}
		skipped, err := w.loadRun(m, i, &m.cuts[part], &m.cuts[part+1])
		if err != nil {
			return err
		}
		before += skipped
	}
	w.sortPart(m.window, before)
	return nil
}

// sortPart orders those of the rows in hand that are in the window, if others come before them.
func (w *workspace) sortPart(window Range, before int64) {
	w.order = nil
	if from, to := window.clip(before, w.hand.Len()); from < to {
		w.sort(w.ranks, to)
		w.order = w.order[from:]
	}
}

// loadRun takes a run's rows between two cuts, and returns how many lie before them.
func (w *workspace) loadRun(m *fencedMerger, index int, low, high *cut) (before int64, err error) {
	r := m.runs[index]
	first, last := low.blocks[index], high.blocks[index]
	if first == len(r.blocks) {
		return r.start(first), nil
	}
	if r.rows != nil {
		from, to := w.between(m, index, low, high)
		return int64(from), w.take(r.rows, from, to)
	}
	for b := first; b <= last && b < len(r.blocks); b++ {
		batch, err := w.reader.Read(w.File, r.blocks[b].stored, w.types)
		if err != nil {
			return 0, err
		}
		from, to := 0, batch.Len
		if b == first {
			from = w.find(m, index, low, batch, 0, to)
			before = r.start(b) + int64(from)
		}
		if b == last {
			to = w.find(m, index, high, batch, from, to)
		}
		if err := w.take(batch, from, to); err != nil {
			return 0, err
		}
	}
	return before, nil
}

// between returns the rows of a run in memory that lie between two cuts.
func (w *workspace) between(m *fencedMerger, index int, low, high *cut) (from, to int) {
	r := m.runs[index]
	find := func(c *cut) int {
		b := c.blocks[index]
		return w.find(m, index, c, r.rows, int(r.start(b)), int(r.start(min(b+1, len(r.blocks)))))
	}
	return find(low), find(high)
}

func (w *workspace) take(batch *vector.Batch, from, to int) error {
	if from == to {
		return nil
	}
	return w.hand.Add(w.sliced.Slice(batch, from, to-from))
}

// find returns the first row past a cut, among the rows [from, to) of a run, which
// are of the block that the cut falls on.
func (w *workspace) find(m *fencedMerger, run int, c *cut, batch *vector.Batch, from, to int) int {
	if c.run < 0 || c.run == run {
		return from
	}
	keys := w.keys.of(w.ranks, batch.Columns)
	return from + sort.Search(to-from, func(i int) bool {
		order := keys.compare(uint32(from+i), &m.fences, c.fence)
		return order > 0 || order == 0 && run > c.run
	})
}

// reduce merges neighbouring runs on disk until a part of them all fits in hand.
func (p *config) reduce(ctx context.Context, runs []*run, spaces []*workspace) ([]*run, error) {
	most := p.handBytes / 3
	for p.spilling.Load() && len(runs) > 2 && straddle(runs) > most {
		var groups [][]*run
		for excess := straddle(runs) - most; len(runs) > 0; {
			n, bytes := 1, runs[0].widest
			for ; n < len(runs) && excess > 0 && (n < 2 || bytes+runs[n].widest <= most); n++ {
				bytes, excess = bytes+runs[n].widest, excess-runs[n].widest
			}
			groups, runs = append(groups, runs[:n]), runs[n:]
		}
		runs = make([]*run, len(groups))
		var claimed atomic.Int64
		err := work.Run(ctx, len(spaces), func(ctx context.Context, worker int) (err error) {
			for i := claimed.Add(1) - 1; i < int64(len(groups)) && err == nil; i = claimed.Add(1) - 1 {
				runs[i], err = spaces[worker].combine(ctx, groups[i])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (w *workspace) combine(ctx context.Context, runs []*run) (*run, error) {
	if len(runs) == 1 {
		return runs[0], nil
	}
	m, err := w.newMerger(runs, Range{Limit: w.end()})
	if err != nil {
		return nil, err
	}
	defer w.discard(runs)
	combined := new(run)
	for {
		_, ok, err := m.claim(ctx, w)
		if !ok {
			return combined, err
		}
		if err := w.spill(combined); err != nil {
			return nil, err
		}
	}
}

// discard gives back the memory of runs that have been merged.
func (w *workspace) discard(runs []*run) {
	for _, r := range runs {
		w.unfence(r)
		w.Account.Shrink(int64(r.bytes))
		*r = run{}
	}
}
