package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// ClockUse tells what of a tree depends on now() or current_date. It does so by times: the
// encoded values of the largest constants that read the clock. For
//
//	SELECT k, now() AS at FROM 'in' WHERE day = now()::date - 1
//
// the column at has an instant, and the rows have only yesterday's date. So those are the same all day.
type ClockUse struct {
	// Columns has the times that the values of each depend on.
	Columns map[ColumnID][]string
	// Rows has those of the filters in and below each node.
	Rows map[Node][]string
	// Reads is set if there are any.
	Reads bool

	withs map[int]Node
}

// UseOfClock is for a tree as [Bind] gives it.
func UseOfClock(tree Node) *ClockUse {
	u := &ClockUse{Columns: make(map[ColumnID][]string), Rows: make(map[Node][]string), withs: make(map[int]Node)}
	u.visit(tree)
	return u
}

func (u *ClockUse) visit(n Node) {
	if with, ok := n.(*With); ok {
		u.withs[with.ID] = with.Query
	}
	var rows []string
	for _, input := range slices.Backward(n.Inputs()) { // so that a With's query comes before its uses
		u.visit(input)
		rows = append(rows, u.Rows[input]...)
	}
	u.Rows[n] = slices.Compact(slices.Sorted(slices.Values(append(rows, u.filteredBy(n)...))))
	u.Reads = u.Reads || len(u.Rows[n]) > 0
	u.noteColumns(n)
}

func (u *ClockUse) filteredBy(n Node) []string {
	switch n := n.(type) {
	case *Filter:
		return u.timesOf(n.Condition)
	case *Join:
		if n.Kind != MarkJoin {
			return u.joinedBy(n)
		}
	case *Reuse:
		return u.Rows[u.withs[n.ID]]
	}
	return nil
}

func (u *ClockUse) joinedBy(j *Join) []string {
	return append(u.timesOf(j.Condition), u.timesAt(j.Uses()...)...)
}

func (u *ClockUse) noteColumns(n Node) {
	switch n := n.(type) {
	case *Project:
		for _, item := range n.Items {
			u.note(item.Column, u.timesOf(item.Expr))
		}
	case *Aggregate:
		for _, call := range n.Calls {
			u.note(call.Column, u.timesAt(call.uses()...))
		}
	case *GroupingSets:
		u.noteColumns(&n.Finest)
	case *Window:
		for _, call := range n.Calls {
			alone := *n
			alone.Calls = []WindowCall{call}
			u.note(call.Column, u.timesAt(alone.Uses()...))
		}
	case *Unnest:
		for _, column := range n.Made {
			u.note(column, u.timesAt(n.Lists...))
		}
	case *Join:
		if n.Kind == MarkJoin {
			u.note(*n.Mark, u.joinedBy(n))
		}
	case *Union:
		for _, sources := range n.Sources {
			for i, source := range sources {
				u.note(n.Output[i], u.timesAt(source))
			}
		}
	case *Reuse:
		for _, item := range n.Items {
			u.note(item.Column, u.timesAt(item.Of))
		}
	case *Values:
		for _, column := range n.Output {
			u.note(column, n.times[column.ID])
		}
	case *Series:
		u.note(n.Output, n.times)
	}
}

func (u *ClockUse) note(column Column, times []string) {
	if len(times) > 0 {
		u.Columns[column.ID] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(times, u.Columns[column.ID]))))
		u.Reads = true
	}
}

func (u *ClockUse) timesAt(ids ...ColumnID) (times []string) {
	for _, id := range ids {
		times = append(times, u.Columns[id]...)
	}
	return times
}

func (u *ClockUse) timesOf(exprs ...*sql.Expr) (times []string) {
	for _, e := range exprs {
		if find(e, isClockLiteral) == nil {
			times = append(times, u.timesAt(ColumnsOf(e)...)...)
		} else if row, err := evaluate(e, nil, ""); err == nil {
			times = append(times, encodeValue(row.Columns[0].Scalar(0)))
		} else {
			times = append(times, u.timesOf(e.Args...)...)
		}
	}
	return times
}
