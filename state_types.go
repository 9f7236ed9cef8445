package sluice

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// checkTypes reports whether the new files' types call for reading all files anew. That
// gives every group again, which only adds up with earlier output if the groups stay.
func (st *state) checkTypes(query *sql.Select, p *plan.Plan) (anew bool, _ error) {
	suits, changes := st.folder.Check(updateOf(p), p.Reads)
	if suits {
		return false, nil
	}
	cause, keepsGroups := "the form of an aggregate has changed", varies(p)
	for _, c := range changes {
		if cause = fmt.Sprintf("the new files turn column %q from %s into %s", c.Column, c.From, c.To); c.From == "" {
			cause = fmt.Sprintf("the new files have a column %q that changes what the query means", c.Column)
		}
		if keepsGroups = keepsGroups && (len(p.KeyColumns) == 0 || !decidesGroups(query, c)); !keepsGroups {
			break
		}
	}
	if !keepsGroups && !st.emitAll && st.folder.HasGroups() {
		return false, fmt.Errorf("%w: %s, so the groups may differ from those given so far; "+
			"take those files out, or run once with --emit all to compute all groups anew", ErrStateMismatch, cause)
	}
	if notify := st.settings.file.Notify; notify != nil {
		notify(cause + ", so all files are read anew")
	}
	return true, nil
}

// checkDrift refuses new files that would make a query compute otherwise than it did for the earlier
// ones, whose rows are out. Stored groups are left to checkTypes, which can compute them anew.
func checkDrift(ctx context.Context, query *sql.Select, s settings, table *scan.Table, p *plan.Plan) error {
	if s.table.Outline == nil || s.table.Choose == nil || updateOf(p) != nil || len(table.Files()) == 0 {
		return nil
	}
	s.table.Files, s.table.Choose = []scan.Entry{}, nil
	before, err := open(ctx, query.From, s)
	if err != nil {
		return err
	}
	defer before.Close()
	for _, old := range before.Schema().Fields() {
		now, _ := table.Schema().FieldsByName(old.Name)
		from := vector.ValueType(old.Type)
		// Text turns into another type only if it had no values.
		if len(now) == 0 || from.ID() == arrow.STRING || from.ID() == arrow.NULL || arrow.IsNested(from.ID()) {
			continue
		}
		to := vector.ValueType(now[0].Type)
		if !arrow.TypeEqual(from, to) && computesWith(query, old.Name, keepsOrder(from, to)) {
			return fmt.Errorf("%w: the new files turn column %q from %s into %s, so the query would treat it otherwise than "+
				"for the rows so far; take those files out, or start anew with its type in --columns",
				ErrStateMismatch, old.Name, format.TypeName(from), format.TypeName(to))
		}
	}
	return nil
}

// keepsOrder reports whether values of one type compare and add up alike in a wider one.
func keepsOrder(from, to arrow.DataType) bool {
	isExact := func(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || t.ID() == arrow.DECIMAL128 }
	return from.ID() == to.ID() || from.ID() == arrow.DATE32 && to.ID() == arrow.TIMESTAMP ||
		isExact(from) && (isExact(to) || to.ID() == arrow.FLOAT64)
}

// computesWith reports whether a query does more with a column than to pass it on or,
// if it was only widened, than to compare it or do plain arithmetic.
func computesWith(query *sql.Select, column string, widened bool) bool {
	names := []string{column}
	for _, item := range query.Items {
		if item.Expr != nil && item.Expr.Kind == sql.KindColumn && strings.EqualFold(item.Expr.Name, column) {
			names = append(names, item.Alias)
		}
	}
	var computes func(e *sql.Expr, isSafe bool) bool
	computes = func(e *sql.Expr, isSafe bool) bool {
		if e.Kind == sql.KindColumn {
			return !isSafe && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, e.Name) })
		}
		// A test's outcome is all that the calls around it see.
		isTest := widened && slices.Contains(comparisons, e.Name) || e.Name == "is null" || e.Name == "is not null"
		isSafe = isTest || e.Name == "count" || isSafe && widened && slices.Contains(arithmetic, e.Name)
		return slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return computes(arg, isSafe) })
	}
	return query.Where != nil && computes(query.Where, true) ||
		slices.ContainsFunc(query.Items, func(item sql.Item) bool { return item.Expr != nil && computes(item.Expr, true) })
}

var arithmetic = []string{"+", "-", "*", "/", "abs", "round", "coalesce", "sum", "avg", "min", "max"}

var comparisons = []string{"=", "!=", "<", "<=", ">", ">=", "in", "between", "is null", "is not null"}

// decidesGroups reports whether a change may bear on which groups a query has: whether the
// column is used other than in an aggregate or, if it keeps its values, in a comparison.
func decidesGroups(query *sql.Select, c store.Change) bool {
	wasExact := strings.Contains(c.From, "int") || strings.HasPrefix(c.From, "decimal")
	keepsValues := wasExact && (arrow.IsInteger(c.To.ID()) || c.To.ID() == arrow.DECIMAL128 || c.To.ID() == arrow.FLOAT64)
	var decides func(e *sql.Expr) bool
	decides = func(e *sql.Expr) bool {
		if e.Kind != sql.KindCall {
			return e.Kind == sql.KindColumn && store.Within(c.Column, e.Name)
		}
		compares := keepsValues && slices.Contains(comparisons, e.Name)
		return agg.Lookup(e.Name) == nil && slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool {
			return (!compares || arg.Kind == sql.KindCall) && decides(arg)
		})
	}
	return c.From == "" || query.Where != nil && decides(query.Where) || slices.ContainsFunc(query.GroupBy, decides) ||
		slices.ContainsFunc(query.Items, func(item sql.Item) bool { return item.Expr == nil || decides(item.Expr) })
}
