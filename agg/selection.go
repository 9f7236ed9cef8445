package agg

import (
	"math/rand/v2"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A rankPair asks for two values among the rows [from, to), whose ranks are equal or adjacent.
type rankPair struct {
	from, to   uint32
	rank, next int
}

// selectRanks returns the values that each pair asks for.
func selectRanks(items *vector.Vector, pairs []rankPair) (values, nexts *vector.Vector) {
	switch items.Kind {
	case vector.Int32:
		return selectNumbers[int32](items, pairs)
	case vector.Int64:
		return selectNumbers[int64](items, pairs)
	case vector.Float32:
		return selectNumbers[float32](items, pairs)
	case vector.Float64:
		return selectNumbers[float64](items, pairs)
	}
	r := ranker{ranking: ranking{{}}}
	r.take([]*vector.Vector{items})
	rows, nextRows := make([]uint32, len(pairs)), make([]uint32, len(pairs))
	for i, pair := range pairs {
		order := r.sort(pair.from, pair.to)
		rows[i], nextRows[i] = order[pair.rank], order[pair.next]
	}
	return new(vector.Buffer).Take(items, rows), new(vector.Buffer).Take(items, nextRows)
}

func selectNumbers[T number](items *vector.Vector, pairs []rankPair) (values, nexts *vector.Vector) {
	values, nexts = new(vector.Buffer).Flat(items.Type, len(pairs)), new(vector.Buffer).Flat(items.Type, len(pairs))
	var s selector[T]
	all, out, nextOut := vector.Values[T](items), vector.Values[T](values), vector.Values[T](nexts)
	for i, pair := range pairs {
		rank := min(pair.rank, pair.next)
		var two [2]T
		two[0], two[1] = s.find(all[pair.from:pair.to], rank)
		out[i], nextOut[i] = two[pair.rank-rank], two[pair.next-rank]
	}
	return values, nexts
}

// A selector is quickselect with the kernels of a filter. Each round compares the values with
// a pivot, and copies the side that has the rank.
type selector[T number] struct {
	below vector.Bitmap
	sides [2][]T
}

// find returns the value of a rank, and that of the next if there is one. NaN is the greatest.
func (s *selector[T]) find(values []T, rank int) (value, next T) {
	const few = 8
	least, _ := kernel.MinMax(values)
	if least != least {
		return least, least
	}
	for round := 0; len(values) > few; round++ {
		pivot := choosePivot(values, rank)
		s.below = s.below.Resize(len(values))
		kernel.InRange(s.below, values, least, pivot)
		count := s.below.Count()
		if count == len(values) { // so split off those that equal it
			kernel.InRange(s.below, values, pivot, pivot)
			s.below.Not(s.below, len(values))
			count = s.below.Count()
			if rank >= count {
				return pivot, pivot
			}
		} else if pivot != pivot {
			kernel.Equal(s.below, values, values)
			count = s.below.Count()
			if rank >= count {
				return pivot, pivot
			}
		}
		if rank+1 == count {
			_, value = kernel.MinMax(s.keep(round, values, count))
			s.below.Not(s.below, len(values))
			next, _ = kernel.MinMax(s.keep(round, values, len(values)-count))
			return value, next
		}
		if rank >= count {
			s.below.Not(s.below, len(values))
			rank, count = rank-count, len(values)-count
		}
		values = s.keep(round, values, count)
	}
	var sorted [few]T
	insertionSort(sorted[:copy(sorted[:], values)])
	return sorted[rank], sorted[min(rank+1, len(values)-1)]
}

// keep copies the marked values.
func (s *selector[T]) keep(round int, values []T, count int) []T {
	side := &s.sides[round%2]
	*side = mem.Resize(*side, count)
	kernel.Compact(*side, values, s.below)
	return *side
}

// choosePivot takes one of three random values, on the side of the rank.
func choosePivot[T number](values []T, rank int) T {
	var sample [3]T
	for i := range sample {
		sample[i] = values[rand.IntN(len(values))]
	}
	insertionSort(sample[:])
	return sample[rank*len(sample)/len(values)]
}

func insertionSort[T number](values []T) {
	for i, value := range values {
		for ; i > 0 && (value < values[i-1] || values[i-1] != values[i-1]); i-- {
			values[i] = values[i-1]
		}
		values[i] = value
	}
}
