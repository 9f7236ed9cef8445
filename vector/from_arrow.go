package vector

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/x448/float16"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// FromArrow returns a vector over the memory of a, which must outlive it. Values
// and the offsets of strings are shared, also those of a sliced array. Bitmaps are
// shared if they fill whole words and are copied otherwise. The offsets of lists,
// short decimals, intervals, half-precision floats, dictionary indexes of other than 32 bits
// and the types that [ValueType] replaces are converted.
func FromArrow(a arrow.Array) (*Vector, error) {
	t := ValueType(a.DataType())
	if KindOf(t) == Unsupported {
		return nil, fmt.Errorf("columns of type %s are not supported", t)
	}
	return fromArrow(a, t)
}

func fromArrow(a arrow.Array, t arrow.DataType) (*Vector, error) {
	if a.Len() == 0 || a.DataType().ID() == arrow.NULL { // an empty array may lack its buffers
		return new(Buffer).Nulls(t, a.Len()), nil
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return fromDictionary(a, t)
	case array.ExtensionArray:
		return fromArrow(a.Storage(), t)
	}
	v := &Vector{Type: t, Kind: KindOf(t), Len: a.Len()}
	if v.Kind != Union && a.NullN() > 0 {
		v.Valid = bitmapOf(a.NullBitmapBytes(), a.Data().Offset(), v.Len)
	}
	if v.Kind.Nested() {
		return v, v.fillNested(a)
	}
	return v, v.fillFlat(a)
}

func (v *Vector) fillFlat(a arrow.Array) error {
	t, n, offset := a.DataType(), a.Len(), a.Data().Offset()
	data := bufferOf(a, 1)
	switch width := v.Kind.Width(); t.ID() {
	case arrow.BOOL:
		v.Data = bitmapOf(data, offset, n).Bytes()
	case arrow.STRING, arrow.BINARY:
		offsets := mem.Cast[uint32](data)[offset : offset+n+1]
		v.Data, v.Starts, v.Ends = bufferOf(a, 2), offsets[:n], offsets[1:]
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return v.fillLargeStrings(mem.Cast[int64](data)[offset:offset+n+1], bufferOf(a, 2))
	case arrow.DATE64:
		v.Data = convert(mem.Cast[int64](data)[offset:offset+n], dayOf)
	case arrow.DURATION, arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		return v.fillIntervals(a)
	case arrow.FIXED_SIZE_BINARY:
		width = fixedWidth(t)
		offsets := make([]uint32, n+1)
		for i := range offsets {
			offsets[i] = uint32(i * width)
		}
		v.Data, v.Starts, v.Ends = data[offset*width:(offset+n)*width], offsets[:n], offsets[1:]
	case arrow.FLOAT16:
		v.Data = convert(mem.Cast[float16.Float16](data)[offset:offset+n], float16.Float16.Float32)
	case arrow.DECIMAL128:
		values := mem.Cast[decimal128.Num](data)[offset : offset+n]
		if v.Kind == Int64 {
			v.Data = convert(values, decimal128.Num.LowBits)
		} else {
			v.Data = mem.Cast[byte](values)
		}
	default:
		v.Data = data[offset*width : (offset+n)*width]
	}
	return nil
}

func (v *Vector) fillLargeStrings(wide []int64, data []byte) error {
	first, last := wide[0], wide[v.Len]
	switch {
	case first < 0 || last > int64(len(data)) || !slices.IsSorted(wide):
		return errors.New("the offsets of its strings are damaged")
	case last-first > math.MaxInt32:
		return ErrTooLarge
	}
	offsets := mem.Cast[uint32](convert(wide, func(at int64) uint32 { return uint32(at - first) }))
	v.Data, v.Starts, v.Ends = data[first:last], offsets[:v.Len], offsets[1:]
	return nil
}

func dayOf(milliseconds int64) int32 {
	const perDay = 86_400_000
	return int32(milliseconds/perDay - int64(kernel.Bit(milliseconds%perDay < 0)))
}

// FromRecord returns a batch over the memory of r, as FromArrow does.
func FromRecord(r arrow.Record) (*Batch, error) {
	batch := &Batch{Len: int(r.NumRows()), Columns: make([]*Vector, r.NumCols())}
	for i, column := range r.Columns() {
		var err error
		if batch.Columns[i], err = FromArrow(column); err != nil {
			return nil, fmt.Errorf("column %q: %w", r.ColumnName(i), err)
		}
	}
	return batch, nil
}

func fromDictionary(a *array.Dictionary, t arrow.DataType) (*Vector, error) {
	entries, err := fromArrow(a.Dictionary(), t)
	if err != nil {
		return nil, err
	}
	indexes, err := FromArrow(a.Indices())
	if err != nil {
		return nil, err
	}
	if indexes.Nulls() == indexes.Len {
		return new(Buffer).Nulls(entries.Type, indexes.Len), nil
	}
	v := &Vector{Type: entries.Type, Kind: entries.Kind, Len: indexes.Len, Valid: indexes.Valid}
	if v.Codes, err = codesOf(a, indexes, entries.Len); err != nil {
		return nil, err
	}
	if entries.Valid != nil {
		v.Valid = make(Bitmap, kernel.Words(v.Len))
		kernel.GatherBits(v.Valid, entries.Valid, v.Codes)
		if indexes.Valid != nil {
			v.Valid.And(v.Valid, indexes.Valid)
		}
	}
	v.Dict = new(Dictionary)
	v.Dict.Reset(new(Buffer).Flatten(entries), v.Len)
	return v, nil
}

// codesOf returns indexes that are all in range, which Arrow does not promise of
// those under a NULL.
func codesOf(a *array.Dictionary, indexes *Vector, entries int) ([]uint32, error) {
	if indexes.Kind.Width() == 4 {
		codes := Values[uint32](indexes)
		if _, greatest := kernel.MinMax(codes); int(greatest) < entries {
			return codes, nil
		}
	}
	codes := make([]uint32, indexes.Len)
	for row := range codes {
		if indexes.IsNull(row) {
			continue
		}
		index := a.GetValueIndex(row) // read without its sign
		if spare := bits.UintSize - 8*indexes.Kind.Width(); indexes.Kind < Uint8 && spare > 0 {
			index = index << spare >> spare
		}
		if index < 0 || index >= entries {
			return nil, fmt.Errorf("row %d refers to entry %d of a dictionary of %d", row, index, entries)
		}
		codes[row] = uint32(index)
	}
	return codes, nil
}

func bitmapOf(data []byte, offset, n int) Bitmap {
	if offset%64 == 0 && n%64 == 0 {
		return mem.Cast[uint64](data)[offset/64 : (offset+n)/64]
	}
	bitmap := make(Bitmap, kernel.Words(n))
	bitmap.Put(0, data, offset, n)
	return bitmap
}

func bufferOf(a arrow.Array, index int) []byte {
	if buffer := a.Data().Buffers()[index]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

func fixedWidth(t arrow.DataType) int { return t.(*arrow.FixedSizeBinaryType).ByteWidth }

func convert[From, To any](values []From, each func(From) To) []byte {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = each(value)
	}
	return mem.Cast[byte](converted)
}
