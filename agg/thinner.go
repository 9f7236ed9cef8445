package agg

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/vector"
)

// A thinner is a collector that needs only some of its rows, and drops the others now and then.
type thinner struct {
	*collector
	ranker
	// keep returns which of a group's rows to keep. It gets them in order, and may overwrite the list.
	keep func(rows []uint32, items []*vector.Vector) []uint32
	// prepare, if not nil, first sees the rows of all groups.
	prepare func(items []*vector.Vector)

	size         int // after the last thinning
	spare        journal
	kept, starts []uint32
	thinned      batches.Mover
}

// thinBytes is how much a thinner takes on before it is worth thinning.
const thinBytes = 256 << 10

func newThinner(types []arrow.DataType, order ranking) *thinner {
	t := &thinner{collector: newCollector(types), ranker: ranker{ranking: order}}
	t.spare.types = t.lists.types
	return t
}

func (t *thinner) Resize(n int) {
	t.collector.Resize(n)
	t.size = min(t.size, t.Size())
}

func (t *thinner) Merge(ids []uint32, other State) error {
	err := t.collector.Merge(ids, other)
	t.tidy()
	return err
}

func (t *thinner) State() State { return t.asLists(t.thin()) }

func (t *thinner) thin() (items []*vector.Vector, offsets []uint32) {
	items, offsets = t.byGroup()
	t.take(items)
	if t.prepare != nil {
		t.prepare(items)
	}
	t.kept, t.starts = t.kept[:0], append(t.starts[:0], 0)
	for id := range t.groups {
		t.kept = append(t.kept, t.keep(t.sort(offsets[id], offsets[id+1]), items)...)
		t.starts = append(t.starts, uint32(len(t.kept)))
	}
	return t.thinned.Take(items, t.kept).Columns, t.starts
}

// tidy thins the rows if they have tripled, and then returns the state.
func (t *thinner) tidy() State {
	if t.Size() < 3*t.size+thinBytes {
		return nil
	}
	items, offsets := t.thin()
	t.lists, t.spare = t.spare, t.lists
	t.lists.reset()
	t.addGroups(items, offsets)
	t.rows.reset()
	t.size = t.Size()
	return t.lists.read()
}
