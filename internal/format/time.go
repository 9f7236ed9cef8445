package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/interval"
)

const secondsPerDay = 24 * 60 * 60

// DuckDB and the files that it writes mark infinity with these values, and minus
// infinity with their negatives.
const (
	InfiniteDate      = math.MaxInt32
	InfiniteTimestamp = math.MaxInt64
)

// Date appends the day that lies days after 1970-01-01.
func Date(dst []byte, days int32) []byte {
	if days == InfiniteDate || days == -InfiniteDate {
		return infinity(dst, days < 0)
	}
	return day(dst, int64(days)*secondsPerDay)
}

// Time appends the time of day that lies ticks of unit after midnight.
func Time(dst []byte, ticks int64, unit arrow.TimeUnit) []byte {
	if ticks < 0 { // no time of day, but a file may hold it
		dst, ticks = append(dst, '-'), -ticks
	}
	seconds, nanos := Split(ticks, unit)
	return clock(dst, uint64(seconds), uint64(nanos))
}

// Timestamp appends the moment that lies ticks of unit after 1970. One that is
// zoned is written in UTC.
func Timestamp(dst []byte, ticks int64, unit arrow.TimeUnit, zoned bool) []byte {
	if ticks == InfiniteTimestamp || ticks == -InfiniteTimestamp {
		return infinity(dst, ticks < 0)
	}
	seconds, nanos := Split(ticks, unit)
	_, ofDay := floorDivide(seconds, secondsPerDay)
	dst = clock(append(day(dst, seconds), ' '), uint64(ofDay), uint64(nanos))
	if zoned {
		dst = append(dst, "+00"...)
	}
	return dst
}

// Split divides ticks of unit into whole seconds, rounded down, and the
// nanoseconds after them.
func Split(ticks int64, unit arrow.TimeUnit) (seconds, nanos int64) {
	switch unit { // constant divisors become multiplications
	case arrow.Millisecond:
		seconds, ticks = floorDivide(ticks, 1e3)
		return seconds, ticks * 1e6
	case arrow.Microsecond:
		seconds, ticks = floorDivide(ticks, 1e6)
		return seconds, ticks * 1e3
	case arrow.Nanosecond:
		return floorDivide(ticks, 1e9)
	default:
		return ticks, 0
	}
}

func floorDivide(n, by int64) (quotient, remainder int64) {
	if n%by < 0 {
		return n/by - 1, n%by + by
	}
	return n / by, n % by
}

func infinity(dst []byte, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func day(dst []byte, seconds int64) []byte {
	year, month, ofMonth := time.Unix(seconds, 0).UTC().Date()
	if year < 1 {
		return append(triple(dst, uint64(1-year), 4, '-', uint64(month), uint64(ofMonth)), " (BC)"...)
	}
	return triple(dst, uint64(year), 4, '-', uint64(month), uint64(ofMonth))
}

func clock(dst []byte, seconds, nanos uint64) []byte {
	dst = triple(dst, seconds/3600, 2, ':', seconds/60%60, seconds%60)
	if nanos == 0 {
		return dst
	}
	rest := eightDigits(nanos % 1e8)
	dst = lastDigits(append(dst, '.', '0'+byte(nanos/1e8)), rest, 8)
	return dst[:len(dst)-bits.LeadingZeros64(rest)/8]
}

// triple appends a number of at least width digits and two of two, with marks
// between them.
func triple(dst []byte, first uint64, width int, mark, second, third uint64) []byte {
	if first >= 100 || width > 2 {
		dst = padded(dst, first/100, max(width-2, 1))
	}
	pairs := first%100 | second<<24 | third<<48
	tens := pairs * 103 >> 10 & 0x000f00000f00000f
	return binary.LittleEndian.AppendUint64(dst, tens|(pairs-10*tens)<<8|0x3030003030003030|mark<<16|mark<<40)
}

// Interval appends one as in "1 year 2 days 03:00:00".
func Interval(dst []byte, p interval.Parts) []byte {
	start := len(dst)
	for i, n := range [...]int64{p.Months / 12, p.Months % 12, p.Days} {
		if n == 0 {
			continue
		}
		dst = append(Int(dst, n), [...]string{" year", " month", " day"}[i]...)
		if max(n, -n) > 1 {
			dst = append(dst, 's')
		}
		dst = append(dst, ' ')
	}
	if p.Micros == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	size := uint64(p.Micros)
	if p.Micros < 0 {
		dst, size = append(dst, '-'), -size
	}
	return clock(dst, size/1e6, size%1e6*1e3)
}
