package logical

import (
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Options say how a query is bound.
type Options struct {
	// KeepsNulls gives a selected NULL the null type, which goes into any column of a table. Else it is an integer.
	KeepsNulls bool
}

// A binder makes the nodes of one query.
type binder struct {
	Options
	nextID ColumnID
}

// Bind resolves a query's names against the table that it reads, and types its expressions.
// The tree has a node for each clause, in the order of their meaning, and is not optimized.
func Bind(s *sql.Select, table *scan.Table, options Options) (Node, error) {
	q, err := resolve(s, table.Schema())
	if err != nil {
		return nil, err
	}
	q.useTwins(table.Schema())
	tree, err := bindBlock(q, table, options)
	if _, ok := errors.AsType[*sql.Error](err); ok { // it may count on the types of the table that it fills
		q, _ = resolve(s, table.Schema())
		if q.computeWithTwins(table.Schema()) {
			return bindBlock(q, table, options)
		}
	}
	return tree, err
}

func bindBlock(q *block, table *scan.Table, options Options) (Node, error) {
	b := &binder{Options: options}
	n, err := b.scan(table, q)
	if err == nil && q.where != nil {
		n, err = b.filter(n, q.where)
	}
	if err == nil && q.aggregates() {
		n, err = b.aggregate(n, q)
	}
	if err != nil {
		return nil, err
	}
	return b.finish(n, q)
}

func (b *binder) newColumn(name string, t arrow.DataType) Column {
	b.nextID++
	return Column{b.nextID - 1, arrow.Field{Name: name, Type: t, Nullable: true}}
}

// scan is the first node, so its columns have their positions for ids. Each field of a struct
// that the query reads becomes one more, as far as the files allow.
func (b *binder) scan(table *scan.Table, q *block) (Node, error) {
	m := &members{table}
	q.rewrite(m.lift)
	if q.where != nil {
		q.where = m.lift(q.where)
	}
	// A conflict between files comes first, since it may be why types do not fit.
	for _, e := range slices.Concat([]*sql.Expr{q.where}, q.keys, q.items, []*sql.Expr{q.having}) {
		for _, id := range ColumnsOf(e) {
			if err := m.table.Check(int(id)); err != nil {
				return nil, err
			}
		}
	}
	s := &Scan{Table: m.table}
	for position, field := range m.table.Schema().Fields() {
		s.All = append(s.All, Column{ColumnID(position), field})
	}
	s.Output, b.nextID = s.All, ColumnID(len(s.All))
	return s, nil
}

// members extends a table by the fields of structs that a query reads.
type members struct{ table *scan.Table }

// lift replaces each a.b.c by a column of its own.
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

func (b *binder) filter(input Node, condition *sql.Expr) (Node, error) {
	predicate, err := layoutOf(input).BindPredicate(condition)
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
	return &projection{b, Project{Input: input}, layoutOf(input), make(map[string]int), make(map[ColumnID]bool)}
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
	column := Column{ColumnID(e.Index), arrow.Field{Name: name, Type: bound.Type(), Nullable: true}}
	if e.Kind != sql.KindColumn || p.passed[column.ID] {
		column = p.newColumn(name, bound.Type())
	}
	p.passed[column.ID] = true
	p.Items = append(p.Items, Item{column, e})
	return column, nil
}

// finish adds the select list, DISTINCT, ORDER BY and LIMIT.
func (b *binder) finish(input Node, q *block) (Node, error) {
	p := b.newProjection(input)
	for i, e := range q.items[:q.selected] {
		if _, err := p.add(q.names[i], e, false); err != nil {
			return nil, err
		}
		if b.KeepsNulls && e.Kind == sql.KindLiteral && e.Type.ID() == arrow.NULL {
			p.Items[i].Type = arrow.Null
		}
	}
	selected := p.Columns()
	var keys []SortKey
	for _, key := range q.order {
		column, err := p.add(q.names[key.Column], q.items[key.Column], true)
		if err != nil {
			return nil, err
		} else if vector.KindOf(column.Type).Nested() {
			return nil, q.items[key.Column].Errorf("cannot sort by values of type %s", format.TypeName(column.Type))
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
