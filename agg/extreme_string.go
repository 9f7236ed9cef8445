package agg

import (
	"bytes"
	"cmp"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
	"github.com/sluice/sluice/vector/kernel"
)

// stringExtreme keeps each group's best string, and its first eight bytes as a
// number, which settles most comparisons.
type stringExtreme struct {
	stringCells
	prefixes best[uint64]

	sieve   sieve[uint64]
	offered []uint64 // prefixes, by row
	winners []uint32
}

func (e *stringExtreme) Resize(n int) {
	e.stringCells.Resize(n)
	e.prefixes.Resize(n)
}

func (e *stringExtreme) Size() int { return e.stringCells.Size() + e.prefixes.Size() }

func (e *stringExtreme) Update(ids []uint32, args []*vector.Vector) (err error) {
	e.winners, err = e.contest(e.winners[:0], ids, args[0], nil)
	return err
}

func (e *stringExtreme) Merge(ids []uint32, other State) error { return e.Update(ids, other) }

func (e *stringExtreme) contest(winners, ids []uint32, v *vector.Vector, _ []bool) ([]uint32, error) {
	prefixes := e.prefixes.Values
	e.offered = mem.Resize(e.offered, len(ids))
	kernel.Prefixes(e.offered, v.Data, v.Starts[:len(ids)], v.Ends)
	for row := range e.sieve.sift(&e.prefixes, ids, e.offered, true).Ones() {
		id, value := ids[row], v.Bytes(row)
		if e.starts[id] != 0 {
			order := cmp.Compare(e.offered[row], prefixes[id])
			if order == 0 {
				order = bytes.Compare(value, e.text[e.starts[id]:e.ends[id]])
			}
			if order == 0 || (order > 0) != e.prefixes.greatest {
				continue
			}
		}
		e.set(id, value)
		prefixes[id], winners = e.offered[row], append(winners, uint32(row))
	}
	return winners, e.tidy()
}
