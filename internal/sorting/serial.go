package sorting

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// A serialMerger needs no fences. It holds one block of each run, and each step takes
// the rows up to the least of those blocks' last ones, which uses up at least one block.
// Workers load their parts in turn, and order them at the same time.
type serialMerger struct {
	window Range

	mu    sync.Mutex
	heads []*head // of the runs that have rows left, in their order
	rows  int64   // that have been dealt out
	parts int
	err   error
}

// A head is the rows [from, to) of the block that a run has come to.
type head struct {
	run      *run
	next     int // block
	batch    *vector.Batch
	keys     keyColumns
	from, to int
	reader   spill.Reader
}

func newSerialMerger(runs []*run, window Range) *serialMerger {
	m := &serialMerger{window: window}
	for _, r := range runs {
		m.heads = append(m.heads, &head{run: r})
	}
	return m
}

func (m *serialMerger) claim(ctx context.Context, w *workspace) (part int, ok bool, err error) {
	part, before, err := m.load(ctx, w)
	if err != nil || w.hand.Len() == 0 {
		return 0, false, err
	}
	w.sortPart(m.window, before)
	return part, true, nil
}

// load takes the next part in hand, and returns its number and the rows before it.
func (m *serialMerger) load(ctx context.Context, w *workspace) (part int, before int64, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.hand.Reset()
	part, before = m.parts, m.rows
	enough := min(partBytes, w.handBytes/2)
	for m.err == nil && len(m.heads) > 0 && before < m.window.end() && w.hand.Size()+w.hand.Len()*sortBytes < enough {
		if m.err = ctx.Err(); m.err == nil {
			m.err = m.step(w)
		}
	}
	m.parts++
	m.rows += int64(w.hand.Len())
	return part, before, m.err
}

func (m *serialMerger) step(w *workspace) error {
	least := 0
	for i, h := range m.heads {
		if err := h.fill(w); err != nil {
			return err
		}
		if i > 0 && h.compare(h.to-1, m.heads[least]) < 0 {
			least = i
		}
	}
	for i, h := range m.heads {
		to := h.to
		if i != least {
			to = h.from + sort.Search(h.to-h.from, func(row int) bool {
				order := h.compare(h.from+row, m.heads[least])
				return order > 0 || order == 0 && i > least
			})
		}
		if err := w.take(h.batch, h.from, to); err != nil {
			return err
		}
		h.from = to
	}
	m.heads = slices.DeleteFunc(m.heads, func(h *head) bool { return h.from == h.to && h.next == len(h.run.blocks) })
	return nil
}

// compare orders a row and the last one of another head.
func (h *head) compare(row int, other *head) int {
	return h.keys.compare(uint32(row), &other.keys, uint32(other.to-1))
}

// fill moves on to the next block, if this one is used up.
func (h *head) fill(w *workspace) (err error) {
	if h.from < h.to {
		return nil
	}
	r := h.run
	if r.rows != nil {
		h.batch = r.rows
		h.from, h.to = int(r.start(h.next)), int(r.start(h.next+1))
	} else {
		if h.batch, err = h.reader.Read(w.File, r.blocks[h.next].stored, w.types); err != nil {
			return err
		}
		h.from, h.to = 0, h.batch.Len
	}
	h.next++
	h.keys.of(w.ranks, h.batch.Columns)
	return nil
}
