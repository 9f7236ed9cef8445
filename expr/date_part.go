package expr

import (
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// partFunctions take dates, times and timestamps apart. They are NULL for infinity.
func partFunctions() table {
	t := table{
		"date_part,datepart": {2, 2, func(e *sql.Expr, args []*node) (*node, error) {
			part, err := partNamed(args[0])
			if err != nil {
				return nil, err
			}
			return datePart(e, part, args[1])
		}},
		"date_diff,datediff": {3, 3, bindDateDiff},
		"epoch_ms":           {1, 1, epochIn(arrow.Millisecond)},
		"epoch_us":           {1, 1, epochIn(arrow.Microsecond)},
		"epoch_ns":           {1, 1, epochIn(arrow.Nanosecond)},
		"dayname":            {1, 1, namer(chrono.DayOfWeek, 7, func(n int) string { return time.Weekday(n).String() })},
		"monthname":          {1, 1, namer(chrono.Month, 13, func(n int) string { return time.Month(max(n, 1)).String() })},
	}
	names := []string{"dayofmonth", "weekday", "weekofyear"}
	for part := range chrono.Epoch + 1 {
		names = append(names, part.String())
	}
	for _, name := range names {
		t[name] = function{1, 1, func(e *sql.Expr, args []*node) (*node, error) {
			part, _ := chrono.PartNamed(name)
			return datePart(e, part, args[0])
		}}
	}
	return t
}

func partNamed(x *node) (chrono.Part, error) {
	name, err := constantText(x, "the part")
	part, known := chrono.PartNamed(name)
	if err == nil && !known {
		var names []string
		for part := range chrono.Epoch + 1 {
			names = append(names, part.String())
		}
		err = x.source.Errorf("unknown part %q%s", lex.Shorten(name), sql.Suggest(name, names, false))
	}
	return part, err
}

// instant returns an argument as a date, or as a timestamp in microseconds.
func instant(e *sql.Expr, x *node) (*node, error) {
	if x.typ.ID() == arrow.DATE32 {
		return x, nil
	}
	args, err := coerce(e, []*node{x}, inUnit(x.typ, arrow.Microsecond))
	if err != nil {
		return nil, err
	}
	return args[0], nil
}

// micros converts an instant to a timestamp.
func micros(x *node) *node { return cast(x, inUnit(x.typ, arrow.Microsecond)) }

// finite is NULL where x is an infinite instant.
func finite(x *node) *node {
	if familyOf(x.typ) != instants {
		return x
	}
	n := node{source: x.source, name: "finite", typ: x.typ, args: []*node{x}}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		for row := range infinite(s, args[0]).Ones() {
			s.SetNull(row)
		}
		return args[0]
	})
}

// byDay applies a function to the day of an instant, once for each day. For a result
// that is a date, it keeps infinity and fails for chrono.NoDay.
func byDay(e *sql.Expr, name string, x *node, t arrow.DataType, compute func(days int64) int64) *node {
	n := node{source: e, name: name, typ: integer, args: []*node{convert(x.source, x, date)}, costly: true}
	isDate := t.ID() == arrow.DATE32
	if isDate {
		n.typ, n.fault = t, says(outOfTime)
	}
	return cast(newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out, memo := s.Result(), stateOf[chrono.Memo](s)
		dst := valuesOf[int32](out)
		for row, day := range valuesOf[int32](args[0])[:len(dst)] {
			dst[row] = memo.Get(day, compute)
		}
		if isDate {
			keepInfinite(s, out, args[0])
		}
		return out
	}), t)
}

const outOfTime = "lies outside the range of dates"

func datePart(e *sql.Expr, part chrono.Part, x *node) (_ *node, err error) {
	if isInterval(x) {
		return intervalPart(e, part, x)
	}
	onClock := part < chrono.Day || part == chrono.Epoch
	if familyOf(x.typ) == clocks && onClock {
		x = convert(x.source, x, clock)
	} else if x, err = instant(e, x); err != nil {
		return nil, err
	}
	name := callName("part", part)
	switch x = finite(x); {
	case !onClock:
		return byDay(e, name, x, bigint, part.Of), nil
	case x.typ.ID() == arrow.DATE32 && part == chrono.Epoch:
		return calculate(e, '*', double, cast(retype(e, x, integer), double), constant(e, double, day.Seconds())), nil
	case x.typ.ID() == arrow.DATE32:
		return byDay(e, name, x, bigint, func(int64) int64 { return 0 }), nil
	case part == chrono.Epoch && isZoned(x.typ):
		return newScalar(node{source: e, name: name, typ: double, args: []*node{x}}, each(zonedEpoch)), nil
	case part == chrono.Epoch:
		return calculate(e, '/', double, cast(retype(e, x, bigint), double), constant(e, double, 1e6)), nil
	}
	// Seconds and their fractions count within the minute.
	cycle := [...]int64{chrono.PerMinute, chrono.PerMinute, chrono.PerMinute, chrono.PerHour, chrono.PerDay}[part]
	if part == chrono.Hour && familyOf(x.typ) == clocks {
		cycle *= 2 // for 24:00:00
	}
	whole, unit := decimal.NewDivisor(cycle), decimal.NewDivisor(part.Micros())
	return newScalar(node{source: e, name: name, typ: bigint, args: []*node{x}},
		func(s *Step, args []*vector.Vector) *vector.Vector {
			out := s.Result()
			dst := valuesOf[int64](out)
			for row, tick := range valuesOf[int64](args[0])[:len(dst)] {
				dst[row] = unit.Floor(tick - whole.Floor(tick)*cycle)
			}
			return out
		}), nil
}

