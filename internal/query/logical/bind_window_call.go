package logical

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sql"
)

// A windowFunction is one that is no aggregate.
type windowFunction struct {
	least, most int // arguments
	usage       string
	result      arrow.DataType // nil if it is the first argument's
}

var (
	numbering   = &windowFunction{0, 0, "no arguments", arrow.PrimitiveTypes.Int64}
	sharing     = &windowFunction{0, 0, "no arguments", arrow.PrimitiveTypes.Float64}
	neighbour   = &windowFunction{1, 3, "a value, and perhaps an offset and a default", nil}
	endOfAFrame = &windowFunction{1, 1, "one argument", nil}
)

var windowFunctions = map[string]*windowFunction{
	window.RowNumber: numbering, window.Rank: numbering, window.DenseRank: numbering,
	window.PercentRank: sharing, window.CumeDist: sharing,
	window.Ntile:    {1, 1, "a number of tiles", arrow.PrimitiveTypes.Int64},
	window.NthValue: {2, 2, "a value and a position", nil},
	"lag":           neighbour, "lead": neighbour, "first_value": endOfAFrame, "last_value": endOfAFrame,
	"first": endOfAFrame, "last": endOfAFrame,
}

// call binds all of a window function but its partition and order.
func (w *windowing) call(e *sql.Expr) (c WindowCall, err error) {
	name, f := e.Window.Function, windowFunctions[names.BuiltIn(e.Window.Function)]
	args, _, _, _ := e.WindowParts()
	c.Function, c.IgnoreNulls = name, e.Window.IgnoreNulls
	switch {
	case f == nil && agg.Lookup(name) == nil:
		unknown := e.WithArgs(nil)
		unknown.Name = name
		if slices.Contains(expr.Functions(), name) {
			return c, e.Errorf("%s is neither a window function nor an aggregate, and cannot take OVER", name)
		}
		return c, unknown.UnknownFunction(slices.AppendSeq(agg.Functions(), maps.Keys(windowFunctions)))
	case c.IgnoreNulls && (f == nil || f.result != nil):
		return c, e.Errorf("%s cannot take IGNORE NULLS", name)
	case f == nil:
		return w.aggregateCall(e, args)
	case e.Distinct || e.Filter != nil:
		return c, e.Errorf("%s cannot take DISTINCT or FILTER", name)
	case len(args) < f.least || len(args) > f.most || e.Star:
		return c, e.Errorf("%s takes %s", name, f.usage)
	case f.result == nil:
		return w.valueCall(e, args)
	case name == window.Ntile:
		c.N, err = constantCount(args[0], "ntile", 1)
	}
	c.Type = f.result
	return c, err
}

// constantCount evaluates a whole number that is the same for all rows.
func constantCount(e *sql.Expr, what string, least int64) (int, error) {
	const beyondAnyTable = 1 << 60
	n, err := rowCount(e, what, -1)
	if err == nil && n < least {
		err = e.Errorf("%s takes a number from %d on", what, least)
	}
	return int(min(n, beyondAnyTable)), err
}

func (w *windowing) aggregateCall(e *sql.Expr, args []*sql.Expr) (c WindowCall, err error) {
	plain := e.WithArgs(args)
	plain.Name, plain.Window = e.Window.Function, nil
	if c.Call, err = bindCall(plain, w.input); err != nil {
		return c, err
	}
	return c, w.frame(&c, e)
}

// valueCall makes each function that takes another row's value the nth value of some frame.
func (w *windowing) valueCall(e *sql.Expr, args []*sql.Expr) (c WindowCall, _ error) {
	value, err := w.input(args[0])
	if err != nil {
		return c, err
	}
	c.Function, c.Type, c.Args, c.N, c.IgnoreNulls = window.NthValue, value.Type, []ColumnID{value.ID}, 1, e.Window.IgnoreNulls
	switch e.Window.Function {
	case "lag", "lead":
		return c, w.neighbour(&c, e.Window.Function, args[1:])
	case "last_value", "last":
		c.N = -1
	case window.NthValue:
		if c.N, err = constantCount(args[1], "the position of nth_value", 1); err != nil {
			return c, err
		}
	}
	return c, w.frame(&c, e)
}

