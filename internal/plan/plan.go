// Package plan turns a parsed SELECT into a chain of streams: a scan, perhaps an
// aggregation and a sort, and the expressions between them.
package plan

import (
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Options say how a query runs.
type Options struct {
	Workers   int
	Memory    int64 // bytes for all steps and workers; 0 means no limit
	Reserved  int64 // of Memory, for the pages and dictionaries that all workers hold
	TempDir   string
	BatchRows int
	NoPruning bool
	// KeepsNulls gives a selected NULL the null type, which goes into any column of a table. Else it is an integer.
	KeepsNulls bool
	Way        agg.HashMode
	MaxBadRows int64           // of a query; a load has its own
	Load       *Load           // nil for a query
	Share      *pushdown.Share // of the table; nil for all of it
	// Grouper, if not nil, stands in for [agg.Group] in the first grouping: the
	// aggregation, or else DISTINCT. It is for runs that are part of a larger one.
	Grouper func(input vector.Stream, spec agg.Spec) (vector.Stream, error)
}

// Shape says which steps a query has after its filter.
type Shape struct{ Aggregates, Having, Distinct, Sorts, Limits bool }

// Plan is one run of a query. Nothing is read until its Result is.
type Plan struct {
	Result  vector.Stream
	Scan    Scan
	Limits  bridge.Limits  // for converting the result
	Reading bridge.Reading // of the result, for a load
	Shape   Shape
	// Reads lists the table's columns that the query uses, in its filter or after it.
	Reads []arrow.Field
	// Grouped is the stream of the first grouping, or nil. KeyColumns has, for each of
	// its keys, the first selected column that is just that key, or -1. Varying says of
	// each selected column whether it uses an aggregate.
	Grouped    vector.Stream
	KeyColumns []int
	Varying    []bool
	// RetypedKeys tells of the keys whose twins have another type, and so another hash, than was inferred.
	RetypedKeys []string

	options     Options
	memory      shares
	steps       []step
	groupInputs []*sql.Expr // of the first grouping
	loading
}

// A step is a line of the plan's description.
type step struct {
	name   string
	detail func() string
}

// New plans a query over the table that it names.
func New(query *sql.Select, table *scan.Table, options Options) (*Plan, error) {
	q, err := resolve(query, table.Schema())
	if err != nil {
		return nil, err
	}
	p, err := planResolved(q, table, options)
	if _, ok := errors.AsType[*expr.Error](err); ok { // it may count on the types of the table that it fills
		if q, _ = resolve(query, table.Schema()); q.computeWithTwins(table.Schema()) {
			return planResolved(q, table, options)
		}
	}
	return p, err
}

func planResolved(q *query, table *scan.Table, options Options) (_ *Plan, err error) {
	q.useTwins(table.Schema())
	p := &Plan{RetypedKeys: q.retypedKeys, options: options, memory: divide(options, q)}
	p.Limits = bridge.Limits{Workers: options.Workers, Memory: p.memory.output}
	p.Shape = Shape{q.aggregates(), q.having != nil, q.distinct, len(q.order) > 0, q.window != everyRow}
	p.prepareLoad(q)
	if p.revisits(table, q) {
		err = p.scanTwice(table, q)
	} else {
		err = p.scan(table, q, pushdown.Options{})
	}
	if err != nil {
		return nil, err
	}
	if q.aggregates() {
		if err := p.aggregate(q); err != nil {
			return nil, err
		}
	}
	p.traceKeys(q)
	p.settleOrder(q)
	if len(q.order) == 0 && !q.distinct { // so that no error comes of a row past the limit
		p.limit(q)
	}
	if err := p.project(q); err != nil {
		return nil, err
	}
	if q.distinct {
		if err := p.distinct(q); err != nil {
			return nil, err
		}
	}
	if err := p.sort(q); err != nil {
		return nil, err
	}
	p.finishLoad(q)
	p.note("output", func() string { return describeFields(p.Result.Schema()) })
	return p, nil
}

// traceKeys finds the keys of the first grouping among the selected columns.
func (p *Plan) traceKeys(q *query) {
	selected := q.items[:q.selected]
	for key := range p.groupKeys - q.impliedKeys {
		p.KeyColumns = append(p.KeyColumns, slices.IndexFunc(selected, func(e *sql.Expr) bool {
			return e.Kind == sql.KindColumn && e.Index == key
		}))
	}
	for column, item := range selected {
		if q.distinct && !p.Shape.Aggregates {
			p.KeyColumns = append(p.KeyColumns, column)
		}
		call := find(item, func(e *sql.Expr) bool { return e.Kind == sql.KindColumn && e.Index >= p.groupKeys })
		p.Varying = append(p.Varying, p.Shape.Aggregates && call != nil)
	}
}

// distinct drops repeated rows. A column that is only there to sort by takes any
// of its values.
func (p *Plan) distinct(q *query) error {
	var calls []agg.Call
	for column := q.selected; column < len(q.names); column++ {
		calls = append(calls, agg.Call{Function: "any_value", Args: []int{column}})
	}
	if p.Grouped == nil {
		p.groupInputs = q.items
	}
	p.note("distinct", func() string { return "rows" })
	return p.group(q.selected, calls)
}

// group aggregates by the stream's leading columns.
func (p *Plan) group(keys int, calls []agg.Call) (err error) {
	o := p.options
	spec := agg.Spec{Calls: calls, Workers: o.Workers, Memory: p.memory.holder, TempDir: o.TempDir, HashMode: o.Way}
	for key := range keys {
		spec.Keys = append(spec.Keys, key)
	}
	group := agg.Group
	if o.Grouper != nil {
		group, p.options.Grouper = o.Grouper, nil
	}
	if p.Result, err = group(p.held.hold(p.Result), spec); err != nil {
		return &expr.Error{Message: err.Error()}
	}
	if held, ok := p.Result.(*spill.Held); ok { // so that a run which stops early leaves no file
		p.Result = held.Stream
	}
	if p.Grouped == nil {
		p.Grouped = p.Result
	}
	return nil
}

func bindAll(exprs []*sql.Expr, schema *arrow.Schema) (bound []*expr.Bound, err error) {
	bound = make([]*expr.Bound, len(exprs))
	for i, e := range exprs {
		if bound[i], err = expr.Bind(e, schema); err != nil {
			return nil, err
		}
	}
	return bound, nil
}
