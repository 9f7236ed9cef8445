package optimize

import (
	"maps"
	"math"
	"reflect"
	"sync"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// An estimate is a guess at a node's result, from footers and the sizes of files alone.
type estimate struct {
	rows    float64
	domains map[logical.ColumnID]func() domain // of the columns that come from tables
}

// A domain is the values that a column has before any filter.
type domain struct {
	distinct  float64 // at most
	tableRows float64
	low, high int64 // if they are whole numbers, and the footers tell
	isBounded bool
	isVaried  bool // whether no group of rows has a bound of the one before, as where values hardly repeat
}

func newDomain(rows float64, groups []expr.Bounds) domain {
	d := domain{distinct: rows, tableRows: rows, low: math.MaxInt64, high: math.MinInt64}
	d.isVaried = len(groups) > 1
	for i, bounds := range groups {
		if i > 0 && (reflect.DeepEqual(bounds.Min, groups[i-1].Min) || reflect.DeepEqual(bounds.Max, groups[i-1].Max)) {
			d.isVaried = false
		}
		low, hasLow := bounds.Min.(int64)
		high, hasHigh := bounds.Max.(int64)
		if hasLow && hasHigh {
			d.low, d.high = min(d.low, low), max(d.high, high)
		}
	}
	d.isBounded = d.low <= d.high
	if d.isBounded {
		d.distinct = min(rows, float64(d.high)-float64(d.low)+1)
	}
	return d
}

// domainOf takes an expression to have as many values as its first column.
func (e estimate) domainOf(x *sql.Expr) domain {
	ids := logical.ColumnsOf(x)
	if len(ids) == 0 || e.domains[ids[0]] == nil {
		return newDomain(e.rows, nil)
	}
	return e.domains[ids[0]]()
}

// groups guesses how many combinations some keys have, if they come from tables. It takes a key
// whose bounds recur to have few values.
func (e estimate) groups(keys []logical.Column) (groups float64, ok bool) {
	const fewValues = 1000
	groups = 1
	for _, key := range keys {
		if e.domains[key.ID] == nil {
			return 0, false
		}
		values := e.domains[key.ID]()
		if !values.isVaried && !values.isBounded {
			values.distinct = min(values.distinct, fewValues)
		}
		groups *= values.distinct
	}
	return min(groups, e.rows), true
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
	e := estimate{domains: make(map[logical.ColumnID]func() domain)}
	for _, input := range n.Inputs() {
		e.rows += known.of(input).rows
		maps.Copy(e.domains, known.of(input).domains)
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
			e.domains[item.ID] = query.domains[item.Of]
		}
	case *logical.Filter:
		e.rows *= e.selectivity(n.Condition, n.Columns())
	case *logical.Project:
		for _, item := range n.Items {
			if ids := logical.ColumnsOf(item.Expr); len(ids) == 1 && (item.Expr.Kind == sql.KindColumn || isCall(item.Expr, "cast")) {
				e.domains[item.ID] = e.domains[ids[0]]
			}
		}
	case *logical.Aggregate:
		groups := 1.0
		for _, key := range n.Columns()[:len(n.Keys)] {
			groups *= e.domainOf(key.Ref()).distinct
		}
		e.rows = min(groups, e.rows/2) // one groups by what repeats
	case *logical.Partial:
		return known.of(&n.Groups)
	case *logical.Final:
		return known.of(&n.Groups)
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
	e := estimate{rows: float64(counted), domains: make(map[logical.ColumnID]func() domain, len(s.All))}
	if !ok {
		for _, file := range s.Table.Files() {
			if file.Size < 0 {
				e.rows += unknownRows
			} else {
				e.rows += float64(file.Size) / float64(bytesPerField*max(len(s.All), 1))
			}
		}
	}
	rows := max(e.rows, 1)
	if footers, err := private.Of(s.Table).Scan(s.Table, scan.Request{}, pushdown.Options{}); err == nil {
		for position, column := range s.All {
			e.domains[column.ID] = sync.OnceValue(func() domain { return newDomain(rows, footers.SampleBounds(position)) })
		}
	}
	e.rows *= e.selectivity(s.Filter, s.All)
	return e
}

// matchRate is the share of all pairs that match, given the domains of both sides. It takes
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
