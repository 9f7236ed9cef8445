package ipc

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

var (
	errShort   = errors.New("a buffer or an array is too short for its rows")
	errOffsets = errors.New("the offsets of its strings are damaged")
)

// A decoder builds the arrays of one column.
type decoder struct {
	*record
	position
	longest, bytes int // the most rows of an array, and the size of all buffers
}

// array decodes the next array, which must have at least so many rows.
func (d *decoder) array(f *field, atLeast int64) (*array.Data, error) {
	rows, nulls := d.nodes[2*d.node], d.nodes[2*d.node+1]
	if rows < atLeast || rows > maxRows || nulls > rows {
		return nil, errShort
	}
	n := int(rows)
	buffers, err := d.buffersOf(f)
	if err == nil && f.form == views {
		err = d.holdViews(buffers)
	}
	if err == nil && f.form != bare && n > 0 {
		buffers, err = f.check(buffers, n, nulls != 0 && f.form < sparseUnion && (nulls > 0 || buffers[0] != nil))
	}
	if err == nil && n > 0 && f.foreign != nil && f.foreign.HasText {
		buffers, err = f.spell(buffers, n)
	}
	d.longest = max(d.longest, n)
	if err != nil {
		return nil, err
	}
	children := make([]arrow.ArrayData, len(f.children))
	for i, child := range f.children {
		if children[i], err = d.array(child, f.childRows(rows)); err != nil {
			return nil, err
		}
	}
	if n == 0 { // its buffers may be missing
		return array.MakeArrayOfNull(memory.NewGoAllocator(), f.Type, 0).Data().(*array.Data), nil
	}
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, buffer := range buffers {
		if len(buffer) > 0 {
			wrapped[i] = memory.NewBufferBytes(buffer)
		}
	}
	nulls = array.UnknownNullCount
	if wrapped[0] == nil {
		nulls = 0
	}
	if f.form != coded {
		return array.NewData(f.Type, n, wrapped, children, int(nulls), 0), nil
	}
	entries := d.dictionaries[f.dictionary]
	if entries == nil {
		return nil, errors.New("its dictionary is missing")
	}
	return array.NewDataWithDictionary(f.Type, n, wrapped, int(nulls), 0, entries.Data().(*array.Data)), nil
}

// buffersOf reads the next array's own. The first is always for validity.
func (d *decoder) buffersOf(f *field) (buffers [][]byte, err error) {
	from := d.position.buffer
	d.position = d.afterOwn(d.position, f)
	if f.form == bare || f.form >= sparseUnion && !d.message.hasUnionValidity {
		buffers = append(buffers, nil)
	}
	for i := from; i < d.position.buffer; i++ {
		data, err := d.record.buffer(i)
		if err != nil {
			return nil, err
		}
		buffers, d.bytes = append(buffers, data), d.bytes+len(data)
	}
	return buffers, nil
}

func (f *field) childRows(rows int64) int64 {
	if t, ok := f.Type.(*arrow.FixedSizeListType); ok {
		return rows * int64(t.Len())
	}
	if f.form == parent || f.form == sparseUnion {
		return rows
	}
	return 0 // what refers to them is checked when it becomes a vector
}

// check returns the buffers of n rows in the form that the field's type has in memory.
func (f *field) check(buffers [][]byte, n int, hasNulls bool) ([][]byte, error) {
	needed := [3]int{}
	switch f.form {
	case fixed, coded, views:
		needed[1] = n * f.width
	case bits:
		needed[1] = (n + 7) / 8
	case spans, list:
		needed[1] = (n + 1) * f.width
	case listView:
		needed[1], needed[2] = n*f.width, n*f.width
	case sparseUnion, denseUnion:
		needed[1], needed[2] = n, n*f.width
	}
	if hasNulls {
		needed[0] = (n + 7) / 8
	} else {
		buffers[0] = nil
	}
	for i, size := range needed {
		if size > 0 && len(buffers[i]) < size {
			return nil, errShort
		} else if size > 0 {
			buffers[i] = buffers[i][:size:size]
		}
	}
	switch {
	case f.form == views:
		return gatherViews(buffers, n)
	case f.form == spans && f.width == 4: // longer offsets are checked as they are narrowed
		offsets := mem.Cast[int32](buffers[1])
		if offsets[0] < 0 || int(offsets[n]) > len(buffers[2]) || !slices.IsSorted(offsets) {
			return nil, errOffsets
		}
	case f.Type.ID() == arrow.DECIMAL128 && f.width != 16:
		buffers[1] = resizeDecimals(buffers[1], f.width)
	case f.inMicros && f.form == fixed:
		buffers[1] = f.cutNanoseconds(buffers[1])
	}
	return buffers, nil
}

// A view is a length, and then a short string, or a prefix, a buffer and an offset.
const (
	viewSize     = 16
	inlineLength = 12
)

// holdViews allows the copy that is made of strings in views, many of which may be of the same bytes.
func (d *decoder) holdViews(buffers [][]byte) error {
	size := 0
	for view := range slices.Chunk(buffers[1], viewSize) {
		if len(view) == viewSize {
			size += 4 + int(binary.LittleEndian.Uint32(view))
		}
	}
	// Those of NULLs may be anything, and past the limit there is another error.
	return d.meter.Hold(&d.nodes[2*d.node-2], min(size, math.MaxInt32), wholeRecord)
}

// gatherViews turns views into offsets and bytes.
func gatherViews(buffers [][]byte, n int) ([][]byte, error) {
	valid, all, stores := buffers[0], buffers[1], buffers[2:]
	text := func(row int) ([]byte, bool) {
		view := all[row*viewSize:][:viewSize]
		size := uint64(binary.LittleEndian.Uint32(view))
		if valid != nil && valid[row/8]>>(row%8)&1 == 0 {
			return nil, true
		} else if size <= inlineLength {
			return view[4 : 4+size], true
		}
		store, at := binary.LittleEndian.Uint32(view[8:]), uint64(binary.LittleEndian.Uint32(view[12:]))
		if uint64(store) >= uint64(len(stores)) || at+size > uint64(len(stores[store])) {
			return nil, false
		}
		return stores[store][at : at+size], true
	}
	offsets, size := make([]uint32, n+1), 0
	for row := range n {
		value, ok := text(row)
		size += len(value)
		if !ok {
			return nil, errOffsets
		} else if size > math.MaxInt32 {
			return nil, vector.ErrTooLarge
		}
		offsets[row+1] = uint32(size)
	}
	data := make([]byte, size)
	for row := range n {
		value, _ := text(row)
		copy(data[offsets[row]:], value)
	}
	return [][]byte{valid, mem.Cast[byte](offsets), data}, nil
}

// resizeDecimals gives values that have at most 38 digits 16 bytes each.
func resizeDecimals(values []byte, width int) []byte {
	resized := make([]byte, 0, len(values)/width*16)
	for value := range slices.Chunk(values, width) {
		resized = append(resized, value[:min(width, 16)]...)
		for range 16 - width {
			resized = append(resized, byte(int8(value[width-1])>>7))
		}
	}
	return resized
}
