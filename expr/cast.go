package expr

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// cast converts x to type t. It has the conversions that operators ask for: from
// any number to a float, and from an exact type to one with at least its
// resolution. A value that does not fit fails its row.
func cast(x *node, t arrow.DataType) *node { return castFor(x.source, x, t) }

// castFor is cast for the expression that a failure should name.
func castFor(e *sql.Expr, x *node, t arrow.DataType) *node {
	n := node{source: e, name: "cast", typ: t, args: []*node{x}}
	switch {
	case arrow.TypeEqual(x.typ, t):
		return x
	case x.isNull():
		return constant(e, t, nil)
	case vector.KindOf(t) == vector.Float32:
		return newScalar(n, toFloat[float32](x.typ, 1<<24, 10))
	case vector.KindOf(t) == vector.Float64:
		return newScalar(n, toFloat[float64](x.typ, 1<<53, 22))
	default:
		return toExact(n)
	}
}

// store is cast for callers that need only t's storage. It leaves x alone if that
// is the same.
func store(x *node, t arrow.DataType) *node {
	if vector.KindOf(x.typ) == vector.KindOf(t) && resolution(x.typ) == resolution(t) {
		return x
	}
	return cast(x, t)
}

// toFloat gives the nearest float. T holds all integers up to precise, and the powers
// of ten up to that of the scale mostScale.
func toFloat[T kernel.Float](from arrow.DataType, precise int64, mostScale int) Kernel {
	k, scale, size := kernelsOf[vector.KindOf(from)], scaleOf(from), 8*mem.SizeOf[T]()
	divisor := []T{T(decimal.FloatPow10(scale))}
	if scale > mostScale {
		precise = 1
	}
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		k.convert(out, args[0])
		if scale == 0 {
			return out
		}
		values := valuesOf[T](out)
		rounded := outside(&s.scratch, values, T(precise-1))
		kernel.Calculate('/', values, values, divisor)
		for row := range rounded.Ones() { // dividing these would round twice
			values[row] = T(k.pointAt(args[0], row).number.Scaled(scale, size))
		}
		return out
	}
}

func toExact(n node) *node {
	from, to := n.args[0].typ, n.typ
	factor := ratio(to, from)
	least, greatest := limitsOf(to)
	least, _ = decimal.QuoRem(least, factor)
	greatest, _ = decimal.QuoRem(greatest, factor)
	var misfits matcher
	if lo, hi := limitsOf(from); lo.Less(least) || greatest.Less(hi) {
		tooLarge := valueSet{true, []point{{number: least}, {number: greatest.Plus(one)}}}
		misfits = newMatcher(tooLarge.within(from), from)
		n.fault = misfit(to)
	}
	convert := kernelsOf[vector.KindOf(from)].convert
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		if misfits != nil {
			misfits(s.marks(), args[0], &s.scratch)
		}
		convert(out, args[0])
		if factor != one {
			scaleUp(out, factor)
		}
		if familyOf(to) == instants && factor != one {
			keepInfinite(s, out, args[0])
		}
		return out
	})
}

func scaleUp(v *vector.Vector, factor decimal.Int) {
	switch v.Kind {
	case vector.Int32:
		kernel.Multiply(valuesOf[int32](v), valuesOf[int32](v), []int32{int32(factor.Lo)})
	case vector.Int64:
		kernel.Multiply(valuesOf[int64](v), valuesOf[int64](v), []int64{int64(factor.Lo)})
	default:
		values := valuesOf[decimal.Int](v)
		for i, value := range values {
			values[i], _ = decimal.Mul(value, factor)
		}
	}
}
