package optimize

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// parseOnce has one projection find the paths that a scan's filter and the select list above it take from
// a column of JSON. Each of those would parse the column for itself.
//
// The rows that are no JSON stay their concern, so that the same ones fail:
//
//	body ->> 'a'    =>    CASE WHEN valid THEN a ELSE body ->> 'a' END
//	                        above: json_valid(body) AS valid, try(body ->> 'a') AS a
func parseOnce(tree logical.Node, _ Options) logical.Node {
	// A scan with a filter decodes its other columns only for the rows that pass, which is worth more if they are many.
	const mostColumns = 4
	if names.BuiltIn("json_valid") == "" {
		return tree
	}
	next := logical.ColumnID(-1)
	return rewriteEach(tree, func(project *logical.Project) logical.Node {
		scan, list := filteredScan(project.Input)
		first := slices.IndexFunc(list, func(c conjunct) bool { return takesPath(c.Expr) })
		if first < 0 || len(scan.Output) > mostColumns || scan.RowNumber != nil || scan.Pushdown.Top != nil {
			return nil
		}
		stay, moved := slices.Clip(list[:first]), []conjunct(nil)
		for _, c := range list[first:] {
			if c.canFail || takesPath(c.Expr) {
				moved = append(moved, c)
			} else {
				stay = append(stay, c)
			}
		}
		if !slices.ContainsFunc(moved[1:], func(c conjunct) bool { return takesPath(c.Expr) }) &&
			!slices.ContainsFunc(project.Items, func(item logical.Item) bool { return takesPath(item.Expr) }) {
			return nil
		} else if next < 0 {
			next = logical.NewID(tree)
		}
		bare := *scan
		bare.Filter, bare.Output = nil, only(scan.All, with(with(nil, logical.IDs(scan.Output)), logical.ColumnsOf(conjoin(list))))
		p := &parsing{Project: logical.Project{Input: pushIntoScan(&bare, stay), Items: logical.Keep(bare.Output...)}, next: &next}
		for i, c := range moved {
			moved[i].Expr = p.share(c.Expr)
		}
		above := mapExprs(project, p.share)
		return above.WithInputs([]logical.Node{filtered(&p.Project, moved)})
	})
}

// filteredScan matches a scan and all its conjuncts, of which a tolerant one leaves some to a filter.
func filteredScan(n logical.Node) (*logical.Scan, []conjunct) {
	if scan, ok := n.(*logical.Scan); ok && !scan.Pushdown.Tolerant {
		return scan, split(scan.Filter, scan.All)
	} else if f, ok := n.(*logical.Filter); ok {
		if scan, ok := f.Input.(*logical.Scan); ok && scan.Filter != nil && same(scan.Filter, conjoin(splitFilter(f))) {
			return scan, splitFilter(f)
		}
	}
	return nil, nil
}

// documentOf returns the column that a call takes some text from by constant paths, or checks; or else nil.
func documentOf(e *sql.Expr) *sql.Expr {
	isStep := func(steps ...string) bool {
		return e.Kind == sql.KindCall && slices.Contains(steps, names.BuiltIn(e.Name)) && len(e.Args) == 2 && e.Args[1].Kind == sql.KindLiteral
	}
	if !isStep("->>", "json_extract_string", "json_extract_path_text") && !isCall(e, "json_valid") {
		return nil
	}
	for e = e.Args[0]; isStep("->", "json_extract", "json_extract_path"); {
		e = e.Args[0]
	}
	if e.Kind != sql.KindColumn {
		return nil
	}
	return e
}

func takesPath(e *sql.Expr) bool {
	return documentOf(e) != nil || slices.ContainsFunc(e.Args, takesPath)
}

// A parsing is the projection that finds the paths.
type parsing struct {
	logical.Project
	next *logical.ColumnID
}

// share has an expression take its paths from the projection.
func (p *parsing) share(e *sql.Expr) *sql.Expr {
	document := documentOf(e)
	switch {
	case document == nil || columnOf(p.Columns(), logical.ColumnID(document.Index)).Type.ID() != arrow.STRING:
		return mapArgs(e, p.share)
	case isCall(e, "json_valid") && e.Args[0] == document:
		return p.column(e)
	case isCall(e, "json_valid"):
		return e
	}
	return sql.Call("case", p.column(sql.Call("json_valid", document)), p.column(sql.Call("try", e)), e)
}

func (p *parsing) column(e *sql.Expr) *sql.Expr {
	at := slices.IndexFunc(p.Items, func(item logical.Item) bool { return same(item.Expr, e) })
	if at < 0 {
		bound, _ := logical.NewLayout(p.Input.Columns(), nil).Bind(e) // as it has before
		column := logical.Column{ID: *p.next, Field: arrow.Field{Name: e.String(), Type: bound.Type(), Nullable: true}}
		at, p.Items = len(p.Items), append(p.Items, logical.Item{Column: column, Expr: e})
		*p.next++
	}
	return p.Items[at].Ref()
}
