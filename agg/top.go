package agg

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A top is a collector that needs only the first rows of each group, and drops the others now and then.
type top struct {
	*collector
	ranker
	limit  int
	bounds Array[uint64] // by group: a row whose first key has a greater prefix is too late

	passing vector.Bitmap
	picked  vector.Selection
	held    []uint64
	ids     []uint32
	dense   batches.Mover

	size         int // after the last thinning
	spare        journal
	kept, starts []uint32
	thinned      batches.Mover
}

// thinBytes is how much a top takes on before it is worth thinning.
const thinBytes = 256 << 10

// collectTop returns the part that keeps up to limit rows, in order.
func collectTop(types []arrow.DataType, rows rowChoice, order ranking, limit int) Part {
	return Part{name: fmt.Sprintf("first %d by %s", limit, order), rows: rows, grows: limit > 1, New: func() Accumulator {
		t := &top{collector: newCollector(types), ranker: ranker{ranking: order}, limit: limit, bounds: Array[uint64]{Initial: math.MaxUint64}}
		t.spare.types = t.lists.types
		return t
	}}
}

func (t *top) Resize(n int) {
	t.collector.Resize(n)
	t.size = min(t.size, t.Size())
	t.bounds.Resize(n)
}

func (t *top) Update(ids []uint32, args []*vector.Vector) error {
	key := t.ranking[0]
	prefixes := t.sorter.Prefixes(key, args[key.Column])
	if t.limit == 1 {
		kernel.MinAt(t.bounds.Values, ids, prefixes)
	}
	t.held, t.passing = mem.Resize(t.held, len(ids)), t.passing.Resize(len(ids))
	kernel.Gather(t.held, t.bounds.Values, ids)
	kernel.Less(t.passing, t.held, prefixes)
	t.passing.Not(t.passing, len(ids))
	t.picked.Reset(t.passing, len(ids))
	if t.picked.Count == 0 {
		return nil
	}
	t.ids = mem.Resize(t.ids, t.picked.Count)
	batches.Pick(t.ids, ids, &t.picked)
	if err := t.collector.Update(t.ids, t.dense.Select(&vector.Batch{Columns: args}, &t.picked).Columns); err != nil {
		return err
	}
	if state := t.tidy(); state != nil {
		t.tighten(state[key.Column])
	}
	return nil
}

// tighten takes the bound of each full group from its last row.
func (t *top) tighten(keys *vector.Vector) {
	prefixes := t.sorter.Prefixes(t.ranking[0], keys.Children[0])
	for id, end := range keys.Ends {
		if int(end-keys.Starts[id]) == t.limit {
			t.bounds.Values[id] = prefixes[end-1]
		}
	}
}

func (t *top) Merge(ids []uint32, other State) error {
	err := t.collector.Merge(ids, other)
	t.tidy()
	return err
}

func (t *top) State() State { return t.asLists(t.thin()) }

func (t *top) thin() (items []*vector.Vector, offsets []uint32) {
	items, offsets = t.byGroup()
	t.take(items)
	t.kept, t.starts = t.kept[:0], append(t.starts[:0], 0)
	for id := range t.groups {
		rows := t.sort(offsets[id], offsets[id+1])
		t.kept = append(t.kept, rows[:min(len(rows), t.limit)]...)
		t.starts = append(t.starts, uint32(len(t.kept)))
	}
	return t.thinned.Take(items, t.kept).Columns, t.starts
}

// tidy thins the rows if they have tripled, and then returns the state.
func (t *top) tidy() State {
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
