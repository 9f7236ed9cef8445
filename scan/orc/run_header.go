package orc

import (
	"encoding/binary"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/internal/kernel"
)

// The forms of run.
const (
	sequenceRun = iota // base, base+step, and so on
	varintRun
	directRun  // packed values
	patchedRun // base plus packed values, some with more high bits in a list of patches
	deltaRun   // base, base+step, then packed distances in the direction of step
)

type runHeader struct {
	form           int
	count          int
	size, bodySize int // in bytes; that of varints is known once they are decoded
	width          int // of packed values, in bits
	base, step     int64

	patches, patchWidth, entryWidth int // an entry is a gap and then a patch
}

func (h *runHeader) parseFirst(data []byte, signed bool) error {
	control := int(int8(data[0]))
	if control < 0 {
		h.form, h.count, h.size = varintRun, -control, 1
		return nil
	}
	if len(data) < 2 {
		return errShortStream
	}
	h.count, h.step, h.size = control+minRepeat, int64(int8(data[1])), 2
	return h.takeVarint(&h.base, data, signed)
}

// packedWidths maps the codes in headers to bits.
var packedWidths = [32]uint8{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

func packedSize(count, width int) int { return (count*width + 7) / 8 }

func (h *runHeader) parseSecond(data []byte, signed bool) (err error) {
	const shortRepeat, direct, patchedBase = 0, 1, 2
	head := bits.ReverseBytes64(kernel.LoadWord(data, 0))
	widthCode := head >> 57 & 31
	h.count, h.width, h.size = int(head>>48&511)+1, int(packedWidths[widthCode]), 2
	switch head >> 62 {
	case shortRepeat:
		h.count, h.size = int(head>>56&7)+minRepeat, int(head>>59&7)+2
		h.base = int64(bigEndian(data, 1, h.size-1))
		if signed {
			h.base = protowire.DecodeZigZag(uint64(h.base))
		}
	case direct:
		h.form, h.bodySize = directRun, packedSize(h.count, h.width)
	case patchedBase:
		err = h.parsePatched(data, head)
	default:
		err = h.parseDelta(data, signed, widthCode == 0)
	}
	if h.size > len(data) {
		return errShortStream
	}
	return err
}

func (h *runHeader) parsePatched(data []byte, head uint64) error {
	baseSize, gapWidth := int(head>>45&7)+1, int(head>>37&7)+1
	h.form, h.size = patchedRun, 4+baseSize
	h.patchWidth, h.patches = int(packedWidths[head>>40&31]), int(head>>32&31)
	base, sign := bigEndian(data, 4, baseSize), uint64(1)<<(8*baseSize-1)
	h.base = int64(base &^ sign)
	if base&sign != 0 {
		h.base = -h.base
	}
	for _, width := range packedWidths {
		h.entryWidth = int(width)
		if h.entryWidth >= gapWidth+h.patchWidth {
			h.bodySize = packedSize(h.count, h.width) + packedSize(h.patches, h.entryWidth)
			return nil
		}
	}
	return errBadRun
}

func (h *runHeader) parseDelta(data []byte, signed, fixedStep bool) error {
	if len(data) < h.size || !fixedStep && h.count < 2 {
		return errBadRun
	}
	if !fixedStep {
		h.form, h.bodySize = deltaRun, packedSize(h.count-2, h.width)
	}
	if err := h.takeVarint(&h.base, data, signed); err != nil {
		return err
	}
	return h.takeVarint(&h.step, data, true)
}

// takeVarint extends the header by a varint.
func (h *runHeader) takeVarint(dst *int64, data []byte, signed bool) error {
	value, size := varint(data[h.size:], signed)
	if size <= 0 {
		return errBadRun
	}
	*dst, h.size = value, h.size+size
	return nil
}

// patch adds the high bits that the list of patches holds.
func (h *runHeader) patch(values []int64, list []byte) error {
	var entries [32]int64
	unpack(entries[:], h.patches, list, h.entryWidth, false)
	at := uint64(0)
	for _, entry := range entries[:h.patches] {
		at += uint64(entry) >> h.patchWidth
		if at >= uint64(len(values)) {
			return errBadRun
		}
		values[at] |= entry & (1<<h.patchWidth - 1) << h.width
	}
	return nil
}

// accumulate turns the distances from values[2] on into values.
func (h *runHeader) accumulate(values []int64) {
	sum, direction := h.base+h.step, h.step>>63|1
	values[0], values[1] = h.base, sum
	for i := 2; i < len(values); i++ {
		sum += values[i] * direction
		values[i] = sum
	}
}

// bigEndian returns size bytes from data[at] on, with zeros past the end.
func bigEndian(data []byte, at, size int) uint64 {
	return bits.ReverseBytes64(kernel.LoadWord(data, at)) >> (64 - 8*size)
}

// varint also returns its size, which is not positive if it is malformed.
func varint(data []byte, signed bool) (value int64, size int) {
	if signed {
		return binary.Varint(data)
	}
	unsigned, size := binary.Uvarint(data)
	return int64(unsigned), size
}
