package optimize

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// This file has what the passes ask of expressions.

// A conjunct is an operand of a condition's outermost AND. One that can fail must see only
// the rows that have reached its node, and that the conjuncts before it have kept.
type conjunct struct {
	*sql.Expr
	canFail  bool
	tolerant bool // as for a logical.Filter
}

// operands returns what e joins by "and" or "or", which may be just e. A nil e has none.
func operands(operator string, e *sql.Expr) (list []*sql.Expr) {
	if e == nil {
		return nil
	} else if !isCall(e, operator) {
		return []*sql.Expr{e}
	}
	for _, arg := range e.Args {
		list = append(list, operands(operator, arg)...)
	}
	return list
}

func isCall(e *sql.Expr, name string) bool { return e.Kind == sql.KindCall && e.Name == name }

// split takes a condition on some columns apart.
func split(condition *sql.Expr, columns []logical.Column) (list []conjunct) {
	for _, e := range operands("and", condition) {
		list = append(list, conjunct{Expr: e, canFail: canFail(e, columns)})
	}
	return list
}

func splitFilter(f *logical.Filter) (list []conjunct) {
	for _, e := range operands("and", f.Condition) {
		list = append(list, conjunct{e, f.CanFail && canFail(e, f.Columns()), f.Tolerant})
	}
	return list
}

// splitJoin takes a join's condition apart, but not its keys.
func splitJoin(j *logical.Join) []conjunct {
	if j.Condition == nil {
		return nil
	}
	return split(j.Condition, bothSides(j))
}

func bothSides(j *logical.Join) []logical.Column {
	return slices.Concat(j.Left.Columns(), j.Right.Columns())
}

// keyConditions returns a join's keys as comparisons.
func keyConditions(j *logical.Join) (list []conjunct) {
	if len(j.Keys) == 0 {
		return nil
	}
	columns := bothSides(j)
	for _, key := range j.Keys {
		operator := "="
		if key.NullsEqual {
			operator = sql.IsNotDistinct
		}
		list = append(list, conjunct{Expr: sql.Call(operator, columnOf(columns, key.Left).Ref(), columnOf(columns, key.Right).Ref())})
	}
	return list
}

// conjoin is the reverse of split.
func conjoin(list []conjunct) *sql.Expr {
	if len(list) == 0 {
		return nil
	}
	exprs := make([]*sql.Expr, len(list))
	for i, c := range list {
		exprs[i] = c.Expr
	}
	return sql.Chain("and", exprs)
}

// filtered returns the rows of n that meet some conjuncts.
func filtered(n logical.Node, list []conjunct) logical.Node {
	if len(list) == 0 {
		return n
	}
	f := &logical.Filter{Input: n, Condition: conjoin(list)}
	for _, c := range list {
		f.CanFail = f.CanFail || c.canFail
		f.Tolerant = f.Tolerant || c.tolerant
	}
	return f
}

func columnOf(columns []logical.Column, id logical.ColumnID) logical.Column {
	return columns[logical.Position(columns, id)]
}

// readsOnly reports whether all columns of e are among some.
func readsOnly(e *sql.Expr, columns []logical.Column) bool {
	return !slices.ContainsFunc(logical.ColumnsOf(e), func(id logical.ColumnID) bool { return logical.Position(columns, id) < 0 })
}

// only returns those of some columns that are in a set.
func only(columns []logical.Column, ids columnSet) (kept []logical.Column) {
	for _, column := range columns {
		if ids[column.ID] {
			kept = append(kept, column)
		}
	}
	return kept
}

// bindCondition returns a predicate, and the columns that its positions stand for.
func bindCondition(e *sql.Expr, columns []logical.Column) (*expr.Predicate, []logical.Column, error) {
	read := only(columns, with(nil, logical.ColumnsOf(e)))
	predicate, err := logical.NewLayout(read, nil).BindPredicate(e)
	return predicate, read, err
}

// canFail takes an expression of any type.
func canFail(e *sql.Expr, columns []logical.Column) bool {
	if e.Kind != sql.KindCall {
		return false
	}
	predicate, _, err := bindCondition(sql.Call(sql.IsNull, e), columns)
	return err != nil || predicate.CanFail()
}

// same reports whether two expressions are written alike.
func same(a, b *sql.Expr) bool {
	if a.Kind == sql.KindColumn && b.Kind == sql.KindColumn {
		return a.Index == b.Index
	}
	return a.Kind == b.Kind && a.Name == b.Name && slices.EqualFunc(a.Args, b.Args, same) &&
		reflect.DeepEqual(a.Value, b.Value) && reflect.DeepEqual(a.Type, b.Type)
}

func includes(list []conjunct, e *sql.Expr) bool {
	return slices.ContainsFunc(list, func(c conjunct) bool { return same(c.Expr, e) })
}

// maxTerms bounds an expression that has taken in others. Each layer of projections could double it.
const maxTerms = 200

// inline rewrites an expression on a projection's columns as one on its input's. It does not
// take in a constant, which could get another type there than its column has.
func inline(e *sql.Expr, p *logical.Project) (_ *sql.Expr, ok bool) {
	columns, added := p.Columns(), 0
	inlined := logical.MapColumns(e, func(column *sql.Expr) *sql.Expr {
		item := p.Items[logical.Position(columns, logical.ColumnID(column.Index))].Expr
		if item.Kind != sql.KindColumn {
			added += terms(item)
			if logical.ColumnsOf(item) == nil {
				added += maxTerms
			}
		}
		return item
	})
	return inlined, added == 0 || added+terms(e) <= maxTerms
}

func terms(e *sql.Expr) int {
	count := 1
	for _, arg := range e.Args {
		count += terms(arg)
	}
	return count
}

// mapArgs returns e with each of its arguments replaced.
func mapArgs(e *sql.Expr, replace func(*sql.Expr) *sql.Expr) *sql.Expr {
	if e.Kind != sql.KindCall {
		return e
	}
	e = e.WithArgs(slices.Clone(e.Args))
	for i, arg := range e.Args {
		e.Args[i] = replace(arg)
	}
	return e
}

// mapExprs returns a node with each expression replaced that it computes of its inputs.
func mapExprs(node logical.Node, replace func(*sql.Expr) *sql.Expr) logical.Node {
	switch n := node.(type) {
	case *logical.Project:
		next := *n
		next.Items = slices.Clone(n.Items)
		for i, item := range n.Items {
			if item.Expr.Kind != sql.KindColumn || logical.ColumnID(item.Expr.Index) != item.ID {
				next.Items[i].Expr = replace(item.Expr)
			}
		}
		return &next
	case *logical.Filter:
		next := *n
		next.Condition = replace(n.Condition)
		return &next
	case *logical.Join:
		if n.Condition != nil {
			next := *n
			next.Condition = replace(n.Condition)
			return &next
		}
	}
	return node
}
