package logical

import (
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/sql"
)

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

func rangeOf(s *sql.Query) (w sorting.Range, err error) {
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
	row, err := evaluate(e, arrow.PrimitiveTypes.Int64, clause)
	if err != nil {
		return 0, err
	}
	n, ok := row.Columns[0].Scalar(0).(int64)
	if !ok {
		return otherwise, nil
	} else if n < 0 {
		return 0, e.Errorf("%s cannot be negative", clause)
	}
	return n, nil
}
