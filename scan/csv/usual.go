package csv

import (
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// A batchReader fills v with the values of those texts that are spelt in the usual
// way. It sets left to 0 for those rows only.
type batchReader func(v, texts *vector.Vector, left []uint8)

func usualIntegers(v, texts *vector.Vector, left []uint8) {
	kernel.Numerals(vector.Values[int64](v), left, texts.Data, texts.Starts, texts.Ends)
}

func (c *column) usualDoubles(v, texts *vector.Vector, left []uint8) {
	usualIntegers(v, texts, left)
	parse.Doubles(vector.Values[int64](v), left, c.digits)
}

func usualDecimals(t *arrow.Decimal128Type) batchReader {
	return func(v, texts *vector.Vector, left []uint8) {
		usualIntegers(v, texts, left)
		values := vector.Values[int64](v)
		for row, value := range values {
			var ok bool
			values[row], ok = parse.Rescale(value, left[row], int(t.Precision), int(t.Scale))
			left[row] = uint8(kernel.Bit(!ok))
		}
	}
}

func usualDates(v, texts *vector.Vector, left []uint8) {
	days := vector.Values[int32](v)
	for row := range days {
		text := texts.Bytes(row)
		seconds, _, ok := parse.PlainMoment(text)
		days[row], left[row] = int32(seconds/(24*60*60)), uint8(kernel.Bit(!ok || len(text) != len(time.DateOnly)))
	}
}

func usualTimestamps(unit arrow.TimeUnit) batchReader {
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
