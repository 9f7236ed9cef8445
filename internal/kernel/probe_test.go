package kernel

import (
	"fmt"
	"slices"
	"testing"
)

// A search is some keys, of which many repeat or differ in one word, and an empty
// table with few free slots to spare for them.
type search struct {
	Table
	keys, hashes []uint64
	rows         []uint32
	want         []uint32 // the keys' numbers, by first appearance
}

func newSearch(c *trial, width int, hashMask uint64) *search {
	s := &search{keys: noise[uint64](c, c.n*width), hashes: noise[uint64](c, c.n), rows: noise[uint32](c, c.n)}
	numbers := map[string]uint32{}
	for row := range c.n {
		key := s.keys[row*width:][:width]
		copy(key, s.keys[c.IntN(row+1)*width:])
		key[c.IntN(width)] += c.Uint64N(2)
		if _, known := numbers[string(bytesOf(key))]; !known {
			numbers[string(bytesOf(key))] = uint32(len(numbers))
		}
		s.rows[row], s.want = uint32(row), append(s.want, numbers[string(bytesOf(key))])
	}
	Hash(s.hashes, s.keys, width, c.Uint64())
	for row := range s.hashes {
		s.hashes[row] &= hashMask
	}
	buckets := 1
	for buckets*bucketSlots <= len(numbers) {
		buckets *= 2
	}
	s.Table = Table{Buckets: guarded(c, make([]Bucket, buckets)), Keys: noise[uint64](c, c.n*width)[:0], Width: width}
	return s
}

func forSearches(t *testing.T, body func(c *trial, s *search)) {
	forLengths(t, func(c *trial) {
		hashMask := ^uint64(0)
		if c.n < 200 && c.atEnd {
			hashMask = 1<<56 | 1 // two buckets and two tags
		}
		body(c, newSearch(c, 1+c.n%7, hashMask))
	})
}

func TestInsert(t *testing.T) {
	forSearches(t, func(c *trial, s *search) {
		got := noise[uint32](c, c.n)
		s.Insert(got, s.rows, s.hashes, s.keys)
		same(c, got, s.want)
		for row, id := range got {
			same(c, s.Keys[int(id)*s.Width:][:s.Width], s.keys[row*s.Width:][:s.Width])
		}
		s.Keys = slices.Grow(s.Keys, s.Width)
		panics(c, func() { s.Insert(got, []uint32{uint32(c.n)}, s.hashes, s.keys) })
	})
}

func TestProbe(t *testing.T) {
	forSearches(t, func(c *trial, s *search) {
		got, want := noise[uint32](c, c.n), make([]uint32, c.n)
		s.Insert(got, s.rows[:c.n/2], s.hashes, s.keys)
		for row, hash := range s.hashes {
			b := &s.Buckets[hash%uint64(len(s.Buckets))]
			if slot := slices.Index(bytesOf([]uint64{b.tags})[:bucketSlots], byte(hash>>56)); slot >= 0 {
				want[row] = b.ids[slot]
			}
		}
		s.Probe(got, s.hashes)
		same(c, got, want)
	})
}

func TestMismatches(t *testing.T) {
	forSearches(t, func(c *trial, s *search) {
		ids, got := noise[uint32](c, c.n), noise[uint32](c, c.n)
		s.Insert(ids, s.rows, s.hashes, s.keys)
		var want []uint32
		for row := range ids {
			ids[row] -= min(ids[row], c.Uint32N(2))
			if ids[row] != s.want[row] {
				want = append(want, uint32(row))
			}
		}
		same(c, s.Mismatches(got, ids, s.keys), want)
		if c.n > 0 {
			ids[c.IntN(c.n)] = uint32(len(s.Keys) / s.Width)
			panics(c, func() { s.Mismatches(got, ids, s.keys) })
		}
	})
}

func BenchmarkTable(b *testing.B) {
	for _, width := range []int{1, 2, 5} {
		step := func(name string, call func(s *search, ids, dst []uint32)) {
			benchmark(b, fmt.Sprintf("step=%s/words=%d", name, width), func(c *trial) func() {
				s, ids, dst := newSearch(c, width, ^uint64(0)), noise[uint32](c, c.n), noise[uint32](c, c.n)
				s.Buckets = make([]Bucket, 2*len(s.Buckets))
				s.Insert(ids, s.rows, s.hashes, s.keys)
				return func() { call(s, ids, dst) }
			})
		}
		step("probe", func(s *search, ids, _ []uint32) { s.Probe(ids, s.hashes) })
		step("compare", func(s *search, ids, dst []uint32) { s.Mismatches(dst, ids, s.keys) })
		step("insert", func(s *search, ids, _ []uint32) {
			s.Keys = s.Keys[:0]
			clear(s.Buckets)
			s.Insert(ids, s.rows, s.hashes, s.keys)
		})
	}
}

func BenchmarkPrefetch(b *testing.B) {
	benchmark(b, "64MB", func(c *trial) func() {
		array, indexes := make([]float64, 8<<20), make([]uint32, c.n)
		return func() {
			for i := range indexes {
				indexes[i] = c.Uint32() % uint32(len(array))
			}
			Prefetch(array, indexes, 1)
			for i, index := range indexes {
				array[index] = max(array[index], float64(i))
			}
		}
	})
}
