package expr

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func bindComparison(e *sql.Expr, args []*node) (*node, error) {
	x, y := args[0], args[1]
	if e.Name == "=" || e.Name == "!=" {
		x, y = equatable(x, y), equatable(y, x)
	}
	return compare(e, e.Name, x, y)
}

// equatable casts a string that is tested for equality with a number, a boolean or
// a time to that type, so that a month of '01' equals 1.
func equatable(x, y *node) *node {
	if f := familyOf(y.typ); x.typ.ID() != arrow.STRING || isTextLiteral(x) || f == texts || f == nulls {
		return x
	}
	return cmp.Or(convert(x.source, x, y.typ), x)
}

func bindBetween(e *sql.Expr, args []*node) (*node, error) {
	low, err := compare(e, ">=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	high, err := compare(e, "<=", args[0], args[2])
	if err != nil {
		return nil, err
	}
	return conjunction.join(e, []*node{low, high}), nil
}

// bindIn makes an OR of equalities, in which the constants form one set.
func bindIn(e *sql.Expr, args []*node) (*node, error) {
	x := args[0]
	if len(args) > 1 && !slices.ContainsFunc(args[1:], func(item *node) bool { return !arrow.TypeEqual(item.typ, args[1].typ) }) {
		x = equatable(x, args[1])
	}
	var sets []*valueSet
	var tests []*node
	for _, item := range args[1:] {
		if !item.isConstant() || item.isNull() || x.isConstant() || isNested(x) || isInterval(x) {
			test, err := compare(e, "=", x, item)
			if err != nil {
				return nil, err
			}
			tests = append(tests, test)
			continue
		}
		_, item, err := reconcile(item.source, x, item)
		if err != nil {
			return nil, err
		}
		sets = append(sets, comparisonSet("=", x.typ, item))
	}
	if len(sets) > 0 || len(tests) == 0 {
		tests = append([]*node{membership(e, x, overlap(sets, 1))}, tests...)
	}
	return disjunction.join(e, tests), nil
}

// reconcile reads a string literal as the other operand's type, and checks that
// the two can be compared.
func reconcile(e *sql.Expr, x, y *node) (_, _ *node, err error) {
	if x, err = readBeside(x, y); err != nil {
		return nil, nil, err
	}
	if y, err = readBeside(y, x); err != nil {
		return nil, nil, err
	}
	a, b := familyOf(x.typ), familyOf(y.typ)
	if a == booleans && b.numeric() || b == booleans && a.numeric() || commonType(x.typ, y.typ) != nil {
		return x, y, nil
	}
	return nil, nil, e.Errorf("cannot compare %s with %s", format.TypeName(x.typ), format.TypeName(y.typ))
}

var mirrored = map[string]string{"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func compare(e *sql.Expr, operator string, x, y *node) (*node, error) {
	if isNested(x) || isNested(y) {
		return compareNested(e, operator, x, y)
	}
	x, y, err := reconcile(e, x, y)
	if err != nil {
		return nil, err
	}
	x, y = lengthOf(x), lengthOf(y)
	// Of two constants, a float is the one to go left, so that the other is rounded.
	if x.isConstant() && (!y.isConstant() || familyOf(y.typ) == floats && familyOf(x.typ) != floats) {
		operator, x, y = mirrored[operator], y, x
	}
	switch {
	case x.isNull() || y.isNull():
		return constant(e, boolean, nil), nil
	case y.isConstant():
		return membership(e, x, comparisonSet(operator, x.typ, y)), nil
	}
	switch operator {
	case "=":
		return comparePair(e, equality, x, y), nil
	case "!=":
		return negate(e, comparePair(e, equality, x, y)), nil
	case "<":
		return comparePair(e, order, x, y), nil
	case ">=":
		return negate(e, comparePair(e, order, x, y)), nil
	case ">":
		return comparePair(e, order, y, x), nil
	default:
		return negate(e, comparePair(e, order, y, x)), nil
	}
}

// comparisonSet returns the values of type t that compare so with a constant.
func comparisonSet(operator string, t arrow.DataType, c *node) *valueSet {
	floor, exact := locate(c, t)
	above := floor.next(familyOf(t))
	from := above // the least value that is not below the constant
	if exact {
		from = floor
	}
	switch {
	case operator == "<", operator == ">=":
		return &valueSet{operator == "<", []point{from}}
	case operator == "<=", operator == ">":
		return &valueSet{operator == "<=", []point{above}}
	case exact:
		return &valueSet{operator == "!=", []point{from, above}}
	default:
		return &valueSet{below: operator == "!="}
	}
}

// locate returns the greatest point of type t that is not above a constant, and
// whether it equals the constant.
func locate(c *node, t arrow.DataType) (floor point, exact bool) {
	f := familyOf(t)
	if f == floats && familyOf(c.typ) != floats {
		c = cast(c, commonType(t, t))
	}
	switch value := c.value.(type) {
	case []byte:
		return point{text: string(value)}, true
	case float64:
		if f == floats {
			return floatPoint(value), true
		}
		floor.number, exact = locateFloat(value, scaleOf(t))
	default:
		n, _ := integerOf(value)
		if f == instants && n == infinity(c.typ, n.Hi < 0) {
			return point{number: infinity(t, n.Hi < 0)}, true
		}
		floor.number, exact = rescale(n, resolution(c.typ), resolution(t))
		if f == instants && resolution(c.typ) != resolution(t) {
			floor.number, exact = keepFinite(floor.number, exact, t)
		}
	}
	return floor, exact
}

// keepFinite places an instant that type t cannot hold just short of its infinity.
func keepFinite(floor decimal.Int, exact bool, t arrow.DataType) (decimal.Int, bool) {
	switch least, greatest := infinity(t, true), infinity(t, false); {
	case !least.Less(floor):
		return least, false
	case !floor.Less(greatest):
		return greatest.Minus(one), false
	}
	return floor, exact
}

// rescale rounds down to another resolution. What is out of every type's range
// comes out as ±beyond.
func rescale(n, from, to decimal.Int) (floor decimal.Int, exact bool) {
	if to.Less(from) {
		divisor, _ := decimal.QuoRem(from, to)
		floor, rest := decimal.QuoRem(n, divisor)
		if rest.Hi < 0 {
			floor = floor.Minus(one)
		}
		return floor, rest == decimal.Int{}
	}
	factor, _ := decimal.QuoRem(to, from)
	if scaled, ok := decimal.Mul(n, factor); ok && scaled.Within(beyond.Neg(), beyond) {
		return scaled, true
	}
	return outOfRange(n.Hi < 0), false
}

func outOfRange(negative bool) decimal.Int {
	if negative {
		return beyond.Neg()
	}
	return beyond
}

// locateFloat takes a whole number at its exact value and a fraction at its
// shortest decimal form, so that 0.07e0 equals the decimal 0.07.
func locateFloat(f float64, scale int) (floor decimal.Int, exact bool) {
	if f != f || math.Abs(f)*math.Pow10(scale) > beyond.Float64() {
		return outOfRange(f < 0), false
	}
	value := new(big.Rat).SetFloat64(f)
	if !value.IsInt() {
		value.SetString(strconv.FormatFloat(f, 'e', -1, 64))
	}
	scaled := new(big.Int).Mul(value.Num(), decimal.Pow10(scale).Num().BigInt())
	quotient, rest := scaled.DivMod(scaled, value.Denom(), new(big.Int))
	return decimal.FromNum(decimal128.FromBigInt(quotient)), rest.Sign() == 0
}

// A relation is one of the two tests that all comparisons of columns reduce to.
type relation string

const equality, order relation = "=", "<"

func comparePair(e *sql.Expr, r relation, x, y *node) *node {
	t := commonType(x.typ, y.typ)
	if t == nil { // a boolean and a number
		t = commonType(asNumber(x.typ), asNumber(y.typ))
	}
	relate := kernelsOf[vector.KindOf(t)].relate
	n := node{source: e, name: string(r), typ: boolean, args: []*node{store(x, t), store(y, t)}}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		relate(r, out.Bits(), args[0], args[1])
		return out
	})
}

