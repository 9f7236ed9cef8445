package optimize

import (
	"maps"
	"math"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// An estimate is a guess at a node's result, from footers and the sizes of files alone.
type estimate struct {
	rows    float64
	origins map[logical.ColumnID]origin // for the columns that come from tables
}

// An origin is a table's column, before any filter.
type origin struct {
	rows   float64 // of the table
	bounds func() []expr.Bounds
}

// A domain is the values that an expression has before any filter.
type domain struct {
	distinct  float64 // at most
	tableRows float64
	low, high int64 // if they are whole numbers, and the footers tell
	isBounded bool
}

func (e estimate) domainOf(x *sql.Expr) domain {
	var o origin
	if ids := logical.ColumnsOf(x); len(ids) > 0 {
		o = e.origins[ids[0]]
	}
	if o.bounds == nil {
		return domain{distinct: e.rows, tableRows: e.rows}
	}
	d := domain{distinct: o.rows, tableRows: o.rows, low: math.MaxInt64, high: math.MinInt64}
	for _, bounds := range o.bounds() {
		low, hasLow := bounds.Min.(int64)
		high, hasHigh := bounds.Max.(int64)
		if hasLow && hasHigh {
			d.low, d.high = min(d.low, low), max(d.high, high)
		}
	}
	if d.low <= d.high {
		d.isBounded = x.Kind == sql.KindColumn
		d.distinct = min(d.distinct, float64(d.high)-float64(d.low)+1)
	}
	return d
}

// An estimator remembers its estimates, since nodes never change.
type estimator struct {
	nodes  map[logical.Node]estimate
	shared map[int]logical.Node // the query of each WITH
}

func newEstimator(tree logical.Node) estimator {
	known := estimator{make(map[logical.Node]estimate), make(map[int]logical.Node)}
	for _, n := range logical.Nodes(tree) {
		if w, ok := n.(*logical.With); ok {
			known.shared[w.ID] = w.Query
		}
	}
	return known
}

func (known estimator) of(n logical.Node) estimate {
	e, ok := known.nodes[n]
	if !ok {
		e = known.compute(n)
		e.rows = min(max(e.rows, 1), unknownRows*unknownRows)
		known.nodes[n] = e
	}
	return e
}

func (known estimator) compute(n logical.Node) estimate {
	e := estimate{origins: make(map[logical.ColumnID]origin)}
	for _, input := range n.Inputs() {
		e.rows += known.of(input).rows
		maps.Copy(e.origins, known.of(input).origins)
	}
	switch n := n.(type) {
	case *logical.Scan:
		return estimateScan(n)
	case *logical.Values:
		e.rows = float64(n.Rows.Len)
	case *logical.Series:
		e.rows = float64(n.Rows)
	case *logical.Reuse:
		query := known.of(known.shared[n.ID])
		e.rows = query.rows
		for _, item := range n.Items {
			e.origins[item.ID] = query.origins[item.Of]
		}
	case *logical.Filter:
		e.rows *= e.selectivity(n.Condition, n.Columns())
	case *logical.Project:
		for _, item := range n.Items {
			if ids := logical.ColumnsOf(item.Expr); len(ids) == 1 && (item.Expr.Kind == sql.KindColumn || isCall(item.Expr, "cast")) {
				e.origins[item.ID] = e.origins[ids[0]]
			}
		}
	case *logical.Aggregate:
		groups := 1.0
		for _, key := range n.Columns()[:len(n.Keys)] {
			groups *= e.domainOf(key.Ref()).distinct
		}
		e.rows = min(groups, e.rows/2) // one groups by what repeats
	case *logical.Sort:
		e.rows = limited(e.rows, n.Range.Limit)
	case *logical.Limit:
		e.rows = limited(e.rows, n.Range.Limit)
	case *logical.Join:
		e.rows = joinRows(n, known.of(n.Left).rows, known.of(n.Right).rows, matchRate(n, e))
	}
	return e
}

func limited(rows float64, limit int64) float64 {
	if limit < 0 {
		return rows
	}
	return min(rows, float64(limit))
}

// Where no footer counts the rows.
const (
	bytesPerField = 8
	unknownRows   = 1e9 // of a pipe, which is thus read past the hash tables of others
)

func estimateScan(s *logical.Scan) estimate {
	counted, ok := s.Table.Rows()
	e := estimate{rows: float64(counted), origins: make(map[logical.ColumnID]origin, len(s.All))}
	if !ok {
		for _, file := range s.Table.Files() {
			if file.Size < 0 {
				e.rows += unknownRows
			} else {
				e.rows += float64(file.Size) / float64(bytesPerField*max(len(s.All), 1))
			}
		}
	}
	if footers, err := s.Table.ScanPlanned(scan.Request{}, pushdown.Options{}); err == nil {
		for position, column := range s.All {
			e.origins[column.ID] = origin{max(e.rows, 1), func() []expr.Bounds { return footers.SampleBounds(position) }}
		}
	}
	e.rows *= e.selectivity(s.Filter, s.All)
	return e
}

// matchRate is the share of all pairs that match, given the origins of both sides. It takes
// the keys for those of the smaller table, and the other's values for some of its own.
func matchRate(j *logical.Join, both estimate) float64 {
	combinations, smallest := 1.0, math.Inf(1)
	var rest []conjunct
	for _, c := range append(keyConditions(j), splitJoin(j)...) {
		if !isEquality(c.Expr) {
			rest = append(rest, c)
			continue
		}
		x, y := both.domainOf(c.Args[0]), both.domainOf(c.Args[1])
		combinations *= min(x.distinct, y.distinct)
		smallest = min(smallest, x.tableRows, y.tableRows)
	}
	return both.selectivity(conjoin(rest), bothSides(j)) / min(combinations, smallest)
}

// isEquality reports whether e equates two expressions that both read columns.
func isEquality(e *sql.Expr) bool {
	return (isCall(e, "=") || isCall(e, sql.IsNotDistinct)) && logical.ColumnsOf(e.Args[0]) != nil && logical.ColumnsOf(e.Args[1]) != nil
}

func joinRows(j *logical.Join, left, right, rate float64) float64 {
	matches := right * rate // of a left row
	switch {
	case j.Kind == logical.SemiJoin:
		return left * min(matches, 1)
	case j.Kind == logical.AntiJoin:
		return left * max(1-matches, 0.5)
	case j.Kind == logical.MarkJoin, j.Kind == logical.SingleJoin, j.AsOf != nil:
		return left
	case j.Kind == logical.LeftJoin:
		return left * max(matches, 1)
	case padsLeft(j):
		return max(left*matches, right)
	default:
		return left * matches
	}
}

// computedOrigin is that of a column of which only the number of values is known.
func computedOrigin(rows float64) origin { return origin{rows, func() []expr.Bounds { return nil }} }
