package agg

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// A tally counts each pair of a group and a value. Its state lists a group's values, and then how often each came.
type tally struct {
	pairs  *hashtable.Table
	counts []int64 // by pair
	groups int

	encoder      hashtable.Encoder
	decoder      hashtable.Decoder
	found        []uint32
	owners, rows []uint32
	owned, taken vector.Buffer
	lister       *collector
}

func newTally(t arrow.DataType) *tally {
	tally := &tally{pairs: new(hashtable.Table), lister: newCollector([]arrow.DataType{t, arrow.PrimitiveTypes.Int64})}
	tally.pairs.Reset(hashtable.NewLayout([]arrow.DataType{arrow.PrimitiveTypes.Uint32, t}, 1), 0)
	return tally
}

func (t *tally) Resize(n int) {
	t.groups = n
	if n == 0 {
		t.pairs.Reset(t.pairs.Layout(), len(t.counts))
		t.counts = t.counts[:0]
	}
}

func (t *tally) Size() int { return t.pairs.Size() + 8*len(t.counts) + 8*t.groups }

func (t *tally) Update(ids []uint32, args []*vector.Vector) error {
	pairs, err := t.intern(ids, args[0])
	for _, pair := range pairs {
		t.counts[pair]++
	}
	return err
}

func (t *tally) Merge(ids []uint32, other State) error {
	t.owners, t.rows = t.owners[:0], t.rows[:0]
	for list, id := range ids {
		for row := other[0].Starts[list]; row < other[0].Ends[list]; row++ {
			t.owners, t.rows = append(t.owners, id), append(t.rows, row)
		}
	}
	pairs, err := t.intern(t.owners, t.taken.Take(other[0].Children[0], t.rows))
	counts := vector.Values[int64](other[1].Children[0])
	for list, at := 0, 0; at < len(pairs); list++ {
		for _, count := range counts[other[1].Starts[list]:other[1].Ends[list]] {
			t.counts[pairs[at]] += count
			at++
		}
	}
	return err
}

// intern returns the number of each row's pair.
func (t *tally) intern(ids []uint32, values *vector.Vector) ([]uint32, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	owners := t.owned.Flat(arrow.PrimitiveTypes.Uint32, len(ids))
	copy(vector.Values[uint32](owners), ids)
	keys := t.encoder.Encode(t.pairs.Layout(), []*vector.Vector{owners, values})
	if keys.Layout != t.pairs.Layout() {
		if err := t.widen(keys.Layout); err != nil {
			return nil, err
		}
	}
	t.found = mem.Resize(t.found, len(ids))
	if err := t.pairs.Intern(t.found, keys); err != nil {
		return nil, err
	}
	t.counts = resized(t.counts, t.pairs.Len())
	if t.Size() > math.MaxInt32 {
		return nil, errGroupTooLarge
	}
	return t.found, nil
}

// widen moves the pairs, with their numbers, to a table for longer strings.
func (t *tally) widen(layout *hashtable.Layout) (err error) {
	wider := new(hashtable.Table)
	wider.Reset(layout, len(t.counts))
	if len(t.counts) > 0 {
		err = wider.Intern(make([]uint32, len(t.counts)), new(hashtable.Encoder).Encode(layout, t.decode()))
	}
	t.pairs = wider
	return err
}

// decode returns the group and the value of each pair.
func (t *tally) decode() []*vector.Vector {
	var keys hashtable.Keys
	t.pairs.Slice(&keys, 0, len(t.counts))
	return t.decoder.Decode(&keys)
}

func (t *tally) State() State {
	t.lister.Resize(0)
	t.lister.Resize(t.groups)
	if len(t.counts) > 0 {
		pairs, counts := t.decode(), t.taken.Flat(arrow.PrimitiveTypes.Int64, len(t.counts))
		copy(vector.Values[int64](counts), t.counts)
		return t.lister.asLists(t.lister.route(vector.Values[uint32](pairs[0]), []*vector.Vector{pairs[1], counts}))
	}
	return t.lister.State()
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
