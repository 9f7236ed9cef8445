package scan

import (
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

var errInexact = errors.New("an integer beyond 2^53 would lose digits")

// A converter turns a file's vectors into the table's type, for one goroutine.
// Its result is valid until the next call.
type converter func(*vector.Vector) (*vector.Vector, error)

// converts reports whether a layout's values are not of the table's type.
func (c *column) converts(layout int) bool { return !sameValues(c.types[layout], c.field.Type) }

// converter is for a layout that holds the column.
func (c *column) converter(layout int) (converter, error) {
	switch {
	case !c.converts(layout):
		return func(v *vector.Vector) (*vector.Vector, error) { return v, nil }, nil
	case len(c.children) > 0:
		return c.nestedConverter(layout)
	default:
		return caster(vector.ValueType(c.types[layout]), vector.ValueType(c.field.Type))
	}
}

func (c *column) nestedConverter(layout int) (_ converter, err error) {
	converters := make([]converter, len(c.children))
	for i, child := range c.children {
		if child.holds(layout) {
			if converters[i], err = child.converter(layout); err != nil {
				return nil, err
			}
		}
	}
	var flat vector.Buffer
	var out vector.Vector
	t := vector.ValueType(c.field.Type)
	fields, nulls := t.(arrow.NestedType).Fields(), make([]vector.Buffer, len(c.children))
	children := make([]*vector.Vector, len(c.children))
	return func(v *vector.Vector) (_ *vector.Vector, err error) {
		v = flat.Flatten(v)
		rows := v.Len
		if v.Kind == vector.List {
			rows = v.Children[0].Len
		}
		for i, child := range c.children {
			if converters[i] == nil {
				children[i] = nulls[i].Nulls(fields[i].Type, rows)
			} else if children[i], err = converters[i](v.Children[child.places[layout]]); err != nil {
				return nil, err
			}
		}
		out = *v
		out.Type, out.Children = t, children
		return &out, nil
	}, nil
}

// caster converts flat types. A value that would change is an error.
func caster(from, to arrow.DataType) (converter, error) {
	if vector.KindOf(from) == vector.Bytes && vector.KindOf(to) == vector.Bytes { // a cast would read escapes
		return relabel(to), nil
	}
	if cuts(from, to) {
		return cutter(to), nil
	}
	x, schema := expr.Col("value"), arrow.NewSchema([]arrow.Field{{Name: "value", Type: from}}, nil)
	cast, err := expr.Bind(expr.Cast(x, to), schema)
	if err != nil {
		return nil, err
	}
	var inexact *expr.Tester
	if isFloat(to.ID()) && arrow.IsInteger(from.ID()) {
		const exact = int64(1) << 53
		beyond, err := expr.BindPredicate(expr.Not(expr.Between(x, expr.Lit(-exact), expr.Lit(exact))), schema)
		if err != nil {
			return nil, err
		}
		inexact = beyond.NewTester()
	}
	evaluator, in := expr.NewEvaluator(cast), &vector.Batch{Columns: make([]*vector.Vector, 1)}
	return func(v *vector.Vector) (*vector.Vector, error) {
		in.Len, in.Columns[0] = v.Len, v
		if inexact != nil {
			if rows, err := inexact.Test(in); err != nil || rows.Count() > 0 {
				return nil, errInexact
			}
		}
		out, err := evaluator.Eval(in)
		if err != nil {
			return nil, err
		}
		return out.Columns[0], nil
	}, nil
}

// relabel gives strings of bytes another type.
func relabel(t arrow.DataType) converter {
	var flat vector.Buffer
	var out vector.Vector
	return func(v *vector.Vector) (*vector.Vector, error) {
		out = *flat.Flatten(v)
		out.Type = t
		return &out, nil
	}
}

// convertBounds restates a layout's bounds in the table's type. Conversions keep
// the order of values.
func (c *column) convertBounds(layout int, b expr.Bounds) expr.Bounds {
	if !c.converts(layout) || vector.KindOf(vector.ValueType(c.field.Type)) == vector.Bytes {
		return b
	}
	convert := func(bound any) any {
		if bound == nil {
			return nil
		}
		if cuts(c.types[layout], c.field.Type) {
			return microsecondsOf(bound.(int64))
		}
		literal := sql.Constant(vector.ValueType(c.types[layout]), bound)
		v, err := evaluate(expr.Cast(literal, vector.ValueType(c.field.Type)))
		if err != nil {
			return nil
		}
		return v.Scalar(0)
	}
	return expr.Bounds{Min: convert(b.Min), Max: convert(b.Max), NoNulls: b.NoNulls, AllNulls: b.AllNulls}
}

// evaluate returns the value of an expression without columns, as a flat vector.
func evaluate(e expr.Expr) (*vector.Vector, error) {
	bound, err := expr.Bind(e, arrow.NewSchema(nil, nil))
	if err != nil {
		return nil, err
	}
	out, err := expr.NewEvaluator(bound).Eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return out.Columns[0].Clone()
}
