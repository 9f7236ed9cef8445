package logical

import (
	"math"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/sql"
)

// A correlation is a subquery that is computed once for all outer rows. Its last selected items
// are added ones, by which the join finds the rows of each.
type correlation struct {
	from  Node
	block *block
	// terms are the join's condition. In them, the nth added item is the column at -1-n.
	terms   []*sql.Expr
	added   int
	outerOf map[ColumnID]*sql.Expr // for the columns of a domain
}

// expose adds an item, which is also a key of any grouping, and returns what stands for it in the terms.
func (c *correlation) expose(e *sql.Expr) *sql.Expr {
	q := c.block
	if q.aggregates() {
		q.keys = append(q.keys, e)
	}
	q.items, q.names = slices.Insert(q.items, q.selected, e), slices.Insert(q.names, q.selected, e.String())
	q.selected++
	c.added++
	return sql.ColAt(-c.added)
}

// condition returns the join's, given all that the subquery selects.
func (c *correlation) condition(selected []*sql.Expr) *sql.Expr {
	if c.terms == nil {
		return nil
	}
	return MapColumns(conjunction(c.terms), func(column *sql.Expr) *sql.Expr {
		if column.Index >= 0 {
			return column
		}
		return selected[len(selected)-c.added-1-column.Index]
	})
}

// decorrelate rids a subquery of its outer columns.
func (j *joiner) decorrelate(c *correlation, call *sql.Expr, params []Column) error {
	q, args := c.block, call.Args[len(call.Args)-len(params):]
	switch {
	case q.sets != nil || q.hasWindows():
		return call.Errorf("windows, DISTINCT ON and grouping sets are not supported in a subquery that uses the outer column %q; "+
			"compute them in a WITH, with that column's match among their keys", params[0].Name)
	case q.unnests():
		return call.Errorf("unnest is not supported in the select list of a subquery that uses the outer column %q; "+
			"use list_contains, or unnest in FROM", params[0].Name)
	case q.rows != AllRows && (q.distinct || q.isOneGroup()):
		return call.Errorf("this LIMIT or OFFSET is not supported in a subquery that uses the outer column %q; "+
			"use it with GROUP BY, or on plain rows", params[0].Name)
	}
	q.distinct = q.distinct && call.Name == sql.ScalarQuery
	if !j.pullUp(c, params, args) {
		if err := j.joinDomain(c, params, args); err != nil {
			return err
		}
	}
	if q.rows != AllRows {
		c.limitEach(call)
	}
	q.order, q.rows = nil, AllRows
	return nil
}

// isOneGroup reports whether a block aggregates without GROUP BY, and so has one row at most.
func (q *block) isOneGroup() bool {
	return q.aggregates() && len(q.keys) == 0 && q.sets == nil && !q.unnests()
}

// limitEach has ORDER BY and LIMIT count the rows for each outer row apart, by a QUALIFY.
func (c *correlation) limitEach(at *sql.Expr) {
	q := c.block
	var order []sql.Order
	for _, key := range q.order {
		order = append(order, sql.Order{Expr: q.items[key.Column+c.added], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	last := q.rows.Offset + q.rows.Limit
	if q.rows.Limit < 0 || last < 0 {
		last = math.MaxInt64
	}
	number := at.RowNumber(q.items[q.selected-c.added:q.selected], order)
	q.qualify = len(q.items)
	q.items = append(q.items, sql.Call("and", sql.Call(">", number, sql.Lit(q.rows.Offset)), sql.Call("<=", number, sql.Lit(last))))
}

func substitute(e *sql.Expr, params []Column, args []*sql.Expr) *sql.Expr {
	return MapColumns(e, func(column *sql.Expr) *sql.Expr {
		if at := Position(params, ColumnID(column.Index)); at >= 0 {
			return args[at]
		}
		return column
	})
}

// pullUp moves the conjuncts that use outer columns from WHERE to the join, if no other clause uses
// any. They can pass a grouping or a limit only as equalities, whose inner operands become its keys.
func (j *joiner) pullUp(c *correlation, params []Column, args []*sql.Expr) (ok bool) {
	q, elsewhere := c.block, false
	q.rewrite(func(e *sql.Expr) *sql.Expr {
		elsewhere = elsewhere || readsAny(e, params)
		return e
	})
	groups, own := q.aggregates() || q.distinct || q.rows != AllRows, c.from.Columns()
	outer, inner := newKeySide(j.node, nil), newKeySide(c.from, nil)
	var local, pulled []*sql.Expr
	for _, term := range conjuncts(q.where) {
		if !readsAny(term, params) {
			local = append(local, term)
			continue
		}
		term = substitute(term, params, args)
		if groups && readsAny(term, own) {
			operator, x, y := comparison(term, outer, inner)
			if operator != "=" && operator != sql.IsNotDistinct {
				return false
			}
			term = operation(term, operator, x, y)
		}
		pulled = append(pulled, term)
	}
	if elsewhere || slices.ContainsFunc(pulled, hasSubquery) {
		return false
	}
	for _, term := range pulled {
		if groups && readsAny(term, own) {
			term.Args[1] = c.expose(term.Args[1])
		}
		c.terms = append(c.terms, MapColumns(term, func(column *sql.Expr) *sql.Expr {
			if Position(own, ColumnID(column.Index)) < 0 {
				return column
			}
			return c.expose(column)
		}))
	}
	q.where = conjunction(local)
	return true
}

// joinDomain makes a table of the distinct values of the outer columns, and adds it to the subquery's FROM.
func (j *joiner) joinDomain(c *correlation, params []Column, args []*sql.Expr) error {
	p := j.newProjection(j.secondReading())
	var copies []*sql.Expr
	c.outerOf = make(map[ColumnID]*sql.Expr)
	for _, arg := range args {
		p.passed[ColumnID(arg.Index)] = true // so that it gets an id of its own
		column, err := p.add(arg.Name, arg, false)
		if err != nil {
			return err
		}
		copies, c.outerOf[column.ID] = append(copies, column.Ref()), arg
	}
	c.from = &Join{Left: c.from, Right: &Aggregate{Input: &p.Project, Keys: IDs(p.Columns())}}
	c.block.rewriteAll(func(e *sql.Expr) *sql.Expr { return substitute(e, params, copies) })
	for i, arg := range args {
		c.terms = append(c.terms, sql.Call(sql.IsNotDistinct, arg, c.expose(copies[i])))
	}
	return nil
}

// secondReading returns the block's rows once more. Those that could come out otherwise, as sums
// of floats do, are computed once and held.
func (j *joiner) secondReading() Node {
	isStable := !slices.ContainsFunc(Nodes(j.rows), func(n Node) bool {
		switch n.(type) {
		case *Join, *Filter, *Project, *Union, *Reuse, *Values, *Series:
			return false
		}
		return !isRereadable(n)
	})
	if isStable {
		return Transform(j.rows, asLookup)
	}
	held := &Reuse{ID: len(j.shared), Name: "outer rows " + strconv.Itoa(len(j.shared)+1)}
	for _, column := range j.rows.Columns() {
		held.Items = append(held.Items, Reused{column, column.ID})
	}
	j.shared = append(j.shared, &sharedQuery{relation{node: Transform(j.rows, asLookup)}, &sql.With{Name: held.Name}})
	j.node, j.rows = Replace(j.node, j.rows, held), held
	return held
}
