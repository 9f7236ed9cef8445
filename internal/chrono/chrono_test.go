package chrono

import (
	"testing"
	"time"
)

// The span has year 0, and leap years by each of the three rules.
func TestCalendarAgainstPackageTime(t *testing.T) {
	const secondsPerDay = PerDay / PerSecond
	dayOf := func(year int, month time.Month, day int) int64 {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	}
	for days := dayOf(-101, 1, 1); days < dayOf(2401, 1, 1); days += 11 {
		at := time.Unix(days*secondsPerDay, 0).UTC()
		year, month, day := at.Date()
		isoYear, week := at.ISOWeek()
		for _, c := range []struct {
			name      string
			got, want int64
		}{
			{"Make", Make(int64(year), int64(month), int64(day)), days},
			{"Year", Year.Of(days), int64(year)},
			{"Month", Month.Of(days), int64(month)},
			{"Day", Day.Of(days), int64(day)},
			{"Week", Week.Of(days), int64(week)},
			{"ISOYear", ISOYear.Of(days), int64(isoYear)},
			{"DayOfWeek", DayOfWeek.Of(days), int64(at.Weekday())},
			{"DayOfYear", DayOfYear.Of(days), int64(at.YearDay())},
			{"Quarter.Start", Quarter.Start(days), dayOf(year, month-(month-1)%3, 1)},
			{"LastDay", LastDay(days), dayOf(year, month+1, 0)},
			{"AddMonths", AddMonths(days, -13), min(dayOf(year, month-13, day), dayOf(year, month-12, 0))},
		} {
			if c.got != c.want {
				t.Fatalf("%s of %s: got %d, want %d", c.name, at.Format(time.DateOnly), c.got, c.want)
			}
		}
	}
}

func TestClocksThatAreSkippedOrRepeated(t *testing.T) {
	paris := new(Zones).Find([]byte("Europe/Paris"))
	for clock, hours := range map[string]int64{
		"2021-03-28 02:30:00": 1, "2021-03-28 03:00:00": 2, "2021-10-31 01:59:59": 2, "2021-10-31 02:30:00": 1,
	} {
		at, err := time.Parse(time.DateTime, clock)
		if err != nil {
			t.Fatal(err)
		}
		if got := paris.OffsetOfClock(at.Unix()); got != hours*3600 {
			t.Errorf("%s: got the offset %d, want %d", clock, got, hours*3600)
		}
	}
}
