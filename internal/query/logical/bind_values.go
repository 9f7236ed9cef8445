package logical

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

var noColumns = arrow.NewSchema(nil, nil)

// evaluate returns the one row of a constant, as a type unless that is nil.
func evaluate(e *sql.Expr, t arrow.DataType, clause string) (*vector.Batch, error) {
	if hasColumn(e) || hasAggregate(e) {
		return nil, e.Errorf("%s takes a constant", clause)
	}
	typed := e
	if t != nil {
		typed = sql.Cast(e, t)
	}
	bound, err := expr.Bind(typed, noColumns)
	if err != nil {
		return nil, err
	}
	row, err := expr.NewEvaluator(bound).Eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, e.Errorf("%s: %v", clause, err)
	}
	return row, nil
}

func (b *binder) values(t *sql.Values, parent *scope) (relation, error) {
	v := &Values{Rows: &vector.Batch{Len: len(t.Rows)}, times: make(map[ColumnID][]string)}
	var meanings []string
	for _, row := range t.Rows {
		if len(row) != len(t.Rows[0]) || len(row) == 0 {
			return relation{}, t.At.Errorf("the rows of VALUES need the same number of values, and at least one")
		}
		meanings = append(meanings, form("row", encodeAll(row)...))
	}
	for i := range t.Rows[0] {
		cells := make([]*sql.Expr, len(t.Rows))
		for row := range cells {
			cell, err := b.withClock(t.Rows[row][i])
			if err != nil {
				return relation{}, err
			}
			cells[row] = cell
		}
		values, typ, err := columnOf(cells, "VALUES")
		if err != nil {
			return relation{}, err
		}
		v.Output, v.Rows.Columns = append(v.Output, b.newColumn(fmt.Sprint("col", i), typ)), append(v.Rows.Columns, values)
		v.times[v.Output[i].ID] = new(ClockUse).timesOf(cells...)
	}
	return relation{v, newScope(v.Output, parent), plain(form("values", meanings...))}, nil
}

