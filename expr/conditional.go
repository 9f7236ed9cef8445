package expr

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func conditionals() table {
	t := table{
		"case":                                   {3, unlimited, bindCase},
		"if":                                     {3, 3, bindCase},
		"case of":                                {4, unlimited, bindCaseOf},
		"coalesce":                               {1, unlimited, bindCoalesce},
		"ifnull":                                 {2, 2, bindCoalesce},
		"nullif":                                 {2, 2, bindNullIf},
		"greatest,least":                         {1, sql.MaxDepth, bindExtreme},
		sql.IsDistinct + "," + sql.IsNotDistinct: {2, 2, bindDistinct},
	}
	for names, f := range t {
		t[names] = f.keepingUUIDs()
	}
	return t
}

func bindCase(e *sql.Expr, args []*node) (_ *node, err error) {
	last := len(args) - 1
	if last%2 != 0 {
		return nil, e.Errorf("%s cannot take %d arguments", e.Name, len(e.Args))
	}
	values := []*node{args[last]} // DuckDB finds their type in this order
	for i := 0; i < last; i += 2 {
		if args[i], err = condition(args[i]); err != nil {
			return nil, err
		}
		values = append(values, args[i+1])
	}
	if values, err = unify(e, values); err != nil {
		return nil, err
	}
	for i, value := range values[1:] {
		args[2*i+1] = value
	}
	args[last] = values[0]
	return newCase(e, args...), nil
}

func bindCaseOf(e *sql.Expr, args []*node) (_ *node, err error) {
	for i := 1; i < len(args)-1; i += 2 {
		if args[i], err = compare(args[i].source, "=", args[0], args[i]); err != nil {
			return nil, err
		}
	}
	return bindCase(e, args[1:])
}

// newCase takes conditions with their values, and then the value for all other rows.
func newCase(e *sql.Expr, args ...*node) *node {
	var values []int
	for i := 1; i < len(args); i += 2 {
		values = append(values, i)
	}
	return newChoice(node{source: e, name: "case", args: args}, append(values, len(args)-1), decideCase)
}

func bindCoalesce(e *sql.Expr, args []*node) (*node, error) {
	args, err := unify(e, args)
	if err != nil {
		return nil, err
	}
	values := make([]int, len(args))
	for i := range values {
		values[i] = i
	}
	return newChoice(node{source: e, name: "coalesce", args: args}, values, decideCoalesce), nil
}

func bindNullIf(e *sql.Expr, args []*node) (*node, error) {
	same, err := compare(e, "=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	return newCase(e, same, constant(e, args[0].typ, nil), args[0]), nil
}

// bindExtreme ignores NULLs.
func bindExtreme(e *sql.Expr, args []*node) (*node, error) {
	args, err := unify(e, args)
	if err != nil {
		return nil, err
	}
	best, operator := args[0], map[string]string{"greatest": ">", "least": "<"}[e.Name]
	for _, next := range args[1:] {
		better, err := compare(e, operator, next, best)
		if err != nil {
			return nil, err
		}
		best = newCase(e, disjunction.join(e, []*node{better, nullTest(e, best, true)}), next, best)
	}
	return best, nil
}

func bindDistinct(e *sql.Expr, args []*node) (*node, error) {
	x, y := args[0], args[1]
	equal, err := compare(e, "=", x, y)
	if err != nil {
		return nil, err
	}
	same := conjunction.join(e, []*node{equal, nullTest(e, x, false), nullTest(e, y, false)})
	if !slices.ContainsFunc(args, func(n *node) bool { return n.isConstant() && !n.isNull() }) {
		bothNull := conjunction.join(e, []*node{nullTest(e, x, true), nullTest(e, y, true)})
		same = disjunction.join(e, []*node{same, bothNull})
	}
	if e.Name == sql.IsDistinct {
		return negate(e, same), nil
	}
	return same, nil
}

// unify converts the values that one result may come from to a common type. Quoted
// texts take the type of the others.
func unify(e *sql.Expr, values []*node) ([]*node, error) {
	var sofar *node // stands for the values so far
	for _, value := range values {
		switch {
		case isTextLiteral(value):
		case sofar == nil:
			sofar = value
		default:
			t := unifiedType(narrowLiteral(sofar, value.typ).typ, narrowLiteral(value, sofar.typ).typ)
			if t == nil {
				return nil, value.source.Errorf("cannot mix %s and %s in one result", typeName(sofar.typ), typeName(value.typ))
			}
			sofar = &node{source: e, typ: t}
		}
	}
	t := arrow.DataType(varchar)
	if sofar != nil && (familyOf(sofar.typ) != nulls || !slices.ContainsFunc(values, isTextLiteral)) {
		t = sofar.typ
	}
	if t.ID() == arrow.FIXED_SIZE_BINARY && slices.ContainsFunc(values, isTextLiteral) {
		t = blob
	}
	converted := make([]*node, len(values))
	for i, value := range values {
		converted[i] = convert(value.source, value, t)
		if isTextLiteral(value) && (converted[i] == nil || converted[i].canFail) {
			return nil, value.source.Errorf("%s", sql.NotA(value.text(), t))
		}
	}
	return converted, nil
}

// unifiedType is commonType, but for where DuckDB has other rules for the two.
func unifiedType(a, b arrow.DataType) arrow.DataType {
	if vector.KindOf(a).Nested() && vector.KindOf(b).Nested() {
		return unifiedNested(a, b)
	}
	if familyOf(a) > familyOf(b) {
		a, b = b, a
	}
	switch lower, upper := familyOf(a), familyOf(b); {
	case arrow.TypeEqual(a, b) && upper != decimals, lower == booleans && upper == integers:
		return b
	case upper == nulls:
		return a
	case lower == integers && upper == integers:
		for _, t := range []arrow.DataType{a, b, arrow.PrimitiveTypes.Int16, integer} {
			if holds(t, a) && holds(t, b) {
				return t
			}
		}
	case lower == decimals && upper == decimals && a != hugeInteger && b != hugeInteger:
		whole := wholeDigits(a, b)
		scale := min(max(scaleOf(a), scaleOf(b)), vector.MaxDecimal-whole)
		return decimalType(whole+scale, scale)
	case lower == instants && upper == instants && isZoned(a) != isZoned(b):
		return &arrow.TimestampType{Unit: commonType(a, b).(*arrow.TimestampType).Unit, TimeZone: "UTC"}
	}
	return commonType(a, b)
}
