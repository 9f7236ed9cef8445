package parquet

import (
	"bytes"
	"math"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// maxBound keeps long strings out of the footer.
const maxBound = 256

// bounds are the least and the greatest value of a chunk, plainly encoded, or nil
// before the first.
type bounds struct {
	least, greatest []byte
	decimals        [2]decimal128.Num // the same, if they are long decimals
	hasNaN          bool              // which readers disagree about, so then there are no bounds
}

func (b *bounds) encoded() (least, greatest []byte) {
	if b.hasNaN || max(len(b.least), len(b.greatest)) > maxBound {
		return nil, nil
	}
	return b.least, b.greatest
}

func (b *bounds) add(v *vector.Vector) {
	switch v.Kind {
	case vector.Bool:
		trues := v.Bits().Count()
		widen(b, []uint8{uint8(kernel.Bit(trues == v.Len)), uint8(kernel.Bit(trues > 0))})
	case vector.Int32:
		widen(b, vector.Values[int32](v))
	case vector.Int64:
		widen(b, vector.Values[int64](v))
	case vector.Uint32:
		widen(b, vector.Values[uint32](v))
	case vector.Uint64:
		widen(b, vector.Values[uint64](v))
	case vector.Float32:
		widen(b, vector.Values[float32](v))
	case vector.Float64:
		widen(b, vector.Values[float64](v))
	case vector.Int128:
		if !interval.Is(v.Type) { // which the format gives no order
			b.addDecimals(vector.Values[decimal128.Num](v))
		}
	default:
		for row := range v.Len {
			b.addString(v.Bytes(row))
		}
	}
}

func widen[T kernel.Number](b *bounds, values []T) {
	least, greatest := kernel.MinMax(values)
	if b.least != nil {
		least, greatest = min(least, mem.Cast[T](b.least)[0]), max(greatest, mem.Cast[T](b.greatest)[0])
	}
	if least == 0 { // the format asks floats to cover both zeros
		least = T(math.Copysign(0, -1))
	}
	b.least, b.greatest, b.hasNaN = mem.Cast[byte]([]T{least}), mem.Cast[byte]([]T{greatest + 0}), greatest != greatest
}

func (b *bounds) addString(value []byte) {
	switch {
	case b.least == nil:
		b.least, b.greatest = append([]byte{}, value...), append([]byte{}, value...)
	case bytes.Compare(value, b.least) < 0:
		b.least = append(b.least[:0], value...)
	case bytes.Compare(value, b.greatest) > 0:
		b.greatest = append(b.greatest[:0], value...)
	}
}

func (b *bounds) addDecimals(values []decimal128.Num) {
	least, greatest := values[0], values[0]
	if b.least != nil {
		least, greatest = b.decimals[0], b.decimals[1]
	}
	for _, n := range values {
		least, greatest = decimal128.Min(least, n), decimal128.Max(greatest, n)
	}
	b.decimals, b.least, b.greatest = [2]decimal128.Num{least, greatest}, appendDecimal(nil, least), appendDecimal(nil, greatest)
}
