package agg

import (
	"bytes"
	"math/bits"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// A tally keeps each value of a group once, and then how often it came.
type tally struct {
	*thinner
	ones  vector.Buffer
	words []uint64 // of each row: its value, or a hash of that if it is longer
	slots []uint32 // a hash table of a group's rows, each plus 1
}

func newTally(t arrow.DataType) *tally {
	tally := &tally{thinner: newThinner([]arrow.DataType{t, arrow.PrimitiveTypes.Int64}, nil)}
	tally.prepare, tally.keep = tally.readWords, tally.foldRepeats
	return tally
}

func (t *tally) readWords(items []*vector.Vector) {
	v := items[0]
	if hasExactPrefixes(v.Type) {
		t.words = t.sorter.Prefixes(sorting.Key{}, v)
		return
	}
	t.words = mem.Resize(t.words, v.Len)
	for row := range t.words {
		t.words[row] = xxh3.Hash(bytesAt(v, uint32(row)))
	}
}

func bytesAt(v *vector.Vector, row uint32) []byte {
	if v.Kind == vector.Bytes {
		return v.Data[v.Starts[row]:v.Ends[row]]
	}
	return v.Data[16*int(row):][:16]
}

// foldRepeats adds each row's count to that of the first with its value.
func (t *tally) foldRepeats(rows []uint32, items []*vector.Vector) []uint32 {
	size := bits.Len(uint(len(rows))) + 1
	t.slots = mem.Resize(t.slots, 1<<size)
	clear(t.slots)
	v, counts, kept := items[0], vector.Values[int64](items[1]), rows[:0]
	slots, words, isExact := t.slots, t.words, hasExactPrefixes(v.Type)
	for _, row := range rows {
		word := words[row]
		for at := (word ^ word>>32) * 0x9e3779b97f4a7c15 >> (64 - size); ; at = (at + 1) & (1<<size - 1) {
			if slots[at] == 0 {
				slots[at], kept = row+1, append(kept, row)
				break
			} else if first := slots[at] - 1; words[first] == word && (isExact || bytes.Equal(bytesAt(v, first), bytesAt(v, row))) {
				counts[first] += counts[row]
				counts[row] = 0 // since the rows may be thinned again
				break
			}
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
			values, counts := parts[0][0].Children[0], vector.Values[int64](parts[0][1].Children[0])
			return pickItems(dst, parts[0][0], func(best, to uint32) uint32 {
				for row := best + 1; row < to; row++ {
					if counts[row] > counts[best] ||
						counts[row] == counts[best] && (sorting.Key{}).Compare(values, int(row), values, int(best)) < 0 {
						best = row
					}
				}
				return best
			}), nil
		},
	}, mustBeFlat(t)
}
