package calendar

import (
	"testing"
	"time"
)

// The test walks the Julian calendar backwards from its last day, 4 October 1582.
func TestRebaseKeepsTheDateOfEveryJulianDay(t *testing.T) {
	year, month, day := 1582, 10, 4
	for hybrid := int32(FirstGregorianDay - 1); year > -900; hybrid-- {
		want := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()
		if got := RebaseDays(hybrid); int64(got)*86400 != want {
			t.Fatalf("%d-%d-%d: got day %d, want %d", year, month, day, got, want/86400)
		}
		if got := RebaseSeconds(int64(hybrid)*86400 + 86399); got != want+86399 {
			t.Fatalf("%d-%d-%d: got second %d, want %d", year, month, day, got, want+86399)
		}
		day--
		if day > 0 {
			continue
		}
		month--
		if month == 0 {
			year, month = year-1, 12
		}
		day = [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
		if month == 2 && year%4 == 0 {
			day++
		}
	}
}

func TestRebaseLeavesGregorianDays(t *testing.T) {
	first := time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC).Unix()
	for _, seconds := range []int64{first, -1, 0, 1 << 40} {
		if got := RebaseSeconds(seconds); got != seconds {
			t.Errorf("second %d became %d", seconds, got)
		}
	}
}
