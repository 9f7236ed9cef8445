package expr

import (
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// momentFunctions give dates and timestamps. They keep infinity.
func momentFunctions() table {
	return table{
		"interval":             {1, 2, bindInterval},
		"date_trunc,datetrunc": {2, 2, bindDateTrunc},
		"time_bucket":          {2, 3, bindTimeBucket},
		"timezone":             {2, 2, bindTimeZone},
		"last_day":             {1, 1, bindLastDay},
		"date":                 {1, 1, func(e *sql.Expr, args []*node) (*node, error) { return castTo(e, args[0], date) }},
		"to_timestamp":         typed(takes(double).gives(timestampTZ, eachChecked(fromSeconds)).or(outOfTime)),
		"make_date": typed(
			takes(integer).gives(date, relabel),
			takes(bigint, bigint, bigint).gives(date, makeDates).or("is no date")),
		"make_timestamp": typed(
			takes(bigint).gives(timestamp, each(func(micros int64) int64 { return micros })),
			takes(bigint, bigint, bigint, bigint, bigint, double).gives(timestamp, makeTimestamps).or("is no timestamp")),
	}
}

func fromSeconds(seconds float64) (int64, bool) {
	micros := math.RoundToEven(seconds * chrono.PerSecond)
	return int64(micros), math.Abs(micros) < math.MaxInt64
}

func dayAt(args []*vector.Vector, row int) int64 {
	return chrono.Make(valuesOf[int64](args[0])[row], valuesOf[int64](args[1])[row], valuesOf[int64](args[2])[row])
}

func makeDates(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	dst := valuesOf[int32](out)
	for row := range dst {
		dst[row] = int32(dayAt(args, row))
		if dst[row] == chrono.NoDay {
			s.Fail(row)
		}
	}
	return out
}

func makeTimestamps(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	for row := range out.Len {
		clock, isClock := clockAt(args[3:], row)
		tick, ok := atClock(dayAt(args, row), clock)
		valuesOf[int64](out)[row] = tick
		if !ok || !isClock {
			s.Fail(row)
		}
	}
	return out
}

// atClock returns the timestamp that lies at most a day after a midnight.
func atClock(days, micros int64) (int64, bool) {
	return days*chrono.PerDay + micros, max(days, -days) < math.MaxInt64/chrono.PerDay
}

func bindLastDay(e *sql.Expr, args []*node) (*node, error) {
	x, err := instant(e, args[0])
	if err != nil {
		return nil, err
	}
	return byDay(e, e.Name, finite(x), date, chrono.LastDay), nil
}

func bindDateTrunc(e *sql.Expr, args []*node) (*node, error) {
	unit, err := unitNamed(args[0])
	if err != nil {
		return nil, err
	} else if isInterval(args[1]) && unit <= chrono.Millennium {
		return truncateInterval(e, unit, args[1]), nil
	}
	x, err := instant(e, args[1])
	if err != nil {
		return nil, err
	}
	if unit <= chrono.Week {
		return bucket(e, micros(x), unit.Micros()), nil
	}
	return castFor(e, byDay(e, callName("start", unit), x, date, unit.Start), micros(x).typ), nil
}

func bindTimeBucket(e *sql.Expr, args []*node) (*node, error) {
	if len(args) == 3 {
		return bindShiftedBucket(e, args)
	}
	width, err := readInterval(args[0])
	if err != nil {
		return nil, err
	}
	x, err := instant(e, args[1])
	if err != nil {
		return nil, err
	}
	if isInterval(width) && width.isConstant() {
		months, _ := partsOf(width)[0].value.(int64)
		switch length, _ := partsOf(width)[1].value.(int64); {
		case months == 0 && length > 0:
			return convert(e, bucket(e, micros(x), length), x.typ), nil
		case months > 0 && months <= math.MaxInt32 && length == 0:
			start := func(days int64) int64 { return chrono.Bucket(days, months) }
			return castFor(e, byDay(e, callName("bucket", months), x, date, start), x.typ), nil
		}
	}
	return nil, width.source.Errorf("the width must be a constant interval above zero, of either months or shorter units")
}

// bucketOrigin is Monday, 3 January 2000.
const bucketOrigin = 10959 * chrono.PerDay

// bucket rounds timestamps down to spans of a length, one of which began at bucketOrigin.
func bucket(e *sql.Expr, x *node, length int64) *node {
	divisor, shift := decimal.NewDivisor(length), bucketOrigin%length
	n := node{source: e, name: callName("bucket", length), typ: x.typ, args: []*node{x}, fault: says(outOfTime)}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst := valuesOf[int64](out)
		for row, tick := range valuesOf[int64](args[0])[:len(dst)] {
			dst[row] = divisor.Floor(tick-shift)*length + shift
			if dst[row] > tick {
				s.Fail(row)
			}
		}
		return keepInfinite(s, out, args[0])
	})
}

// bindTimeZone gives a zone's clock at a moment, or the moment at which it shows a timestamp.
func bindTimeZone(e *sql.Expr, args []*node) (*node, error) {
	unit := arrow.Microsecond
	if isNanos(args[1].typ) {
		unit = arrow.Nanosecond
	}
	from, toClock := inUnit(args[1].typ, unit), isZoned(args[1].typ)
	to := arrow.DataType(&arrow.TimestampType{Unit: unit})
	if !toClock {
		to = inUnit(timestampTZ, unit)
	}
	args, err := coerce(e, args, varchar, from)
	if err != nil {
		return nil, err
	}
	if name := args[0]; isTextLiteral(name) && new(chrono.Zones).Find([]byte(name.text())) == nil {
		return nil, name.source.Errorf("unknown time zone %q; the form is Europe/Paris", lex.Shorten(name.text()))
	}
	n := node{source: e, name: "timezone", typ: to, args: args, costly: true}
	n.fault = func(operands []any) string {
		if new(chrono.Zones).Find(operands[0].([]byte)) == nil {
			return "names an unknown time zone"
		}
		return outOfTime
	}
	return newScalar(n, changeZone(unit, toClock)), nil
}

func changeZone(unit arrow.TimeUnit, toClock bool) Kernel {
	second := decimal.NewDivisor(int64(time.Second / unit.Multiplier()))
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out, zones, oneZone := s.Result(), stateOf[chrono.Zones](s), s.node.args[0].isConstant()
		dst := valuesOf[int64](out)
		var zone *chrono.Zone
		for row, tick := range valuesOf[int64](args[1])[:len(dst)] {
			dst[row] = 0
			if s.isNull(row) {
				continue
			}
			if zone == nil || !oneZone {
				zone = zones.Find(args[0].Bytes(row))
			}
			var offset int64
			switch {
			case zone == nil:
				s.Fail(row)
			case toClock:
				offset = zone.OffsetAt(second.Floor(tick))
			default:
				offset = -zone.OffsetOfClock(second.Floor(tick))
			}
			dst[row] = tick + offset*second.By
			if dst[row] < tick != (offset < 0) {
				s.Fail(row)
			}
		}
		return keepInfinite(s, out, args[1])
	}
}
