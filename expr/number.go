package expr

import (
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/powers"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func numberFunctions() table {
	whole := func(f func(dst, xs []float64)) Scalar {
		return takes(double).gives(double, func(s *Step, args []*vector.Vector) *vector.Vector {
			out := s.Result()
			f(valuesOf[float64](out), valuesOf[float64](args[0]))
			return out
		})
	}
	return table{
		"abs":            {1, 1, bindAbs},
		"round":          {1, 2, rounder(decimal.Nearest)},
		"trunc":          {1, 2, rounder(decimal.Truncate)},
		"floor":          {1, 1, rounder(decimal.Floor)},
		"ceil,ceiling":   {1, 1, rounder(decimal.Ceiling)},
		"//":             {2, 2, bindQuotient},
		"mod":            {2, 2, func(e *sql.Expr, args []*node) (*node, error) { return arithmetic(e, '%', args[0], args[1]) }},
		"sign":           typed(takes(double).gives(arrow.PrimitiveTypes.Int8, each(sign))),
		"sqrt":           typed(takes(double).gives(double, each(math.Sqrt))),
		"exp":            typed(whole(powers.Exp)),
		"ln":             typed(whole(powers.E.Log)),
		"log2":           typed(whole(powers.Two.Log)),
		"log10":          typed(whole(powers.Ten.Log)),
		"log":            typed(whole(powers.Ten.Log), takes(double, double).gives(double, logarithm)),
		"pow,power,**,^": typed(takes(double, double).gives(double, power)),
		"isnan":          typed(takes(double).gives(boolean, isNaN)),
		"isinf":          typed(takes(double).gives(boolean, isInfinite)),
		"isfinite":       typed(takes(double).gives(boolean, isFinite)),
	}
}

func isFinite(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	kernel.InRange(out.Bits(), valuesOf[float64](args[0]), -math.MaxFloat64, math.MaxFloat64)
	return out
}

func isNaN(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	copy(out.Bits(), outside(&s.scratch, valuesOf[float64](args[0]), math.Inf(1)))
	return out
}

func isInfinite(s *Step, args []*vector.Vector) *vector.Vector {
	out := isNaN(s, args)
	out.Bits().AndNot(outside(&s.scratch, valuesOf[float64](args[0]), math.MaxFloat64), out.Bits())
	return out
}

// remainder is [math.Mod], without its loop over the bits of the quotient. While that
// is below 2⁵², rounding makes it at most one too large, and the rest is exact.
func remainder(x, y float64) float64 {
	size, divisor := math.Abs(x), math.Abs(y)
	if quotient := size / divisor; quotient < 1<<52 && divisor <= math.MaxFloat64 {
		rest := math.FMA(-float64(int64(quotient)), divisor, size)
		if rest < 0 {
			rest += divisor
		}
		return math.Copysign(rest, x)
	}
	return math.Mod(x, y)
}

func sign(f float64) int8 { return int8(kernel.Bit(f > 0)) - int8(kernel.Bit(f < 0)) }

// logarithm takes the base first.
func logarithm(s *Step, args []*vector.Vector) *vector.Vector {
	out, bases := s.Result(), operand[float64](s, 0)
	s.words = mem.Resize(s.words, len(bases))
	dst, divisors := valuesOf[float64](out), mem.Cast[float64](s.words)
	powers.Ten.Log(divisors, bases)
	powers.Ten.Log(dst, valuesOf[float64](args[1]))
	kernel.Calculate('/', dst, dst, divisors)
	return out
}

func power(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	powers.Pow(valuesOf[float64](out), valuesOf[float64](args[0]), valuesOf[float64](args[1]))
	return out
}

// numeric returns the one argument of a function that takes any number.
func numeric(e *sql.Expr, args []*node) (*node, error) {
	x := adapt(readNumber(args[0]), arrow.Null)
	if !familyOf(x.typ).numeric() {
		return nil, refuse(e, args)
	}
	return x, nil
}

func bindAbs(e *sql.Expr, args []*node) (*node, error) {
	x, err := numeric(e, args)
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: "abs", typ: commonType(x.typ, x.typ), args: []*node{x}}
	if arrow.IsSignedInteger(x.typ.ID()) {
		n.fault = says("overflows " + typeName(x.typ))
	}
	return newScalar(n, kernelsOf[vector.KindOf(x.typ)].abs), nil
}

func absIntegers[T kernel.Integer](s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	dst := valuesOf[T](out)
	for row, x := range valuesOf[T](args[0])[:len(dst)] {
		flip := -T(kernel.Bit(x < 0))
		dst[row] = (x ^ flip) - flip
		if dst[row] < 0 {
			s.Fail(row)
		}
	}
	return out
}

func absFloats[T kernel.Float](s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	dst := valuesOf[T](out)
	for row, x := range valuesOf[T](args[0])[:len(dst)] {
		dst[row] = T(math.Abs(float64(x)))
	}
	return out
}

// bindQuotient divides integers toward zero, and other numbers as / does.
func bindQuotient(e *sql.Expr, args []*node) (*node, error) {
	n, err := arithmetic(e, '/', args[0], args[1])
	if err != nil {
		return nil, err
	}
	x, y := readNumber(args[0]), readNumber(args[1])
	x, y = adapt(x, y.typ), adapt(y, x.typ)
	if isWhole(x.typ) && isWhole(y.typ) {
		t := commonType(x.typ, y.typ)
		return calculate(e, '/', t, store(x, t), store(y, t)), nil
	}
	checked := node{source: e, name: "//", typ: n.typ, args: []*node{cast(x, n.typ), cast(y, n.typ)}}
	checked.fault = says("divides by zero")
	if n.typ.ID() == arrow.FLOAT32 {
		return newScalar(checked, eachPair(func(x, y float32) (float32, bool) { return x / y, y != 0 })), nil
	}
	return newScalar(checked, eachPair(func(x, y float64) (float64, bool) { return x / y, y != 0 })), nil
}