func (w *windowing) neighbour(c *WindowCall, function string, args []*sql.Expr) (err error) {
	if len(args) > 0 {
		if c.N, err = constantCount(args[0], "the offset of "+function, 0); err != nil {
			return err
		}
	}
	switch {
	case c.N == 0:
		c.N, c.IgnoreNulls, c.Start.Unit, c.End.Unit = 1, false, window.Rows, window.Rows
	case function == "lag":
		c.N, c.End = -c.N, window.Bound[ColumnID]{Unit: window.Rows, Offset: -1}
	default:
		c.Start = window.Bound[ColumnID]{Unit: window.Rows, Offset: 1}
	}
	if len(args) < 2 || args[1].Kind == sql.KindLiteral && args[1].Value == nil {
		return nil
	}
	otherwise, err := w.inputAs(args[1], c.Type)
	c.Args = append(c.Args, otherwise.ID)
	return err
}

func (w *windowing) inputAs(e *sql.Expr, t arrow.DataType) (Column, error) {
	column, err := w.input(e)
	if err != nil || arrow.TypeEqual(column.Type, t) {
		return column, err
	}
	return w.input(sql.Cast(e, t))
}

func (w *windowing) frame(c *WindowCall, e *sql.Expr) (err error) {
	_, _, _, offsets := e.WindowParts()
	ends := []*window.Bound[ColumnID]{&c.Start, &c.End}
	for side, kind := range []sql.Bound{e.Window.Start, e.Window.End} {
		b := ends[side]
		if kind == sql.UnboundedPreceding || kind == sql.UnboundedFollowing {
			continue
		}
		b.Unit = window.Groups
		if e.Window.Unit == "ROWS" {
			b.Unit = window.Rows
		}
		if !kind.HasOffset() {
			continue
		}
		if e.Window.Unit == "RANGE" {
			*b, err = w.valueBound(e, offsets[0], kind)
		} else {
			b.Offset, err = constantCount(offsets[0], "a frame's offset", 0)
		}
		if err != nil {
			return err
		}
		if kind == sql.Preceding {
			b.Offset = -b.Offset
		}
		offsets = offsets[1:]
	}
	return nil
}

// valueBound computes for each row the value of the sort key at which its frame starts or ends.
func (w *windowing) valueBound(e, offset *sql.Expr, kind sql.Bound) (b window.Bound[ColumnID], _ error) {
	_, _, order, _ := e.WindowParts()
	switch {
	case len(order) != 1:
		return b, offset.Errorf("RANGE with an offset needs exactly one key in ORDER BY")
	case hasColumn(offset) || offset.Kind == sql.KindLiteral && offset.Value == nil:
		return b, offset.Errorf("a frame's offset takes a constant that is not NULL")
	case offset.Kind == sql.KindLiteral && strings.HasPrefix(encodeValue(offset.Value), "-"):
		return b, offset.Errorf("a frame's offset cannot be negative")
	}
	key, err := w.input(order[0])
	if err != nil {
		return b, err
	}
	if id := key.Type.ID(); id == arrow.TIME32 || id == arrow.TIME64 || id == arrow.STRING {
		return b, offset.Errorf("RANGE with an offset is not supported over values of type %s", format.TypeName(key.Type))
	}
	moved := e.WithArgs([]*sql.Expr{order[0], offset})
	moved.Name, moved.Window, moved.Filter, moved.Star = "+", nil, nil, false
	if (kind == sql.Preceding) != e.Window.Order[0].Descending {
		moved.Name = "-"
	}
	edge, err := w.input(moved)
	if err != nil {
		return b, err
	}
	key, err = w.inputAs(order[0], edge.Type)
	return window.Bound[ColumnID]{Unit: window.Values, Key: key.ID, Edge: edge.ID}, err
}
