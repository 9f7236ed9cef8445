package parquet

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// asStored gives numbers the width and the unit that they have in the file.
func asStored(b *vector.Buffer, v *vector.Vector, physical meta.Type) *vector.Vector {
	switch width := v.Kind.Width(); {
	case inSeconds(v.Type) && width == 4:
		return inMilliseconds[int32](b.Flat(v.Type, v.Len), v)
	case inSeconds(v.Type):
		return inMilliseconds[int64](b.Flat(v.Type, v.Len), v)
	case physical == meta.Int32 && width != 4:
		out := b.Flat(arrow.PrimitiveTypes.Int32, v.Len)
		for row, values := 0, vector.Values[int32](out); row < len(values); row++ {
			values[row] = int32(value.Stored(v, row))
		}
		return out
	default:
		return v
	}
}

func inMilliseconds[T int32 | int64](out, v *vector.Vector) *vector.Vector {
	kernel.Multiply(vector.Values[T](out), vector.Values[T](v), []T{1000})
	return out
}

func appendPlain(dst []byte, v *vector.Vector, physical meta.Type) []byte {
	switch v.Kind {
	case vector.Bool:
		return append(dst, v.Data[:(v.Len+7)/8]...)
	case vector.Int128:
		appendOne := appendDecimal
		if interval.Is(v.Type) {
			appendOne = appendInterval
		}
		for _, n := range vector.Values[decimal128.Num](v) {
			dst = appendOne(dst, n)
		}
	case vector.Bytes:
		for row := range v.Len {
			if physical == meta.ByteArray {
				dst = binary.LittleEndian.AppendUint32(dst, v.Ends[row]-v.Starts[row])
			}
			dst = append(dst, v.Bytes(row)...)
		}
	default:
		return append(dst, v.Data...)
	}
	return dst
}

func appendDecimal(dst []byte, n decimal128.Num) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(n.HighBits())), n.LowBits())
}

// intervalParts leaves no more milliseconds than 32 bits can count.
func intervalParts(bits decimal128.Num) interval.Parts {
	return interval.Unpack(bits).Within(math.MaxUint32 * 1000)
}

func appendInterval(dst []byte, bits decimal128.Num) []byte {
	p := intervalParts(bits)
	for _, count := range [...]int64{p.Months, p.Days, p.Micros / 1000} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(count))
	}
	return dst
}
