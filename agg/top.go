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

// A top keeps the first rows of each group.
type top struct {
	*thinner
	limit  int
	bounds Array[uint64] // by group: a row whose first key has a greater prefix is too late

	passing vector.Bitmap
	picked  vector.Selection
	held    []uint64
	ids     []uint32
	dense   batches.Mover
}

// collectTop returns the part that keeps up to limit rows, in order.
func collectTop(types []arrow.DataType, rows rowChoice, order ranking, limit int) Part {
	return Part{name: fmt.Sprintf("first %d by %s", limit, order), rows: rows, grows: limit > 1, New: func() Accumulator {
		t := &top{thinner: newThinner(types, order), limit: limit, bounds: Array[uint64]{Initial: math.MaxUint64}}
		t.keep = func(rows []uint32, _ []*vector.Vector) []uint32 { return rows[:min(len(rows), limit)] }
		return t
	}}
}

func (t *top) Resize(n int) {
	t.thinner.Resize(n)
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
