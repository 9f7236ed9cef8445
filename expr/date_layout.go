package expr

import (
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/chrono"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func layoutFunctions() table {
	return table{
		"strftime":              {2, 2, bindStrftime},
		"strptime,try_strptime": {2, 2, bindStrptime},
	}
}

// layoutOf returns an empty layout for NULL.
func layoutOf(x *node) (*chrono.Layout, error) {
	if x.isNull() {
		return new(chrono.Layout), nil
	}
	text, err := constantText(x, "the format")
	if err != nil {
		return nil, err
	}
	layout, err := chrono.NewLayout(text)
	if err != nil {
		return nil, x.source.Errorf("%v", err)
	}
	return layout, nil
}

func bindStrftime(e *sql.Expr, args []*node) (*node, error) {
	x, text := args[0], args[1]
	if familyOf(text.typ) == instants {
		x, text = text, x
	}
	layout, err := layoutOf(text)
	if err == nil && x.typ.ID() != arrow.TIMESTAMP {
		x, err = instant(e, x)
	}
	if err != nil {
		return nil, err
	}
	zoned := isZoned(x.typ)
	if x.typ.ID() == arrow.DATE32 {
		x = cast(x, inUnit(date, arrow.Second))
	}
	unit := x.typ.(*arrow.TimestampType).Unit
	n := node{source: e, name: e.Name, typ: varchar, args: []*node{x, text}, costly: true}
	write := func(dst []byte, tick int64) []byte {
		if tick == format.InfiniteTimestamp || tick == -format.InfiniteTimestamp {
			return format.Timestamp(dst, tick, unit, false)
		}
		seconds, nanos := format.Split(tick, unit)
		return layout.Append(dst, seconds, nanos, zoned)
	}
	period := int64(layout.Period() / unit.Multiplier())
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		ticks := valuesOf[int64](args[0])
		if period > 0 {
			if coded := stateOf[periods](s).code(s, ticks, period, write); coded != nil {
				return coded
			}
		}
		return s.Text(func(dst []byte, row int) []byte { return write(dst, ticks[row]) })
	}), nil
}

func bindStrptime(e *sql.Expr, args []*node) (*node, error) {
	args, err := coerce(e, args, varchar, varchar)
	if err != nil {
		return nil, err
	}
	layout, err := layoutOf(args[1])
	if err != nil {
		return nil, err
	}
	if err := layout.CheckReadable(); err != nil {
		return nil, args[1].source.Errorf("%v", err)
	}
	t := &arrow.TimestampType{Unit: arrow.Microsecond}
	if layout.Has("n") {
		t.Unit = arrow.Nanosecond
	}
	if layout.Has("zZ") {
		t.TimeZone = "UTC"
	}
	n := node{source: e, name: "strptime", typ: t, args: args, costly: true}
	n.fault = func(operands []any) string {
		text, _ := operands[0].([]byte)
		if _, _, err := layout.Read(text, new(chrono.Zones)); errors.Is(err, chrono.ErrZone) {
			return "finds a zone that is unknown or has several meanings (replace it by a name such as America/Chicago)"
		}
		return "finds no timestamp of that format"
	}
	read := newScalar(n, readLayout(layout, t.Unit, false))
	switch {
	case e.Name == "strptime":
		return read, nil
	case layout.Has("Z"): // a moment whose zone we cannot tell is no bad text, and must not become NULL
		n.name = "zone of strptime"
		return forgive(e, read, newScalar(n, readLayout(layout, t.Unit, true))), nil
	default:
		return forgive(e, read, args[0]), nil
	}
}

// readLayout fails the rows that it cannot read, or only those that have an unknown zone.
func readLayout(layout *chrono.Layout, unit arrow.TimeUnit, onlyZones bool) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out, zones := s.Result(), stateOf[chrono.Zones](s)
		dst := valuesOf[int64](out)
		for row := range dst {
			seconds, nanos, err := layout.Read(args[0].Bytes(row), zones)
			tick, fit := parse.Moment{Seconds: seconds, Nanos: int32(nanos)}.Timestamp(unit, false)
			dst[row] = tick
			if (err != nil || fit == parse.Invalid) && (!onlyZones || errors.Is(err, chrono.ErrZone)) {
				s.Fail(row)
			}
		}
		return out
	}
}
