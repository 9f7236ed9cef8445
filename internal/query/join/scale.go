package join

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const signBit = 1 << 63

// A scale turns the values of a bound into words, so that the build row's is the greater where
// the bound holds. Values too wide for a word go by their rank among the build side's.
type scale struct {
	flip   uint64
	ranked *vector.Vector // the build side's values, if they are that wide
	order  []uint32       // its rows, by value
}

type scaleMemory struct {
	flat     vector.Buffer
	integers []int64
}

func newScale(build *vector.Vector, bound Bound) *scale {
	s := &scale{flip: -kernel.Bit(!bound.Above)}
	if build.Kind != vector.Bytes && build.Kind != vector.Int128 {
		return s
	}
	if build.Dict != nil {
		build = &build.Dict.Values
	}
	s.ranked, s.order = build, make([]uint32, build.Len)
	for row := range s.order {
		s.order[row] = uint32(row)
	}
	slices.SortFunc(s.order, func(a, b uint32) int { return compareWide(build, int(a), build, int(b)) })
	return s
}

func compareWide(a *vector.Vector, i int, b *vector.Vector, j int) int {
	if a.Kind == vector.Bytes {
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	}
	return vector.Values[decimal128.Num](a)[i].Cmp(vector.Values[decimal128.Num](b)[j])
}

// words returns a word for each row of v, in dst's memory.
func (s *scale) words(dst []uint64, v *vector.Vector, memory *scaleMemory) []uint64 {
	dst, v = mem.Resize(dst, v.Len), memory.flat.Flatten(v)
	switch v.Kind {
	case vector.Bool:
		for row := range dst {
			dst[row] = kernel.Bit(v.Bits().Get(row)) ^ s.flip
		}
	case vector.Float32:
		floatWords(dst, vector.Values[float32](v), s.flip)
	case vector.Float64:
		floatWords(dst, vector.Values[float64](v), s.flip)
	case vector.Bytes, vector.Int128:
		for row := range dst {
			rank, equal := slices.BinarySearchFunc(s.order, row, func(own uint32, row int) int { return compareWide(s.ranked, int(own), v, row) })
			dst[row] = (2*uint64(rank) + kernel.Bit(equal)) ^ s.flip
		}
	default:
		flip := s.flip ^ signBit*kernel.Bit(v.Kind != vector.Uint64)
		for row, value := range batches.Widen(&memory.integers, v) {
			dst[row] = uint64(value) ^ flip
		}
	}
	return dst
}

// floatWords puts NaN last, and -0 with 0.
func floatWords[T kernel.Float](dst []uint64, values []T, flip uint64) {
	for row, value := range values {
		word := math.Float64bits(float64(value + 0))
		if value != value {
			word = signBit - 1
		}
		dst[row] = word ^ (uint64(int64(word)>>63) | signBit) ^ flip
	}
}
