// Package interval packs SQL's intervals into the 128 bits that a vector has for one.
//
// An interval is months, days and microseconds, which never carry into each other. Intervals
// compare by their length, in which a month has 30 days. That is the high word, so
// whatever orders long decimals orders intervals too:
//
//	1 day       high 86,400,000,000   low: months 0, days 1
//	24 hours    high 86,400,000,000   low: months 0, days 0
//
// Those two are equal, though their bits are not: whatever tests for equality takes the
// [Length]. States and pieces store the bits, so they never change.
package interval

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/wording"
)

// The lengths of a day, in microseconds, and of a month, in days.
const (
	Day   = 24 * 60 * 60 * 1_000_000
	Month = 30
)

// Type is that of vectors of intervals.
var Type = arrow.FixedWidthTypes.MonthDayNanoInterval

// Is reports whether t is [Type].
func Is(t arrow.DataType) bool { return t.ID() == arrow.INTERVAL_MONTH_DAY_NANO }

// The causes for which other formats' values are no intervals.
var (
	ErrRange       = errors.New("an interval is longer than 292,000 years")
	ErrNanoseconds = wording.New("an interval has nanoseconds, and sluice keeps microseconds; pass --timestamps us to drop them")
)

// Parts are those of an interval.
type Parts struct{ Months, Days, Micros int64 }

// Pack returns the bits of an interval, if its length fits in 64 of them.
func (p Parts) Pack() (_ decimal128.Num, fits bool) {
	days := p.Months*Month + p.Days + p.Micros/Day
	fits = p.Months == int64(int32(p.Months)) && p.Days == int64(int32(p.Days)) && max(days, -days) < math.MaxInt64/Day
	return decimal128.New(days*Day+p.Micros%Day, uint64(p.Months)<<32|uint64(uint32(p.Days))), fits
}

// OfLength returns the interval of whole days and a rest that has a length.
func OfLength(micros int64) decimal128.Num { return decimal128.New(micros, uint64(uint32(micros/Day))) }

// Unpack undoes [Parts.Pack].
func Unpack(bits decimal128.Num) Parts {
	months, days := int64(bits.LowBits())>>32, int64(int32(bits.LowBits()))
	return Parts{months, days, Length(bits) - (months*Month+days)*Day}
}

// Length returns that of an interval, in microseconds.
func Length(bits decimal128.Num) int64 { return bits.HighBits() }

// FromTicks packs an interval whose last part counts some unit.
func FromTicks(months, days, ticks int64, unit arrow.TimeUnit) (decimal128.Num, error) {
	micros, factor := ticks/1000, int64(unit.Multiplier()/1000)
	switch {
	case unit == arrow.Nanosecond && ticks%1000 != 0:
		return decimal128.Num{}, ErrNanoseconds
	case unit == arrow.Nanosecond:
	case ticks > math.MaxInt64/factor || ticks < math.MinInt64/factor:
		return decimal128.Num{}, ErrRange
	default:
		micros = ticks * factor
	}
	bits, fits := Parts{months, days, micros}.Pack()
	if !fits {
		return bits, ErrRange
	}
	return bits, nil
}

// Within moves whole days out of the microseconds if those are further than limit from zero.
func (p Parts) Within(limit int64) Parts {
	if p.Micros > limit || p.Micros < -limit {
		return Parts{p.Months, p.Days + p.Micros/Day, p.Micros % Day}
	}
	return p
}
