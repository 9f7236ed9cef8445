package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// pushFilters is predicate pushdown: each conjunct goes as far down as it keeps its meaning. A
// scan skips by its filter what statistics rule out, and decodes the other columns only for
// the rows that pass.
func pushFilters(tree logical.Node, _ Options) logical.Node { return push(tree, nil) }

// push returns the rows of n that meet some conjuncts.
func push(n logical.Node, list []conjunct) logical.Node {
	switch n := n.(type) {
	case *logical.Filter:
		if scan, ok := n.Input.(*logical.Scan); ok && len(list) == 0 && scan.Filter == nil { // which needs no splitting
			return pushIntoScan(scan, []conjunct{{n.Condition, n.CanFail, n.Tolerant}})
		}
		return push(n.Input, append(splitFilter(n), list...))
	case *logical.Scan:
		return pushIntoScan(n, list)
	case *logical.Project:
		return pushThroughProject(n, list)
	case *logical.Join:
		return pushIntoJoin(n, list)
	case *logical.Union:
		return pushIntoUnion(n, list)
	}
	var below []conjunct
	if len(list) > 0 {
		columns := freeColumns(n)
		below, list = divide(list, func(c conjunct) bool { return !c.canFail && len(columns) > 0 && readsOnly(c.Expr, columns) })
	}
	return filtered(logical.MapInputs(n, func(input logical.Node) logical.Node { return push(input, below) }), list)
}

// freeColumns returns those by which a node's input may be filtered in place of its result.
func freeColumns(node logical.Node) []logical.Column {
	switch n := node.(type) {
	case *logical.Aggregate:
		return n.Columns()[:len(n.Keys)]
	case *logical.Sort:
		if n.Range == logical.AllRows {
			return n.Columns()
		}
	case *logical.Unnest:
		return n.Passed()
	case *logical.BadRows:
		return n.Columns()
	case interface{ PartitionKeys() []logical.ColumnID }:
		return only(node.Columns(), with(nil, n.PartitionKeys()))
	}
	return nil
}

// divide sorts out the conjuncts that may move. One that can fail stays behind any that does.
func divide(list []conjunct, moves func(conjunct) bool) (moved, left []conjunct) {
	for _, c := range list {
		if (!c.canFail || len(left) == 0) && moves(c) {
			moved = append(moved, c)
		} else {
			left = append(left, c)
		}
	}
	return moved, left
}

func pushIntoScan(scan *logical.Scan, list []conjunct) logical.Node {
	if len(list) == 0 {
		return scan
	}
	var all []conjunct
	for _, e := range operands("and", scan.Filter) {
		all = append(all, conjunct{Expr: e})
	}
	known, next := all, *scan
	for _, c := range list {
		if !includes(known, c.Expr) {
			all = append(all, c)
		}
	}
	next.Filter = conjoin(all)
	if slices.ContainsFunc(list, func(c conjunct) bool { return c.tolerant && c.canFail }) {
		return filtered(&next, list) // a tolerant scan leaves out the conditions that can fail
	}
	return &next
}

func pushThroughProject(p *logical.Project, list []conjunct) logical.Node {
	var below []conjunct
	_, list = divide(list, func(c conjunct) bool {
		e, ok := inline(c.Expr, p)
		if ok = ok && (c.canFail || same(e, c.Expr) || !canFail(e, p.Input.Columns())); ok {
			below = append(below, conjunct{e, c.canFail, c.tolerant})
		}
		return ok
	})
	return filtered(logical.MapInputs(p, func(input logical.Node) logical.Node { return push(input, below) }), list)
}

func pushIntoUnion(u *logical.Union, list []conjunct) logical.Node {
	list, above := divide(list, func(c conjunct) bool { return !c.canFail })
	branches := make([]logical.Node, len(u.Branches))
	for i, branch := range u.Branches {
		var own []conjunct
		for _, c := range list {
			own = append(own, c.renamed(func(id logical.ColumnID) logical.Column {
				return columnOf(branch.Columns(), u.Sources[i][logical.Position(u.Output, id)])
			}))
		}
		branches[i] = push(branch, own)
	}
	return filtered(u.WithInputs(branches), above)
}

// pushIntoJoin minds which rows come out without a match. WHERE may filter a side that is
// never filled with NULLs, and ON one whose unmatched rows are dropped.
func pushIntoJoin(j *logical.Join, where []conjunct) logical.Node {
	on := splitJoin(j)
	if isPlainInner(j) {
		var moved []conjunct
		moved, where = divide(where, func(c conjunct) bool { return !c.canFail || !c.tolerant })
		on = append(on, moved...)
	}
	var left, right []conjunct
	take := func(side *[]conjunct, of logical.Node, from *[]conjunct) {
		columns := of.Columns()
		moved, rest := divide(*from, func(c conjunct) bool { return !c.canFail && readsOnly(c.Expr, columns) })
		*side, *from = append(*side, moved...), rest
	}
	if !padsLeft(j) {
		take(&left, j.Left, &where)
	}
	if j.Kind == logical.RightJoin {
		take(&right, j.Right, &where)
	}
	if dropsUnmatchedLeft(j) {
		take(&left, j.Left, &on)
	}
	if !padsLeft(j) {
		take(&right, j.Right, &on)
	}
	next := *j
	next.Left, next.Right, next.Condition = push(j.Left, left), push(j.Right, right), conjoin(on)
	return filtered(&next, where)
}

func isPlainInner(j *logical.Join) bool { return j.Kind == logical.InnerJoin && j.AsOf == nil }

// padsLeft reports whether a join gives its unmatched right rows, with NULLs on the left.
func padsLeft(j *logical.Join) bool { return j.Kind == logical.RightJoin || j.Kind == logical.FullJoin }

func dropsUnmatchedLeft(j *logical.Join) bool {
	return j.Kind == logical.InnerJoin || j.Kind == logical.SemiJoin || j.Kind == logical.RightJoin
}

// renamed returns a conjunct with other columns.
func (c conjunct) renamed(column func(logical.ColumnID) logical.Column) conjunct {
	c.Expr = logical.MapColumns(c.Expr, func(e *sql.Expr) *sql.Expr { return column(logical.ColumnID(e.Index)).Ref() })
	return c
}
