package expr

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/sql"
)

// elapsed subtracts instants. The result has days and no months.
func elapsed(e *sql.Expr, x, y *node) *node {
	args := []*node{convert(e, x, inUnit(x.typ, arrow.Microsecond)), convert(e, y, inUnit(y.typ, arrow.Microsecond))}
	n := node{source: e, name: "elapsed", typ: interval.Type, args: args, fault: says(tooLong)}
	return newScalar(n, eachPair(func(x, y int64) (decimal128.Num, bool) {
		length := x - y
		fits := (x^y)&(x^length) >= 0 && max(x, -x, y, -y) != format.InfiniteTimestamp
		return interval.OfLength(length), fits
	}))
}

// scaleInterval multiplies or divides by a double. As in PostgreSQL, the fraction of a
// month becomes days and that of a day seconds, each rounded to six places.
func scaleInterval(e *sql.Expr, operator byte, x, factor *node) *node {
	n := node{source: e, name: "scale " + string(operator), typ: interval.Type, args: []*node{x, cast(factor, double)}}
	n.fault = func(operands []any) string {
		if operands[1] == 0.0 {
			return "divides by zero"
		}
		return tooLong
	}
	round := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	return newScalar(n, eachPair(func(bits decimal128.Num, by float64) (decimal128.Num, bool) {
		scale := func(count int64) float64 {
			if operator == '/' {
				return float64(count) / by
			}
			return float64(float64(count) * by) // and no fused addition
		}
		p := interval.Unpack(bits)
		months, ofMonth := math.Modf(scale(p.Months))
		days, ofDay := math.Modf(scale(p.Days))
		moreDays, rest := math.Modf(round(ofMonth * interval.Month))
		seconds := round((ofDay + rest) * day.Seconds())
		carried := math.Trunc(seconds / day.Seconds())
		micros := math.RoundToEven(scale(p.Micros) + (seconds-carried*day.Seconds())*1e6)
		bits, fits := interval.Parts{Months: int64(months), Days: int64(days + moreDays + carried), Micros: int64(micros)}.Pack()
		return bits, fits && math.Abs(months)+math.Abs(days)+math.Abs(micros) < math.MaxInt64
	}))
}

// intervalPart is date_part. Hours do not carry into days, nor those into months.
func intervalPart(e *sql.Expr, part chrono.Part, x *node) (*node, error) {
	if part == chrono.Epoch {
		return newScalar(node{source: e, name: "interval's epoch", typ: double, args: []*node{x}}, each(intervalEpoch)), nil
	} else if part == chrono.Week || part > chrono.Millennium {
		return nil, e.Errorf("an interval has no %s", part)
	}
	return fromParts(x, part.String(), func(p interval.Parts) int64 {
		switch {
		case part <= chrono.Second:
			return p.Micros % chrono.PerMinute / part.Micros()
		case part == chrono.Minute:
			return p.Micros % chrono.PerHour / chrono.PerMinute
		case part == chrono.Hour:
			return p.Micros / chrono.PerHour
		case part == chrono.Day:
			return p.Days
		case part == chrono.Month:
			return p.Months % 12
		case part == chrono.Quarter:
			return p.Months%12/3 + 1
		default:
			return p.Months / part.Months()
		}
	}), nil
}

// intervalEpoch counts 365.25 days for each whole year.
func intervalEpoch(bits decimal128.Num) float64 {
	const perDay = 24 * 60 * 60
	p := interval.Unpack(bits)
	seconds := p.Months/12*(perDay*365.25) + (p.Months%12*interval.Month+p.Days)*perDay
	return float64(seconds) + float64(p.Micros)/chrono.PerSecond
}

// intervalEpochIn counts the units of an interval's length.
func intervalEpochIn(e *sql.Expr, unit arrow.TimeUnit, x *node) *node {
	switch length := lengthOf(x); unit {
	case arrow.Millisecond:
		return shrink(e, length, bigint, decimal.From(chrono.PerMillisecond), decimal.Truncate)
	case arrow.Nanosecond:
		return times(e, length, count(e, 1000))
	default:
		return length
	}
}

// truncateInterval drops what is less than a unit.
func truncateInterval(e *sql.Expr, unit chrono.Part, x *node) *node {
	n := node{source: e, name: callName("truncate", unit), typ: interval.Type, args: []*node{x}, fault: says(tooLong)}
	return newScalar(n, eachChecked(func(bits decimal128.Num) (decimal128.Num, bool) {
		switch p := interval.Unpack(bits); {
		case unit < chrono.Day:
			return interval.Parts{Months: p.Months, Days: p.Days, Micros: p.Micros - p.Micros%unit.Micros()}.Pack()
		case unit < chrono.Month:
			return interval.Parts{Months: p.Months, Days: p.Days - p.Days%(unit.Micros()/chrono.PerDay)}.Pack()
		default:
			return interval.Parts{Months: p.Months - p.Months%unit.Months()}.Pack()
		}
	}))
}