func asNumber(t arrow.DataType) arrow.DataType {
	if t.ID() == arrow.BOOL {
		return arrow.PrimitiveTypes.Uint8
	}
	return t
}

func relateNumbers[T kernel.Number](r relation, dst vector.Bitmap, x, y *vector.Vector) {
	if r == equality {
		kernel.Equal(dst, valuesOf[T](x), valuesOf[T](y))
	} else {
		kernel.Less(dst, valuesOf[T](x), valuesOf[T](y))
	}
}

func relateBooleans(r relation, dst vector.Bitmap, x, y *vector.Vector) {
	dst.AndNot(y.Bits(), x.Bits())
	if r == equality {
		for w := range dst {
			dst[w] = x.Bits()[w] ^ y.Bits()[w]
		}
		dst.Not(dst, x.Len)
	}
}

func relateLongDecimals(r relation, dst vector.Bitmap, x, y *vector.Vector) {
	a, b, equal := valuesOf[decimal.Int](x), valuesOf[decimal.Int](y), r == equality
	fillBits(dst, x.Len, func(row int) bool {
		if equal {
			return (a[row].Lo^b[row].Lo)|uint64(a[row].Hi^b[row].Hi) == 0
		}
		return a[row].Less(b[row])
	})
}

func relateTexts(r relation, dst vector.Bitmap, x, y *vector.Vector) {
	if r == equality {
		fillBits(dst, x.Len, func(row int) bool { return bytes.Equal(x.Bytes(row), y.Bytes(row)) })
	} else {
		fillBits(dst, x.Len, func(row int) bool { return bytes.Compare(x.Bytes(row), y.Bytes(row)) < 0 })
	}
}

// fillBits is small enough to be inlined along with its test.
func fillBits(dst vector.Bitmap, n int, test func(row int) bool) {
	clear(dst)
	for row := range n {
		dst[row>>6] |= kernel.Bit(test(row)) << (row & 63)
	}
}
