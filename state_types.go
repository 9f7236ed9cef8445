package sluice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/sql"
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
