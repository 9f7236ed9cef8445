// Package convert gives a file's values the types of its table.
package convert

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

var errInexact = errors.New("an integer beyond 2^53 would lose digits")

// Func converts vectors for one goroutine. Its result is valid until the next call.
type Func func(*vector.Vector) (*vector.Vector, error)

// Keep converts nothing.
func Keep(v *vector.Vector) (*vector.Vector, error) { return v, nil }

// Child says how to make a child of a nested vector.
type Child struct {
	Place   int // among the children of the file's vector
	Convert Func
	Value   *vector.Dictionary // as in [Constant], if Convert is nil
}

// Nested makes lists, maps or structs of type t.
func Nested(t arrow.DataType, children []Child) Func {
	var flat vector.Buffer
	var out vector.Vector
	constants, made := make([]Constant, len(children)), make([]*vector.Vector, len(children))
	for i, field := range t.(arrow.NestedType).Fields() {
		constants[i].Type, constants[i].Value = field.Type, children[i].Value
	}
	return func(v *vector.Vector) (_ *vector.Vector, err error) {
		v = flat.Flatten(v)
		rows := v.Len
		if v.Kind == vector.List {
			rows = v.Children[0].Len
		}
		for i, child := range children {
			if child.Convert == nil {
				made[i], err = constants[i].Read(0, rows, nil)
			} else {
				made[i], err = child.Convert(v.Children[child.Place])
			}
			if err != nil {
				return nil, err
			}
		}
		out = *v
		out.Type, out.Children = t, made
		return &out, nil
	}
}

// Flat converts flat types. A value that would change is an error, but nanoseconds are cut.
func Flat(from, to arrow.DataType) (Func, error) {
	if vector.KindOf(from) == vector.Bytes && vector.KindOf(to) == vector.Bytes { // a cast would read escapes
		return Relabel(to), nil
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
	if arrow.IsFloating(to.ID()) && arrow.IsInteger(from.ID()) {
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

// Relabel gives values another type of their kind.
func Relabel(t arrow.DataType) Func {
	var flat vector.Buffer
	var out vector.Vector
	return func(v *vector.Vector) (*vector.Vector, error) {
		out = *flat.Flatten(v)
		out.Type = t
		return &out, nil
	}
}

// cuts reports whether a conversion drops nanoseconds.
func cuts(from, to arrow.DataType) bool {
	timed, ok := from.(arrow.TemporalWithUnit)
	return ok && from.ID() == to.ID() && timed.TimeUnit() > to.(arrow.TemporalWithUnit).TimeUnit()
}

// cutter converts nanoseconds to microseconds. A cast would round them.
func cutter(to arrow.DataType) Func {
	var flat, cut vector.Buffer
	return func(v *vector.Vector) (*vector.Vector, error) {
		v = flat.Flatten(v)
		out := cut.Flat(to, v.Len)
		out.Valid = v.Valid
		micros := vector.Values[int64](out)
		for i, nanos := range vector.Values[int64](v) {
			micros[i] = microsecondsOf(nanos)
		}
		return out, nil
	}
}

func microsecondsOf(nanos int64) int64 {
	switch {
	case max(nanos, -nanos) == format.InfiniteTimestamp:
		return nanos
	case nanos%1e3 < 0:
		return nanos/1e3 - 1
	default:
		return nanos / 1e3
	}
}

// Bounds restates bounds as [Flat] converts their values, which keeps their order.
func Bounds(from, to arrow.DataType, b expr.Bounds) expr.Bounds {
	if vector.KindOf(to) == vector.Bytes {
		return b
	}
	convert := func(bound any) any {
		if bound == nil {
			return nil
		}
		if cuts(from, to) {
			return microsecondsOf(bound.(int64))
		}
		v, err := Evaluate(expr.Cast(sql.Constant(from, bound), to))
		if err != nil {
			return nil
		}
		return v.Scalar(0)
	}
	return expr.Bounds{Min: convert(b.Min), Max: convert(b.Max), NoNulls: b.NoNulls, AllNulls: b.AllNulls}
}

// Evaluate returns the value of an expression without columns, as a flat vector.
func Evaluate(e expr.Expr) (*vector.Vector, error) {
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

// Constant is a column that repeats a value, or NULL if that is nil.
type Constant struct {
	Type   arrow.DataType
	Value  *vector.Dictionary // of one entry
	buffer vector.Buffer
}

// Span implements scan.Column.
func (*Constant) Span(int64) (int, error) { return math.MaxInt, nil }

// Read implements scan.Column.
func (c *Constant) Read(_ int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	if picked != nil {
		n = picked.Count
	}
	if c.Value == nil {
		return c.buffer.Nulls(c.Type, n), nil
	}
	return c.buffer.Constant(c.Value, n), nil
}
