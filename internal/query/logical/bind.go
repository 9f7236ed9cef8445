package logical

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan"
)

// Options say how a query is bound.
type Options struct {
	// KeepsNulls gives a selected NULL the null type, which goes into any column of a table. Else it is an integer.
	KeepsNulls bool
	// FillsText, if not nil, reports whether an output goes into a table's column of text.
	FillsText func(output string) bool
	// Now is the time of now() and current_date.
	Now time.Time
}

// Tables has the opened table of each of a statement's sources.
type Tables map[*sql.Source]*scan.Table

// A binder makes the nodes of one statement.
type binder struct {
	Options
	tables Tables
	nextID ColumnID
	// main is set while the first table of a FROM would be a main table of the statement.
	main bool
	// describes has each relation say what it means.
	describes bool
	origins   map[ColumnID]*origin  // of the scans' columns
	twins     map[ColumnID][]Column // which go along with a column, though no name finds them
	standsFor map[ColumnID]ColumnID // the key of each twin that rides along with one
	renamed   map[ColumnID]bool     // by their places, as in AS t(a, b)
	shared    []*sharedQuery
	stars     stars
	// outer has the columns that subqueries have taken from the blocks around them.
	outer  []Column
	copies int // of subqueries, which aliases have repeated
}

// A relation is a bound table: its rows, and the names of their columns.
type relation struct {
	node Node // which may have more columns than the scope
	*scope
	meaning meaning
}

func newBinder(tables Tables, options Options) *binder {
	return &binder{
		Options: options, tables: tables, main: true,
		origins: map[ColumnID]*origin{}, twins: map[ColumnID][]Column{}, standsFor: map[ColumnID]ColumnID{},
		renamed: map[ColumnID]bool{},
	}
}

// Bind resolves a statement's names against the tables that it reads, and types its expressions.
// The tree has a node for each clause, in the order of their meaning, and is not optimized.
func Bind(s *sql.Query, tables Tables, options Options) (Node, error) {
	b := newBinder(tables, options)
	b.stars = starredSources(s)
	for _, table := range tables {
		if inner := core(s); inner != s && slices.ContainsFunc(table.Schema().Fields(), twin.Is) {
			s = inner // only the root sums and sorts by twins
		}
	}
	r, err := b.query(s, nil, true)
	if err != nil {
		return nil, b.hintAtSample(err)
	}
	tree := b.groupByTwins(b.withShared(r.node))
	if err := b.refuseRewriting(tree); err != nil {
		return nil, err
	}
	return Transform(tree, b.groupBySortKeys), nil
}

// subquery binds a block within another. It may use the columns of parent, unless that is nil.
func (b *binder) subquery(s *sql.Query, parent *scope) (relation, error) {
	return b.query(s, parent, false)
}

func (b *binder) query(s *sql.Query, parent *scope, isRoot bool) (relation, error) {
	from, q, err := b.resolveBlock(s, parent)
	if err != nil {
		return relation{}, err
	}
	var m meaning
	if b.describes {
		m = q.describe(from)
	}
	q.isRoot = isRoot
	if isRoot {
		b.useTwins(q, from.scope)
	}
	n, err := b.bindBlock(q, from.node)
	if errors.As(err, new(*sql.Error)) && len(b.twins) > 0 { // it may count on the types of the table that it fills
		q, _ = b.resolve(s, from.scope)
		if q != nil && b.computeWithTwins(q, from.scope) {
			q.isRoot = isRoot
			n, err = b.bindBlock(q, from.node)
		}
	}
	if err != nil {
		return relation{}, err
	}
	return relation{n, newScope(n.Columns()[:q.selected], parent), m}, nil
}

// resolveBlock binds a block's FROM, and replaces the names in its clauses. No table after those is a main one.
func (b *binder) resolveBlock(s *sql.Query, parent *scope) (from relation, q *block, err error) {
	from, err = b.table(s.From, parent)
	b.main = false
	if err == nil {
		q, err = b.resolve(s, from.scope)
	}
	return from, q, err
}

func (b *binder) bindBlock(q *block, from Node) (Node, error) {
	n, err := b.bindRows(q, from)
	if err == nil {
		n, err = b.joinSubqueries(n, q, false)
	}
	if err == nil {
		n, err = b.windows(n, q)
	}
	if err == nil {
		n, err = b.unnests(n, q)
	}
	if err == nil {
		n, err = b.joinSubqueries(n, q, false) // those that have waited for a window
	}
	if err != nil {
		return nil, err
	}
	return b.finish(n, q)
}

// bindRows adds the clauses that come before the select list.
func (b *binder) bindRows(q *block, from Node) (Node, error) {
	n, err := b.read(from, q)
	if err == nil && q.where != nil {
		n, err = b.filter(n, q.where)
	}
	if err == nil && q.aggregates() {
		if n, err = b.joinSubqueries(n, q, true); err == nil {
			n, err = b.aggregate(n, q)
		}
		q.having = nil
	}
	return n, err
}

func (b *binder) newColumn(name string, t arrow.DataType) Column {
	b.nextID++
	return Column{b.nextID - 1, arrow.Field{Name: name, Type: t, Nullable: true}}
}

