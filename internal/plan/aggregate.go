package plan

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
)

// A grouping splits a query's expressions at its aggregates: into inputs, which
// are computed for each row, and what is left to compute for each group.
type grouping struct {
	rows   *arrow.Schema
	inputs []*expr.Bound // the keys, and then the calls' arguments
	names  []string
	exprs  []*sql.Expr
	places map[string]int // of inputs, by Bound.Key
	keys   int
	calls  []agg.Call
	called map[string]int // the places of calls, by all but their names
}

// aggregate adds the aggregation and HAVING, and leaves q's items referring to
// the aggregation's columns.
func (p *Plan) aggregate(q *query) (err error) {
	g := &grouping{rows: p.Result.Schema(), places: make(map[string]int), called: make(map[string]int)}
	for _, key := range q.keys {
		if _, err := g.input(key); err != nil {
			return err
		}
	}
	g.keys, p.groupKeys = len(g.inputs), len(g.inputs)
	having := q.having
	q.keys = nil
	q.rewrite(func(e *sql.Expr) *sql.Expr {
		if err == nil {
			e, err = g.lift(e)
		}
		return e
	})
	if err != nil {
		return err
	}
	if g.keys+len(g.calls) == 0 { // HAVING alone makes all rows one group
		g.calls = []agg.Call{{Function: "count"}}
	}
	p.compute(g.names, g.inputs)
	p.groupInputs = g.exprs
	if err := p.group(g.keys, g.calls); err != nil {
		return err
	}
	p.note("group by", func() string { return list(g.names[:g.keys], func(name string) string { return name }) })
	p.note("aggregate", func() string { return list(g.calls, func(c agg.Call) string { return c.Name }) })
	if having == nil {
		return nil
	}
	predicate, err := expr.BindPredicate(q.having, p.Result.Schema())
	if err == nil {
		p.filter(predicate, false)
		p.note("having", having.String)
	}
	return err
}

// input returns the position among the inputs of an expression over rows.
func (g *grouping) input(e *sql.Expr) (int, error) {
	bound, err := expr.Bind(e, g.rows)
	if err != nil {
		return 0, err
	}
	place, ok := g.places[bound.Key()]
	if !ok {
		place, g.places[bound.Key()] = len(g.inputs), len(g.inputs)
		g.inputs, g.names, g.exprs = append(g.inputs, bound), append(g.names, e.String()), append(g.exprs, e)
	}
	return place, nil
}

// lift rewrites an expression over rows as one over groups.
func (g *grouping) lift(e *sql.Expr) (*sql.Expr, error) {
	if isAggregate(e) {
		return g.call(e)
	}
	if !hasAggregate(e) && hasColumn(e) && !e.IsInterval() {
		bound, err := expr.Bind(e, g.rows)
		if err != nil {
			return nil, err
		}
		if place, ok := g.places[bound.Key()]; ok && place < g.keys {
			return columnAt(e, g.names[place], place), nil
		}
	}
	if e.Kind == sql.KindColumn {
		return nil, e.Errorf("column %q must be in GROUP BY or inside an aggregate", e.Name)
	}
	return mapChildren(e, g.lift)
}

func (g *grouping) call(e *sql.Expr) (*sql.Expr, error) {
	call := agg.Call{Function: e.Name, Distinct: e.Distinct, Name: e.String()}
	filter := -1
	if e.Filter != nil {
		place, err := g.argument(sql.Chain("and", []*sql.Expr{e.Filter, sql.Lit(true)})) // which makes it a condition
		if err != nil {
			return nil, err
		}
		filter, call.Filter = place, &place
	}
	var types []arrow.DataType
	for _, arg := range e.Args {
		place, err := g.argument(arg)
		if err != nil {
			return nil, err
		}
		call.Args, types = append(call.Args, place), append(types, g.inputs[place].Type())
	}
	if _, err := agg.Lookup(e.Name)(types); err != nil {
		return nil, e.Errorf("%s %v", e.Name, err)
	}
	key := fmt.Sprintln(call.Function, call.Distinct, call.Args, filter)
	at, ok := g.called[key]
	if !ok {
		at, g.called[key], g.calls = len(g.calls), len(g.calls), append(g.calls, call)
	}
	return columnAt(e, call.Name, g.keys+at), nil
}

func (g *grouping) argument(e *sql.Expr) (int, error) {
	if err := refuseAggregates(e, "another aggregate"); err != nil {
		return 0, err
	}
	return g.input(e)
}
