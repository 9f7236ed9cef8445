package logical

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/sql"
)

// maxExpansion bounds the nodes that aliases may add to a query. Each alias that
// uses the one before twice would double them.
const maxExpansion = 1 << 20

// A block is a SELECT with its stars, aliases and positions replaced, so that its
// expressions refer to columns alone, and by their ids.
type block struct {
	isRoot     bool                 // whether its rows are the statement's
	written    []sql.Item           // the select list, with the fields of each struct.*
	changes    map[*sql.Expr]change // by the InPlaceOf of its items
	names      []string
	items      []*sql.Expr // those selected, and then those of other clauses
	selected   int
	distinct   bool
	where      *sql.Expr
	keys       []*sql.Expr
	sets       [][]int // of places among the keys; or nil
	having     *sql.Expr
	qualify    int           // the item that is QUALIFY, or 0
	distinctOn []int         // the items that are its keys
	order      []sorting.Key // whose columns are items
	rows       sorting.Range // of LIMIT and OFFSET
	// impliedKeys counts the last keys, which follow from their twins and so tell no groups apart.
	impliedKeys int
	retypedKeys []string // as in an Aggregate
}

func (q *block) aggregates() bool {
	return len(q.keys) > 0 || q.sets != nil || q.having != nil || slices.ContainsFunc(q.items, hasAggregate)
}

// onlyPasses reports whether a selected item is a column that may never be read, and so can be of any type.
func (q *block) onlyPasses(item *sql.Expr) bool {
	return !q.isRoot && !q.distinct && item.Kind == sql.KindColumn
}

// rewrite replaces each expression that comes after the filter.
func (q *block) rewrite(replace func(*sql.Expr) *sql.Expr) {
	for _, list := range [][]*sql.Expr{q.keys, q.items} {
		for i, e := range list {
			list[i] = replace(e)
		}
	}
	if q.having != nil {
		q.having = replace(q.having)
	}
}

type resolver struct {
	block
	functions func() []string // the scalar ones, listed only if the query calls any
	binder    *binder
	scope     *scope
	aliases   map[string]*sql.Expr // by lower-case name
	expanded  int
}

func (b *binder) newResolver(in *scope) *resolver {
	return &resolver{functions: sync.OnceValue(expr.Functions), binder: b, scope: in, aliases: make(map[string]*sql.Expr)}
}

func (b *binder) resolve(s *sql.Query, in *scope) (_ *block, err error) {
	r := b.newResolver(in)
	r.changes = make(map[*sql.Expr]change)
	if r.written, err = r.expandStructs(s.Items); err != nil {
		return nil, err
	}
	if err := r.addItems(); err != nil {
		return nil, err
	}
	if len(r.items) == 0 {
		return nil, &expr.Error{Message: "the query selects no column"}
	}
	r.selected, r.distinct = len(r.items), s.Distinct
	if s.Where != nil {
		if r.where, err = r.expand(s.Where, false); err != nil {
			return nil, err
		}
		if err := refuseAggregates(r.where, "WHERE; use HAVING"); err != nil {
			return nil, err
		}
	}
	if err := r.addKeys(s); err != nil {
		return nil, err
	}
	if s.Having != nil {
		if r.having, err = r.expand(s.Having, true); err != nil {
			return nil, err
		}
	}
	if r.rows, err = rangeOf(s); err != nil {
		return nil, err
	}
	if err := r.addOrder(s.OrderBy); err != nil {
		return nil, err
	}
	return &r.block, r.addQualify(s)
}

func (r *resolver) addItem(item sql.Item) error {
	e, err := r.expand(item.Expr, false)
	if err != nil {
		return err
	}
	name := item.Alias
	switch {
	case name != "":
		r.addAlias(name, e)
	case e.Kind == sql.KindColumn:
		name = e.Name
	default:
		name = item.Expr.String()
	}
	r.names, r.items = append(r.names, name), append(r.items, e)
	return nil
}

func (r *resolver) addAlias(name string, e *sql.Expr) { r.aliases[strings.ToLower(name)] = e }

func (r *resolver) addKeys(s *sql.Query) error {
	r.sets = s.GroupingSets
	for _, item := range r.items {
		if s.GroupByAll && !hasAggregate(item) && !hasWindow(item) && hasColumn(item) {
			r.keys = append(r.keys, item)
		}
	}
	for _, written := range s.GroupBy {
		key, err := r.itemOrExpr(written)
		if err != nil {
			return err
		}
		if err := refuseAggregates(key, "GROUP BY"); err != nil {
			return err
		}
		r.keys = append(r.keys, key)
	}
	return nil
}

// itemOrExpr reads a whole number as a position in the select list.
func (r *resolver) itemOrExpr(e *sql.Expr) (*sql.Expr, error) {
	position, ok := e.Value.(int64)
	if !ok || !arrow.IsInteger(e.Type.ID()) {
		return r.expand(e, false)
	}
	if position < 1 || position > int64(r.selected) {
		return nil, e.Errorf("there is no column %d; the query selects %d", position, r.selected)
	}
	return r.items[position-1], nil
}

// expand replaces names. One that could be a column or an alias is the column,
// unless aliasesFirst is set and it is neither a key nor inside an aggregate.
func (r *resolver) expand(e *sql.Expr, aliasesFirst bool) (*sql.Expr, error) {
	e = r.scope.qualify(e)
	if e.Kind != sql.KindColumn {
		if e.Kind == sql.KindCall && !sql.IsSyntax(e.Name) && !e.CallsOwn() && !isAggregate(e) && !slices.Contains(r.functions(), e.Name) {
			if readsClock(e) {
				return r.binder.clock(e)
			} else if windowFunctions[e.Name] != nil {
				return nil, e.Errorf("%s is a window function, and needs OVER", e.Name)
			}
			return nil, e.UnknownFunction(append(agg.Functions(), r.functions()...))
		}
		expanded, err := mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) {
			return r.expand(child, aliasesFirst && !isAggregate(e))
		})
		if err == nil && e.IsSubquery() {
			return r.resolveSubquery(expanded)
		}
		return expanded, err
	}
	column, owner, err := r.scope.find(e)
	isKey := func(key *sql.Expr) bool { return key.Kind == sql.KindColumn && key.Index == int(column.ID) }
	if aliased := r.aliases[strings.ToLower(e.Name)]; aliased != nil && e.Table == "" &&
		(err != nil || Position(r.scope.columns, column.ID) < 0 || aliasesFirst && !slices.ContainsFunc(r.keys, isKey)) {
		if find(aliased, func(*sql.Expr) bool { r.expanded++; return r.expanded > maxExpansion }) != nil {
			return nil, e.Errorf("the query's aliases expand to more than %d terms", maxExpansion)
		}
		return aliased, nil
	}
	if unknown := new(sql.Error); readsClock(e) && errors.As(err, &unknown) && sql.IsUnknownName(unknown) {
		return r.binder.clock(e)
	} else if err != nil {
		return nil, err
	}
	if owner != r.scope && Position(r.binder.outer, column.ID) < 0 {
		r.binder.outer = append(r.binder.outer, column)
	}
	return columnAt(e, column.Name, int(column.ID)), nil
}
