package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
)

// reads lists the table's columns that a tree uses.
func reads(tree logical.Node) (fields []arrow.Field) {
	scan, _ := logical.Find[*logical.Scan](tree)
	used := make(map[logical.ColumnID]bool)
	for _, n := range logical.Nodes(tree) {
		uses := n.Uses()
		if project, ok := n.(*logical.Project); ok && n != tree { // passing a column on is no use of it
			computed := *project
			computed.Items = slices.DeleteFunc(slices.Clone(project.Items), func(item logical.Item) bool {
				return item.Expr.Kind == sql.KindColumn && item.Expr.Index == int(item.ID)
			})
			uses = computed.Uses()
		}
		for _, id := range uses {
			used[id] = true
		}
	}
	for _, column := range scan.All {
		if used[column.ID] {
			fields = append(fields, column.Field)
		}
	}
	return fields
}

// checkTypes reports whether the new files' types call for reading all files anew. That
// gives every group again, which only adds up with earlier output if the groups stay.
func (st *State) checkTypes(q *query.Query) (anew bool, _ error) {
	var trial Run
	if _, err := q.Build(st.merging(&trial, store.Changed)); err != nil {
		return false, err
	}
	suits, changes := st.folder.Check(trial.update, reads(q.Tree))
	st.retyped = !suits
	if suits {
		return false, nil
	}
	cause, keepsGroups := "the form of an aggregate has changed", st.varies()
	for _, c := range changes {
		cause = fmt.Sprintf("the new files turn column %q from %s into %s", c.Column, c.From, c.To)
		if c.From == "" {
			cause = fmt.Sprintf("the new files have a column %q that changes what the query means", c.Column)
		}
		keepsGroups = keepsGroups && (st.groups == nil || len(st.groups.Keys) == 0 || !decidesGroups(st.groups, c))
		if !keepsGroups {
			break
		}
	}
	if q.Table.Span().Expires {
		return false, wording.Errorf("%w: %s, and the earlier records may be gone; start a new state with its type in --columns",
			store.ErrMismatch, cause)
	} else if st.rewritten != "" {
		keepsGroups = false // those that have vanished could not be told
	}
	if !keepsGroups && !st.EmitAll && st.folder.HasGroups() {
		return false, wording.Errorf("%w: %s, so the groups may differ from those given so far; "+
			"take those files out, or run once with --emit all to compute all groups anew", store.ErrMismatch, cause)
	}
	st.notify(cause + ", so all files are read anew")
	return true, nil
}

// decidesGroups reports whether a change may bear on which groups there are: whether the
// column is in a key or a filter, other than in a comparison while it keeps its values.
func decidesGroups(groups *logical.Aggregate, c store.Change) bool {
	wasExact := strings.Contains(c.From, "int") || strings.HasPrefix(c.From, "decimal")
	keepsValues := wasExact && (arrow.IsInteger(c.To.ID()) || c.To.ID() == arrow.DECIMAL128 || c.To.ID() == arrow.FLOAT64)
	var decides func(e *sql.Expr) bool
	decides = func(e *sql.Expr) bool {
		if e.Kind != sql.KindCall {
			return e.Kind == sql.KindColumn && store.Within(c.Column, e.Name)
		}
		compares := keepsValues && slices.Contains(query.Comparisons, e.Name)
		return slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return (!compares || arg.Kind == sql.KindCall) && decides(arg) })
	}
	var exprs []*sql.Expr
	for _, key := range groups.Columns()[:len(groups.Keys)] {
		exprs = append(exprs, logical.Trace(groups.Input, key.Ref()))
	}
	for _, n := range logical.Nodes(groups.Input) {
		if filter, ok := n.(*logical.Filter); ok {
			exprs = append(exprs, logical.Trace(filter.Input, filter.Condition))
		} else if unnest, ok := n.(*logical.Unnest); ok { // which drops the rows without items
			for _, item := range unnest.Made {
				exprs = append(exprs, logical.Trace(unnest, item.Ref()))
			}
		}
	}
	_, joins := logical.Find[*logical.Join](groups)
	return c.From == "" || joins || slices.ContainsFunc(exprs, decides)
}
