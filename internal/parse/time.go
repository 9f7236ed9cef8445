package parse

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/calendar"
)

const secondsPerDay = 24 * 60 * 60

// Moment is a date, perhaps with a time of day and an offset, as it was written.
type Moment struct {
	Seconds int64 // since 1970 by the written clock; ±math.MaxInt64 for ±infinity
	Nanos   int32
	Offset  int32 // in seconds east of UTC
	Has     Parts
}

// Parts is a set of the optional parts of a [Moment].
type Parts uint8

// The parts.
const (
	Clock  Parts = 1 << iota
	Offset       // or Z, UTC or GMT
	Excess       // digits finer than nanoseconds, other than zeros
)

// Ticks returns the reader of a date, a timestamp or a 64-bit time, or nil for any other type.
func Ticks(t arrow.DataType) func(text []byte) (int64, Fit) {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return func(text []byte) (int64, Fit) { days, fit := Date(text); return int64(days), fit }
	case *arrow.Time64Type:
		return func(text []byte) (int64, Fit) { return Time(text, t.Unit) }
	case *arrow.TimestampType:
		return func(text []byte) (int64, Fit) { return Timestamp(text, t.Unit, t.TimeZone != "") }
	}
	return nil
}

// Date reads what [ReadMoment] reads, as days since 1970 by the written clock.
func Date(text []byte) (int32, Fit) {
	m, ok := ReadMoment(text)
	if !ok {
		return 0, Invalid
	}
	if m.Has&Clock != 0 && m.Seconds%secondsPerDay == 0 {
		if written, _, _ := cutDate(Trim(text)); written*secondsPerDay < m.Seconds { // the clock says 24:00
			m.Seconds--
		}
	}
	return m.Date()
}

// Date converts m as the function of that name does.
func (m Moment) Date() (int32, Fit) {
	if m.Infinite() {
		return int32(m.Seconds / math.MaxInt64 * math.MaxInt32), Exact
	}
	days := m.Seconds / secondsPerDay
	if m.Seconds < days*secondsPerDay {
		days--
	}
	if days <= -math.MaxInt32 || days >= math.MaxInt32 {
		return 0, Invalid
	}
	return int32(days), exactIf(m.Seconds == days*secondsPerDay && m.Nanos|m.Offset == 0 && m.Has&Excess == 0)
}

// Timestamp reads what [ReadMoment] reads, as ticks since 1970. If zoned, it is
// converted to UTC; otherwise the clock is taken as written.
func Timestamp(text []byte, unit arrow.TimeUnit, zoned bool) (int64, Fit) {
	m, ok := ReadMoment(text)
	if !ok {
		return 0, Invalid
	}
	return m.Timestamp(unit, zoned)
}

// Timestamp converts m as the function of that name does.
func (m Moment) Timestamp(unit arrow.TimeUnit, zoned bool) (int64, Fit) {
	switch {
	case m.Infinite():
		return m.Seconds, Exact
	case zoned:
		m.Seconds, m.Offset = m.Seconds-int64(m.Offset), 0
	}
	return m.ticks(unit)
}

