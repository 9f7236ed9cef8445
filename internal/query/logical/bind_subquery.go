package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// A subquery is one in an expression, with its names resolved. It is the Value of its call,
// whose last arguments are the outer columns that it uses. So they are checked and replaced
// as any others are, until the subquery is joined to the rows that have them.
//
//	SELECT * FROM orders o WHERE NOT EXISTS (SELECT * FROM refunds WHERE order_id = o.id)
//
//	filter NOT mark
//	  mark join id = order_id
//	    scan orders
//	    scan refunds
type subquery struct {
	syntax  *sql.Query
	around  *scope
	meaning meaning

	from   Node
	block  *block // nil once it is part of a tree
	params []Column
}

// maxCopies bounds the subqueries that aliases may repeat in other clauses.
const maxCopies = 1000

func hasSubquery(e *sql.Expr) bool { return find(e, (*sql.Expr).IsSubquery) != nil }

// resolveSubquery takes a call whose own arguments have been resolved.
func (r *resolver) resolveSubquery(e *sql.Expr) (*sql.Expr, error) {
	sub := &subquery{syntax: e.Value.(*sql.Query), around: r.scope}
	if err := sub.resolve(r.binder, e); err != nil {
		return nil, err
	} else if sub.block.selected != 1 && e.Name != sql.ExistsQuery {
		return nil, e.Errorf("this subquery selects %d columns, but must select one", sub.block.selected)
	}
	e = e.WithArgs(slices.Clone(e.Args))
	e.Value = sub
	for _, param := range sub.params {
		e.Args = append(e.Args, columnAt(e, param.Name, int(param.ID)))
	}
	return e, nil
}

func (sub *subquery) resolve(b *binder, at *sql.Expr) error {
	from, q, err := b.resolveBlock(sub.syntax, sub.around)
	if err != nil {
		return err
	}
	if b.describes {
		sub.meaning = q.describe(from)
	}
	if column, ok := b.outerColumnIn(from.node); ok {
		return at.Errorf("a subquery cannot use the outer column %q in its FROM or in a UNION; "+
			"test that in the subquery's own WHERE", column.Name)
	}
	sub.from, sub.block, sub.params = from.node, q, nil
	own := from.node.Columns()
	q.rewriteAll(func(e *sql.Expr) *sql.Expr {
		for _, id := range ColumnsOf(e) {
			if Position(own, id) < 0 && Position(sub.params, id) < 0 {
				sub.params = append(sub.params, b.outer[Position(b.outer, id)])
			}
		}
		if call := find(e, func(e *sql.Expr) bool { return isAggregate(e) && hasColumn(e) && !readsAny(e, own) }); call != nil {
			err = call.Errorf("an aggregate of outer columns alone is not supported in a subquery; compute it in a WITH")
		}
		return e
	})
	return err
}

// outerColumnIn finds a column that a node of a tree uses, though none of its inputs has it.
func (b *binder) outerColumnIn(tree Node) (Column, bool) {
	for _, n := range Nodes(tree) {
		for _, id := range n.Uses() {
			at := Position(b.outer, id)
			if at >= 0 && !slices.ContainsFunc(n.Inputs(), func(input Node) bool { return Position(input.Columns(), id) >= 0 }) {
				return b.outer[at], true
			}
		}
	}
	return Column{}, false
}

func readsAny(e *sql.Expr, columns []Column) bool {
	return slices.ContainsFunc(ColumnsOf(e), func(id ColumnID) bool { return Position(columns, id) >= 0 })
}

// rewriteAll replaces WHERE too.
func (q *block) rewriteAll(replace func(*sql.Expr) *sql.Expr) {
	if q.where != nil {
		q.where = replace(q.where)
	}
	q.rewrite(replace)
}

// A joiner joins subqueries to a block's rows, and replaces them by their values.
type joiner struct {
	*binder
	rows   Node // before any was joined
	node   Node
	values map[*subquery]*sql.Expr
}

func (b *binder) newJoiner(rows Node) *joiner { return &joiner{binder: b, rows: rows, node: rows} }

func (j *joiner) replace(e *sql.Expr) (_ *sql.Expr, err error) {
	if e, err = mapChildren(e, j.replace); err != nil || !e.IsSubquery() || hasWindow(e) { // which comes first
		return e, err
	}
	sub := e.Value.(*subquery)
	if value := j.values[sub]; value != nil {
		return value, nil
	} else if j.values == nil {
		j.values = make(map[*subquery]*sql.Expr)
	}
	if sub.block == nil { // through an alias; each copy needs columns of its own
		j.copies++
		if j.copies > maxCopies {
			return nil, e.Errorf("the query's aliases repeat more than %d subqueries", maxCopies)
		} else if err := sub.resolve(j.binder, e); err != nil {
			return nil, err
		}
	}
	j.values[sub], err = j.join(e, sub)
	return j.values[sub], err
}

// replaceOfRows replaces, in an expression on groups, what is computed for each row.
func (j *joiner) replaceOfRows(e *sql.Expr) (*sql.Expr, error) {
	if isAggregate(e) || e.IsSubquery() && j.values[e.Value.(*subquery)] != nil {
		return j.replace(e)
	}
	return mapChildren(e, j.replaceOfRows)
}

// joinSubqueries joins those of a block that its next step needs: the grouping, or any other.
func (b *binder) joinSubqueries(rows Node, q *block, forGrouping bool) (_ Node, err error) {
	j := b.newJoiner(rows)
	q.rewrite(func(e *sql.Expr) *sql.Expr {
		switch {
		case err != nil, !hasSubquery(e):
		case forGrouping && !slices.Contains(q.keys, e):
			e, err = j.replaceOfRows(e)
		default:
			e, err = j.replace(e)
		}
		return e
	})
	return j.node, err
}

// filterBySubqueries is filter for a condition that has some. Its other conjuncts come first where they
// may, so that subqueries are computed for fewer rows.
func (b *binder) filterBySubqueries(rows Node, condition *sql.Expr) (_ Node, err error) {
	var first, rest []*sql.Expr
	layout := b.layout(rows)
	for _, term := range conjuncts(condition) {
		if predicate, err := layout.BindPredicate(term); err == nil && (rest == nil || !predicate.CanFail()) {
			first = append(first, term)
		} else {
			rest = append(rest, term)
		}
	}
	if first != nil {
		if rows, err = b.filter(rows, conjunction(first)); err != nil {
			return nil, err
		}
	}
	j := b.newJoiner(rows)
	if condition, err = j.replace(conjunction(rest)); err != nil {
		return nil, err
	}
	if err := refuseWindows(condition); err != nil {
		return nil, err
	}
	return b.filter(j.node, condition)
}

// splitAtSubquery returns the conjuncts before the first that has a subquery, and the rest. Either may be nil.
func splitAtSubquery(condition *sql.Expr) (before, rest *sql.Expr) {
	terms := conjuncts(condition)
	first := slices.IndexFunc(terms, hasSubquery)
	if first < 0 {
		return condition, nil
	}
	return conjunction(terms[:first]), conjunction(terms[first:])
}

func conjuncts(e *sql.Expr) []*sql.Expr {
	if e == nil {
		return nil
	} else if e.Kind == sql.KindCall && e.Name == "and" {
		return e.Args
	}
	return []*sql.Expr{e}
}

func conjunction(terms []*sql.Expr) *sql.Expr {
	if len(terms) == 0 {
		return nil
	}
	return sql.Chain("and", terms)
}
