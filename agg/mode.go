package agg

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// A tally keeps each value of a group once, in order, and then how often it came.
type tally struct {
	*thinner
	ones vector.Buffer
}

func newTally(t arrow.DataType) *tally {
	order := ranking{{}}
	thinner := newThinner([]arrow.DataType{t, arrow.PrimitiveTypes.Int64}, order)
	thinner.keep = func(rows []uint32, items []*vector.Vector) []uint32 {
		counts, kept := vector.Values[int64](items[1]), rows[:min(len(rows), 1)]
		for _, row := range rows[len(kept):] {
			if last := kept[len(kept)-1]; order[0].Compare(items[0], int(last), items[0], int(row)) == 0 {
				counts[last] += counts[row]
				counts[row] = 0
			} else {
				kept = append(kept, row)
			}
		}
		return kept
	}
	return &tally{thinner: thinner}
}

func (t *tally) Update(ids []uint32, args []*vector.Vector) error {
	ones := t.ones.Flat(arrow.PrimitiveTypes.Int64, len(ids))
	kernel.Fill(vector.Values[int64](ones), 1)
	err := t.collector.Update(ids, []*vector.Vector{args[0], ones})
	t.tidy()
	return err
}

// mode gives the least of the most frequent values.
func mode(t arrow.DataType) (Recipe, error) {
	return Recipe{
		Result: t,
		Parts:  []Part{{name: "tally", grows: true, New: func() Accumulator { return newTally(t) }}},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			counts := vector.Values[int64](parts[0][1].Children[0])
			return pickItems(dst, parts[0][0], func(from, to uint32) uint32 {
				return from + uint32(slices.Index(counts[from:to], slices.Max(counts[from:to])))
			}), nil
		},
	}, mustBeFlat(t)
}
