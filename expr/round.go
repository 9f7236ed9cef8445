package expr

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// rounder binds a function that rounds a number to some places, or else to none.
func rounder(way decimal.Rounding) func(*sql.Expr, []*node) (*node, error) {
	return func(e *sql.Expr, args []*node) (*node, error) {
		x, err := numeric(e, args)
		if err != nil {
			return nil, err
		}
		places := constant(e, integer, int64(0))
		if len(args) > 1 {
			if args, err = coerce(e, []*node{x, args[1]}, x.typ, integer); err != nil {
				return nil, err
			}
			places = args[1]
		}
		if isWhole(x.typ) {
			x = cast(x, roundedInteger(x.typ, way))
		}
		switch {
		case familyOf(x.typ) == floats:
			n := node{source: e, name: callName("round", way), typ: double, args: []*node{cast(x, double), places}}
			return cast(newScalar(n, roundFloats(way)), commonType(x.typ, x.typ)), nil
		case places.isNull():
			return constant(e, x.typ, nil), nil
		case !places.isConstant():
			return nil, places.source.Errorf("the places to round %s to must be a constant", typeName(x.typ))
		}
		return roundExact(e, x, int(places.value.(int64)), way), nil
	}
}

// roundedInteger returns the type as which DuckDB rounds an integer.
func roundedInteger(t arrow.DataType, way decimal.Rounding) arrow.DataType {
	switch {
	case way == decimal.Floor || way == decimal.Ceiling:
		return double
	case way == decimal.Nearest && arrow.IsUnsignedInteger(t.ID()):
		return commonInteger(t, bigint)
	}
	return t
}

func roundExact(e *sql.Expr, x *node, places int, way decimal.Rounding) *node {
	t, scale := x.typ, scaleOf(x.typ)
	switch {
	case places >= scale:
		return x
	case places >= 0:
		return roundDecimal(e, x, places, way)
	case familyOf(t) == decimals && t != hugeInteger:
		digits := digitsOf(t)
		if scale == 0 && way == decimal.Nearest && -places <= digits {
			digits++
		}
		t = decimalType(digits, 0)
	}
	wide := bigint // the type that it is computed in
	if vector.KindOf(x.typ) == vector.Int128 || x.typ.ID() == arrow.UINT64 || x.typ.ID() == arrow.INT64 && places < -18 {
		wide = hugeInteger
	}
	number := func(n decimal.Int) *node { return constant(e, wide, scalarOf(n, wide)) }
	dropped := scale - places
	if familyOf(x.typ) == integers {
		x = cast(x, wide)
	}
	if dropped > vector.MaxDecimal || !fits(decimal.Pow10(dropped), bigint) && wide == bigint {
		return castFor(e, calculate(e, '*', wide, x, number(decimal.Int{})), t)
	}
	rounded := shrink(e, x, wide, decimal.Pow10(dropped), way)
	return castFor(e, calculate(e, '*', wide, rounded, number(decimal.Pow10(min(-places, dropped)))), t)
}

// roundFloats scales by a power of ten as DuckDB does, so that round(2.675e0, 2) is 2.68.
func roundFloats(way decimal.Rounding) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst, places := valuesOf[float64](out), operand[int32](s, 1)
		values := valuesOf[float64](args[0])[:len(dst)]
		if len(places) == 1 && places[0] == 0 {
			for row, f := range values {
				dst[row] = roundWhole(f, way)
			}
			return out
		}
		last, factor := int32(0), 1.0
		for row, f := range values {
			if n := places[min(row, len(places)-1)]; n != last {
				last, factor = n, decimal.FloatPow10(max(int(n), -int(n)))
			}
			var rounded float64
			if last >= 0 {
				rounded = roundWhole(f*factor, way) / factor
			} else if rounded = roundWhole(f/factor, way) * factor; f-f == 0 {
				f = 0
			}
			dst[row] = rounded
			if rounded-rounded != 0 {
				dst[row] = f
			}
		}
		return out
	}
}

func roundWhole(f float64, way decimal.Rounding) float64 {
	switch way {
	case decimal.Nearest: // math.Round without its branches: this is the float before 0.5
		return math.Trunc(f + math.Copysign(0.49999999999999994, f))
	case decimal.Floor:
		return math.Floor(f)
	case decimal.Ceiling:
		return math.Ceil(f)
	}
	return math.Trunc(f)
}

// roundDecimal drops a decimal's digits past a scale that is not negative.
func roundDecimal(e *sql.Expr, x *node, scale int, way decimal.Rounding) *node {
	t := decimalType(digitsOf(x.typ), scale)
	return shrink(e, x, t, ratio(x.typ, t), way)
}

// shrink divides the stored integers of x, which like those of t are of 64 or 128 bits.
func shrink(e *sql.Expr, x *node, t arrow.DataType, by decimal.Int, way decimal.Rounding) *node {
	if by == one {
		return retype(e, x, t)
	}
	n := node{source: e, name: callName("shrink", by, way), typ: t, args: []*node{x}}
	if vector.KindOf(t) == vector.Int128 {
		return newScalar(n, each(func(v decimal.Int) decimal.Int { return decimal.Divide(v, by, way) }))
	}
	divisor := decimal.NewDivisor(int64(by.Lo))
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		divisor.Divide(valuesOf[int64](out), valuesOf[int64](args[0]), way)
		return out
	})
}