// columnOf evaluates constants in their common type. A text in quotes takes the type of the others.
func columnOf(cells []*sql.Expr, clause string) (*vector.Vector, arrow.DataType, error) {
	var t, quoted arrow.DataType = arrow.Null, arrow.PrimitiveTypes.Int32
	for _, e := range cells {
		row, err := evaluate(e, nil, clause)
		if err != nil {
			return nil, nil, err
		}
		switch own := row.Columns[0].Type; {
		case e.Kind == sql.KindLiteral && e.Type.ID() == arrow.NULL:
		case e.Kind == sql.KindLiteral && own.ID() == arrow.STRING:
			quoted = own
		case unionType(t, own) == nil:
			return nil, nil, e.Errorf("%s has %s and %s in one column, and no type holds both", clause, format.TypeName(t), format.TypeName(own))
		default:
			t = unionType(t, own)
		}
	}
	if t.ID() == arrow.NULL {
		t = quoted
	}
	var pool batches.Pool
	pool.Reset(t)
	for _, e := range cells {
		row, err := evaluate(e, t, clause)
		if err == nil {
			err = pool.Add(row)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return pool.Rows().Columns[0], t, nil
}

// series binds range, which leaves out its end, or generate_series.
func (b *binder) series(call *sql.Expr, parent *scope) (r relation, err error) {
	if call, err = b.withClock(call); err != nil {
		return r, err
	}
	args := call.Args
	switch {
	case hasColumn(call):
		return r, call.Errorf("lateral joins are not supported: %s takes constants", call.Name)
	case len(args) == 1:
		args = []*sql.Expr{sql.Lit(0), args[0], sql.Lit(1)}
	case len(args) == 2:
		args = []*sql.Expr{args[0], args[1], sql.Lit(1)}
	case len(args) != 3:
		return r, call.Errorf("%s takes an end, or a start, an end and perhaps a step", call.Name)
	}
	s := &seriesCall{call: call, start: args[0], end: args[1], step: args[2], isTimed: NewLayout(nil, nil).isInterval(args[2])}
	t, err := s.valueType()
	if err != nil {
		return r, err
	}
	column := b.newColumn(call.Name, t)
	n, err := s.bind(column)
	return relation{n, newScope([]Column{column}, parent), plain(form(call.Name, encodeAll(args)...))}, err
}

type seriesCall struct {
	call, start, end, step *sql.Expr
	isTimed                bool // whether the step is an interval
}

func (s *seriesCall) times() []string { return new(ClockUse).timesOf(s.call.Args...) }

func (s *seriesCall) valueType() (arrow.DataType, error) {
	_, t, err := columnOf([]*sql.Expr{s.start, s.end}, s.call.Name)
	if err != nil {
		return nil, err
	}
	if s.isTimed && (t.ID() == arrow.DATE32 || t.ID() == arrow.TIMESTAMP) {
		micros := &arrow.TimestampType{Unit: arrow.Microsecond}
		if own, ok := t.(*arrow.TimestampType); ok {
			micros.TimeZone = own.TimeZone
		}
		return micros, nil
	}
	if !s.isTimed {
		_, t, err = columnOf([]*sql.Expr{s.start, s.end, s.step}, s.call.Name)
	}
	if err == nil && (s.isTimed || !arrow.IsInteger(t.ID())) {
		err = s.call.Errorf("%s takes integers, or two dates or timestamps and an interval", s.call.Name)
	}
	return arrow.PrimitiveTypes.Int64, err
}

// longStep is the least that a step with a month in it may be.
const longStep = int64(28 * 24 * time.Hour / time.Microsecond)

func (s *seriesCall) bind(column Column) (Node, error) {
	second, times := s.step, s.times()
	if s.isTimed {
		second = sql.Call("+", sql.Cast(s.start, column.Type), s.step)
	}
	var numbers []int64
	for _, e := range []*sql.Expr{s.start, s.end, second} {
		row, err := evaluate(e, column.Type, s.call.Name)
		if err != nil {
			return nil, err
		}
		n, ok := row.Columns[0].Scalar(0).(int64)
		if !ok { // a NULL gives no rows
			return &Series{Output: column, times: times}, nil
		} else if s.isTimed && (n == format.InfiniteTimestamp || n == -format.InfiniteTimestamp) {
			return nil, s.call.Errorf("%s cannot start or end at infinity", s.call.Name)
		}
		numbers = append(numbers, n)
	}
	start, end, step := numbers[0], numbers[1], numbers[2]
	if s.isTimed {
		step -= start
	}
	if step == 0 {
		return nil, s.call.Errorf("the step of %s cannot be 0", s.call.Name)
	} else if s.isTimed && max(step, -step) >= longStep {
		return s.stepByStep(column, start, end, step)
	}
	rows := s.count(start, end, step)
	if rows > math.MaxInt64 {
		return nil, s.call.Errorf("%s has too many rows to count", s.call.Name)
	}
	return &Series{column, start, step, int64(rows), times}, nil
}

func (s *seriesCall) count(start, end, step int64) uint64 {
	if step < 0 {
		start, end, step = end, start, -step
	}
	distance := uint64(end - start)
	switch {
	case end < start, end == start && s.call.Name == "range":
		return 0
	case s.call.Name == "range":
		distance--
	}
	return min(distance/uint64(step), math.MaxInt64) + 1
}

// stepByStep adds the interval to each timestamp for the next, since months differ in length.
func (s *seriesCall) stepByStep(column Column, at, end, direction int64) (Node, error) {
	next, err := NewLayout([]Column{column}, nil).Bind(sql.Call("+", column.Ref(), s.step))
	if err != nil {
		return nil, err
	}
	var all []int64
	for evaluator := expr.NewEvaluator(next); s.count(at, end, direction) > 0; {
		all = append(all, at)
		row, err := evaluator.Eval(batchOf(column.Type, at))
		if err != nil {
			return nil, s.call.Errorf("%s: %v", s.call.Name, err)
		}
		at, _ = row.Columns[0].Scalar(0).(int64)
	}
	return &Values{[]Column{column}, batchOf(column.Type, all...), map[ColumnID][]string{column.ID: s.times()}}, nil
}

func batchOf(t arrow.DataType, values ...int64) *vector.Batch {
	v := new(vector.Buffer).Flat(t, len(values))
	copy(vector.Values[int64](v), values)
	return &vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}}
}
