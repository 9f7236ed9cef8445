package rowwise

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// ErrData is in every error that comes from a row's values, such as an overflow.
var ErrData = errors.New("no value")

func overflow(t Type) error { return fmt.Errorf("%w: overflow of %v", ErrData, t) }

// widen converts x to a type that common gave for it.
func widen(x *node, t Type) *node {
	var convert conversion
	switch {
	case x.typ == t:
		return x
	case x.typ.kind == nullKind, x.typ.IsFloat(), t.isBytes():
		return &node{typ: t, eval: x.eval, constant: x.constant}
	case t == float:
		convert = exactToFloat[float32](x.typ, t)
	case t == double:
		convert = exactToFloat[float64](x.typ, t)
	default:
		convert = rescale(x.typ, t)
	}
	return folded(unary(t, x, convert), x)
}

// exactToFloat gives the nearest float, but for an integer past 64 bits.
func exactToFloat[T float32 | float64](from, to Type) conversion {
	const precise = 1 << 24 // up to which any float holds integers, and so divides them well
	quick, divisor := from.steps().compare(wide(precise)) <= 0, T(floatPow10(from.scale))
	return func(v Value) (Value, error) {
		if from.scale == 0 || quick && v.number.within(wide(-precise), wide(precise)) {
			return floatValue(float64(toFloat[T](v.number) / divisor)), nil
		}
		return read(spell(from, v), to)
	}
}

func rescale(from, to Type) conversion {
	factor, _ := to.steps().quoRem(from.steps())
	least, greatest := to.limits()
	return func(v Value) (Value, error) {
		if sign := infinity(from, v); sign != 0 {
			return infinite(to, sign), nil
		}
		n, ok := v.number.times(factor)
		if !ok || !n.within(least, greatest) {
			return Value{}, overflow(to)
		}
		return exactValue(n), nil
	}
}

// infinity returns the sign of an infinite date or timestamp, and else 0.
func infinity(t Type, v Value) int {
	if t.kind != instantKind {
		return 0
	}
	n := v.Int()
	if n == math.MaxInt64 || t.unit == day && n == math.MaxInt32 {
		return 1
	}
	if n == -math.MaxInt64 || t.unit == day && n == -math.MaxInt32 {
		return -1
	}
	return 0
}

// readAs reads a string literal as a value that goes with type t, and returns any
// other node as it is.
func readAs(x *node, t Type) (*node, error) {
	if !isQuoted(x) {
		return x, nil
	}
	text := x.constant.text()
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	switch t.kind {
	case textKind, nullKind:
		return x, nil
	case binaryKind, floatKind:
		v, err := read(text, t)
		return constantNode(t, v), err
	case instantKind:
		text = "TIMESTAMP " + quoted
	case clockKind:
		text = "TIME " + quoted
	}
	e, err := sql.ParseExpr(text)
	if err != nil || e.Kind != sql.KindLiteral {
		return nil, fmt.Errorf("%s is not a valid %v", quoted, t)
	}
	return literalNode(e), nil
}
