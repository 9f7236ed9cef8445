package orc

import (
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // the writer's zone must be known on a host that has no zone files
)

// zone is a writer's time zone.
type zone struct {
	name     string
	location *time.Location // nil for UTC
	epoch    int64          // when 2015 began there, in Unix time
	// Java knows no offsets before 1900, and uses the zone's standard one of today.
	knownFrom, standardOffset int64
	periods                   []period // a cache, since a lookup may parse a rule
}

// period is three days, too short for an offset to change and change back.
type period struct {
	number int32
	offset int32 // changing, if the period has two
	known  bool
}

const (
	periodShift   = 18
	cachedPeriods = 1 << 13 // 68 years
	changing      = math.MinInt32
)

func isUTC(name string) bool {
	switch strings.TrimPrefix(name, "Etc/") {
	case "", "UTC", "GMT", "UCT", "Universal", "Zulu", "Z":
		return true
	default:
		return false
	}
}

func (z *zone) reset(name string, java bool) error {
	if z.epoch == 0 || name != z.name {
		location, err := loadLocation(name)
		if err != nil {
			return err
		}
		epoch := time.Date(2015, 1, 1, 0, 0, 0, 0, location).Unix()
		*z = (zone{name: name, epoch: epoch})
		if location != time.UTC {
			z.location, z.periods = location, make([]period, cachedPeriods)
			const january2037, july2037 = 2114380800, 2130019200 // far enough to follow today's rules
			z.standardOffset = min(z.lookUp(january2037), z.lookUp(july2037))
		}
	}
	z.knownFrom = math.MinInt64
	if java {
		z.knownFrom = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	}
	return nil
}

// javaAliases are the abbreviations that Java accepts as the names of zones.
var javaAliases = [...][2]string{
	{"ACT", "Australia/Darwin"}, {"AET", "Australia/Sydney"}, {"AGT", "America/Argentina/Buenos_Aires"},
	{"ART", "Africa/Cairo"}, {"AST", "America/Anchorage"}, {"BET", "America/Sao_Paulo"}, {"BST", "Asia/Dhaka"},
	{"CAT", "Africa/Harare"}, {"CNT", "America/St_Johns"}, {"CST", "America/Chicago"}, {"CTT", "Asia/Shanghai"},
	{"EAT", "Africa/Addis_Ababa"}, {"IET", "America/Indiana/Indianapolis"}, {"IST", "Asia/Kolkata"},
	{"JST", "Asia/Tokyo"}, {"MIT", "Pacific/Apia"}, {"NET", "Asia/Yerevan"}, {"NST", "Pacific/Auckland"},
	{"PLT", "Asia/Karachi"}, {"PNT", "America/Phoenix"}, {"PRT", "America/Puerto_Rico"},
	{"PST", "America/Los_Angeles"}, {"SST", "Pacific/Guadalcanal"}, {"VST", "Asia/Ho_Chi_Minh"},
	{"ECT", "Europe/Paris"}, //nolint:misspell // European Central Time
}

func loadLocation(name string) (*time.Location, error) {
	if isUTC(name) {
		return time.UTC, nil
	}
	if fixed, err := time.Parse("-07:00", strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")); err == nil {
		_, offset := fixed.Zone()
		return time.FixedZone(name, offset), nil
	}
	for _, alias := range javaAliases {
		if alias[0] == name {
			return time.LoadLocation(alias[1])
		}
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" { // those two would be this host's
		return nil, fmt.Errorf("the writer's time zone %q is unknown", name)
	}
	return location, nil
}

// offset returns the seconds that the zone is ahead of UTC at a Unix time.
func (z *zone) offset(seconds int64) int64 {
	if seconds < z.knownFrom {
		return z.standardOffset
	}
	number := seconds >> periodShift
	p := &z.periods[number&(cachedPeriods-1)]
	if !p.known || int64(p.number) != number {
		*p = period{number: int32(number), offset: int32(z.lookUp(number << periodShift)), known: true}
		if int64(p.offset) != z.lookUp((number+1)<<periodShift-1) {
			p.offset = changing
		}
	}
	if p.offset == changing {
		return z.lookUp(seconds)
	}
	return int64(p.offset)
}

func (z *zone) lookUp(seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(z.location).Zone()
	return int64(offset)
}
