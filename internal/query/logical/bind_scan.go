package logical

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/sql"
)

// An origin is the place of a column in a table.
type origin struct {
	scan     *Scan // with all the fields of structs that have been made columns so far
	position int
}

const fileColumn = "filename"

// pathColumn returns the name of the column with each row's path, or "" if a source needs none. A
// star has it only if an option asks for it.
func pathColumn(source *sql.Source, own []arrow.Field) (name string, isAsked bool, _ error) {
	name = fileColumn
	for _, o := range source.Options {
		if o.Name != fileColumn {
			continue
		} else if truth, ok := o.Truth(); ok {
			isAsked = truth
		} else if text, ok := o.Values[0].Value.([]byte); ok && len(text) > 0 {
			name, isAsked = string(text), true
		} else {
			return "", false, o.At.Errorf("filename takes true, false or a name for the column")
		}
	}
	if !slices.ContainsFunc(own, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) }) {
		return name, isAsked, nil
	} else if isAsked {
		return "", false, source.At.Errorf("the files have a column %q; give that of the paths another name, as in filename = 'path'", name)
	}
	return "", false, nil
}

func (b *binder) scan(source *sql.Source, parent *scope) (r relation, err error) {
	s := &Scan{Source: source, Main: b.main, Table: b.tables[source]}
	listed := listedColumns(source)
	s.Pushdown.Star = b.stars[source] && listed == nil
	paths, isAsked := "", false
	if source.MayUse(fileColumn) {
		if paths, isAsked, err = pathColumn(source, s.Table.Schema().Fields()); err != nil {
			return r, err
		}
	}
	if paths != "" {
		s.Table = private.Of(s.Table).WithPaths(s.Table, paths)
	}
	latest := new(Scan)
	for position, field := range s.Table.Schema().Fields() {
		s.All = append(s.All, Column{b.nextID, field})
		b.origins[b.nextID] = &origin{latest, position}
		b.nextID++
	}
	s.Output = s.All
	*latest = *s
	columns := b.noteTwins(s.All)
	r = relation{s, newScope(columns, parent), plain(oneSource)}
	if last := len(columns) - 1; isAsked {
		r.meaning = plain(form("table paths", strconv.QuoteToASCII(paths)))
	} else if paths != "" {
		r.scope = newScope(columns[:last], parent)
		r.tables[0].hidden = columns[last:]
	}
	if listed != nil {
		if isAsked {
			listed = append(listed, paths)
		}
		hidden := r.tables[0].hidden
		r.scope, r.meaning = newScope(inOrderOf(listed, columns), parent), plain(form("table listed", fmt.Sprintf("%+q", listed)))
		r.tables[0].hidden = hidden
	}
	return r, nil
}

// listedColumns returns the only columns that read_json is to give, or nil for all.
func listedColumns(source *sql.Source) (names []string) {
	for _, o := range source.Options {
		if source.Format == "json" && o.Name == "columns" {
			names = append(names, o.Keys...)
		}
	}
	return names
}

// inOrderOf returns the columns of some names, in that order.
func inOrderOf(names []string, columns []Column) (found []Column) {
	for _, name := range names {
		at := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
		if at < 0 {
			at = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
		}
		if at >= 0 {
			found = append(found, columns[at])
		}
	}
	return found
}

// read readies the tables below a block for its expressions. Each field of a struct that
// those read becomes a column, as far as the files allow.
func (b *binder) read(from Node, q *block) (Node, error) {
	lift := func(e *sql.Expr) *sql.Expr { return b.liftFields(&from, e) }
	q.rewrite(lift)
	if q.where != nil {
		q.where = lift(q.where)
	}
	return from, b.checkConflicts(slices.Concat(
		[]*sql.Expr{q.where}, q.keys, slices.DeleteFunc(slices.Clone(q.items), q.onlyPasses), []*sql.Expr{q.having})...)
}

// checkConflicts comes before expressions are typed, since a conflict between files may be why types do not fit.
func (b *binder) checkConflicts(exprs ...*sql.Expr) error {
	for _, e := range exprs {
		for _, id := range ColumnsOf(e) {
			if o := b.origins[id]; o != nil {
				if err := o.scan.Table.Check(o.position); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// liftFields replaces each a.b.c by a column of its own, which it has a tree give.
func (b *binder) liftFields(tree *Node, e *sql.Expr) *sql.Expr {
	e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return b.liftFields(tree, child), nil })
	_, name, ok := e.Qualified()
	if !ok {
		return e
	}
	parent := ColumnID(e.Args[0].Index)
	o := b.origins[parent]
	if o == nil {
		return e
	}
	view, position, ok := o.scan.Table.Member(o.position, name)
	if !ok {
		return e
	}
	if s := o.scan; position == len(s.All) {
		s.Table, s.All = view, append(slices.Clip(s.All), Column{b.nextID, view.Schema().Field(position)})
		b.origins[b.nextID] = &origin{s, position}
		b.nextID++
	}
	field := o.scan.All[position]
	exposed := expose(*tree, o.scan, parent, field)
	if Position(exposed.Columns(), field.ID) < 0 {
		return e
	}
	*tree = exposed
	return columnAt(e, field.Name, int(field.ID))
}

// expose has a field go from its scan wherever its struct goes.
func expose(tree Node, latest *Scan, parent ColumnID, field Column) Node {
	return Transform(tree, func(n Node) Node {
		switch n := n.(type) {
		case *Scan:
			if Position(n.All, parent) >= 0 {
				next := *n
				next.Table, next.All, next.Output = latest.Table, latest.All, latest.All
				return &next
			}
		case *Project:
			if own := n.Columns(); Position(own, parent) >= 0 && Position(own, field.ID) < 0 && Position(n.Input.Columns(), field.ID) >= 0 {
				return &Project{Input: n.Input, Items: append(slices.Clip(n.Items), Keep(field)...)}
			}
		}
		return n
	})
}
