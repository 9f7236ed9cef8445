package hashtable

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// shuffled returns n rows, a tenth of them NULL, of a new dictionary with the values in a new order.
func shuffled(r *rand.Rand, values *vector.Vector, n int) *vector.Vector {
	var order []uint32
	for _, entry := range r.Perm(values.Len) {
		order = append(order, uint32(entry))
	}
	var dictionary vector.Dictionary
	var buffer vector.Buffer
	dictionary.Reset(new(vector.Buffer).Take(values, order), n)
	v := buffer.Coded(&dictionary, n)
	valid := buffer.Validity()
	for row := range n {
		v.Codes[row] = r.Uint32N(uint32(values.Len))
		if r.IntN(10) > 0 {
			valid.Set(row)
		}
	}
	return v
}

func TestDirectArrayOutlivesDictionaries(t *testing.T) {
	const rows, batches = 500, 40
	for name, c := range map[string]struct {
		step  int64
		lasts bool
	}{"a small range": {3, true}, "a range too wide": {1 << 40, false}} {
		r := rand.New(rand.NewPCG(1, 2))
		texts, numbers := longStrings(20, func(row int) int { return row }), new(vector.Buffer).Flat(arrow.PrimitiveTypes.Int64, 15)
		for i := range numbers.Len {
			vector.Values[int64](numbers)[i] = int64(i-5) * c.step
		}
		var direct Direct
		known, asked, ids := map[string]uint32{}, 0, make([]uint32, rows)
		keyOf := func(keys []*vector.Vector, row int) string {
			return fmt.Sprint(keys[0].Scalar(row), keys[1].Scalar(row))
		}
		intern := func(ids []uint32, keys []*vector.Vector) bool {
			for row := range ids {
				if _, ok := known[keyOf(keys, row)]; !ok {
					known[keyOf(keys, row)] = uint32(len(known))
				}
				ids[row], asked = known[keyOf(keys, row)], asked+1
			}
			return true
		}
		for range batches {
			keys := []*vector.Vector{shuffled(r, texts, rows), shuffled(r, numbers, rows)}
			if !direct.Fits(keys) || !direct.Lookup(ids, keys, intern) {
				t.Fatalf("%s: the array was not used", name)
			}
			for row, id := range ids {
				if want, ok := known[keyOf(keys, row)]; !ok || id != want {
					t.Fatalf("%s: %s is in group %d, want %d", name, keyOf(keys, row), id, want)
				}
			}
		}
		if lasted := asked == len(known); lasted != c.lasts {
			t.Errorf("%s: asked %d times for %d keys", name, asked, len(known))
		}
	}
}
