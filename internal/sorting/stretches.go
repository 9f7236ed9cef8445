package sorting

import (
	"sort"

	"github.com/sluice/sluice/vector"
)

// stretchRows is the least mean length at which stretches beat rows.
const stretchRows = 64

// A stretch is rows of a run in memory whose ranks are equal, so nothing comes between them.
// Where keys are few, ordering the stretches by their first rows spares copying the others.
type stretch struct {
	rows     *vector.Batch
	from, to int
}

// loadStretches takes a part in hand as stretches and orders them, unless they are short.
func (w *workspace) loadStretches(m *fencedMerger, part int) (ok bool, err error) {
	if w.spilling.Load() || m.window != (Range{Limit: -1}) {
		return false, nil
	}
	const allowance = 4 // for the stretches that cuts have shortened
	found, rows := w.stretches[:0], 0
	for i, r := range m.runs {
		from, to := w.between(m, i, &m.cuts[part], &m.cuts[part+1])
		for keys := w.keys.of(w.ranks, r.rows.Columns); from < to; {
			n := keys.tied(from, to)
			found = append(found, stretch{r.rows, from, from + n})
			from, rows = from+n, rows+n
			if len(found) > allowance+rows/stretchRows {
				return false, nil
			}
		}
	}
	for _, s := range found {
		if err := w.take(s.rows, s.from, s.from+1); err != nil {
			return false, err
		}
	}
	w.sortPart(m.window, 0)
	w.stretches = found
	return true, nil
}

// tied counts the rows of [from, to), which are in order, that are equal to the first.
func (k *keyColumns) tied(from, to int) int {
	differs := func(i int) bool { return k.compare(uint32(from), k, uint32(from+i)) != 0 }
	if !differs(to - from - 1) {
		return to - from
	}
	return sort.Search(to-from, differs)
}

// nextOfStretch is next for a part that is in hand as stretches.
func (w *workspace) nextOfStretch(columns int) *vector.Batch {
	s := &w.stretches[w.order[0]]
	n := min(s.to-s.from, vector.BatchRows)
	w.leading = vector.Batch{Len: s.rows.Len, Columns: s.rows.Columns[:columns]}
	batch := w.sliced.Slice(&w.leading, s.from, n)
	if s.from += n; s.from == s.to {
		w.order = w.order[1:]
	}
	return batch
}
