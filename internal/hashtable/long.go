package hashtable

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A heap holds the long strings of one key column. Their lengths are in the keys.
type heap struct {
	text   []byte
	starts []uint32 // by group; 0 until a string is stored
}

func (h *heap) reset() { h.text, h.starts = append(h.text[:0], 0), h.starts[:0] }

func (h *heap) isEmpty() bool { return len(h.text) == 1 }

func (t *Table) hasLongStrings() bool {
	return slices.ContainsFunc(t.heaps, func(h heap) bool { return !h.isEmpty() })
}

// A longCheck pairs a key column that has long strings with its heap.
type longCheck struct {
	*heap
	strings *vector.Vector
	high    []uint64 // the keys, from the word on that has the strings' lengths
}

// settleLongStrings finishes what matching words began: it stores the long
// strings of new groups, and checks that the other rows really equal theirs.
func (t *Table) settleLongStrings(ids []uint32, k *Keys) error {
	t.checks = t.checks[:0]
	for i, strings := range k.long {
		if f := &t.layout.fields[i]; strings != nil && f.hashed {
			t.checks = append(t.checks, longCheck{&t.heaps[i], strings, k.words[f.word+1:]})
		}
	}
	t.extendHeaps()
	for from := 0; from < len(ids) && len(t.checks) > 0; from += stepRows {
		if some := ids[from:min(from+stepRows, len(ids))]; !t.settle(from, some) {
			for i := range some {
				for !t.settle(from+i, some[i:i+1]) {
					some[i] = t.resalt(k, from+i)
				}
			}
		}
	}
	for _, check := range t.checks {
		if len(check.text) > math.MaxInt32 {
			return vector.ErrTooLarge
		}
	}
	return nil
}

func (t *Table) extendHeaps() {
	for _, check := range t.checks {
		check.starts = mem.ExtendTo(check.starts, t.Len())
	}
}

// settle takes the rows from from on, and reports whether all are in their own groups.
func (t *Table) settle(from int, ids []uint32) (same bool) {
	same = true
	for _, check := range t.checks {
		places, starts, ends := t.missed[:len(ids)], check.strings.Starts[from:], check.strings.Ends[from:]
		kernel.Gather(places, check.starts, ids)
		t.scratch = mem.Resize(t.scratch, 2*len(ids))
		unstored, lengths, n := t.scratch[:len(ids)], t.scratch[len(ids):], 0
		for i, place := range places {
			high := check.high[(from+i)*t.index.Width]
			isLong := uint32(kernel.Bit(high >= longMark))
			lengths[i], unstored[n] = uint32(high)&-isLong, uint32(i)
			n += int(isLong & uint32(kernel.Bit(place == 0)))
		}
		kernel.Prefetch(check.text, places, 1)
		kernel.Prefetch(check.text[min(48, len(check.text)):], places, 1)
		if 4*n > len(ids) { // as in a merge, whose strings are far away too
			kernel.Prefetch(check.strings.Data, starts[:len(ids)], 1)
			kernel.Prefetch(check.strings.Data[min(48, len(check.strings.Data)):], starts[:len(ids)], 1)
		}
		for _, i := range unstored[:n] {
			places[i] = check.store(ids[i], check.strings.Data[starts[i]:ends[i]])
		}
		same = kernel.SpansEqual(check.text[:cap(check.text)], check.strings.Data, places, starts, lengths) && same
	}
	return same
}

// store returns where a group's string is, which is value if it has none yet.
func (h *heap) store(id uint32, value []byte) uint32 {
	if h.starts[id] == 0 {
		h.starts[id], h.text = uint32(len(h.text)), mem.Extend(h.text, len(value))
		copy(h.text[h.starts[id]:], value)
	}
	return h.starts[id]
}

// resalt finds another group for a row whose hash has collided.
func (t *Table) resalt(k *Keys, row int) uint32 {
	defer t.extendHeaps()
	width := t.index.Width
	key, id := k.words[row*width:][:width], []uint32{uint32(t.Len())}
	if t.appending {
		t.index.Keys = append(t.index.Keys, key...)
		return id[0]
	}
	for _, check := range t.checks {
		if check.high[row*width] >= longMark {
			check.high[row*width] += saltUnit
		}
	}
	t.reserve(1)
	t.search(id, key)
	return id[0]
}

// attachLongStrings completes keys whose words were copied out of the table.
// pick does for each group's place in the heap what was done for its words.
func (t *Table) attachLongStrings(k *Keys, pick func(dst, starts []uint32)) {
	for i := range t.heaps {
		h, f := &t.heaps[i], &t.layout.fields[i]
		if h.isEmpty() {
			continue
		}
		h.starts = mem.ExtendTo(h.starts, t.Len())
		long := k.spans[i].Spans(f.typ, k.Len, h.text)
		pick(long.Starts, h.starts)
		for row, start := range long.Starts {
			long.Ends[row] = start
			if high := &k.words[row*t.index.Width+f.word+1]; *high >= longMark {
				*high &^= saltMask
				long.Ends[row] += uint32(*high)
			}
		}
		k.long[i] = long
	}
}
