package agg

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// stringExtreme keeps each group's best string, and its first eight bytes as a
// number, which settles most comparisons.
type stringExtreme struct {
	stringCells
	prefixes best[uint64]

	prefilter  prefilter[uint64]
	offered    []uint64 // prefixes, by row
	contenders vector.Selection
}

func (e *stringExtreme) Resize(n int) {
	e.stringCells.Resize(n)
	e.prefixes.Resize(n)
}

func (e *stringExtreme) Size() int { return e.stringCells.Size() + e.prefixes.Size() }

// Update starts from the likely best, so that ascending strings are not each copied.
func (e *stringExtreme) Update(ids []uint32, args []*vector.Vector) error {
	rows := e.pass(ids, args[0])
	if e.prefixes.greatest {
		slices.Reverse(rows)
	}
	for _, row := range rows {
		e.offer(ids[row], e.offered[row], args[0].Bytes(int(row)))
	}
	return e.tidy()
}

func (e *stringExtreme) Merge(ids []uint32, other State) error { return e.Update(ids, other) }

func (e *stringExtreme) contest(winners, ids []uint32, v *vector.Vector, _ []bool) ([]uint32, error) {
	for _, row := range e.pass(ids, v) {
		if e.offer(ids[row], e.offered[row], v.Bytes(int(row))) {
			winners = append(winners, row)
		}
	}
	return winners, e.tidy()
}

func (e *stringExtreme) mayChange(id int, least, greatest any) bool {
	bound, ok := e.prefixes.boundOf(least, greatest).([]byte)
	if !ok || e.starts[id] == 0 {
		return true
	}
	order := bytes.Compare(bound, e.text[e.starts[id]:e.ends[id]])
	return order != 0 && (order > 0) == e.prefixes.greatest
}

// pass lists the rows that their prefix does not rule out.
func (e *stringExtreme) pass(ids []uint32, v *vector.Vector) []uint32 {
	e.offered = mem.Resize(e.offered, len(ids))
	kernel.Prefixes(e.offered, v.Data, v.Starts[:len(ids)], v.Ends)
	e.contenders.Reset(e.prefilter.pass(&e.prefixes, ids, e.offered, true), len(ids))
	return e.contenders.Rows()
}

func (e *stringExtreme) offer(id uint32, prefix uint64, value []byte) (won bool) {
	if e.starts[id] != 0 {
		order := cmp.Compare(prefix, e.prefixes.Values[id])
		if order == 0 {
			order = bytes.Compare(value, e.text[e.starts[id]:e.ends[id]])
		}
		if order == 0 || (order > 0) != e.prefixes.greatest {
			return false
		}
	}
	e.set(id, value)
	e.prefixes.Values[id] = prefix
	return true
}
