package orc

import (
	"errors"

	"github.com/sluice/sluice/internal/calendar"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

const secondsPerDay = 24 * 60 * 60

var errBadTimestamp = errors.New("a timestamp is malformed")

// timestamps are a stream of seconds since 2015 began in the writer's zone, and
// one of nanoseconds. They become what the writer's wall clock showed.
type timestamps struct {
	seconds, nanos integers[int64]
	zone           zone
	clock          columnar.Clock
	hybridCalendar bool
}

func (c *column) openTimestamps(n *node) (decoder, error) {
	d := reuse[timestamps](c)
	d.clock, d.hybridCalendar = n.clock, c.file.hybridCalendar
	d.seconds.dataType, d.nanos.dataType = n.dataType, n.dataType
	openRuns(c, &d.seconds.runs, n, dataStream, true)
	openRuns(c, &d.nanos.runs, n, secondaryStream, false)
	c.follow(n, &d.seconds.runs, &d.nanos.runs)
	name := c.layout.zone
	if n.kind == kindInstant {
		name = "UTC"
	}
	return d, d.zone.reset(name, c.file.java)
}

func (d *timestamps) skip(n int) error {
	d.seconds.runs.skip(n)
	d.nanos.runs.skip(n)
	return nil
}

func (d *timestamps) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	v, err := d.seconds.read(n, picked)
	if err != nil {
		return nil, err
	}
	fractions, err := d.nanos.read(n, picked)
	if err != nil {
		return nil, err
	}
	return v, d.combine(vector.Values[int64](v), vector.Values[int64](fractions))
}

// nanoScales maps the low three bits of stored nanoseconds to the power of ten
// that the writer took out.
var nanoScales = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// combine turns values from seconds into timestamps.
func (d *timestamps) combine(values, fractions []int64) (err error) {
	fractions = fractions[:len(values)]
	for i, stored := range values {
		digits := fractions[i] >> 3
		seconds, nanos := stored+d.zone.epoch, digits*nanoScales[fractions[i]&7]
		if digits != int64(int32(digits)) || nanos <= -1e9 || nanos >= 1e9 || stored != stored<<16>>16 {
			return errBadTimestamp
		}
		// Before 1970 writers round the seconds towards zero. Java does if there is
		// a millisecond or more; Arrow's writer does, and makes the rest negative.
		if nanos < 0 {
			seconds, nanos = seconds-1, nanos+1e9
		} else if seconds < 0 && nanos >= 1e6 {
			seconds--
		}
		if d.zone.location != nil {
			seconds += d.zone.offset(seconds)
		}
		if d.hybridCalendar && seconds < calendar.FirstGregorianDay*secondsPerDay {
			seconds = calendar.RebaseSeconds(seconds)
		}
		if values[i], err = d.clock.Timestamp(seconds, nanos); err != nil {
			return err
		}
	}
	return nil
}
