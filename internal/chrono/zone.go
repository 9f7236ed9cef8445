package chrono

import (
	"errors"
	"math"
	"path"
	"time"
	_ "time/tzdata" // zones must be known on a host that has no zone files
)

const secondsPerDay = PerDay / PerSecond

// abbreviations have one meaning each, unlike BST, CST and IST. Those such as EST and CET
// are zones' own names. The sign in Etc/GMT+7 is the opposite of the offset's.
var abbreviations = map[string][]byte{
	"Z": []byte("UTC"), "PST": []byte("America/Los_Angeles"), // in summer too, as in DuckDB
	"AKST": []byte("Etc/GMT+9"), "AKDT": []byte("Etc/GMT+8"), "PDT": []byte("Etc/GMT+7"),
	"MDT": []byte("Etc/GMT+6"), "CDT": []byte("Etc/GMT+5"), "EDT": []byte("Etc/GMT+4"),
	"WEST": []byte("Etc/GMT-1"), "CEST": []byte("Etc/GMT-2"), "EEST": []byte("Etc/GMT-3"),
	"JST": []byte("Etc/GMT-9"), "AEST": []byte("Etc/GMT-10"), "AEDT": []byte("Etc/GMT-11"),
	"NZST": []byte("Etc/GMT-12"), "NZDT": []byte("Etc/GMT-13"),
}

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
	var known bool
	z.last, known = z.known[string(name)]
	if known {
		return z.last
	}
	if z.known == nil || len(z.known) > most {
		z.known = map[string]*Zone{}
	}
	if location, err := load(string(name)); err == nil {
		z.last = &Zone{name: string(name), location: location}
	}
	z.known[string(name)] = z.last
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
