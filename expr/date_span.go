package expr

import (
	"math"
	"strings"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// spanFunctions spell intervals, and arithmetic with them, as calls.
func spanFunctions() table {
	return table{
		"to_microseconds,to_milliseconds,to_seconds,to_minutes,to_hours,to_days,to_weeks,to_months,to_quarters,to_years": {
			1, 1, func(e *sql.Expr, args []*node) (*node, error) {
				return bindInterval(e, append(args, constant(e, varchar, []byte(strings.TrimPrefix(e.Name, "to_")))))
			},
		},
		"date_add":  {2, 2, func(e *sql.Expr, args []*node) (*node, error) { return bindArithmetic(asOperator(e, "+"), args) }},
		"make_time": typed(takes(bigint, bigint, double).gives(clock, makeTimes).or("is no time")),
	}
}

// asOperator returns a call with another name, at the same place.
func asOperator(e *sql.Expr, operator string) *sql.Expr {
	e = e.WithArgs(e.Args)
	e.Name = operator
	return e
}

// clockAt reads hours, minutes and seconds as the microseconds since midnight.
func clockAt(args []*vector.Vector, row int) (int64, bool) {
	hour, minute, second := valuesOf[int64](args[0])[row], valuesOf[int64](args[1])[row], valuesOf[float64](args[2])[row]
	micros := hour*chrono.PerHour + minute*chrono.PerMinute + int64(math.Round(second*chrono.PerSecond))
	return micros, uint64(hour) <= 24 && uint64(minute) <= 59 && 0 <= second && second < 61 && micros <= chrono.PerDay
}

func makeTimes(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	dst := valuesOf[int64](out)
	for row := range dst {
		var ok bool
		if dst[row], ok = clockAt(args, row); !ok {
			s.Fail(row)
		}
	}
	return out
}

// bindShiftedBucket is time_bucket with an origin or an offset. It moves the times back by that, and their buckets forward.
func bindShiftedBucket(e *sql.Expr, args []*node) (*node, error) {
	plain, err := bindTimeBucket(e, args[:2])
	if err != nil {
		return nil, err
	}
	t, offset := plain.typ, args[2]
	x, _ := instant(e, args[1]) // which has passed, like the width
	width, _ := readInterval(args[0])
	if !isInterval(offset) {
		origin, err := instant(e, offset)
		if err != nil {
			return nil, err
		}
		t, offset = commonType(t, origin.typ), offsetOf(e, finite(origin), !isZero(partsOf(width)[0]))
	}
	if x, err = intervalArithmetic(asOperator(e, "-"), []*node{x, offset}); err != nil {
		return nil, err
	} else if x, err = bindTimeBucket(e, []*node{width, x}); err != nil {
		return nil, err
	} else if x, err = intervalArithmetic(asOperator(e, "+"), []*node{x, offset}); err != nil {
		return nil, err
	}
	return convert(e, x, t), nil
}

// offsetOf returns the interval from the usual origin of buckets to another.
func offsetOf(e *sql.Expr, origin *node, inMonths bool) *node {
	none := count(e, 0)
	if inMonths {
		months := byDay(e, "months from 2000", origin, bigint, func(days int64) int64 { return chrono.Month.Count(days) - 2000*12 })
		return newInterval(e, months, none, none)
	}
	return newInterval(e, none, calculate(e, '-', bigint, retype(e, micros(origin), bigint), count(e, bucketOrigin)), none)
}
