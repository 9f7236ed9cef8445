package expr

import (
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// newInterval takes counts of months, of microseconds, and of those of the latter that were
// not given as days. A day is always 24 hours, since the zone is UTC.
func newInterval(e *sql.Expr, months, micros, onClock *node) *node {
	parts := []*node{months, micros, onClock}
	n := *newScalar(node{source: e, name: "interval", typ: interval.Type, args: parts, fault: says(tooLong)}, packIntervals)
	n.parts = parts
	return &n
}

const tooLong = "is too long for an interval"

func packIntervals(s *Step, args []*vector.Vector) *vector.Vector {
	out, months, micros := s.Result(), valuesOf[int64](args[0]), valuesOf[int64](args[1])
	dst := valuesOf[decimal128.Num](out)
	for row, onClock := range valuesOf[int64](args[2])[:len(dst)] {
		var fits bool
		dst[row], fits = interval.Parts{Months: months[row], Days: (micros[row] - onClock) / chrono.PerDay, Micros: onClock}.Pack()
		if !fits {
			s.Fail(row)
		}
	}
	return out
}

// partsOf returns the counts that [newInterval] takes. So an interval that only moves a time is never packed.
func partsOf(x *node) []*node {
	if x.parts != nil {
		return x.parts
	}
	e, months := x.source, fromParts(x, "months", func(p interval.Parts) int64 { return p.Months })
	micros := calculate(e, '-', bigint, lengthOf(x), times(e, months, count(e, interval.Month*interval.Day)))
	return []*node{months, micros, fromParts(x, "clock", func(p interval.Parts) int64 { return p.Micros })}
}

// fromParts computes a count of an interval.
func fromParts(x *node, name string, compute func(interval.Parts) int64) *node {
	n := node{source: x.source, name: "interval's " + name, typ: bigint, args: []*node{x}}
	return newScalar(n, each(func(bits decimal128.Num) int64 { return compute(interval.Unpack(bits)) }))
}

// lengthOf returns what intervals are compared by, and any other node as it is.
func lengthOf(x *node) *node {
	if !isInterval(x) {
		return x
	}
	return newScalar(node{source: x.source, name: "interval's length", typ: bigint, args: []*node{x}}, each(interval.Length))
}

func isInterval(n *node) bool { return interval.Is(n.typ) }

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
	if len(args) == 1 && isTextLiteral(args[0]) && !args[0].json {
		return readInterval(args[0])
	} else if len(args) == 1 {
		return castTo(e, args[0], interval.Type)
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
	switch factor := adapt(readNumber(x), bigint); {
	case !isInterval(y) && y.isNull():
		return constant(e, interval.Type, nil), nil
	case !isInterval(y):
	case operator == '*' && familyOf(factor.typ) == integers:
		part := func(i int) *node { return times(e, partsOf(y)[i], cast(factor, bigint)) }
		return newInterval(e, part(0), part(1), part(2)), nil
	case (operator == '*' || e.Name == "/" && y == args[0]) && familyOf(factor.typ).numeric():
		return scaleInterval(e, operator, y, factor), nil
	case operator != '+' && operator != '-':
	case isInterval(x):
		part := func(i int) *node { return calculate(e, operator, bigint, partsOf(x)[i], partsOf(y)[i]) }
		return newInterval(e, part(0), part(1), part(2)), nil
	case familyOf(x.typ) == clocks:
		return moveClock(e, operator, convert(x.source, x, clock), partsOf(y)[1]), nil
	case converts(x, timestamp):
		x, err := instant(e, x)
		if err != nil {
			return nil, err
		}
		parts := partsOf(y)
		if isZoned(x.typ) && !isZero(parts[0]) && !isZero(parts[2]) {
			return moveZoned(e, operator, x, parts), nil
		}
		return move(e, operator, micros(x), parts[0], parts[1]), nil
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
func moveZoned(e *sql.Expr, operator byte, x *node, parts []*node) *node {
	months, micros, onClock := parts[0], parts[1], parts[2]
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
