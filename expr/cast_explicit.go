package expr

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bindCast(e *sql.Expr, args []*node) (*node, error) {
	if e.Type == nil {
		return nil, e.Errorf("%s needs a type", e.Name)
	}
	return castTo(e, args[0], vector.ValueType(e.Type))
}

func castTo(e *sql.Expr, x *node, t arrow.DataType) (*node, error) {
	n := convertPart(e, x, t, e.Name == "try_cast")
	switch {
	case n == nil:
		return nil, e.Errorf("cannot cast %s to %s", typeName(x.typ), typeName(t))
	case n.json && !n.isConstant():
		return newScalar(node{source: e, name: "plain text", typ: t, args: []*node{n}}, relabel), nil
	case n.isConstant(): // it is no longer a literal that adapts to what it meets
		return constant(e, t, n.value), nil
	}
	return n, nil
}

// convertPart is convert, or if lenient a TRY_CAST, which makes NULL of each part that fails.
func convertPart(e *sql.Expr, x *node, t arrow.DataType, lenient bool) *node {
	var n *node
	if vector.KindOf(t).Nested() {
		n = convertNested(e, x, t, lenient)
	} else {
		n = convert(e, x, t)
	}
	if lenient && n != nil && n != x {
		return forgive(e, n, x)
	}
	return n
}

func typeName(t arrow.DataType) string { return lex.Shorten(format.TypeName(t)) }

// convert is any CAST. It returns nil if there is none between the types.
func convert(e *sql.Expr, x *node, t arrow.DataType) *node {
	from, to := familyOf(x.typ), familyOf(t)
	n := node{source: e, name: "cast", typ: t, args: []*node{x}}
	switch number := from.numeric() || from == booleans; {
	case arrow.TypeEqual(x.typ, t):
		return x
	case vector.KindOf(t) == vector.Unsupported:
		return nil
	case from == nulls:
		return constant(e, t, nil)
	case t.ID() == arrow.STRING:
		return toText(n)
	case vector.KindOf(t).Nested():
		return convertNested(e, x, t, false)
	case x.json && to != texts && to != others:
		return convert(e, jsonText(e, x), t)
	case x.typ.ID() == arrow.STRING && to != others, from == texts && to == texts:
		return fromText(n)
	case number && to == booleans:
		test, _ := compare(e, "!=", x, constant(e, boolean, false))
		return test
	case from == floats && to == floats && t.ID() != arrow.FLOAT64:
		return toSingle(n)
	case from == floats && to != floats && to.numeric():
		return floatToExact(n)
	case isNanos(x.typ) && (t.ID() == arrow.DATE32 || arrow.TypeEqual(t, clock)): // rounded first, as in DuckDB
		return convert(e, convert(e, x, timestamp), t)
	case x.typ.ID() == arrow.TIMESTAMP && to == clocks:
		return convert(e, timeOfDay(e, x), t)
	case (!number || !to.numeric()) && (from != to || to != instants && to != clocks):
		return nil
	case to == floats || !resolution(t).Less(resolution(x.typ)):
		return castFor(e, x, t)
	case to == instants:
		return coarserInstant(n)
	case to == clocks:
		ticks := cast(x, arrow.FixedWidthTypes.Time64ns)
		ticks = shrink(e, ticks, bigint, ratio(ticks.typ, t), decimal.Nearest)
		if t.ID() == arrow.TIME32 {
			ticks = cast(ticks, integer)
		}
		return retype(e, ticks, t)
	}
	return castFor(e, roundDecimal(e, x, scaleOf(t), decimal.Nearest), t)
}

func isNanos(t arrow.DataType) bool {
	timed, ok := t.(*arrow.TimestampType)
	return ok && timed.Unit == arrow.Nanosecond
}

// retype gives x another type of the same storage.
func retype(e *sql.Expr, x *node, t arrow.DataType) *node {
	if arrow.TypeEqual(x.typ, t) {
		return x
	}
	n := node{source: e, name: "retype", typ: t, args: []*node{x}}
	return newScalar(n, relabel)
}

// relabel gives a vector the step's type.
func relabel(s *Step, args []*vector.Vector) *vector.Vector {
	s.scalar = *args[0]
	s.scalar.Type = s.node.typ
	return &s.scalar
}

// ratio returns how many steps of a fine type make one of a coarse type.
func ratio(fine, coarse arrow.DataType) decimal.Int {
	n, _ := decimal.QuoRem(resolution(fine), resolution(coarse))
	return n
}

func misfit(t arrow.DataType) func([]any) string { return says("does not fit in " + typeName(t)) }

// says makes a fault that is the same for all operands.
func says(message string) func([]any) string { return func([]any) string { return message } }

