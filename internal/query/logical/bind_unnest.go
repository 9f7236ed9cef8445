package logical

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
)

func isUnnest(e *sql.Expr) bool { return e.Kind == sql.KindCall && e.Name == sql.UnnestName }

func hasUnnest(e *sql.Expr) bool { return find(e, isUnnest) != nil }

func (q *block) unnests() bool { return slices.ContainsFunc(q.items, hasUnnest) }

// An unnesting collects the lists of one [Unnest], which a projection computes.
type unnesting struct {
	*projection
	node Unnest
}

func (b *binder) newUnnesting(input Node) *unnesting {
	u := &unnesting{projection: b.newProjection(input)}
	for _, column := range input.Columns() {
		u.put(column.Name, column.Ref(), column.Type)
	}
	u.node.Input = &u.Project
	return u
}

// item returns the column of a call's items.
func (u *unnesting) item(call *sql.Expr, name string) (Column, error) {
	if len(call.Args) != 1 || call.Distinct || call.Filter != nil {
		return Column{}, call.Errorf("unnest takes one list")
	}
	e, own := call.Args[0], u.Input.Columns()
	if slices.ContainsFunc(ColumnsOf(e), func(id ColumnID) bool { return Position(own, id) < 0 }) {
		return Column{}, call.Errorf("unnest of an outer query's column is not supported; use list_contains, or unnest in that query's FROM")
	}
	if e.Kind == sql.KindLiteral && e.Type.ID() == arrow.NULL {
		e = sql.Cast(e, arrow.ListOf(arrow.Null))
	}
	if bound, err := u.layout.Bind(e); err == nil && e.Kind == sql.KindColumn { // which needs no copy
		if at := Position(own, ColumnID(e.Index)); arrow.TypeEqual(own[at].Type, bound.Type()) {
			u.byKey[bound.Key()] = at
		}
	}
	list, err := u.add(e.String(), e, true)
	if err != nil {
		return Column{}, err
	}
	t, ok := list.Type.(*arrow.ListType)
	if !ok {
		return Column{}, call.Errorf("unnest takes a list, not %s%s", format.TypeName(list.Type), unnestHints[list.Type.ID()])
	}
	if at := slices.Index(u.node.Lists, list.ID); at >= 0 {
		return u.node.Made[at], nil
	}
	item := u.newColumn(name, t.Elem())
	item.Metadata = t.ElemField().Metadata
	u.node.Lists, u.node.Made = append(u.node.Lists, list.ID), append(u.node.Made, item)
	return item, nil
}

var unnestHints = map[arrow.Type]string{
	arrow.MAP:    "; use map_entries",
	arrow.STRUCT: "; select its fields with name.*",
	arrow.STRING: "; use string_split, or for JSON a cast such as ::json[]",
}

// unnests adds the unnests of a select list, the inner ones first, and leaves q's items referring to their columns.
func (b *binder) unnests(input Node, q *block) (_ Node, err error) {
	for q.unnests() {
		u := b.newUnnesting(input)
		for i, e := range q.items {
			if q.items[i], err = u.lift(e); err != nil {
				return nil, err
			}
		}
		input = &u.node
	}
	return input, nil
}

func (u *unnesting) lift(e *sql.Expr) (*sql.Expr, error) {
	if !isUnnest(e) || slices.ContainsFunc(e.Args, hasUnnest) {
		return mapChildren(e, u.lift)
	}
	item, err := u.item(e, e.String())
	return columnAt(e, item.Name, int(item.ID)), err
}

// unnestOf returns the unnest that a table is, or nil, and its alias.
func unnestOf(t sql.Table) (*sql.Unnest, *sql.Aliased) {
	alias, ok := t.(*sql.Aliased)
	if !ok {
		return nil, nil
	}
	call, _ := alias.Table.(*sql.Unnest)
	return call, alias
}

// unnestTable binds an unnest in FROM. It may use the columns of the tables on its left, whose rows it repeats.
func (b *binder) unnestTable(left relation, t *sql.Unnest, alias *sql.Aliased, outer bool) (relation, error) {
	call, err := b.newResolver(left.scope).expand(t.Call, false)
	if err != nil {
		return left, err
	}
	words := []string{encode(left.label(call))}
	call = b.liftFields(&left.node, call)
	if err := b.checkConflicts(call); err != nil {
		return left, err
	}
	u := b.newUnnesting(left.node)
	if _, err := u.item(call, sql.UnnestName); err != nil {
		return left, err
	}
	u.node.Outer = outer
	if outer {
		words = append(words, "outer")
	}
	if t.Ordinality {
		u.node.Made = append(u.node.Made, b.newColumn("ordinality", arrow.PrimitiveTypes.Int64))
		words = append(words, "ordinality")
	}
	made := u.node.Made
	if len(alias.Columns) > len(made) {
		return left, alias.At.Errorf("the table %q has %d columns, but %d names are given", alias.Name, len(made), len(alias.Columns))
	}
	if alias.Columns == nil && !t.Ordinality { // the table's name then stands for its one column
		made[0].Name = alias.Name
	}
	for i, name := range alias.Columns {
		made[i].Name = name
	}
	for _, column := range made {
		words = append(words, quoteAll([]string{column.Name})...)
	}
	both := &scope{
		parent: left.parent, columns: slices.Concat(left.columns, made),
		tables: append(slices.Clip(left.tables), namedTable{name: alias.Name, columns: made}),
	}
	return relation{&u.node, both, compose("unnest", left.meaning, plain(strings.Join(words, " ")))}, nil
}

// joinUnnest binds a join whose right side is an unnest.
func (b *binder) joinUnnest(t *sql.Join, left relation, call *sql.Unnest, alias *sql.Aliased) (relation, error) {
	isPlain := t.On == nil || t.On.Value == true
	if t.Natural || t.AsOf || t.Using != nil || t.Kind != "INNER" && (t.Kind != "LEFT" || !isPlain) {
		return left, t.At.Errorf("an unnest can only follow a comma, CROSS JOIN, JOIN with ON, or LEFT JOIN with ON TRUE")
	}
	r, err := b.unnestTable(left, call, alias, t.Kind == "LEFT")
	if err != nil || isPlain {
		return r, err
	}
	condition, err := b.joinCondition(t, r.scope, nil)
	if err != nil {
		return r, err
	}
	r.meaning = compose("on", r.meaning, plain(encode(r.label(condition))))
	r.node, err = b.filter(r.node, condition)
	return r, err
}
