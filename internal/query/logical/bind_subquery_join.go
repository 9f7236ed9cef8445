package logical

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/sql"
)

// join adds a subquery's join, and returns the value of its call.
func (j *joiner) join(call *sql.Expr, sub *subquery) (*sql.Expr, error) {
	q := sub.block
	sub.block = nil
	isOneGroup, isExists := q.isOneGroup(), call.Name == sql.ExistsQuery
	if (isExists || isOneGroup) && q.rows.Offset == 0 && q.rows.Limit != 0 { // only whether there is a row matters
		q.rows, q.distinct = AllRows, false
		if !q.aggregates() && !q.hasWindows() && !q.unnests() {
			q.selected, q.items, q.names, q.order = 0, nil, nil, nil
		}
	}
	c := &correlation{from: sub.from, block: q}
	if sub.params != nil {
		if err := j.decorrelate(c, call, sub.params); err != nil {
			return nil, err
		} else if isOneGroup {
			return j.joinOneGroup(call, c)
		}
	}
	right, err := j.bindBlock(q, c.from)
	if err != nil {
		return nil, err
	}
	var selected []*sql.Expr
	for _, column := range right.Columns()[:q.selected] {
		selected = append(selected, column.Ref())
	}
	next := &Join{Kind: MarkJoin, Left: j.node, Right: right}
	switch p := right.Properties(); {
	case call.Name == sql.InQuery:
		next, err = j.keyOfIn(next, call, selected[0])
	case call.Name == sql.ScalarQuery && p.HasKey && len(p.Key) == 0:
		next.Kind = LeftJoin
	case call.Name == sql.ScalarQuery:
		next.Kind = SingleJoin
	case sub.params == nil:
		next.Right = &Limit{right, sorting.Range{Limit: 1}}
	}
	if err == nil {
		err = j.add(next, c.condition(selected))
	}
	if err != nil {
		return nil, err
	} else if call.Name == sql.ScalarQuery {
		return selected[0], nil
	}
	mark := j.newColumn(call.String(), arrow.FixedWidthTypes.Boolean)
	j.node.(*Join).Mark = &mark
	return mark.Ref(), nil
}

func (j *joiner) add(next *Join, condition *sql.Expr) error {
	if condition != nil {
		if _, err := j.layout(&Join{Left: next.Left, Right: next.Right}).BindPredicate(condition); err != nil {
			return err
		}
	}
	next.Condition = condition
	j.node = LiftKeys(next, &j.nextID)
	return nil
}

// keyOfIn makes the comparison of x IN (SELECT y ...) a join's key.
func (j *joiner) keyOfIn(next *Join, call, y *sql.Expr) (*Join, error) {
	x := call.Args[0]
	if _, err := j.layout(&Join{Left: next.Left, Right: next.Right}).BindPredicate(operation(call, "=", x, y)); err != nil {
		return nil, err
	}
	t := next.Right.Columns()[0].Type
	if !readsAny(x, next.Left.Columns()) {
		if x.Kind == sql.KindLiteral && x.Value == nil {
			x = sql.Cast(x, t)
		}
		p := j.newProjection(next.Left)
		p.Items = Keep(next.Left.Columns()...)
		column, err := p.add(x.String(), x, false)
		if err != nil {
			return nil, err
		}
		next.Left, x = &p.Project, column.Ref()
	}
	next.In, next.Condition = true, operation(call, "=", x, y)
	next = LiftKeys(next, &j.nextID)
	if next.Condition != nil {
		return nil, call.Errorf("IN cannot look for a value of type %s in this subquery; use EXISTS", format.TypeName(t))
	}
	return next, nil
}

// operation returns a call that stands at another's place in the text.
func operation(at *sql.Expr, name string, args ...*sql.Expr) *sql.Expr {
	e := at.WithArgs(args)
	e.Name, e.Value = name, nil
	return e
}

// countsRows has the aggregates that are 0 of no rows. All others are NULL.
var countsRows = []string{"count", "approx_count_distinct"}

// joinOneGroup is for a correlated aggregation without GROUP BY. That has a group even for an outer
// row that nothing matches, so HAVING and the select list are computed after the join.
func (j *joiner) joinOneGroup(call *sql.Expr, c *correlation) (*sql.Expr, error) {
	q := c.block
	q.items = append(q.items, cmp.Or(q.having, sql.Lit(true)))
	if q.having != nil {
		q.having = sql.Lit(true) // which still makes it an aggregation
	}
	rows, err := j.bindRows(q, c.from)
	if err != nil {
		return nil, err
	}
	if err := j.add(&Join{Kind: LeftJoin, Left: j.node, Right: rows}, c.condition(q.items[:q.selected])); err != nil {
		return nil, err
	}
	value, having := q.items[0], q.items[len(q.items)-1]
	otherwise := sql.Lit(false)
	switch call.Name {
	case sql.ExistsQuery:
		value = sql.Lit(true)
	case sql.InQuery:
		value = operation(call, "=", call.Args[0], value)
	default:
		otherwise = sql.Lit(nil)
	}
	if having.Value != true {
		value = sql.Call("case", having, value, otherwise)
	}
	groups, _ := Find[*Aggregate](rows)
	return j.replace(MapColumns(value, func(column *sql.Expr) *sql.Expr {
		if slices.ContainsFunc(groups.Calls, func(c Call) bool { return int(c.ID) == column.Index && slices.Contains(countsRows, c.Function) }) {
			return sql.Call("coalesce", column, sql.Lit(0))
		} else if outer := c.outerOf[ColumnID(column.Index)]; outer != nil {
			return outer
		}
		return column
	}))
}
