package query

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Comparisons are the calls that see only the order of their operands, or whether they are NULL.
var Comparisons = []string{"=", "!=", "<", "<=", ">", ">=", "in", "between", sql.IsNull, sql.IsNotNull}

var arithmetic = []string{"+", "-", "*", "/", "abs", "round", "coalesce"}

// CheckDrift refuses new files that would make a query compute otherwise than it did for
// the earlier ones, whose rows are out. Those are in the outline of its settings.
func (q *Query) CheckDrift(ctx context.Context) error {
	s := q.Tables[0].Settings
	if s.Table.Outline == nil || len(q.Table.Files()) == 0 {
		return nil
	}
	s.Table.Files, s.Table.Choose = []scan.Entry{}, nil
	before, err := Open(ctx, q.Path(), s)
	if err != nil {
		return err
	}
	defer before.Close()
	for _, old := range before.Schema().Fields() {
		now, _ := q.Table.Schema().FieldsByName(old.Name)
		from := vector.ValueType(old.Type)
		// Text turns into another type only if it had no values.
		if len(now) == 0 || from.ID() == arrow.STRING || from.ID() == arrow.NULL || arrow.IsNested(from.ID()) {
			continue
		}
		to := vector.ValueType(now[0].Type)
		if !arrow.TypeEqual(from, to) && computesWith(q.Tree, old.Name, keepsOrder(from, to)) {
			return wording.Errorf("the new files turn column %q from %s into %s, so the query would treat it otherwise than "+
				"for the rows so far; take those files out, or start anew with its type in --columns",
				old.Name, format.TypeName(from), format.TypeName(to))
		}
	}
	return nil
}

// MayKeepTypes reports whether a query that cannot go on with wider types should be opened again with the old ones.
// Nobody can take a record out of a topic, so one that does not fit has to be a bad row, which can be put aside.
func (q *Query) MayKeepTypes() bool { return q.Table.Span().Expires && !q.Settings.Table.KeepsTypes }

// keepsOrder reports whether values of one type compare and add up alike in a wider one.
func keepsOrder(from, to arrow.DataType) bool {
	isExact := func(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || t.ID() == arrow.DECIMAL128 }
	return from.ID() == to.ID() || from.ID() == arrow.DATE32 && to.ID() == arrow.TIMESTAMP ||
		isExact(from) && (isExact(to) || to.ID() == arrow.FLOAT64)
}

// computesWith reports whether a tree does more with a table's column than to pass it on or,
// if it was only widened, than to compare it, aggregate it or do plain arithmetic.
func computesWith(tree logical.Node, column string, widened bool) bool {
	var computes func(e *sql.Expr, isSafe bool) bool
	computes = func(e *sql.Expr, isSafe bool) bool {
		if e.Kind == sql.KindColumn {
			return !isSafe && strings.EqualFold(e.Name, column)
		}
		// A test's outcome is all that the calls around it see.
		isTest := widened && slices.Contains(Comparisons, e.Name) || sql.IsNullTest(e.Name)
		isSafe = isTest || isSafe && widened && slices.Contains(arithmetic, e.Name)
		return slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return computes(arg, isSafe) })
	}
	return slices.ContainsFunc(logical.Nodes(tree), func(n logical.Node) bool {
		switch n := n.(type) {
		case *logical.Filter:
			return computes(logical.Trace(n.Input, n.Condition), true)
		case *logical.Project:
			return slices.ContainsFunc(n.Items, func(item logical.Item) bool { return computes(logical.Trace(n.Input, item.Expr), true) })
		case *logical.Join:
			return !widened && slices.ContainsFunc(slices.Concat(n.Left.Columns(), n.Right.Columns()), func(c logical.Column) bool {
				return slices.Contains(n.Uses(), c.ID) && strings.EqualFold(c.Name, column)
			})
		case *logical.Aggregate:
			return slices.ContainsFunc(n.Calls, func(call logical.Call) bool {
				return call.Function != "count" && slices.ContainsFunc(call.Args, func(arg logical.ColumnID) bool {
					return computes(logical.Trace(n.Input, logical.Column{ID: arg}.Ref()), widened)
				})
			})
		}
		return false
	})
}
