// Package stable encodes and hashes keys in the same way in every process and
// release. Users store what comes of it, so nothing here may change. The comment of
// agg.StableHash gives the encoding.
package stable

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/minio/highwayhash"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

var secret = []byte("sluice stable key hash version 1")

// Sum returns the 64-bit HighwayHash of data.
func Sum(data []byte) uint64 { return highwayhash.Sum64(data, secret) }

// Hash sets dst[i] to the Sum of the encoding of row i of keys.
func Hash(dst []uint64, keys []*vector.Vector) {
	var encoded []byte
	for row := range dst {
		encoded = AppendKey(encoded[:0], keys, row)
		dst[row] = Sum(encoded)
	}
}

// AppendKey appends the encoding of one row of keys, which are not nested. Two rows
// of the same types have one encoding just if they fall into one group.
func AppendKey(dst []byte, keys []*vector.Vector, row int) []byte {
	for _, v := range keys {
		switch {
		case v.IsNull(row):
			dst = append(dst, 0)
		case v.Dict != nil:
			dst = appendValue(dst, &v.Dict.Values, int(v.Codes[row]))
		default:
			dst = appendValue(dst, v, row)
		}
	}
	return dst
}

func appendValue(dst []byte, v *vector.Vector, row int) []byte {
	var integer decimal128.Num
	switch v.Kind {
	case vector.Bytes:
		value := v.Bytes(row)
		return append(binary.LittleEndian.AppendUint32(append(dst, 3), uint32(len(value))), value...)
	case vector.Float32:
		return appendFloat(dst, float64(vector.Values[float32](v)[row]))
	case vector.Float64:
		return appendFloat(dst, vector.Values[float64](v)[row])
	case vector.Bool:
		integer = decimal128.FromU64(kernel.Bit(v.Bits().Get(row)))
	case vector.Int128:
		integer = vector.Values[decimal128.Num](v)[row]
	case vector.Int8, vector.Int16, vector.Int32, vector.Int64:
		word, spare := load(v, row)
		integer = decimal128.FromI64(int64(word) >> spare)
	default:
		word, spare := load(v, row)
		integer = decimal128.FromU64(word >> spare)
	}
	dst = binary.LittleEndian.AppendUint64(append(slices.Grow(dst, 17), 1), integer.LowBits())
	return binary.LittleEndian.AppendUint64(dst, uint64(integer.HighBits()))
}

// load returns an integer in the high bits of a word, and the number of the others.
func load(v *vector.Vector, row int) (word uint64, spare int) {
	width := v.Kind.Width()
	spare = 64 - 8*width
	return kernel.LoadWord(v.Data, row*width) << spare, spare
}

func appendFloat(dst []byte, x float64) []byte {
	bits := math.Float64bits(x + 0) // -0 + 0 is 0
	if x != x {
		bits = 0x7ff8000000000000
	}
	return binary.LittleEndian.AppendUint64(append(dst, 2), bits)
}
