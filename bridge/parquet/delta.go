package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// A block of differences has one least value, and each of its miniblocks one width.
const (
	miniblocks      = 4
	miniblockValues = 128
	blockValues     = miniblocks * miniblockValues
)

// isDense reports whether values ascend, as times and ids often do, by so little that their
// differences are sure to take less room.
func isDense(values []int64) bool {
	return uint64(values[len(values)-1]-values[0]) < 1<<52 && slices.IsSorted(values)
}

// appendDeltas appends one or more values in the encoding DELTA_BINARY_PACKED.
func appendDeltas(dst []byte, values []int64) []byte {
	block := new([blockValues]int64)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, blockValues), miniblocks)
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(len(values))), values[0])
	for ; len(values) > 1; values = values[min(blockValues, len(values)):] {
		deltas := block[:min(blockValues, len(values)-1)]
		kernel.Subtract(deltas, values[1:][:len(deltas)], values[:len(deltas)])
		least, _ := kernel.MinMax(deltas)
		kernel.Subtract(deltas, deltas, []int64{least})
		clear(block[len(deltas):])
		dst = binary.AppendVarint(dst, least)
		widths := len(dst)
		dst = append(dst, make([]byte, miniblocks)...)
		for i := 0; i*miniblockValues < len(deltas); i++ {
			mini := block[i*miniblockValues:][:miniblockValues]
			_, greatest := kernel.MinMax(mem.Cast[uint64](mini))
			width, start := bits.Len64(greatest), len(dst)
			dst[widths+i] = byte(width)
			dst = mem.ExtendTo(dst, start+miniblockValues/8*width+bitpack.PaddingInt64)
			bitpack.Pack(dst[start:], mini, uint(width))
			dst = dst[:start+miniblockValues/8*width]
		}
	}
	return dst
}
