package optimize

import (
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// factorOr finds the conjuncts that an OR hides, so that they can become keys and filters of
// scans: those that all its alternatives share, and what it implies for each table.
//
//	(k = j AND a = 1 AND x = 2) OR (k = j AND a = 3 AND x = 4)
//	k = j AND (a = 1 OR a = 3) AND (x = 2 OR x = 4) AND ((a = 1 AND x = 2) OR (a = 3 AND x = 4))
func factorOr(tree logical.Node, _ Options) logical.Node {
	return logical.Transform(tree, func(n logical.Node) logical.Node {
		switch n := n.(type) {
		case *logical.Filter:
			next := *n
			next.Condition = factorAll(n.Condition, n.Columns(), n)
			return &next
		case *logical.Join:
			next := *n
			next.Condition = factorAll(n.Condition, bothSides(n), n)
			return &next
		}
		return n
	})
}

func factorAll(condition *sql.Expr, columns []logical.Column, n logical.Node) *sql.Expr {
	var list []conjunct
	for _, e := range operands("and", condition) {
		if !isCall(e, "or") {
			list = append(list, conjunct{Expr: e})
			continue
		}
		var choice alternatives
		for _, alternative := range operands("or", e) {
			choice = append(choice, split(alternative, columns))
		}
		list = append(list, choice.takeShared()...)
		if slices.ContainsFunc(choice, func(a []conjunct) bool { return len(a) == 0 }) {
			continue
		}
		whole := choice.conjunct()
		for _, table := range logical.Nodes(n) {
			if len(table.Inputs()) == 0 && !readsOnly(whole.Expr, table.Columns()) {
				list = append(list, choice.impliedFor(table.Columns())...)
			}
		}
		list = append(list, whole)
	}
	return conjoin(list)
}

// alternatives are the operands of an OR.
type alternatives [][]conjunct

func (choice alternatives) takeShared() (shared []conjunct) {
	for _, c := range choice[0] {
		if !c.canFail && !slices.ContainsFunc(choice, func(a []conjunct) bool { return !includes(a, c.Expr) }) {
			shared = append(shared, c)
		}
	}
	for i, a := range choice {
		choice[i] = slices.DeleteFunc(a, func(c conjunct) bool { return includes(shared, c.Expr) })
	}
	return shared
}

// impliedFor returns a condition on some columns alone, if each alternative has one.
func (choice alternatives) impliedFor(columns []logical.Column) []conjunct {
	var implied alternatives
	for _, a := range choice {
		own, _ := divide(a, func(c conjunct) bool { return !c.canFail && readsOnly(c.Expr, columns) })
		if len(own) == 0 {
			return nil
		}
		implied = append(implied, own)
	}
	return []conjunct{implied.conjunct()}
}

func (choice alternatives) conjunct() conjunct {
	exprs := make([]*sql.Expr, len(choice))
	for i, a := range choice {
		exprs[i] = conjoin(a)
	}
	return conjunct{Expr: sql.Chain("or", exprs)}
}
