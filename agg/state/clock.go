package state

import (
	"errors"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// An instant counts microseconds from the zero Time, and so 0 stands for none.
type instant int64

const (
	unixEpoch   instant = 62_135_596_800e6
	lastInstant instant = unixEpoch + 253_402_300_800e6 - 1 // the end of the year 9999
)

// instantOf rounds t down, and holds it within the years 1 to 9999.
func instantOf(t time.Time) instant {
	switch {
	case t.Before(time.Time{}):
		return 0
	case t.After(lastInstant.time()):
		return lastInstant
	default:
		return unixEpoch + instant(t.UnixMicro())
	}
}

func (i instant) time() time.Time { return time.UnixMicro(int64(i - unixEpoch)).UTC() }

const secondsPerDay = 24 * 60 * 60

// timeOf returns the meaning of a value of a timestamp or date column. ok is false
// for infinity, and for all else outside the years 1 to 9999.
func timeOf(t arrow.DataType, ticks int64) (_ time.Time, ok bool) {
	seconds, nanos := ticks*secondsPerDay, int64(0)
	if stamp, is := t.(*arrow.TimestampType); is {
		seconds, nanos = format.Split(ticks, stamp.Unit)
	}
	finite := max(ticks, -ticks) != format.InfiniteTimestamp
	inRange := seconds >= int64(-unixEpoch/1e6) && seconds <= int64((lastInstant-unixEpoch)/1e6)
	return time.Unix(seconds, nanos).UTC(), finite && inRange
}

func isTime(t arrow.DataType) bool { return t.ID() == arrow.TIMESTAMP || t.ID() == arrow.DATE32 }

// ticksOf returns the greatest value of a timestamp or date column that is not after i.
func ticksOf(t arrow.DataType, i instant) int64 {
	tick := secondsPerDay * time.Second
	if stamp, is := t.(*arrow.TimestampType); is {
		tick = stamp.Unit.Multiplier()
	}
	if micros := instant(tick.Microseconds()); micros > 0 {
		return int64(i/micros - unixEpoch/micros)
	}
	const most = math.MaxInt64 / 1000
	return int64(max(-most, min(i-unixEpoch, most))) * 1000
}

// eventClock follows the event times that one worker sees.
type eventClock struct {
	cutoff instant // rows up to it are late; 0 if none is
	latest instant
	late   int64

	flat    vector.Buffer
	ticks   []int64
	bits    vector.Bitmap
	timely  vector.Selection
	present vector.Buffer
}

// observe returns the rows that are not late, or nil for all. A NULL is never late.
func (c *eventClock) observe(v *vector.Vector) (*vector.Selection, error) {
	v = c.flat.Flatten(v)
	if err := c.advance(v); err != nil || c.cutoff == 0 {
		return nil, err
	}
	c.bits = c.bits.Resize(v.Len)
	kernel.InRange(c.bits, c.widen(v), math.MinInt64, ticksOf(v.Type, c.cutoff))
	if v.Valid != nil {
		c.bits.And(c.bits, v.Valid)
	}
	late := c.bits.Count()
	if late == 0 {
		return nil, nil
	}
	c.late += int64(late)
	c.bits.Not(c.bits, v.Len)
	c.timely.Reset(c.bits, v.Len)
	return &c.timely, nil
}

func (c *eventClock) advance(v *vector.Vector) error {
	if v.Valid != nil {
		c.timely.Reset(v.Valid, v.Len)
		if c.timely.Count == 0 {
			return nil
		}
		v = c.present.Select(v, &c.timely)
	}
	_, greatest := kernel.MinMax(c.widen(v))
	t, ok := timeOf(v.Type, greatest)
	if ok {
		c.latest = max(c.latest, instantOf(t))
	} else if greatest > 0 { // as the watermark, it would make every later row late
		return errors.New("an event time is after the year 9999")
	}
	return nil
}

func (c *eventClock) widen(v *vector.Vector) []int64 {
	if v.Kind == vector.Int64 {
		return vector.Values[int64](v)
	}
	c.ticks = mem.Resize(c.ticks, v.Len)
	kernel.Convert(c.ticks, vector.Values[int32](v))
	return c.ticks
}
