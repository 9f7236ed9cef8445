package rowwise

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// An ordering is ORDER BY, OFFSET and LIMIT. Its keys are the last columns of a row.
type ordering struct {
	keys          []sql.Order
	offset, limit int
}

// sortKey takes a bare name for an alias sooner than for a column.
func (b *binder) sortKey(e *sql.Expr) (*sql.Expr, error) {
	if aliased := b.aliases[strings.ToLower(e.Name)]; isColumn(e) && aliased != nil {
		return aliased, nil
	}
	return b.itemOrExpr(e)
}

func orderingOf(s *sql.Query) (*ordering, error) {
	if s.OrderBy == nil && s.Limit == nil && s.Offset == nil {
		return nil, nil
	}
	offset, offsetErr := rowCount(s.Offset, 0)
	limit, err := rowCount(s.Limit, math.MaxInt)
	return &ordering{s.OrderBy, offset, limit}, cmp.Or(offsetErr, err)
}

func rowCount(e *sql.Expr, otherwise int) (int, error) {
	if e == nil {
		return otherwise, nil
	}
	n, ok := e.Value.(int64)
	if !ok || n < 0 {
		return 0, errors.New("LIMIT and OFFSET take a count")
	}
	return int(n), nil
}

// apply sorts all rows, even for a limit.
func (o *ordering) apply(rows [][]Value) [][]Value {
	slices.SortStableFunc(rows, o.compare)
	rows = rows[min(o.offset, len(rows)):]
	return rows[:min(o.limit, len(rows))]
}

func (o *ordering) compare(x, y []Value) int {
	first := len(x) - len(o.keys)
	for i, key := range o.keys {
		a, b := x[first+i], y[first+i]
		reversed := key.Descending
		if a.IsNull() || b.IsNull() {
			reversed = key.NullsFirst
		}
		if order := Compare(a, b); order != 0 && reversed {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}
