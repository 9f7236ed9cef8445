package csv

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan"
)

// readMoment reads a date or a timestamp in any of the usual spellings.
func readMoment(scratch *[]byte, text []byte, order scan.DateOrder) (m parse.Moment, seen traits) {
	ok := false
	if len(text) >= 8 && (text[4] == '-' || text[4] == '/') && digitsAt(text) == 4 || bytes.HasSuffix(text, infinity) {
		m, ok = parse.ReadMoment(text)
	}
	if !ok {
		var iso, rest []byte
		iso, rest, seen = isoDate((*scratch)[:0], text, order)
		if seen.has(other) {
			return m, seen
		}
		if len(rest) > 0 {
			iso = isoClock(append(iso, ' '), bytes.TrimLeft(rest, ", T"))
		}
		*scratch = iso
		m, ok = parse.ReadMoment(iso)
	}
	switch {
	case !ok || m.Has&parse.Excess != 0:
		return m, seen | other
	case m.Infinite():
		return m, infinite
	}
	const nanosReach = math.MaxInt64/1_000_000_000 - 24*60*60
	hasOffset := m.Has&parse.Offset != 0
	return m, seen | when(max(m.Seconds, -m.Seconds) > nanosReach, far) | date | when(m.Has&parse.Clock != 0, clock) |
		when(m.Nanos%1000 != 0, nanos) |
		when(hasOffset, zoned) | when(!hasOffset, unzoned)
}

var infinity = []byte("infinity")

// isoDate rewrites the date that starts text: 31/01/2020, 1-31-20, 2020.01.31,
// 31 Jan 2020, January 31, 2020 and the like.
func isoDate(dst, text []byte, order scan.DateOrder) (iso, rest []byte, seen traits) {
	a, firstGap, rest := cutDatePart(text)
	b, secondGap, rest := cutDatePart(rest)
	n := digitsAt(rest)
	year, month, day, rest := rest[:n], b, a, rest[n:]
	if len(firstGap) == 0 || len(secondGap) == 0 || len(rest) > 0 && rest[0] != ' ' && rest[0] != ',' && rest[0] != 'T' {
		return nil, nil, other
	}
	isNumeric := digitsAt(a) > 0 && digitsAt(b) > 0
	switch {
	case isNumeric && (len(firstGap) > 1 || !bytes.Equal(firstGap, secondGap) || firstGap[0] == ' ' || firstGap[0] == ','):
		return nil, nil, other
	case digitsAt(a) == 4:
		year, day = a, year
	case digitsAt(a) == 0, isNumeric && order == scan.MonthFirst:
		month, day = a, b
	}
	if isNumeric && digitsAt(a) != 4 {
		seen = ordered | when(firstGap[0] == '.', dotted)
	}
	switch {
	case len(year) == 2 && string(year) < "69": // as POSIX has it
		dst, seen = append(dst, "20"...), seen|shortYear
	case len(year) == 2:
		dst, seen = append(dst, "19"...), seen|shortYear
	case len(year) != 4, isNumeric && firstGap[0] == '.' && year[0] != '1' && year[0] != '2':
		return nil, nil, other
	}
	dst = appendMonth(append(append(dst, year...), '-'), month)
	return append(append(dst, '-'), day...), rest, seen
}

// cutDatePart splits off a run of digits or of letters, and the punctuation after it.
func cutDatePart(text []byte) (part, gap, rest []byte) {
	n := digitsAt(text)
	for isWord := n == 0; isWord && n < len(text) && text[n]|0x20-'a' < 26; {
		n++
	}
	end := n
	for n > 0 && end < min(len(text), n+2) && (text[end] == ' ' || text[end]-',' < 4) { // , - . /
		end++
	}
	return text[:n], text[n:end], text[end:]
}

// appendMonth takes a number, or an English name or its start.
func appendMonth(dst, month []byte) []byte {
	if digitsAt(month) > 0 {
		return append(dst, month...)
	}
	for m := time.January; m <= time.December; m++ {
		name := m.String()
		isShort := len(month) == 3 || len(month) == 4 && m == time.September
		if (isShort || len(month) == len(name)) && bytes.EqualFold(month, []byte(name[:len(month)])) {
			return strconv.AppendInt(dst, int64(m), 10)
		}
	}
	return dst
}

// isoClock appends a time of day, turning one with AM or PM into one of 24 hours.
func isoClock(dst, text []byte) []byte {
	n, end := digitsAt(text), len(text)-2
	if n == 0 || n > 2 || end <= n || text[end+1]|0x20 != 'm' || text[end]|0x20 != 'a' && text[end]|0x20 != 'p' {
		return append(dst, text...)
	}
	hour, _ := parse.Int(text[:n])
	if hour > 12 {
		return append(dst, text...)
	}
	hour %= 12
	if text[end]|0x20 == 'p' {
		hour += 12
	}
	return append(strconv.AppendInt(dst, hour, 10), bytes.TrimSpace(text[n:end])...)
}

// clockTraits leaves out what may as well be a score or a duration, such as 3:45.
func clockTraits(scratch *[]byte, text []byte) traits {
	n := digitsAt(text)
	if n == 0 || n > 2 || len(text) < 5 || text[n] != ':' || digitsAt(text[n+1:]) != 2 || text[len(text)-1] == 'Z' {
		return other
	}
	*scratch = isoClock((*scratch)[:0], text)
	ticks, fit := parse.Time(*scratch, arrow.Nanosecond)
	if fit != parse.Exact || bytes.ContainsAny(*scratch, "+- ") {
		return other
	}
	return timeOfDay | when(ticks%1000 != 0, nanos)
}
