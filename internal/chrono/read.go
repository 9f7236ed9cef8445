package chrono

import (
	"errors"
	"math"
	"strings"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
)

// fields are what a text has said of a moment so far.
type fields struct {
	year, month, day            int64
	hour, minute, second, nanos int64
	offset                      int64
	zone                        *Zone // nil if its name is unknown
	half                        int64 // 1 for AM, 2 for PM

	isoYear, week, weekday, ofYear int64
	seen                           uint64 // a bit for each letter
}

func bit(letter byte) uint64 { return 1 << ((letter - 'A') & 63) }

func (f *fields) saw(letter byte) bool { return f.seen&bit(letter) != 0 }

// The failures of [Layout.Read].
var (
	ErrMismatch = errors.New("the text does not have the format")
	ErrZone     = errors.New("the text has the format, but its zone is unknown")
)

// Read reads a whole text as a moment in UTC. Seconds are ±math.MaxInt64 for ±infinity.
func (l *Layout) Read(text []byte, zones *Zones) (seconds, nanos int64, err error) {
	f := fields{year: 1900, month: 1, day: 1, isoYear: 1900, week: 1}
	rest, ok := parse.Trim(text), true
	for i := 0; i < len(l.items) && ok; i++ {
		item := &l.items[i]
		if len(item.before) == 1 && len(rest) > 1 && rest[0] == item.before[0] && rest[1] > ' ' {
			rest = rest[1:]
		} else if rest, ok = cutText(rest, item.before); !ok {
			break
		}
		f.seen |= bit(item.letter)
		if item.width > 0 {
			rest, ok = f.readNumber(rest, item)
		} else {
			rest, ok = f.readWord(rest, item.letter, zones)
		}
	}
	if ok && l.end != "" {
		rest, ok = cutText(rest, strings.TrimRight(l.end, " "))
	}
	if !ok || len(rest) > 0 {
		m, named := parse.ReadMoment(text)
		if named && (max(m.Seconds, -m.Seconds) == math.MaxInt64 || strings.EqualFold(mem.String(parse.Trim(text)), "epoch")) {
			return m.Seconds, 0, nil
		}
		return 0, 0, ErrMismatch
	}
	seconds, ok = f.seconds()
	switch {
	case !ok:
		return 0, 0, ErrMismatch
	case f.saw('Z') && f.zone == nil:
		return 0, 0, ErrZone
	}
	return seconds, f.nanos, nil
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' < 5 }

// cutText passes the text between specifiers, in which white space stands for any.
func cutText(text []byte, want string) (rest []byte, ok bool) {
	for i := range len(want) {
		switch c := want[i]; {
		case i > 0 && isSpace(c) && isSpace(want[i-1]):
		case len(text) > 0 && isSpace(c) && isSpace(text[0]):
			text = parse.Trim(text)
		case len(text) > 0 && text[0] == c:
			text = text[1:]
		default:
			return nil, false
		}
	}
	return text, true
}

func cutDigits(text []byte, most int) (n int64, digits int) {
	for _, c := range text[:min(most, len(text))] {
		if c-'0' > 9 {
			break
		}
		n, digits = 10*n+int64(c-'0'), digits+1
	}
	return n, digits
}

func (f *fields) readNumber(text []byte, item *item) (rest []byte, ok bool) {
	n, digits := cutDigits(text, item.width)
	switch ok = true; item.letter {
	case 'Y':
		f.year = n
	case 'y':
		f.year = 1969 + (n+31)%100
	case 'm':
		f.month, ok = n, 1 <= n && n <= 12
	case 'd':
		f.day, ok = n, 1 <= n && n <= 31
	case 'H':
		f.hour, ok = n, n < 24
	case 'I':
		f.hour, ok = n, 1 <= n && n <= 12
	case 'M':
		f.minute, ok = n, n < 60
	case 'S':
		f.second, ok = n, n < 60
	case 'G':
		f.isoYear = n
	case 'U', 'W', 'V':
		f.week, ok = n, n <= 53 && (n > 0 || item.letter != 'V')
	case 'w':
		f.weekday, ok = n, n < 7
	case 'u':
		f.weekday, ok = n%7, 1 <= n && n <= 7
	case 'j':
		f.ofYear, ok = n, 1 <= n && n <= 366
	default:
		f.nanos = n * [...]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}[digits]
	}
	return text[digits:], ok && digits > 0
}

