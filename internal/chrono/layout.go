package chrono

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/format"
)

// Layout is a format of strftime and strptime. It is immutable.
type Layout struct {
	items []item
	end   string // the text after the last
}

// An item is a specifier, and the text before it.
type item struct {
	before string
	letter byte
	width  int // the digits of a number, or 0 for a word
	padded bool
}

var widths = map[byte]int{
	'Y': 4, 'G': 4, 'y': 2, 'm': 2, 'd': 2, 'j': 3, 'w': 1, 'u': 1, 'U': 2, 'W': 2, 'V': 2,
	'H': 2, 'I': 2, 'M': 2, 'S': 2, 'g': 3, 'f': 6, 'n': 9,
	'a': 0, 'A': 0, 'b': 0, 'B': 0, 'p': 0, 'z': 0, 'Z': 0,
}

// NewLayout reads a format.
func NewLayout(text string) (*Layout, error) {
	text = strings.NewReplacer("%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d",
		"%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b").Replace(text)
	var layout Layout
	var before strings.Builder
	for {
		plain, rest, found := strings.Cut(text, "%")
		before.WriteString(plain)
		if !found {
			layout.end = before.String()
			return &layout, nil
		}
		specifier, bare := strings.CutPrefix(rest, "-")
		if specifier == "" {
			return nil, errors.New("the format ends within a specifier")
		}
		letter := specifier[0]
		width, known := widths[letter]
		switch text = specifier[1:]; {
		case letter == '%' && !bare:
			before.WriteByte('%')
		case !known, bare && strings.IndexByte("ymdjHIMS", letter) < 0:
			return nil, fmt.Errorf("there is no specifier %%%s", strings.ToValidUTF8(rest[:len(rest)-len(text)], "?"))
		default:
			layout.items = append(layout.items, item{before.String(), letter, width, !bare})
			before.Reset()
		}
	}
}

// Has reports whether the layout has one of some specifiers.
func (l *Layout) Has(letters string) bool {
	for _, item := range l.items {
		if strings.IndexByte(letters, item.letter) >= 0 {
			return true
		}
	}
	return false
}

// Period returns the length of the periods within which the text stays the same, or 0 if
// the layout has fractions of a second.
func (l *Layout) Period() time.Duration {
	switch {
	case l.Has("gfn"):
		return 0
	case l.Has("S"):
		return time.Second
	case l.Has("M"):
		return time.Minute
	case l.Has("HIp"):
		return time.Hour
	default:
		return secondsPerDay * time.Second
	}
}

// Append writes a moment in UTC.
func (l *Layout) Append(dst []byte, seconds, nanos int64, zoned bool) []byte {
	days := floorDiv(seconds, secondsPerDay)
	year, month, day := dateOf(days)
	clock := uint32(seconds - days*secondsPerDay)
	for i := range l.items {
		item := &l.items[i]
		if len(item.before) == 1 {
			dst = append(dst, item.before[0])
		} else if item.before != "" {
			dst = append(dst, item.before...)
		}
		var n int64
		switch item.letter {
		case 'Y':
			n = year
		case 'm':
			n = month
		case 'd':
			n = day
		case 'H':
			n = int64(clock / 3600)
		case 'M':
			n = int64(clock / 60 % 60)
		case 'S':
			n = int64(clock % 60)
		case 'a', 'A', 'b', 'B', 'p', 'z', 'Z':
			dst = append(dst, word(item.letter, days, month, int64(clock), zoned)...)
			continue
		default:
			n = number(item.letter, days, year, int64(clock), nanos)
		}
		if item.width == 2 && item.padded {
			dst = append(dst, '0'+byte(n)/10, '0'+byte(n)%10)
		} else {
			dst = item.appendNumber(dst, n)
		}
	}
	if l.end != "" {
		dst = append(dst, l.end...)
	}
	return dst
}

func (i *item) appendNumber(dst []byte, n int64) []byte {
	switch {
	case n < 0 || !i.padded:
		return format.Int(dst, n)
	case i.width == 4 && n < 10_000:
		high, low := byte(n/100), byte(n%100)
		return append(dst, '0'+high/10, '0'+high%10, '0'+low/10, '0'+low%10)
	}
	return format.Padded(dst, uint64(n), i.width)
}

func number(letter byte, days, year, clock, nanos int64) int64 {
	switch letter {
	case 'G':
		return ISOYear.Of(days)
	case 'y':
		return max(year, -year) % 100
	case 'j':
		return days - newYear(year) + 1
	case 'w':
		return DayOfWeek.Of(days)
	case 'u':
		return ISODayOfWeek.Of(days)
	case 'U':
		return (days - newYear(year) + 7 - DayOfWeek.Of(days)) / 7
	case 'W':
		return (days - newYear(year) + 7 - sinceMonday(days)) / 7
	case 'V':
		return Week.Of(days)
	case 'I':
		return (clock/3600+11)%12 + 1
	case 'g':
		return nanos / 1e6
	case 'f':
		return nanos / 1e3
	default:
		return nanos
	}
}

func word(letter byte, days, month, clock int64, zoned bool) string {
	switch {
	case letter == 'p':
		return [...]string{"AM", "PM"}[clock/(12*3600)]
	case letter == 'z':
		return "+00"
	case letter == 'Z' && zoned:
		return "UTC"
	case letter == 'Z':
		return ""
	case letter == 'a', letter == 'A':
		return nameOf(letter, DayOfWeek.Of(days))
	}
	return nameOf(letter, month)
}

// nameOf names a day of the week or a month, as a specifier does.
func nameOf(letter byte, n int64) string {
	switch letter {
	case 'a':
		return time.Weekday(n).String()[:3]
	case 'A':
		return time.Weekday(n).String()
	case 'b':
		return time.Month(n).String()[:3]
	default:
		return time.Month(n).String()
	}
}
