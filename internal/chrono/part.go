// Package chrono takes dates and timestamps apart, moves them, and reads and writes
// them by a layout. The calendar is the proleptic Gregorian one, with a year 0.
// Days and microseconds count from 1970.
package chrono

import "strings"

// Microseconds in each unit of fixed length.
const (
	PerMillisecond = 1000
	PerSecond      = 1000 * PerMillisecond
	PerMinute      = 60 * PerSecond
	PerHour        = 60 * PerMinute
	PerDay         = 24 * PerHour
)

// Part is a part of a date or a time. Those up to Millennium are also units.
type Part uint8

// The parts.
const (
	Microsecond Part = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	YearWeek
	Era
	Epoch
)

// partNames has the name of each part, and then its other spellings.
var partNames = [...]string{
	Microsecond:  " microsecond microseconds us usec usecs usecond useconds ",
	Millisecond:  " millisecond milliseconds ms msec msecs msecond mseconds ",
	Second:       " second seconds s sec secs ",
	Minute:       " minute minutes m min mins ",
	Hour:         " hour hours h hr hrs ",
	Day:          " day days d dayofmonth ",
	Week:         " week weeks w weekofyear ",
	Month:        " month months mon mons ",
	Quarter:      " quarter quarters ",
	Year:         " year years y yr yrs ",
	Decade:       " decade decades dec decs ",
	Century:      " century centuries cent ",
	Millennium:   " millennium millennia millenniums mil mils ",
	DayOfWeek:    " dayofweek dow weekday ",
	ISODayOfWeek: " isodow ",
	DayOfYear:    " dayofyear doy ",
	ISOYear:      " isoyear ",
	YearWeek:     " yearweek ",
	Era:          " era ",
	Epoch:        " epoch ",
}

// PartNamed finds a part by any of its spellings, in either case.
func PartNamed(name string) (Part, bool) {
	word := " " + strings.ToLower(name) + " "
	for part, names := range partNames {
		if strings.Contains(names, word) && !strings.Contains(name, " ") {
			return Part(part), true
		}
	}
	return 0, false
}

// UnitNamed finds a unit by its name or its plural, which are keywords in SQL.
func UnitNamed(name string) (Part, bool) {
	part, ok := PartNamed(name)
	if !ok || part > Millennium {
		return 0, false
	}
	names := strings.Fields(partNames[part])
	return part, strings.EqualFold(name, names[0]) || strings.EqualFold(name, names[1])
}

func (p Part) String() string { return strings.Fields(partNames[p])[0] }