// Time reads a time of day up to 24:00:00, or that of a date or a timestamp, as ticks since
// midnight by the written clock.
func Time(text []byte, unit arrow.TimeUnit) (int64, Fit) {
	if m, ok := (Moment{}).withClock(Trim(text)); ok {
		return m.ticks(unit)
	}
	m, ok := ReadMoment(text)
	if !ok || m.Infinite() {
		return 0, Invalid
	}
	m.Seconds = (m.Seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	ticks, _ := m.ticks(unit)
	return ticks, Inexact
}

// Infinite reports whether m is infinity or its opposite.
func (m Moment) Infinite() bool { return m.Seconds == math.MaxInt64 || m.Seconds == -math.MaxInt64 }

func (m Moment) ticks(unit arrow.TimeUnit) (int64, Fit) {
	var perSecond, fraction, limit int64
	var rest int32
	switch unit { // constant divisors become multiplications
	case arrow.Second:
		perSecond, rest, limit = 1, m.Nanos, math.MaxInt64-1
	case arrow.Millisecond:
		perSecond, fraction, rest, limit = 1e3, int64(m.Nanos/1e6), m.Nanos%1e6, math.MaxInt64/1_000
	case arrow.Microsecond:
		perSecond, fraction, rest, limit = 1e6, int64(m.Nanos/1e3), m.Nanos%1e3, math.MaxInt64/1_000_000
	default:
		perSecond, fraction, limit = 1e9, int64(m.Nanos), math.MaxInt64/1_000_000_000
	}
	// In the outermost seconds, a value that does not fit wraps to the other sign.
	ticks := m.Seconds*perSecond + fraction
	if m.Seconds > limit || m.Seconds < -limit-1 || (ticks < 0) != (m.Seconds < 0) {
		return 0, Invalid
	}
	return ticks, exactIf(rest|m.Offset == 0 && m.Has&Excess == 0)
}

// ReadMoment reads a year, month and day, parted by dashes, slashes or spaces;
// then perhaps (BC); then perhaps a T or spaces, H:M[:S[.F]] and an offset. It
// also reads infinity, -infinity and epoch.
func ReadMoment(text []byte) (m Moment, ok bool) {
	if seconds, nanos, ok := PlainMoment(text); ok {
		m = (Moment{Seconds: seconds, Nanos: nanos})
		if len(text) > len(time.DateOnly) {
			m.Has = Clock
		}
		return m, true
	}
	text = Trim(text)
	days, rest, ok := cutDate(text)
	switch m.Seconds = days * secondsPerDay; {
	case !ok:
		return namedMoment(text)
	case len(rest) == 0:
		return m, true
	case rest[0] != 'T' && rest[0] != ' ':
		return Moment{}, false
	}
	return m.withClock(Trim(rest[1:]))
}

// PlainMoment reads, quickly, only 2006-01-02 and 2006-01-02 15:04:05, which may have
// a T for the space and up to nine digits of fraction.
func PlainMoment(text []byte) (seconds int64, nanos int32, ok bool) {
	const dateEnd, clockEnd = len(time.DateOnly), len(time.DateTime)
	if len(text) < dateEnd {
		return 0, 0, false
	}
	century, centuryOK := pairs(text, "0000-00-", 0xff0000ff00000000)
	date, dateOK := pairs(text[2:], "00-00-00", 0x0000ff0000ff0000)
	days, ok := calendar.Days(int(century&0xff*100+date&0xff), int(date>>24&0xff), int(date>>48&0xff))
	if ok = ok && centuryOK && dateOK; len(text) < clockEnd {
		return days * secondsPerDay, 0, ok && len(text) == dateEnd
	}
	clock, clockOK := pairs(text[dateEnd+1:], "00:00:00", 0x0000ff0000ff0000)
	hour, minute, second := int64(clock&0xff), int64(clock>>24&0xff), int64(clock>>48&0xff)
	ok = ok && clockOK && hour < 24 && minute < 60 && second < 60 && (text[dateEnd] == ' ' || text[dateEnd] == 'T')
	if fraction := text[clockEnd:]; len(fraction) > 0 {
		if fraction[0] != '.' || len(fraction) > 10 {
			return 0, 0, false
		}
		for _, c := range fraction[1:] {
			nanos, ok = nanos*10+int32(c-'0'), ok && isDigit(c)
		}
		nanos *= int32(powersOfTen[10-len(fraction)])
	}
	return days*secondsPerDay + hour*3600 + minute*60 + second, nanos, ok
}

// pairs matches eight bytes with a pattern whose zeros stand for digits, and whose
// other bytes are those of marks. Byte i of the result is the number at bytes i and i+1.
func pairs(text []byte, pattern string, marks uint64) (numbers uint64, ok bool) {
	word := binary.LittleEndian.Uint64(text) ^ binary.LittleEndian.Uint64([]byte(pattern))
	return word*10 + word>>8, (word+0x7676767676767676|word)&0x8080808080808080|word&marks == 0
}

func namedMoment(text []byte) (Moment, bool) {
	word, negative := cutSign(text)
	switch {
	case !isWord(word, "infinity") && !isWord(word, "inf"):
		return Moment{}, isWord(text, "epoch")
	case negative:
		return Moment{Seconds: -math.MaxInt64}, true
	default:
		return Moment{Seconds: math.MaxInt64}, true
	}
}

func cutDate(text []byte) (days int64, rest []byte, ok bool) {
	rest = bytes.TrimPrefix(text, []byte{'-'})
	negative := len(rest) < len(text)
	year, rest := cutNumber(rest, 7)
	if year < 0 || len(rest) == 0 || rest[0] != '-' && rest[0] != '/' && rest[0] != ' ' {
		return 0, nil, false
	}
	mark := rest[0]
	month, rest := cutPart(rest, mark)
	day, rest := cutPart(rest, mark)
	if negative {
		year = -year
	}
	if len(rest) >= 5 && rest[1] == '(' && string(rest[:5]) == " (BC)" && year > 0 {
		year, rest = 1-year, rest[5:]
	}
	days, ok = calendar.Days(year, month, day)
	return days, rest, ok
}

// withClock adds the time of day, and any offset, that are all of text.
func (m Moment) withClock(text []byte) (Moment, bool) {
	hour, minute, second, rest := cutClock(text)
	if len(rest) > 0 && rest[0] == '.' && second >= 0 {
		n := 0
		for rest = rest[1:]; len(rest) > 0 && isDigit(rest[0]); rest = rest[1:] {
			if n < 9 {
				m.Nanos, n = m.Nanos*10+int32(rest[0]-'0'), n+1
			} else if rest[0] != '0' {
				m.Has |= Excess
			}
		}
		m.Nanos *= int32(powersOfTen[9-n])
	}
	seconds := hour*3600 + minute*60 + max(second, 0)
	if hour < 0 || uint(minute) > 59 || second > 59 || hour > 23 && (seconds > secondsPerDay || m.Nanos > 0) {
		return Moment{}, false
	}
	m.Seconds, m.Has = m.Seconds+int64(seconds), m.Has|Clock
	if len(rest) == 0 {
		return m, true
	}
	offset, ok := readOffset(Trim(rest))
	m.Offset, m.Has = int32(offset), m.Has|Offset
	return m, ok
}

// cutClock gives -1 for each part that is missing.
func cutClock(text []byte) (hour, minute, second int, rest []byte) {
	hour, rest = cutNumber(text, 2)
	minute, rest = cutPart(rest, ':')
	second, rest = cutPart(rest, ':')
	return hour, minute, second, rest
}

func readOffset(text []byte) (seconds int, ok bool) {
	rest, negative := cutSign(text)
	if len(rest) == len(text) {
		return 0, string(text) == "Z" || isWord(text, "utc") || isWord(text, "gmt")
	}
	for unit := 3600; unit == 3600 || len(rest) > 0; unit /= 60 {
		if unit < 3600 && rest[0] == ':' {
			rest = rest[1:]
		}
		part, after := cutNumber(rest, 2)
		if unit == 0 || len(rest)-len(after) != 2 || part > 59 {
			return 0, false
		}
		seconds, rest = seconds+part*unit, after
	}
	if negative {
		return -seconds, seconds < secondsPerDay
	}
	return seconds, seconds < secondsPerDay
}

// cutPart reads a mark and one or two digits, or gives -1.
func cutPart(text []byte, mark byte) (value int, rest []byte) {
	if len(text) < 2 || text[0] != mark || !isDigit(text[1]) {
		return -1, text
	}
	return cutNumber(text[1:], 2)
}

// cutNumber reads up to most digits, or gives -1.
func cutNumber(text []byte, most int) (value int, rest []byte) {
	n := 0
	for ; n < min(most, len(text)) && isDigit(text[n]); n++ {
		value = value*10 + int(text[n]-'0')
	}
	if n == 0 {
		return -1, text
	}
	return value, text[n:]
}
