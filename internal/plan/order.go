package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

var everyRow = sorting.Range{Limit: -1}

// addOrder makes each sort key one more item.
func (r *resolver) addOrder(order []sql.Order) error {
	if len(order) == 1 && order[0].Expr == nil {
		for i := range r.selected {
			r.addSortKey(order[0], r.names[i], r.items[i])
		}
		return nil
	}
	for _, o := range order {
		e, err := r.selectedAs(o.Expr), error(nil)
		if e == nil {
			if e, err = r.itemOrExpr(o.Expr); err != nil {
				return err
			}
		}
		r.addSortKey(o, o.Expr.String(), e)
	}
	return nil
}

func (r *resolver) addSortKey(o sql.Order, name string, e *sql.Expr) {
	r.order = append(r.order, sorting.Key{Column: len(r.items), Descending: o.Descending, NullsFirst: o.NullsFirst})
	r.names, r.items = append(r.names, name), append(r.items, e)
}

// selectedAs returns the item that a bare name is the alias of, or nil.
func (r *resolver) selectedAs(e *sql.Expr) *sql.Expr {
	if e.Kind != sql.KindColumn || e.Table != "" {
		return nil
	}
	return r.aliases[strings.ToLower(e.Name)]
}

func windowOf(s *sql.Select) (w sorting.Range, err error) {
	if w.Limit, err = rowCount(s.Limit, "LIMIT", -1); err == nil {
		w.Offset, err = rowCount(s.Offset, "OFFSET", 0)
	}
	return w, err
}

// rowCount evaluates a constant, or returns otherwise if it is absent or NULL.
func rowCount(e *sql.Expr, clause string, otherwise int64) (int64, error) {
	if e == nil {
		return otherwise, nil
	}
	if hasColumn(e) || hasAggregate(e) {
		return 0, e.Errorf("%s takes a constant", clause)
	}
	bound, err := expr.Bind(expr.Cast(e, arrow.PrimitiveTypes.Int64), arrow.NewSchema(nil, nil))
	if err != nil {
		return 0, err
	}
	row, err := expr.NewEvaluator(bound).Eval(&vector.Batch{Len: 1})
	if err != nil {
		return 0, e.Errorf("%s: %v", clause, err)
	}
	n, ok := row.Columns[0].Scalar(0).(int64)
	if !ok {
		return otherwise, nil
	} else if n < 0 {
		return 0, e.Errorf("%s cannot be negative", clause)
	}
	return n, nil
}

// project computes the items. A sort key that is also selected is computed once.
func (p *Plan) project(q *query) error {
	all, err := bindAll(q.items, p.Result.Schema())
	if err != nil {
		return err
	}
	for i, item := range q.items[:q.selected] {
		if p.options.KeepsNulls && item.Kind == sql.KindLiteral && item.Type.ID() == arrow.NULL {
			if all[i], err = expr.Bind(sql.ColAt(0), arrow.NewSchema([]arrow.Field{{Type: arrow.Null}}, nil)); err != nil {
				return err
			}
		}
	}
	bound, names := slices.Clone(all[:q.selected]), slices.Clone(q.names[:q.selected])
	for i := range q.order {
		key := &q.order[i]
		b := all[key.Column]
		if vector.KindOf(b.Type()).Nested() {
			return q.items[key.Column].Errorf("cannot sort by values of type %s", format.TypeName(b.Type()))
		}
		at := slices.IndexFunc(bound, func(other *expr.Bound) bool { return other.Key() == b.Key() })
		if at < 0 {
			at, bound, names = len(bound), append(bound, b), append(names, q.names[key.Column])
		}
		key.Column = at
	}
	q.names = names
	p.compute(names, bound)
	return nil
}

// limit adds LIMIT and OFFSET, if they are still to be applied.
func (p *Plan) limit(q *query) {
	if q.window != everyRow {
		p.noteWindow(q.window)
		p.Result, q.window = sorting.Limit(p.Result, q.window), everyRow
	}
}

func (p *Plan) noteWindow(w sorting.Range) {
	if w.Limit >= 0 {
		p.note("limit", func() string { return fmt.Sprintf("%d rows after %d", w.Limit, w.Offset) })
	} else if w.Offset > 0 {
		p.note("limit", func() string { return fmt.Sprintf("all rows after %d", w.Offset) })
	}
}

// sort adds ORDER BY, LIMIT and OFFSET, and drops what was only there to sort by.
func (p *Plan) sort(q *query) error {
	if len(q.order) == 0 {
		p.limit(q)
		return nil
	}
	p.note("order by", func() string {
		return list(q.order, func(key sorting.Key) string { return describeKey(q.names[key.Column], key) })
	})
	p.noteWindow(q.window)
	file := &spill.Shared{File: spill.File{Folder: p.options.TempDir}}
	p.Result = sorting.Sort(p.held.hold(p.Result),
		sorting.Spec{Keys: q.order, Range: q.window, Workers: p.options.Workers, Memory: p.memory.holder, Spill: file})
	if len(q.names) == q.selected || p.options.Load != nil {
		return nil
	}
	selected := make([]*sql.Expr, q.selected)
	for i := range selected {
		selected[i] = sql.ColAt(i)
	}
	return p.project(&query{names: q.names, items: selected, selected: q.selected})
}

func describeKey(name string, key sorting.Key) string {
	if key.Descending {
		name += " DESC"
	}
	if key.NullsFirst {
		name += " NULLS FIRST"
	}
	return name
}
