package expr

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A matcher sets the bit of each value of a flat vector that is in some set.
type matcher func(dst vector.Bitmap, v *vector.Vector, scratch *scratch)

// A span is the points from start up to, but not including, end.
type span struct{ start, end point }

func (s span) last() decimal.Int { return s.end.number.Minus(one) }

// fewSpans is how many passes of a range test take as long as one of hashing.
const fewSpans = 12

// newMatcher picks the fastest test for a set that lies within its type.
func newMatcher(set *valueSet, t arrow.DataType) matcher {
	if set.holdsAt(len(set.edges)) {
		// The complement has an upper end, and so leaves out NaN, which no range holds.
		match := newMatcher(set.complement(), t)
		return func(dst vector.Bitmap, v *vector.Vector, scratch *scratch) {
			match(dst, v, scratch)
			dst.Not(dst, v.Len)
		}
	}
	edges := set.edges
	if set.below {
		edges = append([]point{leastPoint(t)}, edges...)
	}
	spans, f, single := make([]span, len(edges)/2), familyOf(t), true
	for i := range spans {
		spans[i] = span{edges[2*i], edges[2*i+1]}
		single = single && spans[i].start.next(f) == spans[i].end
	}
	kind := vector.KindOf(t)
	switch {
	case len(spans) == 0:
		return func(dst vector.Bitmap, _ *vector.Vector, _ *scratch) { clear(dst) }
	case kind == vector.Bool:
		return func(dst vector.Bitmap, v *vector.Vector, _ *scratch) { dst.Not(v.Bits(), v.Len) } // only FALSE is left
	case f == texts && single:
		return textMatcher(spans)
	case f == texts && len(spans) <= 2:
		return textRangeMatcher(set)
	case f == texts:
	case len(spans) <= fewSpans:
		return kernelsOf[kind].matchSpans(spans)
	case f != floats && kind != vector.Int128:
		if members := newWordSet(spans); members != nil {
			return members.match
		}
	case single:
		members := make(map[decimal.Int]bool, len(spans))
		for _, s := range spans {
			members[s.start.number] = true
		}
		return rowMatcher(func(p point) bool { return members[p.number] })
	}
	return rowMatcher(set.contains)
}

// spanMatcher joins a range test for each span. ends gives its inclusive ends.
func spanMatcher[T any](spans []span, ends func(span) (T, T), inRange func([]uint64, []T, T, T)) matcher {
	ranges := make([][2]T, len(spans))
	for i, s := range spans {
		ranges[i][0], ranges[i][1] = ends(s)
	}
	return func(dst vector.Bitmap, v *vector.Vector, scratch *scratch) {
		values := valuesOf[T](v)
		inRange(dst, values, ranges[0][0], ranges[0][1])
		for _, r := range ranges[1:] {
			scratch.bits = scratch.bits.Resize(v.Len)
			inRange(scratch.bits, values, r[0], r[1])
			dst.Or(dst, scratch.bits)
		}
	}
}

func matchIntegers[T kernel.Integer](spans []span) matcher {
	return spanMatcher(spans, func(s span) (T, T) { return T(s.start.number.Lo), T(s.last().Lo) }, kernel.InRange[T])
}

func matchFloats[T kernel.Float](spans []span) matcher {
	return spanMatcher(spans, func(s span) (T, T) {
		return roundUp[T](floatOfRank(s.start.number)), -roundUp[T](-floatOfRank(s.last()))
	}, kernel.InRange[T])
}

// roundUp returns the least T that is not below f.
func roundUp[T kernel.Float](f float64) T {
	if float64(T(f)) < f {
		return T(math.Nextafter32(float32(f), float32(math.Inf(1))))
	}
	return T(f)
}

func matchLongDecimals(spans []span) matcher {
	return spanMatcher(spans, func(s span) (lo, hi decimal.Int) { return s.start.number, s.last() },
		func(dst []uint64, values []decimal.Int, lo, hi decimal.Int) {
			for w := range dst {
				var word uint64
				for i, v := range values[w*64 : min(w*64+64, len(values))] {
					word |= (kernel.Bit(v.Less(lo)) | kernel.Bit(hi.Less(v)) ^ 1) << (i & 63)
				}
				dst[w] = word
			}
		})
}

// rowMatcher is the general way, for many ranges.
func rowMatcher(contains func(point) bool) matcher {
	return func(dst vector.Bitmap, v *vector.Vector, _ *scratch) {
		pointAt := kernelsOf[v.Kind].pointAt
		fillBits(dst, v.Len, func(row int) bool { return contains(pointAt(v, row)) })
	}
}

// A wordSet is a hash set of integers with linear probing. A free slot holds a
// word that is no member.
type wordSet struct {
	slots      []uint64
	free, seed uint64
	shift      int
}

// newWordSet returns nil if the spans hold too many integers to list.
func newWordSet(spans []span) *wordSet {
	const slotsPerMember = 4 // few probes go on, so their branch predicts well
	size := 0.0
	for _, s := range spans {
		size += s.end.number.Minus(s.start.number).Float64()
	}
	if size > float64(max(16*len(spans), 1<<16)) {
		return nil
	}
	slotBits := max(bits.Len(uint(size)*slotsPerMember), 12)
	set := &wordSet{make([]uint64, 1<<slotBits), spans[0].end.number.Lo, rand.Uint64(), 64 - slotBits}
	kernel.Fill(set.slots, set.free)
	for _, s := range spans {
		for word := s.start.number.Lo; word != s.end.number.Lo; word++ {
			set.slots[set.find(word)] = word
		}
	}
	return set
}

// find returns the slot that holds word, or else the free one where it belongs.
func (s *wordSet) find(word uint64) uint64 {
	const spread = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(word^s.seed, spread)
	slot := (hi ^ lo) * spread >> (s.shift & 63)
	for min(s.slots[slot]^word, s.slots[slot]^s.free) != 0 {
		slot = (slot + 1) & uint64(len(s.slots)-1)
	}
	return slot
}

func (s *wordSet) match(dst vector.Bitmap, v *vector.Vector, scratch *scratch) {
	words := mem.Cast[int64](v.Data)
	if v.Kind.Width() < 8 {
		scratch.words = mem.Resize(scratch.words, v.Len)
		words = mem.Cast[int64](scratch.words)
		kernelsOf[v.Kind].convert(scratch.view.View(bigint, v.Len, mem.Cast[byte](words)), v)
	}
	for w := range dst {
		var found uint64
		for i, word := range words[w*64 : min(w*64+64, v.Len)] {
			found |= kernel.Bit(s.slots[s.find(uint64(word))] != s.free) << (i & 63)
		}
		dst[w] = found
	}
}
