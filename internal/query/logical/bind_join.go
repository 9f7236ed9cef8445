package logical

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

var joinKinds = map[string]JoinKind{
	"INNER": InnerJoin, "LEFT": LeftJoin, "RIGHT": RightJoin, "FULL": FullJoin, "SEMI": SemiJoin, "ANTI": AntiJoin,
}

func (b *binder) join(t *sql.Join, parent *scope) (relation, error) {
	left, err := b.table(t.Left, parent)
	if err != nil {
		return left, err
	}
	b.main = false
	if call, alias := unnestOf(t.Right); call != nil {
		return b.joinUnnest(t, left, call, alias)
	}
	right, err := b.table(t.Right, &scope{parent: parent, columns: left.columns, tables: left.tables, isLateral: true})
	if err != nil {
		return right, err
	}
	both := &scope{parent: parent, columns: slices.Concat(left.columns, right.columns), tables: slices.Concat(left.tables, right.tables)}
	pairs, err := usingPairs(t, left.scope, right.scope)
	if err != nil {
		return relation{}, err
	}
	condition, err := b.joinCondition(t, both, pairs)
	if err != nil {
		return relation{}, err
	}
	on, later := splitAtSubquery(condition)
	if later != nil && (t.Kind != "INNER" || t.AsOf) {
		return relation{}, later.Errorf("only an inner join can have a subquery in ON; filter the table first, in a subquery in FROM")
	}
	j, err := b.joinOn(t, left.node, right.node, on)
	if err != nil {
		return relation{}, err
	}
	r := relation{j, both, describeJoin(t, left.meaning, right.meaning, both, condition, pairs)}
	if later != nil {
		r.node, err = b.filter(j, later)
		return r, err
	}
	if j.Kind == SemiJoin || j.Kind == AntiJoin {
		r.scope = left.scope
		return r, nil
	}
	return b.mergeUsing(r, j.Kind, pairs)
}

// A usingPair is a column of USING, on the left and on the right.
type usingPair struct {
	at          *sql.Expr
	left, right Column
}

func usingPairs(t *sql.Join, left, right *scope) (pairs []usingPair, _ error) {
	names := t.Using
	for _, column := range left.columns {
		if t.Natural && named(right.columns, column.Name) != nil {
			names = append(names, columnAt(t.At, column.Name, -1))
		}
	}
	if t.Natural && names == nil {
		return nil, t.At.Errorf("the tables of this NATURAL JOIN have no column's name in common; use CROSS JOIN, or ON")
	}
	for _, name := range names {
		var sides [2]Column
		for i, side := range []*scope{left, right} {
			column, _, err := (&scope{columns: side.columns, tables: side.tables}).find(name)
			if err != nil {
				return nil, err
			}
			sides[i] = column
		}
		if !slices.ContainsFunc(pairs, func(p usingPair) bool { return p.left.ID == sides[0].ID }) {
			pairs = append(pairs, usingPair{name, sides[0], sides[1]})
		}
	}
	return pairs, nil
}

// call applies an operator or a function to the pair, at its place in the text.
func (p usingPair) call(name string) *sql.Expr {
	e := p.at.WithArgs([]*sql.Expr{columnAt(p.at, p.left.Name, int(p.left.ID)), columnAt(p.at, p.right.Name, int(p.right.ID))})
	e.Kind, e.Name, e.Type = sql.KindCall, name, nil
	return e
}

// joinCondition returns nil for a cross join.
func (b *binder) joinCondition(t *sql.Join, both *scope, pairs []usingPair) (*sql.Expr, error) {
	if t.On != nil {
		condition, err := b.newResolver(both).expand(t.On, false)
		if err != nil {
			return nil, err
		}
		return condition, refuseAggregates(condition, "ON")
	} else if pairs == nil {
		return nil, nil
	}
	var terms []*sql.Expr
	for _, pair := range pairs {
		terms = append(terms, pair.call("="))
	}
	if t.AsOf {
		terms[len(terms)-1].Name = ">="
	}
	return sql.Chain("and", terms), nil
}

func (b *binder) joinOn(t *sql.Join, left, right Node, condition *sql.Expr) (*Join, error) {
	var pairs Node = &Join{Left: left, Right: right} // which has the columns of both, whatever the kind
	if condition != nil {
		condition = b.liftFields(&pairs, condition)
		if err := b.checkConflicts(condition); err != nil {
			return nil, err
		} else if _, err := b.layout(pairs).BindPredicate(condition); err != nil {
			return nil, err
		}
	}
	j := &Join{Kind: joinKinds[t.Kind], Left: pairs.Inputs()[0], Right: pairs.Inputs()[1], Condition: condition}
	if t.AsOf {
		j.AsOf = new(AsOf)
	}
	j = LiftKeys(j, &b.nextID)
	switch {
	case !t.AsOf:
	case j.Kind != InnerJoin && j.Kind != LeftJoin:
		return nil, t.At.Errorf("ASOF %s JOIN is not supported; there are ASOF JOIN and ASOF LEFT JOIN", t.Kind)
	case j.AsOf.Operator == "":
		return nil, t.At.Errorf("an ASOF JOIN needs a comparison of its two tables by >=, >, <= or <")
	case LiftKeys(&Join{Left: j.Left, Right: j.Right, Condition: j.Condition, AsOf: new(AsOf)}, new(b.nextID)).AsOf.Operator != "":
		return nil, t.At.Errorf("an ASOF JOIN takes only one comparison of its two tables by >=, >, <= or <")
	}
	return j, nil
}

// mergeUsing leaves one column of each pair, in the left one's place: that of the side whose rows
// are all there or, in a full join, whichever is not NULL.
func (b *binder) mergeUsing(r relation, kind JoinKind, pairs []usingPair) (_ relation, err error) {
	var either *projection
	if kind == FullJoin && pairs != nil {
		either = b.newProjection(r.node)
		either.Items = Keep(r.node.Columns()...)
		r.node = &either.Project
	}
	for _, pair := range pairs {
		merged := pair.left
		if kind == RightJoin {
			merged = pair.right
		} else if either != nil {
			if merged, err = either.add(pair.left.Name, pair.call("coalesce"), false); err != nil {
				return r, err
			}
			either.mergeTwins(merged, pair)
			r.tables = append(r.tables, namedTable{columns: []Column{merged}})
		}
		r.columns = slices.DeleteFunc(r.columns, func(c Column) bool { return c.ID == pair.right.ID })
		r.columns[Position(r.columns, pair.left.ID)] = merged
	}
	return r, nil
}

func describeJoin(t *sql.Join, left, right meaning, both *scope, condition *sql.Expr, pairs []usingPair) meaning {
	head, parts := "join "+strings.ToLower(t.Kind), []meaning{left, right}
	if t.AsOf {
		head += " asof"
	}
	if condition != nil {
		parts = append(parts, plain(form("on", encode(both.label(condition)))))
	}
	for _, pair := range pairs {
		parts = append(parts, plain(form("using", quoteAll([]string{pair.left.Name})...)))
	}
	return compose(head, parts...)
}
