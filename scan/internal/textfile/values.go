package textfile

import (
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// A BatchReader fills v with the values of those texts that are spelt in the usual
// way. It sets left to 0 for those rows only.
type BatchReader func(v, texts *vector.Vector, left []uint8)

// UsualIntegers is the [BatchReader] of int64s. It leaves the scales of other numbers in left.
func UsualIntegers(v, texts *vector.Vector, left []uint8) {
	kernel.Numerals(vector.Values[int64](v), left, texts.Data, texts.Starts, texts.Ends)
}

// UsualDecimals returns the reader of decimals that are stored as int64s.
func UsualDecimals(t *arrow.Decimal128Type) BatchReader {
	return func(v, texts *vector.Vector, left []uint8) {
		UsualIntegers(v, texts, left)
		values := vector.Values[int64](v)
		for row, value := range values {
			var ok bool
			values[row], ok = parse.Rescale(value, left[row], int(t.Precision), int(t.Scale))
			left[row] = uint8(kernel.Bit(!ok))
		}
	}
}

// UsualDates is the [BatchReader] of dates.
func UsualDates(v, texts *vector.Vector, left []uint8) {
	days := vector.Values[int32](v)
	for row := range days {
		text := texts.Bytes(row)
		seconds, _, ok := parse.PlainMoment(text)
		days[row], left[row] = int32(seconds/(24*60*60)), uint8(kernel.Bit(!ok || len(text) != len(time.DateOnly)))
	}
}

// UsualTimestamps returns the reader of timestamps without an offset.
func UsualTimestamps(unit arrow.TimeUnit) BatchReader {
	return func(v, texts *vector.Vector, left []uint8) {
		ticks := vector.Values[int64](v)
		for row := range ticks {
			seconds, nanos, ok := parse.PlainMoment(texts.Bytes(row))
			var fit parse.Fit
			ticks[row], fit = parse.Moment{Seconds: seconds, Nanos: nanos}.Timestamp(unit, false)
			left[row] = uint8(kernel.Bit(!ok || fit != parse.Exact))
		}
	}
}

// SetNull makes a row of the buffer's vector NULL.
func SetNull(buffer *vector.Buffer, v *vector.Vector, row int) {
	if v.Valid == nil {
		clear(buffer.Validity())
		v.Valid.SetRange(0, v.Len)
	}
	v.Valid.Clear(row)
}

// Store sets a row of a vector of fixed width to some bits. One of bools has to start as zeros.
func Store(v *vector.Vector, row int, value decimal.Int) {
	switch v.Kind.Width() {
	case 8:
		mem.Cast[uint64](v.Data)[row] = value.Lo
	case 4:
		mem.Cast[uint32](v.Data)[row] = uint32(value.Lo)
	case 2:
		mem.Cast[uint16](v.Data)[row] = uint16(value.Lo)
	case 1:
		v.Data[row] = byte(value.Lo)
	case 16:
		mem.Cast[decimal.Int](v.Data)[row] = value
	default:
		v.Bits()[row/64] |= value.Lo << (row % 64)
	}
}
