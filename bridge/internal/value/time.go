package value

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
)

// Millis returns a timestamp in milliseconds; ok is false if that would change it.
func Millis(ticks int64, unit arrow.TimeUnit) (millis int64, ok bool) {
	switch unit {
	case arrow.Second:
		return ticks * 1e3, math.MinInt64/1000 <= ticks && ticks <= math.MaxInt64/1000
	case arrow.Millisecond:
		return ticks, true
	case arrow.Microsecond:
		return ticks / 1e3, ticks%1e3 == 0
	default:
		return ticks / 1e6, ticks%1e6 == 0
	}
}

// DateMillis is [Millis] for the start of a day in UTC.
func DateMillis(days int64) (millis int64, ok bool) {
	return days * 24 * 60 * 60 * 1000, max(days, -days) != format.InfiniteDate
}
