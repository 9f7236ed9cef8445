package state

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A roster is the distinct keys of one partition, in the store's order, and their rows.
type roster struct {
	entries []pages.Entry // a key's number is its index here

	listed  keyList  // all that enlist was given
	numbers []uint32 // of the listed keys
	places  []uint32
	router  batches.Router

	starts   []int // of each key's rows
	sorted   []vector.Buffer
	vectors  []*vector.Vector
	builders []vector.Builder
	views    []vector.Buffer
	batch    vector.Batch
}

// enlist adds keys, and returns the index of the first in r.numbers.
func (r *roster) enlist(l *keyList) (first int) {
	all := &r.listed
	first = len(all.hashes)
	for _, end := range l.ends {
		all.ends = append(all.ends, len(all.data)+end)
	}
	all.hashes, all.data = append(all.hashes, l.hashes...), append(all.data, l.data...)
	return first
}

// number sorts the listed keys and joins the equal ones. Hashes spread evenly, so
// routing by their leading bits leaves little to compare.
func (r *roster) number() {
	l := &r.listed
	width := bits.Len(uint(len(l.hashes)))
	r.places, r.numbers = mem.Resize(r.places, len(l.hashes)), mem.Resize(r.numbers, len(l.hashes))
	for i, hash := range l.hashes {
		r.places[i] = uint32(hash << partitionBits >> (64 - width))
	}
	r.router.Route(r.places, 1<<width)
	compare := func(a, b uint32) int {
		if l.hashes[a] != l.hashes[b] {
			return cmp.Compare(l.hashes[a], l.hashes[b])
		}
		return bytes.Compare(l.key(int(a)), l.key(int(b)))
	}
	r.entries = r.entries[:0]
	for place := range 1 << width {
		near := r.router.Rows(place)
		if len(near) > 1 {
			slices.SortFunc(near, compare)
		}
		for i, index := range near {
			if i == 0 || compare(near[i-1], index) != 0 {
				r.entries = append(r.entries, pages.Entry{Rank: pages.Rank{Hash: l.hashes[index]}, Key: l.key(int(index))})
			}
			r.numbers[index] = uint32(len(r.entries) - 1)
		}
	}
}

// gather puts the rows of each key side by side. firsts has, for each reader, what
// enlist returned for its list.
func (r *roster) gather(fields []arrow.Field, chunks []*chunk, partition int, firsts []int) error {
	r.places = r.places[:0]
	for _, c := range chunks {
		slots, numbers := c.slots[c.starts[partition]:c.starts[partition+1]], r.numbers[firsts[c.worker]:]
		r.places = mem.Extend(r.places, len(slots))
		places := r.places[len(r.places)-len(slots):]
		for row, s := range slots {
			places[row] = numbers[s>>partitionBits]
		}
	}
	if len(r.places) > math.MaxInt32 {
		return errTooLarge
	}
	r.router.Route(r.places, len(r.entries))
	order := r.places[:0]
	r.starts = append(r.starts[:0], 0)
	for key := range r.entries {
		order = append(order, r.router.Rows(key)...)
		r.starts = append(r.starts, len(order))
	}

	n := len(fields)
	r.builders, r.sorted, r.views = mem.ExtendTo(r.builders, n), mem.ExtendTo(r.sorted, n), mem.ExtendTo(r.views, n)
	r.vectors = r.vectors[:0]
	for i, field := range fields {
		b := &r.builders[i]
		b.Reset(field.Type)
		for _, c := range chunks {
			if from, to := int(c.starts[partition]), int(c.starts[partition+1]); from < to {
				if err := b.Append(r.views[i].Slice(c.vectors[i], from, to-from)); err != nil {
					return err
				}
			}
		}
		r.vectors = append(r.vectors, r.sorted[i].Take(b.Vector(), order))
	}
	return nil
}

func (r *roster) hasRows(key int) bool { return r.starts[key] < r.starts[key+1] }

// rows returns those of one key, until the next call.
func (r *roster) rows(key int) *vector.Batch {
	b := &r.batch
	b.Len, b.Columns = r.starts[key+1]-r.starts[key], b.Columns[:0]
	for i, v := range r.vectors {
		b.Columns = append(b.Columns, r.views[i].Slice(v, r.starts[key], b.Len))
	}
	return b
}
