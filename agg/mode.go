package agg

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A tally keeps each value of a group once, in order, and then how often it came.
type tally struct {
	*thinner
	ones   vector.Buffer
	latest []sighting
}

// A sighting is a value or its hash, and the number after that of its row.
type sighting struct {
	word  uint64
	after uint32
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
	tally := &tally{thinner: thinner}
	if kind := vector.KindOf(t); kind == vector.Bytes || 0 < kind.Width() && kind.Width() <= 8 {
		thinner.sift = tally.foldRepeats
	}
	return tally
}

// foldRepeats adds each row's count to an earlier one of its value, if a small cache still has that.
func (t *tally) foldRepeats(rows []uint32, items []*vector.Vector) []uint32 {
	const leastRows, mostBits = 32, 14
	if len(rows) < leastRows {
		return rows
	}
	size := min(bits.Len(uint(len(rows)))+1, mostBits)
	t.latest = mem.Resize(t.latest, 1<<size)
	clear(t.latest)
	v, counts, kept, width := items[0], vector.Values[int64](items[1]), rows[:0], items[0].Kind.Width()
	for _, row := range rows {
		var word uint64
		if width == 0 {
			word = xxh3.Hash(v.Bytes(int(row)))
		} else {
			word = kernel.LoadWord(v.Data, int(row)*width) << (64 - 8*width) >> (64 - 8*width)
		}
		seen := &t.latest[word*0x9e3779b97f4a7c15>>(64-size)]
		if seen.after > 0 && seen.word == word && (width > 0 || bytes.Equal(v.Bytes(int(row)), v.Bytes(int(seen.after-1)))) {
			counts[seen.after-1] += counts[row]
			counts[row] = 0
		} else {
			*seen, kept = sighting{word, row + 1}, append(kept, row)
		}
	}
	return kept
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
