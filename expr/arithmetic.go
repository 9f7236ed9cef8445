package expr

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bindArithmetic(e *sql.Expr, args []*node) (*node, error) {
	switch {
	case slices.ContainsFunc(args, isInterval):
		return intervalArithmetic(e, args)
	case len(args) == 1:
		return bindSign(e, args[0])
	}
	return arithmetic(e, e.Name[0], args[0], args[1])
}

func arithmetic(e *sql.Expr, operator byte, left, right *node) (*node, error) {
	x, y := readNumber(left), readNumber(right)
	x, y = adapt(x, y.typ), adapt(y, x.typ)
	if x.typ.ID() == arrow.DATE32 || y.typ.ID() == arrow.DATE32 {
		if n := dateArithmetic(e, operator, x, y); n != nil {
			return n, nil
		}
	}
	t := commonType(x.typ, y.typ)
	switch {
	case t != nil && familyOf(t) == instants && operator == '-':
		return elapsed(e, x, y), nil
	case operator == '+' && x.typ.ID() == arrow.TIMESTAMP && isTextLiteral(y):
		by, err := readInterval(y)
		if err != nil {
			return nil, err
		}
		return intervalArithmetic(e, []*node{x, by})
	case t == nil || !familyOf(t).numeric():
		return nil, refuse(e, []*node{left, right})
	}
	switch f := familyOf(t); {
	case f != floats && operator == '/':
		t = double
	case f == decimals && t != hugeInteger:
		return decimalArithmetic(e, operator, x, y)
	}
	return calculate(e, operator, t, store(x, t), store(y, t)), nil
}

// adapt gives an untyped NULL the other operand's type, and does the same for an
// integer literal that fits it.
func adapt(x *node, other arrow.DataType) *node {
	if familyOf(x.typ) == nulls {
		if !familyOf(other).numeric() {
			other = bigint
		}
		return constant(x.source, other, nil)
	}
	return narrowLiteral(x, other)
}

// narrowLiteral gives an integer literal another integer type that it fits.
func narrowLiteral(x *node, other arrow.DataType) *node {
	isInteger := x.isConstant() && !x.isNull() && x.source.Kind == sql.KindLiteral && isWhole(x.typ)
	if n, _ := integerOf(x.value); isInteger && familyOf(other) == integers && fits(n, other) {
		return constant(x.source, other, scalarOf(n, other))
	}
	return x
}

func bindSign(e *sql.Expr, x *node) (*node, error) {
	x = adapt(readNumber(x), arrow.Null)
	switch f := familyOf(x.typ); {
	case !f.numeric():
		return nil, e.Errorf("cannot apply %s to %s", e.Name, format.TypeName(x.typ))
	case e.Name == "+":
		return x, nil
	case f == floats:
		t := commonType(x.typ, x.typ)
		return calculate(e, '*', t, x, constant(e, t, -1.0)), nil
	default:
		return calculate(e, '-', x.typ, constant(e, x.typ, scalarOf(decimal.Int{}, x.typ)), x), nil
	}
}

// dateArithmetic returns nil unless it is given days or a time to add, or dates to subtract.
func dateArithmetic(e *sql.Expr, operator byte, x, y *node) *node {
	switch {
	case operator == '+' && familyOf(x.typ) == clocks:
		return dateArithmetic(e, operator, y, x)
	case operator == '+' && familyOf(y.typ) == clocks:
		return calculate(e, operator, timestamp, micros(x), convert(y.source, y, clock))
	case operator == '-' && x.typ.ID() == y.typ.ID():
		t := bigint
		return calculate(e, operator, t, cast(x, t), cast(y, t))
	case operator == '+' && familyOf(x.typ) == integers:
		return calculate(e, operator, date, y, store(x, integer))
	case (operator == '+' || operator == '-') && familyOf(y.typ) == integers:
		return calculate(e, operator, date, x, store(y, integer))
	}
	return nil
}

// decimalArithmetic has DuckDB's rules for precision and scale.
func decimalArithmetic(e *sql.Expr, operator byte, x, y *node) (*node, error) {
	scale := max(scaleOf(x.typ), scaleOf(y.typ))
	precision := wholeDigits(x.typ, y.typ) + scale
	t := decimalType(precision+1, scale)
	switch {
	case operator == '*':
		return decimalProduct(e, x, y)
	case operator == '%' && precision > vector.MaxDecimal:
		n := node{source: e, name: "exact %", typ: double, args: []*node{cast(x, double), cast(y, double)}}
		n.fault = says("divides by zero")
		return newScalar(n, eachPair(func(x, y float64) (float64, bool) { return remainder(x, y), y != 0 })), nil
	case operator == '%':
		t = decimalType(precision, scale)
	}
	return calculate(e, operator, t, store(x, t), store(y, t)), nil
}

func decimalProduct(e *sql.Expr, x, y *node) (*node, error) {
	precision, scale := digitsOf(x.typ)+digitsOf(y.typ), scaleOf(x.typ)+scaleOf(y.typ)
	switch {
	case scale > vector.MaxDecimal:
		return nil, e.Errorf("the product needs %d decimal places, but a decimal has at most %d digits",
			scale, vector.MaxDecimal)
	case max(digitsOf(x.typ), digitsOf(y.typ)) <= vector.MaxShortDecimal && scale < vector.MaxShortDecimal:
		precision = min(precision, vector.MaxShortDecimal)
	}
	x, y = store(x, decimalType(precision, scaleOf(x.typ))), store(y, decimalType(precision, scaleOf(y.typ)))
	return calculate(e, '*', decimalType(precision, scale), x, y), nil
}

