package logical

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// table binds what stands after FROM, which may be nothing.
func (b *binder) table(t sql.Table, parent *scope) (relation, error) {
	switch t := t.(type) {
	case *sql.Source:
		return b.scan(t, parent)
	case *sql.Aliased:
		if call, _ := unnestOf(t); call != nil {
			nothing, _ := b.table(nil, parent)
			nothing.tables = nil
			return b.unnestTable(nothing, call, t, false)
		}
		return b.aliased(t, parent)
	case *sql.Subquery:
		if t.With != nil {
			return b.named(t.With, parent)
		}
		return b.derived(t.Query, nil, parent)
	case *sql.Join:
		return b.join(t, parent)
	case *sql.SetOperation:
		return b.setOperation(t, parent)
	case *sql.Values:
		return b.values(t, parent)
	case *sql.Series:
		return b.series(t.Call, parent)
	default:
		return relation{&Values{Rows: &vector.Batch{Len: 1}}, newScope(nil, parent), plain("(nothing)")}, nil
	}
}

// derived binds a subquery in FROM, and gives its first columns some names.
func (b *binder) derived(s *sql.Query, names []string, parent *scope) (relation, error) {
	r, err := b.subquery(s, parent)
	if err != nil {
		return r, err
	}
	r.meaning = compose("query", r.meaning)
	return b.rename(r, names[:min(len(names), len(r.columns))]), nil
}

func (b *binder) aliased(t *sql.Aliased, parent *scope) (relation, error) {
	r, err := b.table(t.Table, parent)
	if err != nil {
		return r, err
	} else if len(t.Columns) > len(r.columns) {
		return r, t.At.Errorf("the table %q has %d columns, but %d names are given", t.Name, len(r.columns), len(t.Columns))
	}
	if t.Columns != nil || len(r.tables) > 1 {
		r = b.rename(r, t.Columns)
	}
	r.scope = &scope{parent: parent, columns: r.columns, tables: []namedTable{{t.Name, r.columns, r.tables[0].hidden, t.FromPath}}}
	return r, nil
}

// rename makes one table of a relation, whose first columns get some names. A name that comes
// twice gets a number: a, a_1.
func (b *binder) rename(r relation, names []string) relation {
	columns, taken := slices.Clone(r.columns), make(map[string]bool)
	changed := make(map[ColumnID]string)
	for i, column := range columns {
		wanted := column.Name
		if i < len(names) {
			wanted = names[i]
		}
		name := wanted
		for n := 1; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", wanted, n)
		}
		taken[name], columns[i].Name = true, name
		if name != column.Name {
			changed[column.ID], b.renamed[column.ID] = name, true
		}
	}
	if len(changed) > 0 {
		items := Keep(r.node.Columns()...)
		for i, item := range items {
			if name, ok := changed[item.ID]; ok {
				items[i].Name = name
			}
		}
		r.node = &Project{Input: r.node, Items: items}
	}
	if len(names) > 0 || len(r.tables) > 1 {
		r.meaning = compose("names", r.meaning, plain(form("as", quoteAll(names)...)))
	}
	return relation{r.node, newScope(columns, r.parent), r.meaning}
}

func quoteAll(names []string) (quoted []string) {
	for _, name := range names {
		quoted = append(quoted, strconv.QuoteToASCII(name))
	}
	return quoted
}
