package rowwise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// A binder rewrites a statement so that its names are the table's own, and then
// compiles it.
type binder struct {
	*Query
	aliases  map[string]*sql.Expr // by lower-case name
	selected []*sql.Expr
	keys     []*sql.Expr
}

func (q *Query) bind(s *sql.Query) (err error) {
	b := &binder{Query: q, aliases: make(map[string]*sql.Expr)}
	for _, item := range s.Items {
		if err := b.selectItem(item); err != nil {
			return err
		}
	}
	if q.where, err = b.condition(s.Where, false, q.table.inRow); err != nil {
		return err
	}
	items := slices.Clone(b.selected)
	for _, order := range s.OrderBy {
		key, err := b.sortKey(order.Expr)
		if err != nil {
			return err
		}
		items = append(items, key)
	}
	results := scope(q.table.inRow)
	if s.GroupBy != nil || s.GroupByAll || s.Having != nil || slices.ContainsFunc(items, hasAggregate) {
		if err := b.groupBy(s); err != nil {
			return err
		}
		results = b.inGroup
	}
	if q.having, err = b.condition(s.Having, true, results); err != nil {
		return err
	}
	if q.items, err = compileAll(items, results); err != nil {
		return err
	}
	for _, item := range q.items[:len(b.selected)] {
		t := settled(item).typ
		t.huge = false
		q.Types = append(q.Types, t)
	}
	q.ordering, err = orderingOf(s)
	return err
}

// settled gives a bare NULL a type.
func settled(n *node) *node {
	if n.typ.kind == nullKind {
		return widen(n, integer)
	}
	return n
}

func (b *binder) selectItem(item sql.Item) error {
	if item.Expr == nil {
		return b.selectStar(item.Exclude)
	}
	e, name := b.resolve(item.Expr, false), item.Alias
	switch {
	case name != "":
		b.aliases[strings.ToLower(name)] = e
	case e.Kind == sql.KindColumn:
		name = e.Name
	default:
		name = item.Expr.String()
	}
	b.selected, b.Names = append(b.selected, e), append(b.Names, name)
	return nil
}

func (b *binder) selectStar(exclude []*sql.Expr) error {
	excluded := make(map[*column]bool)
	for _, e := range exclude {
		excluded[b.table.column(e.Name)] = true
		if excluded[nil] {
			return fmt.Errorf("there is no column %q", e.Name)
		}
	}
	for _, c := range b.table.columns {
		if !excluded[c] {
			b.selected, b.Names = append(b.selected, sql.Col(c.name)), append(b.Names, c.name)
		}
	}
	return nil
}

// resolve replaces aliases. A column hides an alias of its name, except in HAVING,
// where it must be a key or inside an aggregate to do so.
func (b *binder) resolve(e *sql.Expr, inHaving bool) *sql.Expr {
	if e.Kind == sql.KindCall {
		args := make([]*sql.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = b.resolve(arg, inHaving && !isAggregate(e))
		}
		return e.WithArgs(args)
	}
	if e.Kind == sql.KindLiteral {
		return e
	}
	c, aliased := b.table.column(e.Name), b.aliases[strings.ToLower(e.Name)]
	if c != nil {
		e = sql.Col(c.name)
	}
	if aliased != nil && (c == nil || inHaving && b.keyIndex(e) < 0) {
		return aliased
	}
	return e
}

func (b *binder) condition(e *sql.Expr, inHaving bool, find scope) (*node, error) {
	if e == nil {
		return nil, nil
	}
	n, err := compile(b.resolve(e, inHaving), find)
	if err != nil {
		return nil, err
	}
	return asCondition(n)
}

func (b *binder) groupBy(s *sql.Query) error {
	for _, e := range b.selected {
		if s.GroupByAll && !hasAggregate(e) && contains(e, isColumn) {
			b.keys = append(b.keys, e)
		}
	}
	for _, e := range s.GroupBy {
		key, err := b.itemOrExpr(e)
		if err != nil {
			return err
		}
		b.keys = append(b.keys, key)
	}
	keys, err := compileAll(b.keys, b.table.inRow)
	b.grouping = &grouping{keys: keys}
	return err
}

// itemOrExpr takes an integer for a position in the select list.
func (b *binder) itemOrExpr(e *sql.Expr) (*sql.Expr, error) {
	position, _ := e.Value.(int64)
	switch {
	case e.Kind != sql.KindLiteral || TypeOf(e.Type).kind != intKind:
		return b.resolve(e, false), nil
	case position < 1 || position > int64(len(b.selected)):
		return nil, fmt.Errorf("there is no column %d", position)
	}
	return b.selected[position-1], nil
}

func (b *binder) keyIndex(e *sql.Expr) int {
	return slices.IndexFunc(b.keys, func(key *sql.Expr) bool { return key.String() == e.String() })
}

// inGroup is the scope of a group's row.
func (b *binder) inGroup(e *sql.Expr) (*node, error) {
	switch key := b.keyIndex(e); {
	case key >= 0 && contains(e, isColumn):
		return slotNode(b.grouping.keys[key].typ, key), nil
	case isColumn(e):
		return nil, fmt.Errorf("column %q is not in GROUP BY", e.Name)
	case isAggregate(e):
		return b.addCall(e)
	}
	return nil, nil
}

func (b *binder) addCall(e *sql.Expr) (*node, error) {
	args := e.Args
	if e.Name == "count" && len(args) == 0 {
		args = []*sql.Expr{sql.Lit(1)}
	}
	if want := 1 + strings.Count(e.Name, "arg_"); len(args) != want {
		return nil, fmt.Errorf("%s takes %d arguments", e.Name, want)
	}
	nodes, err := compileAll(args, b.table.inRow)
	if err != nil {
		return nil, err
	}
	c := call{arg: nodes[0]}
	if len(nodes) > 1 {
		c.by = nodes[1]
	}
	if c.filter, err = b.condition(e.Filter, false, b.table.inRow); err != nil {
		return nil, err
	}
	if c.aggregate, err = aggregates[e.Name](settled(c.arg).typ); err != nil {
		return nil, err
	}
	if e.Distinct {
		c.aggregate = distinctly(c.aggregate)
	}
	g := b.grouping
	g.calls = append(g.calls, c)
	return slotNode(c.typ, len(g.keys)+len(g.calls)-1), nil
}

func isColumn(e *sql.Expr) bool     { return e.Kind == sql.KindColumn }
func isAggregate(e *sql.Expr) bool  { return e.Kind == sql.KindCall && aggregates[e.Name] != nil }
func hasAggregate(e *sql.Expr) bool { return contains(e, isAggregate) }

func contains(e *sql.Expr, matches func(*sql.Expr) bool) bool {
	return matches(e) || slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return contains(arg, matches) })
}
