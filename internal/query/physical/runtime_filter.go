package physical

import (
	"slices"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A runtimeFilter is a join's filter on the columns of a scan that is yet to be built.
type runtimeFilter struct {
	*join.Filter
	key  int // of the join, or [join.AllKeys]
	scan *logical.Scan
	keys []logical.ColumnID // that stand for that
}

// planRuntimeFilter returns nil unless some scans can drop the probe rows that have no match.
func (r *Run) planRuntimeFilter(spec join.Spec, probe *joinSide) *join.Filter {
	needsAll := spec.In || probe.alone == join.Unmatched || probe.alone == join.Marked || slices.Contains(spec.NullsEqual, true)
	if needsAll || len(probe.keys) == 0 || r.JoinMethod == join.Unfiltered {
		return nil
	}
	filter, before := new(join.Filter), len(r.runtimeFilters)
	if len(probe.keys) > 1 { // one key is cheaper to test, and gets to scans that lack the others
		for i := range probe.keys {
			r.pushFilter(runtimeFilter{Filter: filter, key: i}, probe.node, probe.keys[i:i+1])
		}
	}
	// This comes last, or it would leave the others no row to drop, and they could not show that they are cheaper.
	r.pushFilter(runtimeFilter{Filter: filter, key: join.AllKeys}, probe.node, probe.keys)
	if len(r.runtimeFilters) == before {
		return nil
	}
	return filter
}

func (r *Run) dropRuntimeFilter(filter *join.Filter) {
	r.runtimeFilters = slices.DeleteFunc(r.runtimeFilters, func(f runtimeFilter) bool { return f.Filter == filter })
}

// pushFilter follows some columns down to their scans. It stops where dropping rows could
// change others, or hide a fault from one run and not from the next.
func (r *Run) pushFilter(filter runtimeFilter, n logical.Node, keys []logical.ColumnID) {
	columns := n.Columns()
	if slices.ContainsFunc(keys, func(id logical.ColumnID) bool { return logical.Position(columns, id) < 0 }) {
		return
	}
	switch n := n.(type) {
	case *logical.Scan:
		if n.IsWhole() && n.RowNumber == nil {
			r.runtimeFilters = append(r.runtimeFilters, runtimeFilter{filter.Filter, filter.key, n, keys})
		}
	case *logical.Filter:
		if !canFail(n.Input, n.Condition) {
			r.pushFilter(filter, n.Input, keys)
		}
	case *logical.Project:
		sources := make([]logical.ColumnID, len(keys))
		for i, key := range keys {
			var isColumn bool
			sources[i], isColumn = n.Source(key)
			if !isColumn {
				return
			}
		}
		if !slices.ContainsFunc(n.Items, func(item logical.Item) bool {
			return item.Expr.Kind == sql.KindCall && canFail(n.Input, sql.Call(sql.IsNull, item.Expr))
		}) {
			r.pushFilter(filter, n.Input, sources)
		}
	case *logical.Aggregate, *logical.Partial, *logical.Final: // whose input has its keys, but not its results
		r.pushFilter(filter, n.Inputs()[0], keys)
	case *logical.Join:
		r.pushThroughJoin(filter, n, keys)
	}
}

// pushThroughJoin may leave a row of an outer join without its match. It then has NULL keys, and goes too.
func (r *Run) pushThroughJoin(filter runtimeFilter, n *logical.Join, keys []logical.ColumnID) {
	pairs := &logical.Join{Left: n.Left, Right: n.Right}
	if n.Kind == logical.SingleJoin || n.Condition != nil && canFail(pairs, n.Condition) {
		return
	}
	// Matching rows agree in the join's keys, so what holds for one side's holds for the other's.
	left, right := slices.Clone(keys), slices.Clone(keys)
	for i, id := range keys {
		for _, key := range n.Keys {
			if (n.Kind == logical.InnerJoin || n.Kind == logical.SemiJoin) && (id == key.Left || id == key.Right) {
				left[i], right[i] = key.Left, key.Right
			}
		}
	}
	r.pushFilter(filter, n.Left, left)
	if n.AsOf == nil {
		r.pushFilter(filter, n.Right, right)
	}
}

func canFail(input logical.Node, condition *sql.Expr) bool {
	p, err := logical.NewLayout(input.Columns(), nil).BindPredicate(condition)
	return err != nil || p.CanFail()
}

// runtimeFiltersOf returns the filters that joins above a scan have for it.
func (r *Run) runtimeFiltersOf(n *logical.Scan) (filters []pushdown.RuntimeFilter) {
	layout := n.Layout()
	for _, f := range r.runtimeFilters {
		if f.scan == n {
			filters = append(filters, pushdown.RuntimeFilter{Columns: layout.Positions(f.keys), NewTest: f.newTest, Bounds: f.bounds})
		}
	}
	return filters
}

func (f runtimeFilter) newTest() func([]*vector.Vector) vector.Bitmap { return f.NewTest(f.key) }

// bounds returns a condition on a lone key, by which statistics can rule rows out.
func (f runtimeFilter) bounds() []*expr.Predicate {
	if len(f.keys) > 1 {
		return nil
	}
	column := f.scan.All[logical.Position(f.scan.All, f.keys[0])]
	values, isList := f.Values(max(f.key, 0))
	if kind := vector.KindOf(column.Type); len(values) == 0 || kind == vector.Float32 || kind == vector.Float64 {
		return nil
	}
	condition := sql.Call("between", column.Ref())
	if isList {
		condition.Name = "in"
	}
	for _, value := range values {
		condition.Args = append(condition.Args, &sql.Expr{Kind: sql.KindLiteral, Index: -1, Type: column.Type, Value: value})
	}
	if p, err := f.scan.Layout().BindPredicate(condition); err == nil && !p.CanFail() {
		return []*expr.Predicate{p}
	}
	return nil
}