// layoutOf spares a wide table's schema from being made again.
func layoutOf(n Node) Layout {
	switch n := n.(type) {
	case *Scan:
		return n.Layout()
	case *Filter:
		return layoutOf(n.Input)
	default:
		return NewLayout(n.Columns(), nil)
	}
}

// layout is that of a node, and of any outer columns that it lacks.
func (b *binder) layout(n Node) Layout {
	if len(b.outer) == 0 {
		return layoutOf(n)
	}
	return NewLayout(slices.Concat(b.outer, n.Columns()), nil)
}

func (b *binder) filter(input Node, condition *sql.Expr) (Node, error) {
	if hasSubquery(condition) {
		return b.filterBySubqueries(input, condition)
	}
	predicate, err := b.layout(input).BindPredicate(condition)
	if err != nil {
		return nil, err
	}
	return &Filter{Input: input, Condition: condition, CanFail: predicate.CanFail()}, nil
}

// A projection collects the items of a [Project].
type projection struct {
	*binder
	Project
	layout Layout
	byKey  map[string]int // the first item of each expr.Bound.Key
	passed map[ColumnID]bool
}

func (b *binder) newProjection(input Node) *projection {
	return &projection{b, Project{Input: input}, b.layout(input), make(map[string]int), make(map[ColumnID]bool)}
}

// add returns the column of an expression. If shares is set, that is an earlier item's where they compute the same.
func (p *projection) add(name string, e *sql.Expr, shares bool) (Column, error) {
	bound, err := p.layout.Bind(e)
	if err != nil {
		return Column{}, err
	}
	key := bound.Key()
	if first, ok := p.byKey[key]; ok && shares {
		return p.Items[first].Column, nil
	} else if !ok {
		p.byKey[key] = len(p.Items)
	}
	return p.put(name, e, bound.Type()), nil
}

// put adds an item whose type is known.
func (p *projection) put(name string, e *sql.Expr, t arrow.DataType) Column {
	column := Column{ColumnID(e.Index), arrow.Field{Name: name, Type: t, Nullable: true}}
	if e.Kind != sql.KindColumn || p.passed[column.ID] {
		column = p.newColumn(name, t)
	}
	if t.ID() == arrow.STRING || t.ID() == arrow.FIXED_SIZE_BINARY {
		column.Field = format.MarkedLike(column.Field, p.layout.fieldOf(e))
	}
	p.passed[column.ID] = true
	p.Items = append(p.Items, Item{column, e})
	return column
}

// finish adds the select list, DISTINCT, ORDER BY and LIMIT.
func (b *binder) finish(input Node, q *block) (Node, error) {
	p := b.newProjection(input)
	for i, e := range q.items[:q.selected] {
		if q.isRoot {
			e = cmp.Or(b.twinOf(e, q.names[i], p.layout), e)
		}
		if _, err := p.add(q.names[i], e, false); err != nil && q.onlyPasses(e) {
			p.put(q.names[i], e, p.layout.typeOf(ColumnID(e.Index)))
		} else if err != nil {
			return nil, err
		}
		if (b.KeepsNulls || !q.isRoot) && e.Kind == sql.KindLiteral && e.Type.ID() == arrow.NULL {
			p.Items[i].Type = arrow.Null
		}
	}
	if !q.isRoot {
		p.passTwins(q.distinct)
	}
	selected := p.Columns()
	var keys []SortKey
	for _, key := range q.order {
		e, _ := p.layout.orderable(p.layout.byLength(q.items[key.Column]))
		column, err := p.add(q.names[key.Column], e, true)
		if err != nil {
			return nil, err
		}
		keys = append(keys, SortKey{column.ID, key.Descending, key.NullsFirst})
	}
	var n Node = &p.Project
	if q.distinct {
		n, keys = b.distinct(n, q, keys)
	}
	if keys != nil {
		n = &Sort{n, keys, AllRows}
	}
	if q.rows != AllRows {
		n = &Limit{n, q.rows}
	}
	if len(p.Items) > len(selected) { // it has computed sort keys
		n = &Project{Input: n, Items: Keep(selected...)}
	}
	return n, nil
}

// distinct drops the rows that repeat the first columns. One that is only there to sort by
// takes any of its values.
func (b *binder) distinct(input Node, q *block, keys []SortKey) (Node, []SortKey) {
	columns, selected := input.Columns(), q.selected
	a := &Aggregate{Input: input, Keys: IDs(columns[:selected]), Retyped: q.retypedKeys}
	for _, column := range columns[selected:] {
		isItsKey := func(key ColumnID) bool { return Position(b.twins[key], column.ID) >= 0 }
		if at := slices.IndexFunc(a.Keys, isItsKey); at >= 0 && !q.isRoot {
			b.rideAlong(a, a.Keys[at], column)
			continue
		}
		call := Call{Column: b.newColumn(column.Name, column.Type), Function: "any_value", Args: []ColumnID{column.ID}}
		a.Calls = append(a.Calls, call)
		for i, key := range keys {
			if key.Column == column.ID {
				keys[i].Column = call.ID
			}
		}
	}
	return a, keys
}
