package parquet

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// maxBound keeps long strings out of the footer.
const maxBound = 256

// bounds are the least and the greatest of some values, plainly encoded, or nil if there
// are none. Their bytes never change.
type bounds struct {
	least, greatest []byte
	less            func(a, b []byte) bool
	hasNaN          bool // which readers disagree about, so then there are no bounds
}

// A bounder finds bounds, in memory that it reuses.
type bounder struct {
	words  []uint64
	starts []uint32
}

func (b *bounder) boundsOf(v *vector.Vector) bounds {
	switch v.Kind {
	case vector.Bool:
		trues := v.Bits().Count()
		return ofNumbers([]uint8{uint8(kernel.Bit(trues == v.Len)), uint8(kernel.Bit(trues > 0))})
	case vector.Int32:
		return ofNumbers(vector.Values[int32](v))
	case vector.Int64:
		return ofNumbers(vector.Values[int64](v))
	case vector.Uint32:
		return ofNumbers(vector.Values[uint32](v))
	case vector.Uint64:
		return ofNumbers(vector.Values[uint64](v))
	case vector.Float32:
		return ofNumbers(vector.Values[float32](v))
	case vector.Float64:
		return ofNumbers(vector.Values[float64](v))
	case vector.Int128:
		if interval.Is(v.Type) { // which the format gives no order
			return bounds{}
		}
		return ofDecimals(vector.Values[decimal128.Num](v))
	default:
		return b.ofStrings(v)
	}
}

func ofNumbers[T kernel.Number](values []T) bounds {
	least, greatest := kernel.MinMax(values)
	if least == 0 { // the format asks floats to cover both zeros
		least = T(math.Copysign(0, -1))
	}
	less := func(a, b []byte) bool { return mem.Cast[T](a)[0] < mem.Cast[T](b)[0] }
	return bounds{mem.Cast[byte]([]T{least}), mem.Cast[byte]([]T{greatest + 0}), less, greatest != greatest}
}

func ofDecimals(values []decimal128.Num) bounds {
	least, greatest := values[0], values[0]
	for _, n := range values {
		least, greatest = decimal128.Min(least, n), decimal128.Max(greatest, n)
	}
	less := func(a, b []byte) bool { return int8(a[0]) < int8(b[0]) || a[0] == b[0] && bytes.Compare(a, b) < 0 }
	return bounds{least: appendDecimal(nil, least), greatest: appendDecimal(nil, greatest), less: less}
}

// firstDifference sets b.words to the first eight bytes of each string after those that all share,
// and returns the least and the greatest.
func (b *bounder) firstDifference(v *vector.Vector) (low, high uint64) {
	b.words, b.starts = mem.Resize(b.words, v.Len), append(b.starts[:0], v.Starts...)
	for depth := 0; ; depth += 8 {
		kernel.Prefixes(b.words, v.Data, b.starts, v.Ends)
		low, high = kernel.MinMax(b.words)
		if mayEnd := byte(low) == 0; low != high || mayEnd || depth == maxBound {
			return low, high
		}
		kernel.Add(b.starts, b.starts, []uint32{8})
	}
}

func (b *bounder) ofStrings(v *vector.Vector) bounds {
	least, greatest := v.Bytes(0), v.Bytes(0)
	low, high := b.firstDifference(v)
	for row, word := range b.words {
		if word == low && bytes.Compare(v.Bytes(row), least) < 0 {
			least = v.Bytes(row)
		} else if word == high && bytes.Compare(v.Bytes(row), greatest) > 0 {
			greatest = v.Bytes(row)
		}
	}
	// One byte past the limit is enough to show that a bound is too long.
	keep := func(value []byte) []byte { return append([]byte{}, value[:min(len(value), maxBound+1)]...) }
	return bounds{least: keep(least), greatest: keep(greatest), less: func(a, b []byte) bool { return bytes.Compare(a, b) < 0 }}
}

func (b *bounds) widen(other bounds) {
	if other.least == nil {
		return
	}
	if b.least == nil || other.less(other.least, b.least) {
		b.least = other.least
	}
	if b.greatest == nil || other.less(b.greatest, other.greatest) {
		b.greatest = other.greatest
	}
	b.hasNaN = b.hasNaN || other.hasNaN
}

// exact returns nil for bounds that are not to be written.
func (b *bounds) exact() (least, greatest []byte) {
	if b.hasNaN || max(len(b.least), len(b.greatest)) > maxBound {
		return nil, nil
	}
	return b.least, b.greatest
}

// shortened returns short strings that enclose the bounds, or nil. They are UTF-8 if those are.
func (b *bounds) shortened() (least, greatest []byte) {
	cut := func(value []byte) []byte {
		end := min(len(value), maxBound/4)
		for end > 0 && end < len(value) && !utf8.RuneStart(value[end]) {
			end--
		}
		return value[:end]
	}
	for rest := cut(b.greatest); len(rest) > 0; {
		last, size := utf8.DecodeLastRune(rest)
		rest = rest[:len(rest)-size]
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return cut(b.least), utf8.AppendRune(slices.Clip(rest), last+1)
		}
	}
	return nil, nil
}
