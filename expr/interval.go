package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// An interval is a node that is never evaluated: its arguments are, which count
// months, microseconds, and those of the latter that were not given as days. A day is
// always 24 hours, since the zone is UTC.
func newInterval(e *sql.Expr, parts ...*node) *node {
	return &node{kind: sql.KindCall, source: e, typ: arrow.FixedWidthTypes.MonthDayNanoInterval, args: parts}
}

func isInterval(n *node) bool { return n.typ.ID() == arrow.INTERVAL_MONTH_DAY_NANO }

// takesIntervals reports whether a function's arguments may be intervals.
func takesIntervals(name string) bool {
	return name == "+" || name == "-" || name == "*" || name == "time_bucket" || name == "date_add" || name == "typeof"
}

func misplacedInterval(n *node) error {
	return n.source.Errorf("an interval can only be added to a date or a time, or subtracted from one")
}

func count(e *sql.Expr, n int64) *node { return constant(e, bigint, n) }

func isZero(n *node) bool { return n.isConstant() && n.value == int64(0) }

// times multiplies a count, and keeps one of zero from being computed.
func times(e *sql.Expr, x, factor *node) *node {
	if isZero(x) {
		return x
	}
	return calculate(e, '*', bigint, x, factor)
}

func bindInterval(e *sql.Expr, args []*node) (*node, error) {
	if len(args) == 1 {
		if _, err := constantText(args[0], "an interval without a unit"); err != nil {
			return nil, err
		}
		return readInterval(args[0])
	}
	unit, err := partNamed(args[1])
	if err != nil {
		return nil, err
	}
	n := adapt(readNumber(args[0]), bigint)
	if !familyOf(n.typ).numeric() || unit > chrono.Millennium {
		return nil, refuse(e, args[:1])
	}
	length := unit.Micros()
	switch {
	case familyOf(n.typ) == integers:
	case unit == chrono.Second || unit == chrono.Millisecond: // only these keep their fractions
		n, length = calculate(e, '*', double, cast(n, double), constant(e, double, float64(length))), 1
	default:
		if n, err = rounder(decimal.Truncate)(e, []*node{n}); err != nil {
			return nil, err
		}
	}
	n = convert(e, n, bigint)
	micros, onClock := times(e, count(e, length), n), count(e, 0)
	if unit < chrono.Day {
		onClock = micros
	}
	return newInterval(e, times(e, count(e, unit.Months()), n), micros, onClock), nil
}

// readInterval reads a quoted text as an interval, and returns any other node as it is.
func readInterval(x *node) (*node, error) {
	if !isTextLiteral(x) {
		return x, nil
	}
	months, micros, onClock, ok := chrono.ParseInterval([]byte(x.text()))
	if !ok {
		return nil, x.source.Errorf("%s is not a valid interval, such as '1 day 12 hours'", lex.Shorten(sql.Quote(x.text())))
	}
	return newInterval(x.source, count(x.source, months), count(x.source, micros), count(x.source, onClock)), nil
}

// intervalArithmetic takes one operand or two, of which at least one is an interval.
func intervalArithmetic(e *sql.Expr, args []*node) (*node, error) {
	operator, x, y := e.Name[0], args[0], args[len(args)-1]
	if len(args) == 1 {
		x = newInterval(e, count(e, 0), count(e, 0), count(e, 0))
	} else if !isInterval(y) && operator != '-' {
		x, y = y, x
	}
	switch factor := readNumber(x); {
	case !isInterval(y):
	case operator == '*' && familyOf(factor.typ) == integers:
		part := func(i int) *node { return times(e, y.args[i], cast(factor, bigint)) }
		return newInterval(e, part(0), part(1), part(2)), nil
	case operator == '*':
	case isInterval(x):
		part := func(i int) *node { return calculate(e, operator, bigint, x.args[i], y.args[i]) }
		return newInterval(e, part(0), part(1), part(2)), nil
	case familyOf(x.typ) == clocks:
		return moveClock(e, operator, convert(x.source, x, clock), y.args[1]), nil
	case converts(x, timestamp):
		x, err := instant(e, x)
		if err != nil {
			return nil, err
		}
		if isZoned(x.typ) && !isZero(y.args[0]) && !isZero(y.args[2]) {
			return moveZoned(e, operator, x, y), nil
		}
		return move(e, operator, micros(x), y.args[0], y.args[1]), nil
	}
	return nil, refuse(e, args)
}

// move adds months and then microseconds to a timestamp, or subtracts them.
func move(e *sql.Expr, operator byte, x, months, micros *node) *node {
	if !isZero(months) {
		args := []*node{x, calculate(e, operator, bigint, count(e, 0), months)}
		n := node{source: e, name: "add months", typ: x.typ, args: args, costly: true, fault: says(outOfTime)}
		x = newScalar(n, addMonths)
	}
	if isZero(micros) {
		return x
	}
	return calculate(e, operator, x.typ, x, micros)
}

// moveZoned has DuckDB's order for a timestamptz: if any part of the interval goes
// backward, its hours and less come before its months; else only what is under a millisecond.
func moveZoned(e *sql.Expr, operator byte, x, interval *node) *node {
	months, micros, onClock := interval.args[0], interval.args[1], interval.args[2]
	var backward []*node
	for _, part := range []*node{months, calculate(e, '-', bigint, micros, onClock), onClock} {
		test, _ := compare(e, "<", calculate(e, operator, bigint, count(e, 0), part), count(e, 0))
		backward = append(backward, test)
	}
	fraction := calculate(e, '%', bigint, onClock, count(e, chrono.PerMillisecond))
	first := newCase(e, disjunction.join(e, backward), onClock, fraction)
	return move(e, operator, calculate(e, operator, x.typ, x, first), months, calculate(e, '-', bigint, micros, first))
}

func addMonths(s *Step, args []*vector.Vector) *vector.Vector {
	out, months, perDay := s.Result(), valuesOf[int64](args[1]), decimal.NewDivisor(chrono.PerDay)
	dst, memo, same := valuesOf[int64](out), stateOf[chrono.Memo](s), s.node.args[1].isConstant()
	for row, tick := range valuesOf[int64](args[0])[:len(dst)] {
		days := perDay.Floor(tick)
		var moved int64
		if same {
			moved = int64(memo.Get(int32(days), func(days int64) int64 { return chrono.AddMonths(days, months[0]) }))
		} else {
			moved = chrono.AddMonths(days, months[row])
		}
		var ok bool
		if dst[row], ok = atClock(moved, tick-days*chrono.PerDay); !ok {
			s.Fail(row)
		}
	}
	return keepInfinite(s, out, args[0])
}

// moveClock goes round the clock.
func moveClock(e *sql.Expr, operator byte, x, micros *node) *node {
	args := []*node{x, calculate(e, operator, bigint, count(e, 0), micros)}
	n := node{source: e, name: "move clock", typ: clock, args: args}
	return newScalar(n, eachPair(func(tick, by int64) (int64, bool) {
		return (tick + by%chrono.PerDay + chrono.PerDay) % chrono.PerDay, true
	}))
}
