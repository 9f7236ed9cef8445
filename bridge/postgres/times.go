package postgres

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/vector"
)

// PostgreSQL counts days and microseconds from 2000-01-01.
const (
	secondsPerDay = 24 * 60 * 60
	epochDay      = 10957      // 2000-01-01, from 1970
	firstDay      = -2451545   // 4714-11-24 BC, from 2000
	endDate       = 2145031949 // 5874898-01-01
	endTimestamp  = 106751983  // 294277-01-01
)

func dateEncoder(to columnType) appender {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		days := int64(vector.Values[int32](v)[row])
		switch {
		case days == format.InfiniteDate:
			return append32(dst, math.MaxInt32), nil
		case days == -format.InfiniteDate:
			return append32(dst, 1<<31), nil
		case days-epochDay < firstDay || days-epochDay >= endDate:
			return nil, to.misfit
		default:
			return append32(dst, uint32(days-epochDay)), nil
		}
	}
}

// tick returns the nanoseconds to which the server would round values of type t.
func (t columnType) tick() uint32 { return uint32(math.Pow10(9 - min(max(t.modifier(0, 6), 0), 6))) }

func timeEncoder(from arrow.DataType, to columnType) appender {
	if from.ID() != arrow.TIME32 && from.ID() != arrow.TIME64 {
		return nil
	}
	unit, tick := from.(arrow.TemporalWithUnit).TimeUnit(), to.tick()
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		seconds, nanos := format.Split(value.Stored(v, row), unit)
		if seconds < 0 || seconds > secondsPerDay-min(nanos, 1) {
			return nil, to.misfit
		} else if uint32(nanos)%tick != 0 {
			return nil, to.tooPrecise
		}
		return append64(dst, uint64(seconds*1e6+nanos/1e3)), nil
	}
}

// timestampEncoder keeps zoned and zoneless apart, since to convert between them
// would be to guess a zone. A date is its midnight, without a zone.
func timestampEncoder(from arrow.DataType, to columnType, zoned bool) appender {
	unit, factor, infinite := arrow.Second, int64(secondsPerDay), int64(format.InfiniteDate)
	if t, ok := from.(*arrow.TimestampType); ok && zoned == (t.TimeZone != "") {
		unit, factor, infinite = t.Unit, 1, format.InfiniteTimestamp
	} else if from.ID() != arrow.DATE32 || zoned {
		return nil
	}
	const epoch = epochDay * secondsPerDay
	tick := to.tick()
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		ticks := value.Stored(v, row)
		seconds, nanos := format.Split(ticks*factor, unit)
		switch {
		case ticks == infinite:
			return append64(dst, math.MaxInt64), nil
		case ticks == -infinite:
			return append64(dst, 1<<63), nil
		case seconds < epoch+firstDay*secondsPerDay || seconds >= epoch+endTimestamp*secondsPerDay:
			return nil, to.misfit
		case uint32(nanos)%tick != 0:
			return nil, to.tooPrecise
		default:
			return append64(dst, uint64((seconds-epoch)*1e6+nanos/1e3)), nil
		}
	}
}

func intervalEncoder(to columnType) appender {
	tick := int64(to.tick() / 1000)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		p := interval.Unpack(vector.Values[decimal128.Num](v)[row])
		if p.Micros%tick != 0 {
			return nil, to.tooPrecise
		}
		dst = binary.BigEndian.AppendUint64(appendLength(dst, 16), uint64(p.Micros))
		return binary.BigEndian.AppendUint64(dst, uint64(p.Days)<<32|uint64(uint32(p.Months))), nil
	}
}

// intervalLiteral gives every part a sign, since under some IntervalStyle the first would count for all.
func intervalLiteral(dst []byte, v *vector.Vector, row int) []byte {
	p := interval.Unpack(vector.Values[decimal128.Num](v)[row])
	dst = fmt.Appendf(dst, "%+d months %+d days ", p.Months, p.Days)
	if p.Micros >= 0 {
		dst = append(dst, '+')
	}
	return format.Interval(dst, interval.Parts{Micros: p.Micros})
}
