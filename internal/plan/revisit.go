package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// revisitBatches is the batches that a table must have for each row of a LIMIT, or else
// those rows lie in nearly every page.
const revisitBatches = 4

// revisits reports whether a top-N should first find its rows by their keys alone. In one
// pass it decodes a page of every column for each row that is among the best for a while.
func (p *Plan) revisits(table *scan.Table, q *query) bool {
	rows, counted := table.Rows()
	most := rows / int64(revisitBatches*cmp.Or(max(p.options.BatchRows, 0), vector.BatchRows))
	if p.countsRows() || p.options.NoPruning || !counted || !q.isTop() || q.window.Limit > most {
		return false
	}
	inKeys := make(map[int]bool)
	for _, key := range q.order {
		mapColumns(q.items[key.Column], func(column *sql.Expr) *sql.Expr {
			inKeys[column.Index] = true
			return column
		})
	}
	return slices.ContainsFunc(q.items, func(item *sql.Expr) bool {
		return find(item, func(e *sql.Expr) bool { return e.Kind == sql.KindColumn && !inKeys[e.Index] }) != nil
	})
}

// scanTwice gives the rows of a top-N in the order of their files, and leaves q to sort them.
func (p *Plan) scanTwice(table *scan.Table, q *query) error {
	keys := &query{where: q.where, window: q.window, selected: len(q.order) + 1}
	for i, key := range q.order {
		keys.names, keys.items = append(keys.names, q.names[key.Column]), append(keys.items, q.items[key.Column])
		key.Column = i
		keys.order = append(keys.order, key)
	}
	if err := p.scan(table, keys, pushdown.Options{Numbered: true}); err != nil {
		return err
	}
	keys.names, keys.items = append(keys.names, "number"), append(keys.items, sql.ColAt(p.Result.Schema().NumFields()-1))
	if err := p.project(keys); err != nil {
		return err
	}
	if err := p.sort(keys); err != nil {
		return err
	}
	best, number := p.Result, len(q.order)
	choose := func(ctx context.Context) (numbers []int64, err error) {
		err = vector.Drain(ctx, best, func(batch *vector.Batch) error {
			numbers = append(numbers, vector.Values[int64](batch.Columns[number])...)
			return nil
		})
		return numbers, err
	}
	q.where, q.window = nil, everyRow
	return p.scan(table, q, pushdown.Options{Revisit: &pushdown.Revisit{First: p.Scan, Choose: choose}})
}
