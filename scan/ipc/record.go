package ipc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/flat"
)

// The codecs of buffers.
const (
	uncompressed = iota - 1
	lz4Codec
	zstdCodec
)

// A record is the arrays of one message.
type record struct {
	message      message
	columns      []*field
	dictionaries map[int64]arrow.Array
	rows         int
	codec        int64

	nodes    []int64    // a length and a count of NULLs for each array
	buffers  []int64    // an offset in the body and a length for each
	variadic []int64    // for each array of views, its buffers of bytes
	starts   []position // by column

	meter  *budget.Meter
	memory [][]byte // by buffer
	packed []byte
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

// A position is the next of a record's nodes, buffers and variadic counts.
type position struct{ node, buffer, variadic int }

func (r *record) parse(m message, batch flat.Table, columns []*field) error {
	r.message, r.columns, r.codec = m, columns, uncompressed
	rows := batch.Int(0, 8)
	r.nodes, r.buffers = batch.Ints(r.nodes[:0], 1, 2), batch.Ints(r.buffers[:0], 2, 2)
	r.variadic = batch.Ints(r.variadic[:0], 4, 1)
	if batch.Place(3) != 0 {
		r.codec = batch.Table(3).Int(0, 1)
		if r.codec != lz4Codec && r.codec != zstdCodec {
			return fmt.Errorf("the compression %d is unknown", r.codec)
		}
	}
	if rows > maxRows {
		return fmt.Errorf("its %d rows are more than the limit of %d", rows, maxRows)
	}
	var next position
	r.rows, r.starts = int(rows), r.starts[:0]
	for _, column := range columns {
		r.starts = append(r.starts, next)
		if 2*next.node >= len(r.nodes) || r.nodes[2*next.node] != rows {
			return errDamaged
		}
		next = r.after(next, column)
	}
	if batch.Failed() || rows < 0 || next != (position{len(r.nodes) / 2, len(r.buffers) / 2, len(r.variadic)}) {
		return errDamaged
	}
	r.memory = append(r.memory, make([][]byte, max(next.buffer-len(r.memory), 0))...)
	return nil
}

// after returns the position after a field's arrays.
func (r *record) after(p position, f *field) position {
	p = r.afterOwn(p, f)
	for _, child := range f.children {
		p = r.after(p, child)
	}
	return p
}

func (r *record) afterOwn(p position, f *field) position {
	p.node, p.buffer = p.node+1, p.buffer+bufferCounts[f.form]
	if f.form >= sparseUnion && r.message.hasUnionValidity {
		p.buffer++
	}
	if f.form == views {
		if p.variadic < len(r.variadic) {
			p.buffer += int(min(uint64(r.variadic[p.variadic]), maxMetadata))
		}
		p.variadic++
	}
	return p
}

// column returns an array whose buffers are long enough, and whose strings lie in them.
func (r *record) column(index int) (_ arrow.Array, err error) {
	defer contain(&err)
	d := decoder{record: r, position: r.starts[index]}
	data, err := d.array(r.columns[index], 0)
	if err != nil {
		return nil, err
	}
	if d.longest > maxUnbacked && d.longest/8 > d.bytes {
		return nil, fmt.Errorf("%d values that take no room are more than the limit of %d", d.longest, maxUnbacked)
	}
	return array.MakeFromData(data), nil
}

// buffer returns the content of one.
func (r *record) buffer(index int) (data []byte, err error) {
	m, offset, size := &r.message, r.buffers[2*index], r.buffers[2*index+1]
	switch {
	case size == 0:
		return nil, nil
	case offset < 0 || size < 0 || size > m.size-offset:
		return nil, errors.New("a buffer lies outside its record")
	case size > maxBuffer:
		return nil, tooLong(size)
	case m.file == nil:
		data = m.body[offset : offset+size : offset+size]
	default:
		into := &r.memory[index]
		if r.codec != uncompressed {
			into = &r.packed
		}
		if err := r.meter.Resize(into, int(size), wholeRecord); err != nil {
			return nil, err
		}
		data, err = *into, scan.ReadAt(m.file, *into, m.offset+offset)
	}
	if err != nil || r.codec == uncompressed {
		return data, err
	}
	into := &r.memory[index]
	if r.meter.IsTight() { // which bounds the size, so the memory need not grow by steps
		err = r.meter.Resize(into, plainSize(data), wholeRecord)
	} else {
		err = r.meter.Hold(into, plainSize(data), wholeRecord)
	}
	if err != nil {
		return nil, err
	}
	if data, err = r.decompress((*into)[:0], data); err == nil {
		*into = data
	}
	return data, err
}

// plainSize returns what a compressed buffer that starts with these bytes says that it holds,
// or 0 if it is stored as it is or is damaged.
func plainSize(packed []byte) int {
	if len(packed) < 8 || binary.LittleEndian.Uint64(packed) > maxBuffer {
		return 0
	}
	return int(binary.LittleEndian.Uint64(packed))
}

// size returns the bytes of all buffers. It looks into compressed ones only if asked to.
func (r *record) size(closely bool) int64 {
	m := &r.message
	total := m.size
	if r.codec == uncompressed || !closely {
		return total
	}
	var head [8]byte
	for i := 0; i < len(r.buffers); i += 2 {
		switch offset := r.buffers[i]; {
		case r.buffers[i+1] < 8 || offset < 0 || offset > m.size-8:
		case m.file == nil:
			total += int64(plainSize(m.body[offset:]))
		case scan.ReadAt(m.file, head[:], m.offset+offset) == nil:
			total += int64(plainSize(head[:]))
		}
	}
	return total
}

func tooLong(size int64) error {
	return fmt.Errorf("a buffer's %d bytes are more than the limit of 2 GiB", size)
}

func (r *record) decompress(dst, packed []byte) (_ []byte, err error) {
	if len(packed) < 8 {
		return nil, errors.New("a compressed buffer lacks its length")
	}
	size, packed := int64(binary.LittleEndian.Uint64(packed)), packed[8:]
	switch {
	case size == uncompressed:
		return append(dst, packed...), nil
	case size < 0 || size > maxBuffer:
		return nil, tooLong(size)
	case size == 0:
		return dst, nil
	}
	plain, err := r.decompressor(bytes.NewReader(packed))
	if err == nil {
		dst, err = appendFrom(dst, plain, size)
	}
	if err == nil { // on to the end, where the checksum is
		if n, end := plain.Read(make([]byte, 1)); n > 0 || !errors.Is(end, io.EOF) {
			err = cmp.Or(end, errors.New("it is longer than it says"))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("a compressed buffer is damaged: %w", err)
	}
	return dst, nil
}

func (r *record) decompressor(packed io.Reader) (_ io.Reader, err error) {
	if r.codec == lz4Codec {
		if r.lz4 == nil {
			r.lz4 = lz4.NewReader(nil)
		}
		r.lz4.Reset(packed)
		return r.lz4, nil
	}
	if r.zstd == nil { // which, with a concurrency of one, needs no closing
		const maxWindow = 128 << 20
		if r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
			return nil, err
		}
	}
	return r.zstd, r.zstd.Reset(packed)
}