// calculate applies an operator to operands that are stored as type t is.
func calculate(e *sql.Expr, operator byte, t arrow.DataType, x, y *node) *node {
	n := node{source: e, name: string(operator), typ: t, args: []*node{x, y}}
	if familyOf(t) != floats {
		n.fault = func(operands []any) string {
			if divisor, _ := integerOf(operands[1]); (operator == '%' || operator == '/') && divisor == (decimal.Int{}) {
				return "divides by zero"
			}
			return "overflows " + format.TypeName(t)
		}
	}
	compute := kernelsOf[vector.KindOf(t)].calculate(operator, t)
	if familyOf(t) != instants {
		return newScalar(n, compute)
	}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		return keepInfinite(s, compute(s, args), args[0])
	})
}

// outside returns the rows whose magnitude is above limit.
func outside[T kernel.Number](scratch *scratch, values []T, limit T) vector.Bitmap {
	scratch.bits = scratch.bits.Resize(len(values))
	kernel.InRange(scratch.bits, values, -limit, limit)
	scratch.bits.Not(scratch.bits, len(values))
	return scratch.bits
}

// operand returns the values of an argument, or just one if it is a constant.
func operand[T any](s *Step, arg int) []T {
	values := valuesOf[T](s.operands[arg])
	if s.node.args[arg].isConstant() {
		return values[:min(1, len(values))]
	}
	return values
}

func calculateFloats[T kernel.Float](operator byte, _ arrow.DataType) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		if operator != '%' {
			kernel.Calculate(operator, valuesOf[T](out), operand[T](s, 0), operand[T](s, 1))
			return out
		}
		dst, y := valuesOf[T](out), valuesOf[T](args[1])
		for row, x := range valuesOf[T](args[0]) {
			dst[row] = T(remainder(float64(x), float64(y[row])))
		}
		return out
	}
}

// calculateIntegers lets a kernel wrap, and looks at single rows only if the
// kernel cannot vouch for the batch. The sums of short decimals have a digit more
// than their operands, so only products can pass the precision without wrapping.
func calculateIntegers[T kernel.Integer](operator byte, t arrow.DataType) Kernel {
	least, greatest := limitsOf(t)
	exact := exactOperator(operator)
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		var doubtful bool
		switch dst, x, y := valuesOf[T](out), operand[T](s, 0), operand[T](s, 1); operator {
		case '+':
			doubtful = kernel.Add(dst, x, y)
		case '-':
			doubtful = kernel.Subtract(dst, x, y)
		case '*':
			doubtful = greatest.Lo>>kernel.Multiply(dst, x, y) == 0
		default:
			divideIntegers(s, operator, dst, valuesOf[T](args[0]), valuesOf[T](args[1]))
		}
		if doubtful {
			y := valuesOf[T](args[1])
			for row, x := range valuesOf[T](args[0]) {
				if result, ok := exact(decimal.From(x), decimal.From(y[row])); !ok || !result.Within(least, greatest) {
					s.Fail(row)
				}
			}
		}
		return out
	}
}

// divideIntegers also fails a remainder where the quotient would overflow, as DuckDB does.
func divideIntegers[T kernel.Integer](s *Step, operator byte, dst, x, y []T) {
	if len(y) > 0 && s.node.args[1].isConstant() && int64(y[0]) > 0 && s.operands[0].Kind != vector.Uint64 {
		divideByConstant(operator, dst, x, decimal.NewDivisor(int64(y[0])))
		return
	}
	for row, divisor := range y {
		if dividend := x[row]; divisor == 0 || divisor+1 == 0 && dividend < 0 && -dividend < 0 {
			s.Fail(row)
		} else if operator == '/' {
			dst[row] = dividend / divisor
		} else {
			dst[row] = dividend % divisor
		}
	}
}

func divideByConstant[T kernel.Integer](operator byte, dst, x []T, divisor decimal.Divisor) {
	for row, dividend := range x[:len(dst)] {
		// A negative quotient rounds up.
		quotient := T(divisor.Floor(int64(dividend) + int64(dividend)>>63&(divisor.By-1)))
		dst[row] = quotient
		if operator == '%' {
			dst[row] = dividend - quotient*T(divisor.By)
		}
	}
}

func exactOperator(operator byte) func(a, b decimal.Int) (decimal.Int, bool) {
	switch operator {
	case '+':
		return decimal.Add
	case '-':
		return decimal.Sub
	case '*':
		return decimal.Mul
	case '/':
		return decimal.Quo
	default:
		return decimal.Rem
	}
}

func calculateLongDecimals(operator byte, t arrow.DataType) Kernel {
	least, greatest := limitsOf(t)
	exact := exactOperator(operator)
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		dst, y := valuesOf[decimal.Int](out), valuesOf[decimal.Int](args[1])
		for row, x := range valuesOf[decimal.Int](args[0]) {
			result, ok := exact(x, y[row])
			dst[row] = result
			if !ok || result.Less(least) || greatest.Less(result) {
				s.Fail(row)
			}
		}
		return out
	}
}
