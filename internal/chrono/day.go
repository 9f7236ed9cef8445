package chrono

import (
	"math"

	"github.com/sluice/sluice/internal/calendar"
)

// NoDay stands for a day that is out of range.
const NoDay = math.MinInt32

// maxYear lies past the last date, and within what package calendar takes.
const maxYear = 6_000_000

// Make returns the day of a date, or NoDay.
func Make(year, month, day int64) int64 {
	if year < -maxYear || year > maxYear || uint64(month) > 12 || uint64(day) > 31 {
		return NoDay
	}
	days, ok := calendar.Days(int(year), int(month), int(day))
	if !ok || max(days, -days) >= math.MaxInt32 {
		return NoDay
	}
	return days
}

func dateOf(days int64) (year, month, day int64) {
	y, m, d := calendar.Date(days)
	return int64(y), int64(m), int64(d)
}

func newYear(year int64) int64 {
	days, _ := calendar.Days(int(year), 1, 1)
	return days
}

// sinceMonday counts the days of the week before one.
func sinceMonday(days int64) int64 { return (days%7 + 10) % 7 }

// isoWeek returns the year and the number of a day's week, which are its Thursday's.
func isoWeek(days int64) (year, week int64) {
	thursday := days - sinceMonday(days) + 3
	year, _, _ = dateOf(thursday)
	return year, (thursday-newYear(year))/7 + 1
}

func isoNewYear(year int64) int64 {
	fourth := newYear(year) + 3
	return fourth - sinceMonday(fourth)
}

// Of returns a part, from Day to Era, of a day.
func (p Part) Of(days int64) int64 {
	switch p {
	case DayOfWeek:
		return (sinceMonday(days) + 1) % 7
	case ISODayOfWeek:
		return sinceMonday(days) + 1
	case Week, ISOYear, YearWeek:
		return p.ofWeek(isoWeek(days))
	}
	switch year, month, day := dateOf(days); p {
	case Day:
		return day
	case Month:
		return month
	case Quarter:
		return (month + 2) / 3
	case DayOfYear:
		return days - newYear(year) + 1
	case Decade:
		return year / 10
	case Century:
		return ordinal(year, 100)
	case Millennium:
		return ordinal(year, 1000)
	case Era:
		return max(0, min(year, 1))
	default:
		return year
	}
}

func (p Part) ofWeek(year, week int64) int64 {
	switch {
	case p == Week:
		return week
	case p == ISOYear:
		return year
	case year > 0:
		return year*100 + week
	default:
		return year*100 - week
	}
}

// ordinal numbers spans of years so that the first begins with year 1. None is 0.
func ordinal(year, span int64) int64 {
	if year > 0 {
		return (year-1)/span + 1
	}
	return year/span - 1
}

// Months returns the length of a unit from Month to Millennium, and else 0.
func (p Part) Months() int64 {
	return [Epoch + 1]int64{Month: 1, Quarter: 3, Year: 12, Decade: 120, Century: 1200, Millennium: 12_000}[p]
}

// Micros returns the length of a unit up to Week, and else 0.
func (p Part) Micros() int64 {
	return [Epoch + 1]int64{1, PerMillisecond, PerSecond, PerMinute, PerHour, PerDay, 7 * PerDay}[p]
}

// Count returns how many of a unit of months, or ISO years, lie between year 0 and a
// day. Like DuckDB, it cuts decades and longer units toward year 0.
func (p Part) Count(days int64) int64 {
	year, month, _ := dateOf(days)
	switch p {
	case ISOYear:
		return p.Of(days)
	case Month, Quarter:
		return floorDiv(12*year+month-1, p.Months())
	}
	return 12 * year / p.Months()
}

// Start returns the day on which a day's unit of months, or ISO year, began.
func (p Part) Start(days int64) int64 {
	if p == ISOYear {
		return max(isoNewYear(p.Of(days)), NoDay)
	}
	return monthStart(p.Count(days) * p.Months())
}

func monthStart(months int64) int64 {
	year := floorDiv(months, 12)
	return Make(year, months-12*year+1, 1)
}

// Bucket returns the first day of a day's span of months, one of which began in 2000.
func Bucket(days, months int64) int64 {
	const origin = 2000 * 12
	return monthStart(floorDiv(Month.Count(days)-origin, months)*months + origin)
}

// AddMonths keeps the day of the month, or takes the last day of a shorter month.
func AddMonths(days, months int64) int64 {
	if months < -24*maxYear || months > 24*maxYear {
		return NoDay
	}
	year, month, day := dateOf(days)
	months += 12*year + month - 1
	year = floorDiv(months, 12)
	for ; ; day-- {
		days = Make(year, months-12*year+1, day)
		if days != NoDay || day <= 28 {
			return days
		}
	}
}

// LastDay returns the last day of a day's month.
func LastDay(days int64) int64 { return max(monthStart(Month.Count(days)+1)-1, NoDay) }

func floorDiv(a, b int64) int64 {
	if a < 0 {
		return (a+1)/b - 1
	}
	return a / b
}

// A Memo remembers what a function gave for the days of some eleven years, which
// is what most columns stay within. The zero Memo is ready for use.
type Memo struct {
	slots [memoDays]struct {
		key   uint32 // the day's bits above the slot's, and one to tell it from an empty slot
		value int32
	}
}

const memoDays = 1 << 12

// Get returns compute(day), which must fit in 32 bits.
func (m *Memo) Get(day int32, compute func(days int64) int64) int32 {
	slot, key := &m.slots[day&(memoDays-1)], uint32(day)|1
	if slot.key != key {
		slot.key, slot.value = key, int32(compute(int64(day)))
	}
	return slot.value
}
