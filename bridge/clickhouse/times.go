package clickhouse

import (
	"cmp"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

const (
	secondsPerDay = 24 * 60 * 60
	// Date32 and DateTime64 reach from 1900 to 2299.
	firstDay, endDay = -25567, 120530
	maxPrecision     = 9
)

var errNoTime = wording.New("is no date or timestamp; if it means NULL in a CSV file, pass --null")

func digitsOf(unit arrow.TimeUnit) int { return 3 * int(unit) }

func dates(to columnType) converter {
	s, misfit := newScaling(4, 0, firstDay, endDay-1), fmt.Errorf("%w, which has the years 1900 to 2299", to.misfit())
	if to.name == "Date" {
		s, misfit = newScaling(2, 0, 0, math.MaxUint16), fmt.Errorf("%w, which has the days from 1970-01-01 to 2149-06-06", to.misfit())
	}
	return converter{s.width, s.all, func(dst []byte, v *vector.Vector, row int) error {
		days := value.Stored(v, row)
		if days < s.least || days > s.most {
			return misfit
		}
		putInteger(dst, days)
		return nil
	}}
}

// An instant converts to a DateTime or a DateTime64, which count ticks from 1970 in UTC.
// A value without a zone is a time on the column's clock, so that it shows as it was written.
type instant struct {
	ticksPerSecond, least, most   int64
	zone                          *chrono.Zone
	misfit, tooPrecise, ambiguous error
}

func instants(from arrow.DataType, to columnType, serverZone string) (_ converter, ok bool) {
	width, precision, zone, span := 4, 0, to.argument(0), "1970 to early 2106"
	c := instant{ticksPerSecond: 1, most: math.MaxUint32}
	if to.name == "DateTime64" {
		width, precision, zone, span = 8, to.number(0), to.argument(1), "1900 to 2299"
		c.ticksPerSecond = int64(math.Pow10(precision))
		c.least, c.most = firstDay*secondsPerDay*c.ticksPerSecond, endDay*secondsPerDay*c.ticksPerSecond-1
		if precision == maxPrecision {
			c.most, span = format.InfiniteTimestamp/c.ticksPerSecond*c.ticksPerSecond-1, "1900 to early 2262"
		}
	}
	zone, _ = unquote(zone)
	zone = cmp.Or(zone, serverZone)
	c.zone = new(chrono.Zones).Find([]byte(zone))
	c.misfit = fmt.Errorf("%w, which has the years %s", to.misfit(), span)
	c.tooPrecise = fmt.Errorf("%w, which keeps fewer digits%s", to.misfit(), value.RoundingAdvice(from, "datetime"))
	c.ambiguous = fmt.Errorf("is a time that the clocks of %s skip or repeat; choose with AT TIME ZONE in the query", format.Printable(zone))

	timestamp, _ := from.(*arrow.TimestampType)
	isZoned := timestamp != nil && timestamp.TimeZone != ""
	converted := converter{width: width, one: c.put}
	if isZoned || timestamp != nil && (zone == "UTC" || zone == "Etc/UTC") {
		converted.all = newScaling(width, precision-digitsOf(timestamp.Unit), c.least, c.most).all
	}
	return converted, isZoned || c.zone != nil && (timestamp != nil || from.ID() == arrow.DATE32 || from.ID() == arrow.STRING)
}

func (c instant) put(dst []byte, v *vector.Vector, row int) error {
	m, ok := momentAt(v, row)
	if !ok {
		return errNoTime
	} else if m.Seconds < (firstDay-1)*secondsPerDay || m.Seconds > (endDay+1)*secondsPerDay {
		return c.misfit
	}
	offset := int64(m.Offset)
	if m.Has&parse.Offset == 0 {
		offset = c.zone.OffsetOfClock(m.Seconds)
		earlier := c.zone.OffsetAt(m.Seconds - secondsPerDay)
		if c.zone.OffsetAt(m.Seconds-offset) != offset || earlier != offset && c.zone.OffsetAt(m.Seconds-earlier) == earlier {
			return c.ambiguous
		}
	}
	seconds, nanosPerTick := m.Seconds-offset, 1e9/c.ticksPerSecond
	if seconds < c.least/c.ticksPerSecond || seconds > c.most/c.ticksPerSecond {
		return c.misfit
	} else if int64(m.Nanos)%nanosPerTick != 0 || m.Has&parse.Excess != 0 {
		return c.tooPrecise
	}
	putInteger(dst, seconds*c.ticksPerSecond+int64(m.Nanos)/nanosPerTick)
	return nil
}

// momentAt reads a row of timestamps, dates or strings.
func momentAt(v *vector.Vector, row int) (m parse.Moment, ok bool) {
	switch t := v.Type.(type) {
	case *arrow.TimestampType:
		seconds, nanos := format.Split(value.Stored(v, row), t.Unit)
		if t.TimeZone != "" {
			m.Has = parse.Offset
		}
		m.Seconds, m.Nanos = seconds, int32(nanos)
		return m, true
	case *arrow.Date32Type:
		return parse.Moment{Seconds: value.Stored(v, row) * secondsPerDay}, true
	default:
		return parse.ReadMoment(v.Bytes(row))
	}
}
