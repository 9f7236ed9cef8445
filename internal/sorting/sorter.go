package sorting

import (
	"bytes"
	"cmp"
	"math"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Sorter orders the flat rows that one goroutine has in hand. What it returns is valid
// until its next call. The zero Sorter is ready for use.
type Sorter struct {
	keys            keyColumns
	sorter          sorter
	everyRow, words []uint64
	rises, falls    vector.Bitmap
}

// Order lists the rows of a batch in order. Ties keep theirs.
func (s *Sorter) Order(keys []Key, batch *vector.Batch) []uint32 {
	return s.sorter.order(s.keys.of(keys, batch.Columns), batch.Len, batch.Len)
}

// Reorder is Order in place, for an ascending list of some rows.
func (s *Sorter) Reorder(rows []uint32, keys []Key, batch *vector.Batch) {
	r := &s.sorter
	r.keyColumns = s.keys.of(keys, batch.Columns)
	r.items, r.scratch = mem.Resize(r.items, len(rows)), mem.Resize(r.scratch, len(rows))
	kernel.Convert(r.items, rows)
	r.sort(r.items, r.scratch, firstPosition, len(rows))
	kernel.Convert(rows, r.items)
}

// Prefixes returns a word for each row of a key. A row with a smaller word comes first,
// and equal words tell nothing.
func (s *Sorter) Prefixes(key Key, v *vector.Vector) []uint64 {
	for row := len(s.everyRow); row < v.Len; row++ {
		s.everyRow = append(s.everyRow, uint64(row))
	}
	s.words = mem.Resize(s.words, v.Len)
	alone := keyColumns{[]Key{key}, []*vector.Vector{v}}
	alone.load(s.words, s.everyRow[:v.Len], keyPosition{})
	if v.Valid != nil {
		null := math.MaxUint64 * kernel.Bit(!key.NullsFirst)
		for row, word := range s.words {
			s.words[row] = null ^ (null^word)&-kernel.Bit(v.Valid.Get(row))
		}
	}
	return s.words
}

// Split takes rows that are in order by the keys so far, with a bit in starts for each that
// differs from the row before. It adds those that differ in one more key, or reports that
// they are not in its order. It leaves the first row's bit alone.
func (s *Sorter) Split(starts vector.Bitmap, key Key, v *vector.Vector) (inOrder bool) {
	if v.Kind == vector.Bytes || v.Kind == vector.Int128 || v.Valid != nil {
		return splitByComparing(starts, key, v)
	}
	if v.Kind == vector.Int64 {
		return splitNumbers(s, starts, vector.Values[int64](v), key.Descending)
	}
	return splitNumbers(s, starts, s.Prefixes(key, v), false)
}

func splitNumbers[T int64 | uint64](s *Sorter, starts vector.Bitmap, values []T, descending bool) (inOrder bool) {
	first, second := values[:len(values)-1], values[1:]
	if descending {
		first, second = second, first
	}
	s.rises, s.falls = s.rises.Resize(len(first)), s.falls.Resize(len(first))
	kernel.Less(s.rises, first, second)
	kernel.Less(s.falls, second, first)
	var rose, fell uint64 // at the end of the word before, since each bit is of the row after it
	for w := range starts {
		var rises, falls uint64
		if w < len(s.rises) {
			rises, falls = s.rises[w], s.falls[w]
		}
		if (falls<<1|fell)&^starts[w] != 0 {
			return false
		}
		starts[w] |= rises<<1 | rose
		rose, fell = rises>>63, falls>>63
	}
	return true
}

func splitByComparing(starts vector.Bitmap, key Key, v *vector.Vector) (inOrder bool) {
	for row := 1; row < v.Len; row++ {
		if starts.Get(row) {
			continue
		}
		if order := key.Compare(v, row-1, v, row); order > 0 {
			return false
		} else if order < 0 {
			starts.Set(row)
		}
	}
	return true
}

// Compare orders row i of a and row j of b, which are flat and of one type.
func (k Key) Compare(a *vector.Vector, i int, b *vector.Vector, j int) (order int) {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return cmp.Compare(kernel.Bit(aNull != k.NullsFirst), kernel.Bit(bNull != k.NullsFirst))
	}
	switch a.Kind {
	case vector.Bytes:
		order = bytes.Compare(a.Bytes(i), b.Bytes(j))
	case vector.Int64:
		order = cmp.Compare(vector.Values[int64](a)[i], vector.Values[int64](b)[j])
	default:
		ascending := []Key{{}}
		left, right := keyColumns{ascending, []*vector.Vector{a}}, keyColumns{ascending, []*vector.Vector{b}}
		order = left.compare(uint32(i), &right, uint32(j))
	}
	if k.Descending {
		return -order
	}
	return order
}
