package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Scan has all the methods of a table's scan.
type Scan = scan.PlannedScan

// scan reads the columns that the query needs past its filter, and renumbers them
// in the query accordingly. It completes the options.
func (p *Plan) scan(table *scan.Table, q *query, steering pushdown.Options) (err error) {
	where, m := q.where, &members{table}
	if q.rewrite(m.lift); where != nil {
		where = m.lift(where)
	}
	table = m.table
	o := p.options
	request := scan.Request{Workers: o.Workers, BatchRows: o.BatchRows, NoPruning: o.NoPruning, Memory: p.memory.scan}
	if steering.Share, steering.Lenient = o.Share, p.lenient; p.seeks {
		steering.Places, steering.From = true, o.Load.From
	}
	steering.Top, steering.Summaries = p.top(q), p.summaries(q)
	positions := make(map[int]int)
	read := func(e *sql.Expr) *sql.Expr {
		return mapColumns(e, func(column *sql.Expr) *sql.Expr {
			if _, ok := positions[column.Index]; !ok {
				positions[column.Index] = len(request.Columns)
				request.Columns = append(request.Columns, column.Index)
			}
			return columnAt(column, column.Name, positions[column.Index])
		})
	}
	q.rewrite(read)
	if where != nil {
		// A conflict between files comes first, since it may be why types do not fit.
		find(where, func(e *sql.Expr) bool {
			if e.Kind == sql.KindColumn {
				err = table.Check(e.Index)
			}
			return err != nil
		})
		if err != nil {
			return err
		}
		if request.Filter, err = expr.BindPredicate(where, table.Schema()); err != nil {
			return err
		}
	}
	var late *sql.Expr // a filter that a lenient scan does not finish
	if p.lenient && where != nil && request.Filter.CanFail() {
		late = read(where)
	}
	s, err := table.ScanPlanned(request, steering)
	if err != nil {
		return err
	}
	if p.Result = s; late != nil {
		predicate, err := expr.BindPredicate(late, s.Schema())
		if err != nil {
			return err
		}
		p.filter(predicate, true)
	}
	used := request.Columns
	if where != nil {
		used = slices.Concat(used, request.Filter.Columns())
	}
	for _, column := range used {
		p.Reads = append(p.Reads, table.Schema().Field(column))
	}
	if steering.Revisit != nil {
		p.note("decode", func() string { return "of those rows: " + describeFields(s.Schema()) })
		return nil
	}
	p.Scan = s
	p.note("scan", func() string { return describeScan(table, p.Scan.Stats()) })
	if p.skip(q); q.where != nil {
		p.note("filter", q.where.String)
	}
	p.note("decode", func() string { return describeFields(p.Scan.Schema()) })
	return nil
}

// members extends a table by the fields of structs that a query reads.
type members struct{ table *scan.Table }

// lift replaces each a.b.c by a column of its own, as far as the files allow.
func (m *members) lift(e *sql.Expr) *sql.Expr {
	e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return m.lift(child), nil })
	if e.Kind != sql.KindCall || e.Name != "." || len(e.Args) != 2 || e.Args[0].Kind != sql.KindColumn {
		return e
	}
	name, isText := e.Args[1].Value.([]byte)
	view, position, ok := m.table.Member(e.Args[0].Index, string(name))
	if !isText || !ok {
		return e
	}
	m.table = view
	return columnAt(e, view.Schema().Field(position).Name, position)
}

// describeScan says how much of the table is left to read.
func describeScan(table *scan.Table, s scan.Stats) string {
	f := table.Format()
	var parts []string
	count := func(shown bool, all, pruned int64, what string) {
		if shown {
			parts = append(parts, fmt.Sprintf("%d of %d %ss", all-pruned, all, what))
		}
	}
	count(s.Files != 1 || s.FilesPruned > 0 && f.Open == nil, int64(s.Files), int64(s.FilesPruned), "file")
	count(f.Open != nil, int64(s.Groups), int64(s.GroupsPruned), f.GroupName)
	count(s.Pages > 0, int64(s.Pages), int64(s.PagesPruned), "indexed page")
	count(f.Open != nil, s.Rows, s.RowsPruned, "row")
	text := fmt.Sprintf("%s (%s)", table.Path(), f.Name)
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	if s.FoldersPruned > 0 {
		text += fmt.Sprintf("; folders ruled out: %d", s.FoldersPruned)
	}
	if s.Ignored > 0 {
		text += fmt.Sprintf("; hidden or empty: %d", s.Ignored)
	}
	return text
}
