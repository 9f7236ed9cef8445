package rowwise

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"
)

// timeOf takes a date, a time or a timestamp that is finite.
func timeOf(t Type, v Value) time.Time {
	if t == date {
		return time.Unix(v.Int()*86400, 0).UTC()
	}
	perSecond := int64(time.Second / t.unit)
	return time.Unix(v.Int()/perSecond, v.Int()%perSecond*int64(t.unit)).UTC()
}

// instantValue rounds down to the type's unit.
func instantValue(t Type, at time.Time) (Value, error) {
	n := big.NewInt(at.Unix())
	n.Mul(n, big.NewInt(1e9)).Add(n, big.NewInt(int64(at.Nanosecond())))
	return fitted(n.Div(n, big.NewInt(int64(t.unit))), t)
}

func infinite(t Type, sign int) Value {
	_, greatest := t.limits()
	return intValue(int64(sign) * int64(greatest.lo))
}

// inMicros converts a date or a timestamp to the unit that functions work in.
func inMicros(x *node) (*node, error) {
	if x.typ.kind != instantKind {
		return nil, fmt.Errorf("cannot take %v", x.typ)
	}
	return cast(x, Type{kind: instantKind, unit: time.Microsecond, zoned: x.typ.zoned}, false)
}

// moved applies f to a timestamp, and keeps infinity.
func moved(t Type, x *node, f func(at time.Time, more []Value) time.Time, more ...*node) *node {
	return strict(t, append([]*node{x}, more...), func(v []Value) (Value, error) {
		if infinity(x.typ, v[0]) != 0 {
			return v[0], nil
		}
		return instantValue(t, f(timeOf(x.typ, v[0]), v[1:]))
	})
}

var parts = map[string]func(time.Time) int{
	"year":        time.Time.Year,
	"quarter":     func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":       func(t time.Time) int { return int(t.Month()) },
	"week":        func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"day":         time.Time.Day,
	"dow":         func(t time.Time) int { return int(t.Weekday()) },
	"doy":         time.Time.YearDay,
	"hour":        time.Time.Hour,
	"minute":      time.Time.Minute,
	"second":      time.Time.Second,
	"millisecond": func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 },
}

func measure(part func(time.Time) int) binding {
	return func(args []*node) (*node, error) {
		x, err := inMicros(args[0])
		if err != nil {
			return nil, err
		}
		return unary(bigint, x, func(v Value) (Value, error) {
			if infinity(x.typ, v) != 0 {
				return Value{}, nil
			}
			return intValue(int64(part(timeOf(x.typ, v)))), nil
		}), nil
	}
}

func datePart(args []*node) (*node, error) {
	name, err := constantText(args[0])
	name = strings.ToLower(name)
	if parts[name] == nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no part %q", name))
	}
	return measure(parts[name])(args[1:])
}

func epochMillis(args []*node) (*node, error) {
	millis := Type{kind: instantKind, unit: time.Millisecond}
	if args[0].typ.kind == intKind {
		return widen(&node{typ: millis, eval: widen(args[0], bigint).eval}, timestamp), nil
	}
	x, err := inMicros(args[0])
	if err != nil {
		return nil, err
	}
	return unary(bigint, x, func(v Value) (Value, error) {
		if infinity(x.typ, v) != 0 {
			return Value{}, nil
		}
		return coarsen(x.typ, millis)(v)
	}), nil
}

// A unit is some months, or else a fixed length.
type unit struct {
	months int
	length time.Duration
}

var units = map[string]unit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {length: 7 * day}, "day": {length: day}, "hour": {length: time.Hour}, "minute": {length: time.Minute},
	"second": {length: time.Second}, "millisecond": {length: time.Millisecond},
}

func unitOf(x *node) (unit, error) {
	name, err := constantText(x)
	u, known := units[name]
	if !known {
		return u, cmp.Or(err, fmt.Errorf("there is no unit %q", name))
	}
	return u, nil
}

func dateTrunc(args []*node) (*node, error) {
	u, unitErr := unitOf(args[0])
	x, err := inMicros(args[1])
	if err = cmp.Or(unitErr, err); err != nil {
		return nil, err
	}
	return moved(x.typ, x, func(at time.Time, _ []Value) time.Time {
		if u.months == 0 {
			return at.Truncate(u.length) // which counts from a Monday
		}
		return time.Date(at.Year(), at.Month()-(at.Month()-1)%time.Month(u.months), 1, 0, 0, 0, 0, time.UTC)
	}), nil
}

// interval makes a count whose type carries the unit.
func interval(args []*node) (*node, error) {
	u, err := unitOf(args[1])
	if args[0].typ.kind != intKind {
		err = errors.New("an interval takes an integer")
	}
	return &node{typ: Type{kind: intervalKind, months: u.months, unit: u.length}, eval: args[0].eval}, err
}

// shift adds an interval, or subtracts it. A day past the end of a month is its last.
func shift(x, by *node, sign int) (*node, error) {
	x, err := inMicros(x)
	if err != nil {
		return nil, err
	}
	return moved(x.typ, x, func(at time.Time, count []Value) time.Time {
		n := sign * int(count[0].Int())
		later := at.AddDate(0, n*by.typ.months, 0)
		if later.Day() != at.Day() {
			later = later.AddDate(0, 0, -later.Day())
		}
		return later.Add(time.Duration(n) * by.typ.unit)
	}, by), nil
}

// timeZone gives a zone's clock at a moment, or the moment when its clock shows a
// timestamp: the later of two, and for a skipped one what it was before the change.
func timeZone(args []*node) (*node, error) {
	name, nameErr := constantText(args[0])
	zone, zoneErr := time.LoadLocation(name)
	x, err := inMicros(args[1])
	if err = cmp.Or(nameErr, zoneErr, err); err != nil {
		return nil, err
	}
	if args[1].typ.unit == time.Nanosecond {
		x = args[1]
	}
	offset := func(at time.Time) time.Duration {
		_, seconds := at.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	t := x.typ
	t.zoned = !t.zoned
	return moved(t, x, func(at time.Time, _ []Value) time.Time {
		if x.typ.zoned {
			return at.Add(offset(at))
		}
		if after := offset(at.Add(day)); offset(at.Add(-after)) == after {
			return at.Add(-after)
		}
		return at.Add(-offset(at.Add(-day)))
	}), nil
}

// layouts translates a format for package time, which serves the years 1 to 9999.
var layouts = strings.NewReplacer(
	"%Y", "2006", "%y", "06", "%m", "01", "%-m", "1", "%d", "02", "%-d", "2", "%j", "002", "%b", "Jan", "%B", "January",
	"%a", "Mon", "%A", "Monday",
	"%H", "15", "%I", "03", "%p", "PM", "%M", "04", "%S", "05", ".%f", ".000000", ".%g", ".000",
)

func strftime(args []*node) (*node, error) {
	x := args[0]
	format, err := constantText(args[1])
	if x.typ.kind != instantKind {
		err = fmt.Errorf("cannot take %v", x.typ)
	}
	layout := layouts.Replace(format)
	return unary(varchar, x, func(v Value) (Value, error) { return textValue(timeOf(x.typ, v).Format(layout)), nil }), err
}

func strptime(args []*node) (*node, error) {
	format, err := constantText(args[1])
	layout := layouts.Replace(format)
	return unary(timestamp, args[0], func(v Value) (Value, error) {
		at, err := time.Parse(layout, v.text())
		if err != nil {
			return Value{}, fmt.Errorf("%w: %w", ErrData, err)
		}
		return instantValue(timestamp, at)
	}), err
}
