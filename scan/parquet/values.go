package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/vector"
)

// A valueDecoder turns the values of a whole page into a vector of the leaf's
// stored type, which for plain values is a view of the page.
type valueDecoder struct {
	meter    *budget.Meter
	buffer   vector.Buffer
	plain    []byte // values that had to be rewritten
	prefixed prefixedStrings
	deltas   []uint64

	spacing      evenSpacing // of starts and ends
	starts, ends []uint32
}

func (d *valueDecoder) decode(l *leaf, encoding format.Encoding, data []byte, n int) (*vector.Vector, error) {
	if err := checkCount(l, n); err != nil {
		return nil, err
	}
	isInteger := l.physical == format.Int32 || l.physical == format.Int64
	if err := d.meter.Hold(d, decodedSize(l, encoding, n), "the decoded page"); err != nil {
		return nil, err
	}
	switch {
	case l.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		return d.booleans(l, encoding, data, n)
	case encoding == format.Plain && l.physical == format.ByteArray:
		return d.plainArrays(l, data, n)
	case encoding == format.Plain:
		return d.fixed(l, data, n)
	case encoding == format.ByteStreamSplit && l.width > 0:
		return d.splitStreams(l, data, n)
	case encoding == format.DeltaBinaryPacked && isInteger:
		return d.deltaIntegers(l, data, n)
	case encoding == format.DeltaLengthByteArray && l.physical == format.ByteArray:
		return d.deltaLengthArrays(l, data, n)
	case isPrefixed(l, encoding):
		return d.prefixedArrays(l, data, n)
	default:
		return nil, fmt.Errorf("the encoding %s (%d) is not supported for %s values", encoding, encoding, l.physical)
	}
}

func checkCount(l *leaf, n int) error {
	if l.physical != format.Boolean && n > maxPageSize/max(l.width, 4) {
		return fmt.Errorf("its %d values exceed the limit of %d bytes", n, maxPageSize)
	}
	return nil
}

func isPrefixed(l *leaf, encoding format.Encoding) bool {
	return encoding == format.DeltaByteArray && (l.physical == format.ByteArray || l.physical == format.FixedLenByteArray)
}

// decodedSize returns what n values take beside their page, but for any text.
func decodedSize(l *leaf, encoding format.Encoding, n int) int {
	switch {
	case l.physical == format.Boolean:
		return n / 8
	case encoding == format.ByteStreamSplit || encoding == format.DeltaBinaryPacked:
		return n * l.width
	case vector.KindOf(l.stored) == vector.Bytes:
		return n * valueSize
	default:
		return 0
	}
}

func (d *valueDecoder) booleans(l *leaf, encoding format.Encoding, data []byte, n int) (*vector.Vector, error) {
	if encoding == format.Plain {
		if n > len(data)*8 {
			return nil, errShort
		}
		v := d.buffer.Flat(l.stored, n)
		clear(v.Data)
		v.Bits().Put(0, data, 0, n)
		return v, nil
	}
	data, _, err := cutSized(data)
	if err != nil {
		return nil, err
	}
	runs, v := hybrid{data: data, width: 1}, d.buffer.Flat(l.stored, n)
	return v, runs.readBits(v.Bits(), n)
}

func (d *valueDecoder) fixed(l *leaf, data []byte, n int) (*vector.Vector, error) {
	if n*l.width > len(data) {
		return nil, errShort
	}
	if vector.KindOf(l.stored) != vector.Bytes {
		return d.buffer.View(l.stored, n, data[:n*l.width]), nil
	}
	return d.evenly(l, data, n, evenSpacing{step: l.width}), nil
}

// plainArrays finds the strings, each of which follows its four-byte length.
func (d *valueDecoder) plainArrays(l *leaf, data []byte, n int) (*vector.Vector, error) {
	if n*4 > len(data) {
		return nil, errShort
	}
	if step := evenStep(data, n); step > 0 {
		return d.evenly(l, data, n, evenSpacing{step: step, gap: 4}), nil
	}
	v := d.buffer.Spans(l.stored, n, data)
	starts, ends := v.Starts, v.Ends[:len(v.Starts)]
	at, i := 0, 0
	for i < n && at+4 <= len(data) {
		const block = 128
		before := at
		for end := min(i+block, len(starts)); i < end && at+4 <= len(data); i++ {
			starts[i] = uint32(at + 4)
			at += 4 + int(binary.LittleEndian.Uint32(data[at:at+4]))
			ends[i] = uint32(at)
		}
		if size := at - before; size > block*cacheLine && at+size <= len(data) {
			touch(data[at : at+size])
		}
	}
	if i < n || at > len(data) {
		return nil, errShort
	}
	return v, nil
}

const cacheLine = 64

// touch loads data into the cache with many misses in flight. Going from each long string's
// length to the next would wait for one at a time.
//
//go:noinline
func touch(data []byte) (sum byte) {
	for at := 0; at < len(data); at += cacheLine {
		sum += data[at]
	}
	return sum
}

// evenStep returns the distance from each string to the next if all n have one length,
// and else 0. Finding other strings is slower, since each length says where the next lies.
func evenStep(data []byte, n int) int {
	if n == 0 {
		return 0
	}
	step := 4 + int(binary.LittleEndian.Uint32(data))
	if step > len(data)/n {
		return 0
	}
	if !kernel.RepeatsEvery(data[:n*step], step) {
		return 0
	}
	return step
}

// evenSpacing has a string in every step bytes, after a gap.
type evenSpacing struct{ step, gap int }

// evenly returns n strings of one length, whose places page after page can share.
func (d *valueDecoder) evenly(l *leaf, data []byte, n int, spacing evenSpacing) *vector.Vector {
	if spacing != d.spacing || n > len(d.starts) {
		d.spacing, d.starts, d.ends = spacing, mem.Resize(d.starts, n), mem.Resize(d.ends, n)
		for i := range d.starts {
			d.starts[i], d.ends[i] = uint32(i*spacing.step+spacing.gap), uint32((i+1)*spacing.step)
		}
	}
	v := d.buffer.Spans(l.stored, 0, data)
	v.Len, v.Starts, v.Ends = n, d.starts[:n], d.ends[:n]
	return v
}

// splitStreams rejoins values whose first bytes, second bytes and so on are each
// stored together.
func (d *valueDecoder) splitStreams(l *leaf, data []byte, n int) (*vector.Vector, error) {
	if n*l.width != len(data) {
		return nil, fmt.Errorf("it has %d bytes for %d values of %d bytes", len(data), n, l.width)
	}
	d.plain = mem.Resize(d.plain, len(data))
	plain, width := d.plain, l.width
	b := 0
	for ; b+4 <= width; b += 4 {
		s0, s1, s2, s3 := data[b*n:][:n], data[(b+1)*n:][:n], data[(b+2)*n:][:n], data[(b+3)*n:][:n]
		for i, at := 0, b; i < len(s0); i, at = i+1, at+width {
			word := uint32(s0[i]) | uint32(s1[i])<<8 | uint32(s2[i])<<16 | uint32(s3[i])<<24
			binary.LittleEndian.PutUint32(plain[at:at+4], word)
		}
	}
	for ; b < width; b++ {
		for i, part := range data[b*n:][:n] {
			plain[i*width+b] = part
		}
	}
	return d.fixed(l, plain, n)
}
