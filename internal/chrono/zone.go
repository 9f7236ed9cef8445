package chrono

import (
	"errors"
	"math"
	"path"
	"time"
	_ "time/tzdata" // zones must be known on a host that has no zone files
)

const secondsPerDay = PerDay / PerSecond

// Zones converts between UTC and the clocks of named zones, for one goroutine.
// The zero value is ready for use.
type Zones struct {
	known map[string]*Zone
	last  *Zone
}

// Zone is a time zone, for one goroutine.
type Zone struct {
	name     string
	location *time.Location
	offsets  Memo
}

// Find returns the zone of a name such as Europe/Paris, or nil.
func (z *Zones) Find(name []byte) *Zone {
	const most = 1000 // more than there are, though a zone's path has many spellings
	if z.last != nil && z.last.name == string(name) {
		return z.last
	}
	if z.last = z.known[string(name)]; z.last != nil {
		return z.last
	}
	location, err := load(string(name))
	if err != nil {
		return nil
	}
	if z.known == nil || len(z.known) > most {
		z.known = map[string]*Zone{}
	}
	z.last = &Zone{name: string(name), location: location}
	z.known[z.last.name] = z.last
	return z.last
}

func load(name string) (*time.Location, error) {
	switch path.Base(name) {
	case "utc":
		return time.UTC, nil
	case ".", "Local", "localtime":
		return nil, errors.ErrUnsupported // nothing depends on the host's zone
	}
	return time.LoadLocation(name)
}

func (z *Zone) lookUp(seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(z.location).Zone()
	return int64(offset)
}

const changing = math.MinInt32

// steady returns the offset from the day before one to the day after, or changing.
func (z *Zone) steady(seconds int64) int64 {
	return int64(z.offsets.Get(int32(floorDiv(seconds, secondsPerDay)), func(days int64) int64 {
		if offset := z.lookUp((days - 1) * secondsPerDay); offset == z.lookUp((days+2)*secondsPerDay) {
			return offset
		}
		return changing
	}))
}

// OffsetAt returns the seconds by which the zone's clocks are ahead at a UTC time.
func (z *Zone) OffsetAt(seconds int64) int64 {
	if offset := z.steady(seconds); offset != changing {
		return offset
	}
	return z.lookUp(seconds)
}

// OffsetOfClock is OffsetAt for a time on the zone's clocks. One that they skip has
// the offset from before the change, and one that they repeat that from after it.
func (z *Zone) OffsetOfClock(seconds int64) int64 {
	if offset := z.steady(seconds); offset != changing {
		return offset
	}
	if after := z.lookUp(seconds + secondsPerDay); z.lookUp(seconds-after) == after {
		return after
	}
	return z.lookUp(seconds - secondsPerDay)
}