func (f *fields) readWord(text []byte, letter byte, zones *Zones) (rest []byte, ok bool) {
	cut := func(word string) bool {
		rest = text[min(len(word), len(text)):]
		return len(text) >= len(word) && text[0]|0x20 == word[0]|0x20 && strings.EqualFold(mem.String(text[:len(word)]), word)
	}
	switch letter {
	case 'p':
		for f.half = 1; f.half <= 2 && !cut([...]string{1: "AM", 2: "PM"}[f.half]); {
			f.half++
		}
		return rest, f.half <= 2
	case 'a', 'A':
		for f.weekday = 0; f.weekday < 7 && !cut(nameOf(letter, f.weekday)); {
			f.weekday++
		}
		return rest, f.weekday < 7
	case 'b', 'B':
		for f.month = 1; f.month <= 12 && !cut(nameOf(letter, f.month)); {
			f.month++
		}
		return rest, f.month <= 12
	case 'z':
		return f.readOffset(text)
	}
	n := 0
	for n < len(text) && (text[n]|0x20-'a' < 26 || text[n]-'0' < 10 || strings.IndexByte("_/+-:", text[n]) >= 0) {
		n++
	}
	name := text[:n]
	if zone, isShort := abbreviations[string(name)]; isShort {
		name = zone
	}
	f.zone = zones.Find(name)
	return text[n:], n > 0
}

// readOffset reads +HH, +HHMM or +HH:MM, perhaps with seconds.
func (f *fields) readOffset(text []byte) (rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return nil, false
	}
	f.offset, rest = 0, text[1:]
	for unit := int64(3600); unit > 0; unit /= 60 {
		after := rest
		if unit < 3600 && len(after) > 0 && after[0] == ':' {
			after = after[1:]
		}
		n, digits := cutDigits(after, 2)
		if digits < 2 {
			break
		}
		f.offset, rest, ok = f.offset+n*unit, after[2:], true
	}
	if text[0] == '-' {
		f.offset = -f.offset
	}
	return rest, ok
}

func (f *fields) seconds() (seconds int64, ok bool) {
	hour := f.hour
	if f.half > 0 {
		hour = hour%12 + 12*(f.half-1)
	}
	days := f.days()
	seconds = days*secondsPerDay + hour*3600 + f.minute*60 + f.second - f.offset
	if f.zone != nil {
		seconds -= f.zone.OffsetOfClock(seconds)
	}
	return seconds, days != NoDay && (f.half == 0 || f.hour <= 12)
}

// CheckReadable refuses a layout that gives the day in two ways, or by a week and a
// weekday that are counted differently. DuckDB ignores such a weekday.
func (l *Layout) CheckReadable() error {
	ways := 0
	for _, letters := range []string{"j", "U", "W", "GV"} {
		if l.Has(letters) {
			ways++
		}
	}
	switch {
	case l.Has("dmbB"):
	case ways > 1:
		return errors.New("the format may have only one of %j, %U, %W and %G with %V")
	case l.Has("GV") && l.Has("YywaA"):
		return errors.New("an ISO week is read as %G, %V and %u, with no other year or weekday")
	case l.Has("UW") && l.Has("uaA"):
		return errors.New("beside %U or %W, the weekday must be %w")
	}
	return nil
}

// days takes a month or its day over a day of the year or a week.
func (f *fields) days() int64 {
	hasWeekday := f.seen&(bit('w')|bit('u')) != 0
	switch {
	case f.seen&(bit('d')|bit('m')|bit('b')|bit('B')) != 0:
	case f.saw('j'):
		return newYear(f.year) + f.ofYear - 1
	case f.saw('G'), f.saw('V'):
		if !hasWeekday {
			f.weekday = 1
		}
		return isoNewYear(f.isoYear) + 7*(f.week-1) + (f.weekday+6)%7
	case f.saw('U'), f.saw('W'):
		first, start := newYear(f.year), int64(0) // the week starts on Sunday or Monday
		if f.saw('W') {
			start = 1
		}
		if !hasWeekday {
			f.weekday = start
		}
		return first + (7+start-DayOfWeek.Of(first))%7 + 7*(f.week-1) + (7+f.weekday-start)%7
	}
	return Make(f.year, f.month, f.day)
}
