package chrono

import (
	"bytes"
	"math"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/parse"
)

// ParseInterval reads a text such as "1 year 2.5 days 03:00:00 ago". A number alone
// counts seconds. Of the microseconds, clock is those that were not given as whole days.
func ParseInterval(text []byte) (months, micros, clock int64, ok bool) {
	text, ago := bytes.CutSuffix(bytes.ToLower(parse.Trim(text)), []byte(" ago"))
	if _, fit := parse.Decimal(text, 38, 0); fit != parse.Invalid {
		text = append(text, 's')
	}
	var sum span
	for more := true; more; more = len(text) > 0 {
		end := bytes.IndexFunc(text, func(r rune) bool { return !strings.ContainsRune("0123456789+-.:", r) })
		if end < 0 {
			end = len(text)
		}
		count, rest := text[:end], parse.Trim(text[end:])
		text = rest
		if !bytes.ContainsRune(count, ':') {
			text = bytes.TrimLeftFunc(rest, unicode.IsLetter)
			ok = sum.add(count, string(rest[:len(rest)-len(text)]))
		} else {
			ok = sum.addClock(count)
		}
		text = parse.Trim(text)
		if !ok {
			return 0, 0, 0, false
		}
	}
	months, micros, clock = int64(sum.months.Lo), int64(sum.micros.Lo), int64(sum.micros.Lo-sum.days.Lo)
	if ago {
		months, micros, clock = -months, -micros, -clock
	}
	limit := decimal.From(math.MaxInt64)
	return months, micros, clock, sum.months.Within(limit.Neg(), limit) && sum.micros.Within(limit.Neg(), limit)
}

type span struct {
	months, micros decimal.Int
	days           decimal.Int // a part of micros
}

// add carries the fraction of a month over as days of which it has 30, and drops
// that of a longer unit which is less than a month.
func (s *span) add(count []byte, unitName string) bool {
	const places = 6
	unit, known := PartNamed(unitName)
	millionths, fit := parse.Decimal(count, 24, places)
	scaled, _ := decimal.Mul(millionths, decimal.From(unit.Months()))
	months, rest := decimal.QuoRem(scaled, decimal.Pow10(places))
	scaled, _ = decimal.Mul(millionths, decimal.From(unit.Micros()))
	if unit == Month || unit == Quarter {
		scaled, _ = decimal.Mul(rest, decimal.From(30*PerDay))
	}
	micros := decimal.Divide(scaled, decimal.Pow10(places), decimal.Truncate)
	s.months, s.micros = s.months.Plus(months), s.micros.Plus(micros)
	if unit >= Day {
		_, rest = decimal.QuoRem(micros, decimal.From(PerDay))
		s.days = s.days.Plus(micros.Minus(rest))
	}
	return known && unit <= Millennium && fit != parse.Invalid
}

func (s *span) addClock(text []byte) bool {
	hours, rest, _ := bytes.Cut(text, []byte{':'})
	micros, fit := parse.Time(append([]byte("0:"), rest...), arrow.Microsecond)
	if bytes.HasPrefix(hours, []byte{'-'}) {
		micros = -micros
	}
	s.micros = s.micros.Plus(decimal.From(micros))
	return s.add(hours, "h") && fit != parse.Invalid
}

// ReadInterval is [ParseInterval] for a value as vectors hold it.
func ReadInterval(text []byte) (_ decimal.Int, ok bool) {
	months, micros, clock, ok := ParseInterval(text)
	bits, fits := interval.Parts{Months: months, Days: (micros - clock) / PerDay, Micros: clock}.Pack()
	return decimal.FromNum(bits), ok && fits
}
