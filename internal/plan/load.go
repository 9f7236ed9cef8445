package plan

import (
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// Load asks for a plan that a load can resume. Its rows come in the same order on
// every run, perhaps with more columns after those selected.
type Load struct {
	// Seeks is set if the files stay the same, and From is then as for pushdown.Options.
	Seeks bool
	From  []byte
	// MaxBadRows is how many rows a query that holds rows back may fail to make.
	MaxBadRows int64
}

// loading is what a plan knows of its load. A query has only its bad rows.
type loading struct {
	streams, seeks, grouped bool
	lenient                 bool     // whether rows that cannot be made are bad rows, and not errors
	held                    *badRows // those, unless they stream
	filtered                atomic.Int64
	groupKeys               int // the leading columns of the aggregation
	identifying             int // the last sort keys, which tell groups apart
}

// streams reports whether each row goes from the scan straight to the result.
func (q *query) streams() bool {
	return !q.holds() && q.window.Limit < 0 && q.window.Offset == 0
}

// holds reports whether the query reads all its input before it gives a row.
func (q *query) holds() bool { return q.aggregates() || q.distinct || len(q.order) > 0 }

// prepareLoad settles what a load needs of the steps.
func (p *Plan) prepareLoad(q *query) {
	most := p.options.MaxBadRows
	if load := p.options.Load; load != nil {
		p.streams, p.grouped = q.streams(), q.aggregates() || q.distinct
		p.seeks, most = p.streams && load.Seeks, load.MaxBadRows
	}
	// LIMIT alone reads a number of rows that varies, so its bad rows would too.
	p.lenient = p.streams || most > 0 && (q.streams() || q.holds())
	if p.lenient && q.holds() {
		p.held = &badRows{most: most}
	}
}

// countsRows reports whether the plan has to account for every row of its table.
func (p *Plan) countsRows() bool { return p.options.Load != nil || p.lenient }

// settleOrder makes the order of groups total, by sorting them last by what tells
// them apart. Other rows keep the order of their files.
func (p *Plan) settleOrder(q *query) {
	if !p.countsRows() {
		return
	}
	var keys []*sql.Expr
	for key := range p.groupKeys {
		keys = append(keys, sql.ColAt(key))
	}
	if q.distinct {
		keys = slices.Clone(q.items[:q.selected])
	}
	for _, key := range keys {
		q.order = append(q.order, sorting.Key{Column: len(q.items)})
		q.names, q.items = append(q.names, key.String()), append(q.items, key)
	}
	p.identifying = len(keys)
}

// finishLoad describes the result to the loader.
func (p *Plan) finishLoad(q *query) {
	if p.held != nil {
		p.Result = p.held.release(p.Result)
	}
	if p.options.Load == nil {
		return
	}
	p.Reading = bridge.Reading{Rows: p.Result, Limits: p.Limits, Counts: func() bridge.Counts {
		s := p.Scan.Stats()
		return bridge.Counts{
			Read: s.RowsRead, Filtered: s.RowsRead - s.RowsKept + p.filtered.Load(), Passing: p.streams, Done: p.Scan.Done(),
		}
	}}
	if p.Reading.TempDir = p.options.TempDir; p.streams {
		p.Reading.Spare = p.memory.holder
	}
	switch {
	case p.seeks:
		p.Reading.Place = p.Scan.Place
	case p.grouped: // the other columns may differ between runs, as sums of floats do
		for _, key := range q.order[len(q.order)-p.identifying:] {
			p.Reading.Keys = append(p.Reading.Keys, key.Column)
		}
	default:
		for column := range q.selected {
			p.Reading.Keys = append(p.Reading.Keys, column)
		}
	}
}

// compute adds a projection.
func (p *Plan) compute(names []string, exprs []*expr.Bound) {
	p.addStage(func(s vector.Stream) vector.Stream { return expr.Project(s, names, exprs) }, false)
}

// filter adds a filter. counted is set for that of WHERE.
func (p *Plan) filter(predicate *expr.Predicate, counted bool) {
	p.addStage(func(s vector.Stream) vector.Stream { return expr.Filter(s, predicate) }, counted)
}

func (p *Plan) addStage(stage func(vector.Stream) vector.Stream, counted bool) {
	if !p.lenient {
		p.Result = stage(p.Result)
		return
	}
	l := &lenient{input: p.Result, stage: stage, schema: stage(p.Result).Schema()}
	if counted {
		l.dropped = &p.filtered
	}
	p.Result = l
}
