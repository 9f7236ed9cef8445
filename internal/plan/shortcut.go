package plan

import (
	"fmt"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
)

// These let footers stand in for rows. They take a query whose columns are still the
// table's. A plan that accounts for every row takes none.

func (q *query) isTop() bool {
	return len(q.order) > 0 && q.window.Limit > 0 && !q.aggregates() && !q.distinct
}

// top tells the scan of a top-N whose first key is a column.
func (p *Plan) top(q *query) *pushdown.Top {
	rows := q.window.Offset + q.window.Limit
	if p.countsRows() || !q.isTop() || rows < 0 {
		return nil
	}
	key := q.order[0]
	if q.items[key.Column].Kind != sql.KindColumn {
		return nil
	}
	return &pushdown.Top{Column: q.items[key.Column].Index, Descending: key.Descending, NullsFirst: key.NullsFirst, Rows: rows}
}

// summaries lists the columns of which a query without keys takes only min, max and count.
func (p *Plan) summaries(q *query) map[int]pushdown.Summary {
	if p.countsRows() || len(q.keys) > 0 || !q.aggregates() {
		return nil
	}
	needs := map[string]pushdown.Summary{"min": pushdown.Extremes, "max": pushdown.Extremes, "count": pushdown.Counts}
	summaries := make(map[int]pushdown.Summary)
	var decoded []int
	var visit func(e *sql.Expr) (*sql.Expr, error)
	visit = func(e *sql.Expr) (*sql.Expr, error) {
		switch {
		case e.Kind == sql.KindColumn:
			decoded = append(decoded, e.Index)
		case isAggregate(e) && needs[e.Name] != 0 && !e.Distinct && e.Filter == nil &&
			len(e.Args) == 1 && e.Args[0].Kind == sql.KindColumn:
			summaries[e.Args[0].Index] = max(summaries[e.Args[0].Index], needs[e.Name])
		default:
			return mapChildren(e, visit)
		}
		return e, nil
	}
	q.rewrite(func(e *sql.Expr) *sql.Expr {
		_, _ = visit(e)
		return e
	})
	for _, column := range decoded {
		delete(summaries, column)
	}
	return summaries
}

// skip takes as much of an OFFSET as the scan can pass over.
func (p *Plan) skip(q *query) {
	if p.countsRows() || q.window.Offset == 0 || q.holds() {
		return
	}
	if skipped := p.Scan.Skip(q.window.Offset); skipped > 0 {
		q.window.Offset -= skipped
		p.note("skip", func() string { return fmt.Sprintf("%d rows", skipped) })
	}
}
