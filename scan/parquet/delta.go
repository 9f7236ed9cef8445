package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

var errDelta = errors.New("its delta encoding is malformed")

// maxDeltaBlock bounds the values in a block of deltas. Writers use 128 to 2,048.
const maxDeltaBlock = 1 << 20

func (d *valueDecoder) deltaIntegers(l *leaf, data []byte, n int) (v *vector.Vector, err error) {
	v = d.buffer.Flat(l.stored, n)
	if l.width == 4 {
		_, err = decodeDeltas(vector.Values[uint32](v), data, &d.deltas)
	} else {
		_, err = decodeDeltas(vector.Values[uint64](v), data, &d.deltas)
	}
	return v, err
}

// deltaLengthArrays reads all lengths, which are followed by all strings.
func (d *valueDecoder) deltaLengthArrays(l *leaf, data []byte, n int) (*vector.Vector, error) {
	v, offsets := d.buffer.Offsets(l.stored, n, nil)
	var err error
	if v.Data, err = decodeDeltas(v.Ends, data, &d.deltas); err != nil {
		return nil, err
	}
	offsets[0] = 0
	end := 0
	for i, length := range v.Ends {
		end += int(length)
		v.Ends[i] = uint32(end)
	}
	if end > len(v.Data) {
		return nil, errShort
	}
	return v, nil
}

// prefixedArrays reads all the strings of a page that each share a prefix with the one before.
func (d *valueDecoder) prefixedArrays(l *leaf, data []byte, n int) (*vector.Vector, error) {
	if err := d.openPrefixed(l, data, n); err != nil {
		return nil, err
	}
	return d.readPrefixed(l, n)
}

// prefixedStrings are those still to come of a page in DELTA_BYTE_ARRAY. A small page can
// stand for a great deal of text, so they are spelled out only as they are read.
type prefixedStrings struct {
	lengths            [2][]uint32
	prefixes, suffixes []uint32
	data               []byte // the suffixes
	last               []byte // the string before
	longest            int
}

func (d *valueDecoder) openPrefixed(l *leaf, data []byte, n int) (err error) {
	s := &d.prefixed
	if err := checkCount(l, n); err != nil {
		return err
	}
	if err := d.meter.Hold(s, n*valueSize, "the decoded page"); err != nil {
		return err
	}
	for i := range s.lengths {
		s.lengths[i] = mem.Resize(s.lengths[i], n)
		if data, err = decodeDeltas(s.lengths[i], data, &d.deltas); err != nil {
			return err
		}
	}
	s.prefixes, s.suffixes, s.data = s.lengths[0], s.lengths[1], data
	previous, fresh, longest := 0, 0, 0
	for i, prefix := range s.prefixes {
		length := int(prefix) + int(s.suffixes[i])
		fresh += int(s.suffixes[i])
		if int(prefix) > previous || fresh > len(data) || l.width != 0 && length != l.width {
			return errDelta
		}
		previous, longest = length, max(longest, length)
	}
	s.longest = longest
	return d.meter.Resize(&s.last, longest, "a string")
}

func (s *prefixedStrings) skip(n int) {
	for i, prefix := range s.prefixes[:n] {
		s.data = s.data[copy(s.last[prefix:], s.data[:s.suffixes[i]]):]
	}
	s.prefixes, s.suffixes = s.prefixes[n:], s.suffixes[n:]
}

func (d *valueDecoder) readPrefixed(l *leaf, n int) (*vector.Vector, error) {
	s := &d.prefixed
	v, offsets := d.buffer.Offsets(l.stored, n, nil)
	offsets[0] = 0
	size := 0
	for i, prefix := range s.prefixes[:n] {
		size += int(prefix) + int(s.suffixes[i])
		v.Ends[i] = uint32(size)
	}
	if size > maxPageSize {
		return nil, fmt.Errorf("its strings have %d bytes, and the limit is %d", size, maxPageSize)
	}
	if err := d.meter.Resize(&d.plain, size, "the text of the page"); err != nil {
		return nil, err
	}
	v.Data = d.plain
	previous, data := s.last, s.data
	for i, start := range v.Starts {
		value, prefix := v.Data[start:v.Ends[i]], s.prefixes[i]
		copy(value[:prefix], previous)
		data = data[copy(value[prefix:], data):]
		previous = value
	}
	copy(s.last, previous)
	s.prefixes, s.suffixes, s.data = s.prefixes[n:], s.suffixes[n:], data
	return v, nil
}

// decodeDeltas fills dst from DELTA_BINARY_PACKED data and returns what follows
// it. After a header come blocks, each with its least delta and the bit widths of
// its miniblocks, which hold the deltas' excess over that. All arithmetic wraps.
func decodeDeltas[T uint32 | uint64](dst []T, data []byte, scratch *[]uint64) (rest []byte, err error) {
	in := varints{data: data}
	blockSize, miniblocks, count, value := in.unsigned(), in.unsigned(), in.unsigned(), T(in.signed())
	if in.failed || blockSize == 0 || blockSize > maxDeltaBlock || miniblocks == 0 || miniblocks > blockSize ||
		blockSize%(miniblocks*8) != 0 || count != uint64(len(dst)) {
		return nil, errDelta
	}
	if len(dst) > 0 {
		dst[0], dst = value, dst[1:]
	}
	size := int(blockSize / miniblocks)
	*scratch = mem.Resize(*scratch, size)
	for len(dst) > 0 {
		least := T(in.signed())
		if in.failed || int(miniblocks) > len(in.data) {
			return nil, errShort
		}
		widths := in.data[:miniblocks]
		in.data = in.data[miniblocks:]
		for i := 0; i < len(widths) && len(dst) > 0; i++ {
			width, run := int(widths[i]), dst[:min(size, len(dst))]
			switch {
			case width > 64:
				return nil, errDelta
			case len(run)*width > len(in.data)*8:
				return nil, errShort
			case width <= 32:
				excess := mem.Cast[uint32](*scratch)[:len(run)]
				kernel.Unpack32(excess, in.data, width)
				value = accumulate(run, excess, value, least)
			default:
				excess := (*scratch)[:len(run)]
				kernel.Unpack64(excess, in.data, width)
				value = accumulate(run, excess, value, least)
			}
			dst, in.data = dst[len(run):], in.data[min(size/8*width, len(in.data)):]
		}
	}
	return in.data, nil
}

func accumulate[T, E uint32 | uint64](dst []T, excess []E, value, least T) T {
	dst = dst[:len(excess)]
	for i, e := range excess {
		value += least + T(e)
		dst[i] = value
	}
	return value
}

// varints reads variable-length integers, and remembers whether any was cut short.
type varints struct {
	data   []byte
	failed bool
}

func (r *varints) unsigned() uint64 {
	value, size := binary.Uvarint(r.data)
	r.data, r.failed = r.data[max(size, 0):], r.failed || size <= 0
	return value
}

func (r *varints) signed() int64 {
	zigzag := r.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}
