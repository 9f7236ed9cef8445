package logical

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// This file takes text through the calls that carry it. The twin of lag(a) is lag(a's twin),
// and that of coalesce(a, 0) is coalesce(a's twin, 0::text). Where there is none, the load stops.

// textTwins returns the twins that have a column as it is written, if its own values may differ from that.
func (b *binder) textTwins(id ColumnID, own arrow.DataType) []Column {
	return slices.DeleteFunc(slices.Clone(b.twins[id]), func(other Column) bool {
		t, _ := twin.Parse(other.Name)
		return !t.Kind.IsVerbatim() || prefersOwn(t.Kind, own, false) || own.ID() == arrow.NULL || arrow.TypeEqual(own, other.Type)
	})
}

// carriedTwins returns one of the twins that an expression carries for each column of the table.
func (b *binder) carriedTwins(e *sql.Expr, in Layout) (found []Column) {
	for _, leaf := range carriedLeaves(e) {
		if _, ok := in.positions[ColumnID(leaf.Index)]; !ok || leaf.Kind != sql.KindColumn {
			continue
		}
		for _, other := range b.textTwins(ColumnID(leaf.Index), in.typeOf(ColumnID(leaf.Index))) {
			t, _ := twin.Parse(other.Name)
			if _, _, isKnown := findTwin(found, t.Into); !isKnown {
				found = append(found, other)
			}
		}
	}
	return found
}

// twinOf rewrites an expression to carry the twins for a column of the table. It returns nil if
// it carries none, or cannot carry them all.
func (b *binder) twinOf(e *sql.Expr, into string, in Layout) *sql.Expr {
	_, column, ok := findTwin(b.carriedTwins(e, in), into)
	if _, isThere := in.positions[column.ID]; !ok || !isThere {
		return nil
	} else if e.Kind == sql.KindColumn {
		return columnAt(e, e.Name, int(column.ID))
	}
	next := e.WithArgs(slices.Clone(e.Args))
	for _, i := range carried(e) {
		if _, _, hasTwin := findTwin(b.carriedTwins(e.Args[i], in), into); !hasTwin {
			next.Args[i] = sql.Cast(e.Args[i], column.Type)
		} else if next.Args[i] = b.twinOf(e.Args[i], into, in); next.Args[i] == nil {
			return nil
		}
	}
	switch {
	case e.Name == "nullif": // as here, the inferred values are compared and the text is taken
		return sql.Call("case", sql.Call("is null", e), sql.Lit(nil), next.Args[0])
	case isWindow(e) && (e.Window.Function == "min" || e.Window.Function == "max"):
		over := *e.Window
		over.Function, over.Args = "arg_"+over.Function, over.Args+1
		next.Window, next.Args = &over, slices.Insert(next.Args, 1, e.Args[0])
	case e.Name == "greatest", e.Name == "least", isWindow(e) && slices.Contains(choosers, names.BuiltIn(e.Window.Function)):
		return nil
	}
	return next
}

// liftTwins gives the column of a window function the twins that the call carries.
func (w *windowing) liftTwins(call *sql.Expr, own Column) error {
	for _, other := range w.carriedTwins(call, w.inputs.layout) {
		t, _ := twin.Parse(other.Name)
		if e := w.twinOf(call, t.Into, w.inputs.layout); e != nil {
			lifted, err := w.lift(e)
			if err != nil {
				return err
			}
			w.twins[own.ID] = append(w.twins[own.ID], Column{ColumnID(lifted.Index), other.Field})
		}
	}
	return nil
}

// computeTwins gives a subquery's item the twins that it carries.
func (p *projection) computeTwins(item Item) {
	for _, other := range p.carriedTwins(item.Expr, p.layout) {
		t, _ := twin.Parse(other.Name)
		if e := p.twinOf(item.Expr, t.Into, p.layout); e != nil {
			p.twins[item.ID] = append(p.twins[item.ID], p.put(other.Name, e, other.Type))
		}
	}
}

// refuseRewriting stops a load in which an inferred value would reach a column of text, as 1.1 for 1.10.
func (b *binder) refuseRewriting(tree Node) error {
	if len(b.twins) == 0 && len(b.renamed) == 0 {
		return nil
	}
	from := carriers(tree)
	for _, output := range tree.Columns() {
		seen := map[ColumnID]bool{}
		for ids := []ColumnID{output.ID}; len(ids) > 0 && !arrow.IsNested(output.Type.ID()); ids = ids[1:] {
			if seen[ids[0]] {
				continue
			}
			seen[ids[0]], ids = true, append(ids, from[ids[0]]...)
			if o := b.origins[ids[0]]; o != nil && b.isRewritten(ids[0], o, output.Name) {
				name := o.scan.Table.Schema().Field(o.position).Name
				return o.scan.Source.At.Errorf("column %q would not reach the table's column %q as it is written; declare it, "+
					"as with --columns '%s text'", name, output.Name, strings.ReplaceAll(sql.Col(name).String(), "'", `'\''`))
			}
		}
	}
	return nil
}

// isRewritten reports whether an output needs a file's column as it is written. Twins are asked for
// by name before any file is opened, so a column that is renamed by its place may have none.
func (b *binder) isRewritten(id ColumnID, o *origin, output string) bool {
	own := o.scan.Table.Schema().Field(o.position).Type
	_, _, hasTwin := findTwin(b.textTwins(id, own), output)
	isLost := b.renamed[id] && own.ID() != arrow.STRING && own.ID() != arrow.NULL && o.scan.Table.Format().GuessesTypes
	losesNothing := own.ID() == arrow.INT64 || own.ID() == arrow.DATE32 // unlike 1.10, which may be a code
	return !losesNothing && (hasTwin || isLost && b.FillsText != nil && b.FillsText(output))
}