// coarserInstant rounds a timestamp to another unit, or down to its date.
func coarserInstant(n node) *node {
	divisor, toDate := decimal.NewDivisor(int64(ratio(n.args[0].typ, n.typ).Lo)), n.typ.ID() == arrow.DATE32
	if toDate && divisor.By < math.MaxInt64/math.MaxInt32 {
		n.fault = misfit(n.typ)
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out, ticks := s.Result(), valuesOf[int64](args[0])
		if !toDate {
			divisor.Divide(valuesOf[int64](out), ticks, decimal.Nearest)
			return keepInfinite(s, out, args[0])
		}
		days := valuesOf[int32](out)[:len(ticks)]
		for row, tick := range ticks {
			day := divisor.Floor(tick)
			days[row] = int32(day)
			if day != int64(int32(day)) {
				s.Fail(row)
			}
		}
		return keepInfinite(s, out, args[0])
	})
}

func timeOfDay(e *sql.Expr, x *node) *node {
	if resolution(x.typ).Less(resolution(timestamp)) {
		x = cast(x, timestamp)
	}
	t := &arrow.Time64Type{Unit: x.typ.(*arrow.TimestampType).Unit}
	perDay := decimal.NewDivisor(int64(resolution(t).Lo))
	n := node{source: e, name: "time of day", typ: t, args: []*node{x}, fault: says("has no time of day")}
	return newScalar(n, eachChecked(func(tick int64) (int64, bool) {
		return tick - perDay.Floor(tick)*perDay.By, max(tick, -tick) != format.InfiniteTimestamp
	}))
}

func toSingle(n node) *node {
	n.args, n.fault = []*node{cast(n.args[0], double)}, misfit(n.typ)
	return newScalar(n, eachChecked(func(f float64) (float32, bool) {
		return float32(f), !math.IsInf(float64(float32(f)), 0) || math.IsInf(f, 0)
	}))
}

// floatToExact rounds halves to even for an integer, and away from zero for a decimal.
func floatToExact(n node) *node {
	n.args, n.fault = []*node{cast(n.args[0], double)}, misfit(n.typ)
	least, greatest := limitsOf(n.typ)
	from, below := least.Float64(), greatest.Plus(one).Float64()
	factor, whole := decimal.FloatPow10(scaleOf(n.typ)), isWhole(n.typ)
	if familyOf(n.typ) == decimals {
		from = math.Nextafter(-below, 0)
	}
	round := func(f float64) (float64, bool) {
		if whole {
			f = math.RoundToEven(f)
		} else {
			f = roundWhole(f*factor, decimal.Nearest)
		}
		return f, from <= f && f < below
	}
	switch vector.KindOf(n.typ) {
	case vector.Int128:
		return newScalar(n, eachChecked(func(f float64) (decimal.Int, bool) {
			f, ok := round(f)
			return decimal.FromFloat(f), ok
		}))
	case vector.Uint64:
		return newScalar(n, eachChecked(func(f float64) (uint64, bool) { f, ok := round(f); return uint64(f), ok }))
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		integers := s.integers()
		for row, f := range valuesOf[float64](args[0]) {
			f, ok := round(f)
			integers[row] = int64(f)
			if !ok {
				s.Fail(row)
			}
		}
		return s.resultOf(integers)
	})
}

// integers returns memory for a kernel that computes a result of any width as int64.
func (s *Step) integers() []int64 {
	if vector.KindOf(s.node.typ).Width() == 8 {
		return valuesOf[int64](s.Result())
	}
	s.words = mem.Resize(s.words, s.rows())
	return mem.Cast[int64](s.words)
}

// resultOf converts what [Step.integers] returned.
func (s *Step) resultOf(integers []int64) *vector.Vector {
	out := s.Result()
	if out.Kind.Width() != 8 {
		convertValues(out, integers)
	}
	return out
}

func bindTry(e *sql.Expr, args []*node) (*node, error) {
	return forgive(e, args[0], constant(e, boolean, true)), nil
}

// forgive makes NULL of the rows that x fails, unless its operand fails them too.
func forgive(e *sql.Expr, x, operand *node) *node {
	if !x.canFail {
		return x
	}
	n := node{source: e, name: "try", typ: x.typ, args: []*node{x, operand}, keepsNull: x.keepsNull, json: x.json}
	n.run = func(s *Step) *vector.Vector {
		tried := s.args[0]
		s.scalar = *tried.eval()
		s.valid = s.scalar.Valid
		if tried.failed != nil {
			s.bits = s.bits.Resize(s.rows())
			s.bits.Not(tried.failed, s.rows())
			s.narrow(s.bits)
			s.scalar.Valid = s.valid
		}
		s.args[1].eval()
		s.inherit(s.args[1])
		if s.program.overflowed != nil {
			s.inherit(tried)
		}
		return &s.scalar
	}
	return newCall(n)
}
