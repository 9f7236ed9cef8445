package logical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
)

// A grouping splits a query's expressions at its aggregates: into a projection, which is
// computed for each row, and what is left to compute for each group.
type grouping struct {
	*projection // the keys, and then the calls' arguments
	groupingSets
	node   Aggregate
	called map[string]Column // by all of a call but its name
}

// aggregate adds the aggregation and HAVING, and leaves q's items referring to their columns.
func (b *binder) aggregate(input Node, q *block) (_ Node, err error) {
	g := &grouping{projection: b.newProjection(input), called: make(map[string]Column)}
	for _, key := range q.keys {
		if _, err := g.add(key.String(), key, true); err != nil {
			return nil, err
		}
	}
	if !q.isRoot && q.sets != nil {
		g.addKeyTwins()
	}
	g.node = Aggregate{Input: &g.Project, Keys: IDs(g.Columns()), Implied: q.impliedKeys, Retyped: q.retypedKeys}
	g.findSets(q)
	q.keys = nil
	q.rewrite(func(e *sql.Expr) *sql.Expr {
		if err == nil {
			e, err = g.lift(e)
		}
		return e
	})
	if err != nil {
		return nil, err
	}
	if !q.isRoot {
		g.carryTwins()
	}
	if len(g.node.Keys)+len(g.node.Calls) == 0 { // HAVING alone makes all rows one group
		g.node.Calls = []Call{{Column: b.newColumn("count", arrow.PrimitiveTypes.Int64), Function: "count"}}
	}
	if q.having == nil {
		return g.groups(), nil
	}
	return b.filter(g.groups(), q.having)
}

// lift rewrites an expression over rows as one over groups.
func (g *grouping) lift(e *sql.Expr) (*sql.Expr, error) {
	if isGrouping(e) {
		return g.groupingCall(e)
	}
	if isAggregate(e) {
		return g.callOnSortKeys(e)
	}
	if !hasAggregate(e) && !hasWindow(e) && !hasUnnest(e) && hasColumn(e) && !hasSubquery(e) {
		bound, err := g.layout.Bind(e)
		if err != nil {
			return nil, err
		}
		if item, ok := g.byKey[bound.Key()]; ok && item < len(g.node.Keys) {
			return columnAt(e, g.Items[item].Name, int(g.Items[item].ID)), nil
		}
	}
	if e.Kind == sql.KindColumn {
		return nil, e.Errorf("column %q must be in GROUP BY or inside an aggregate", e.Name)
	}
	return mapChildren(e, g.lift)
}

func (g *grouping) call(e *sql.Expr) (*sql.Expr, error) {
	call, err := bindCall(e, g.argument)
	if err != nil {
		return nil, err
	}
	if slices.Contains(listings, names.BuiltIn(call.Function)) && call.Order == nil && sortBelow(g.Input) != nil {
		return nil, e.Errorf("%s does not keep the order of a subquery; put ORDER BY inside its parentheses", e.Name)
	}
	key := call.key()
	if _, ok := g.called[key]; !ok {
		marks := call.Metadata
		call.Column = g.newColumn(e.String(), call.Type)
		call.Metadata = marks
		g.called[key], g.node.Calls = call.Column, append(g.node.Calls, call)
	}
	return columnAt(e, e.String(), int(g.called[key].ID)), nil
}

func (g *grouping) argument(e *sql.Expr) (Column, error) {
	if err := refuseAggregates(e, "another aggregate"); err != nil {
		return Column{}, err
	}
	return g.add(e.String(), e, true)
}