// zonedEpoch rounds twice, as DuckDB does for a timestamptz.
func zonedEpoch(tick int64) float64 {
	micros := (tick%chrono.PerMillisecond + chrono.PerMillisecond) % chrono.PerMillisecond
	return float64((tick-micros)/chrono.PerMillisecond)/1e3 + float64(micros)/1e6
}

// namer binds a function that gives a part's name. The result is coded.
func namer(part chrono.Part, count int, name func(int) string) func(*sql.Expr, []*node) (*node, error) {
	return func(e *sql.Expr, args []*node) (*node, error) {
		x, err := instant(e, args[0])
		if err != nil {
			return nil, err
		}
		var names []*node
		for n := range count {
			names = append(names, constant(e, varchar, []byte(name(n))))
		}
		dict := dictionaryOf(names)
		codes := byDay(e, callName("part", part), finite(x), integer, part.Of)
		n := node{source: e, name: e.Name, typ: varchar, args: []*node{codes}}
		return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
			out := s.buffer.Coded(dict, s.rows())
			for row, code := range valuesOf[uint32](args[0]) {
				out.Codes[row] = min(code, uint32(count-1)) // what lies under a NULL is arbitrary
			}
			return out
		}), nil
	}
}

// epochIn binds a function that counts units since 1970. For an integer, epoch_ms
// goes the other way.
func epochIn(unit arrow.TimeUnit) func(*sql.Expr, []*node) (*node, error) {
	return func(e *sql.Expr, args []*node) (_ *node, err error) {
		x, t := readNumber(args[0]), inUnit(args[0].typ, unit)
		switch {
		case isInterval(x):
			return intervalEpochIn(e, unit, x), nil
		case unit == arrow.Millisecond && familyOf(x.typ).numeric() && converts(x, bigint):
			return castFor(e, retype(e, cast(x, bigint), t), timestamp), nil
		case unit == arrow.Nanosecond && isNanos(x.typ):
		default:
			if x, err = instant(e, x); err != nil {
				return nil, err
			}
		}
		return retype(e, convert(e, finite(x), t), bigint), nil
	}
}

// bindDateDiff counts the boundaries of a unit that lie between two instants or times,
// but for weeks, of which it counts whole ones. DuckDB has rules of its own for a
// timestamptz: yearweek counts Mondays, and only there are quarters BC cut downward.
func bindDateDiff(e *sql.Expr, args []*node) (*node, error) {
	part, err := unitNamed(args[0])
	if err != nil {
		return nil, err
	}
	written, _ := partNamed(args[0])
	zoned := isZoned(args[1].typ) || isZoned(args[2].typ)
	onClock := part < chrono.Day && familyOf(args[1].typ) == clocks && familyOf(args[2].typ) == clocks
	for i, x := range args[1:] {
		if onClock {
			x = retype(e, convert(e, x, clock), timestamp)
		} else if x, err = instant(e, x); err != nil {
			return nil, err
		}
		x = finite(x)
		if zoned && written == chrono.YearWeek {
			x = bucket(e, micros(x), part.Micros())
		}
		switch {
		case part < chrono.Day:
			args[i] = shrink(e, micros(x), bigint, decimal.From(part.Micros()), decimal.Floor)
		case part <= chrono.Week:
			args[i] = cast(retype(e, convert(e, x, date), integer), bigint)
		case part == chrono.Quarter && !zoned:
			args[i] = byDay(e, "quarters", x, bigint, func(days int64) int64 { return chrono.Month.Count(days) / 3 })
		default:
			args[i] = byDay(e, callName("count", part), x, bigint, part.Count)
		}
	}
	difference := calculate(e, '-', bigint, args[1], args[0])
	if part == chrono.Week {
		return shrink(e, difference, bigint, decimal.From(7), decimal.Truncate), nil
	}
	return difference, nil
}

// unitNamed reads a part as the unit that it counts.
func unitNamed(x *node) (chrono.Part, error) {
	part, err := partNamed(x)
	switch part {
	case chrono.DayOfWeek, chrono.ISODayOfWeek, chrono.DayOfYear:
		part = chrono.Day
	case chrono.YearWeek:
		part = chrono.Week
	case chrono.Epoch:
		part = chrono.Second
	case chrono.Era:
		err = x.source.Errorf("an era is not a unit")
	}
	return part, err
}

// infinite returns the rows of a date or a timestamp that are, or lie further out.
func infinite(s *Step, v *vector.Vector) vector.Bitmap {
	if v.Kind == vector.Int32 {
		return outside(&s.scratch, valuesOf[int32](v), format.InfiniteDate-1)
	}
	return outside(&s.scratch, valuesOf[int64](v), format.InfiniteTimestamp-1)
}

// keepInfinite makes instants infinite where those that they were computed from are,
// and fails any others that came out so.
func keepInfinite(s *Step, out, in *vector.Vector) *vector.Vector {
	for row := range infinite(s, out).Ones() {
		s.Fail(row)
	}
	for row := range infinite(s, in).Ones() {
		n := kernelsOf[in.Kind].pointAt(in, row).number
		if n != infinity(in.Type, n.Hi < 0) {
			continue
		}
		n = infinity(out.Type, n.Hi < 0)
		if out.Kind == vector.Int32 {
			valuesOf[int32](out)[row] = int32(n.Lo)
		} else {
			valuesOf[int64](out)[row] = int64(n.Lo)
		}
		s.marks().Clear(row)
	}
	return out
}
