package logical

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
)

// A scope has the columns that the names of a block can mean.
//
//	FROM events e JOIN users u USING (id)
//
//	tables:  e: id, kind    u: id, plan
//	columns: e's id, kind, plan
type scope struct {
	parent *scope // of the block around this one; or nil
	// columns are those of a star, and those that a name finds without its table's.
	columns []Column
	tables  []namedTable
	// isLateral marks the left of a join as its right sees it: as columns that it may not use.
	isLateral bool
}

type namedTable struct {
	name     string // or ""
	columns  []Column
	hidden   []Column // which no star has, and a name finds only if it has nothing else
	fromPath bool     // as for a [sql.Aliased]
}

// newScope is that of one table without a name.
func newScope(columns []Column, parent *scope) *scope {
	return &scope{parent: parent, columns: columns, tables: []namedTable{{columns: columns}}}
}

// tableNamed returns a table's number, or -1.
func (s *scope) tableNamed(name string) int {
	return slices.IndexFunc(s.tables, func(t namedTable) bool { return t.name != "" && strings.EqualFold(t.name, name) })
}

// tableOf returns the number of the table that has a column, or -1.
func (s *scope) tableOf(id ColumnID) int {
	return slices.IndexFunc(s.tables, func(t namedTable) bool { return Position(t.columns, id) >= 0 || Position(t.hidden, id) >= 0 })
}

func (s *scope) typeOf(id ColumnID) arrow.DataType {
	if table := s.tableOf(id); table >= 0 {
		columns := slices.Concat(s.tables[table].columns, s.tables[table].hidden)
		return columns[Position(columns, id)].Type
	}
	return s.parent.typeOf(id)
}

// named returns the columns that have a name, in any case.
func named(columns []Column, name string) (matches []Column) {
	for _, column := range columns {
		if strings.EqualFold(column.Name, name) {
			matches = append(matches, column)
		}
	}
	return matches
}

// qualify makes a column of table.column, unless that is the field of a struct.
func (s *scope) qualify(e *sql.Expr) *sql.Expr {
	table, name, ok := e.Qualified()
	for in := s; ok && in != nil; in = in.parent {
		at, isColumn := in.tableNamed(table), named(in.columns, table) != nil
		if at >= 0 && (!isColumn || !in.tables[at].fromPath && named(in.tables[at].columns, name) != nil) {
			column := columnAt(e, name, -1)
			column.Table = table
			return column
		}
		ok = !isColumn
	}
	return e
}

// find returns the column that e names, and the scope that has it: s, or one further out.
func (s *scope) find(e *sql.Expr) (Column, *scope, error) {
	for in := s; in != nil; in = in.parent {
		matches := named(in.candidates(e), e.Name)
		if matches == nil {
			matches = named(in.hiddenIn(e.Table), e.Name)
		}
		if matches == nil {
			continue
		} else if in.isLateral {
			return Column{}, nil, e.Errorf("lateral joins are not supported: a subquery in FROM cannot use %q of the table before it", e.Name)
		}
		column, err := in.choose(e, matches)
		return column, in, err
	}
	known := s.candidates(e)
	for in := s.parent; known == nil && in != nil; in = in.parent {
		known = in.candidates(e)
	}
	_, err := e.Resolve(NewLayout(known, nil).Schema)
	return Column{}, nil, err
}

func (s *scope) candidates(e *sql.Expr) (columns []Column) {
	if e.Table == "" {
		return s.columns
	}
	for _, t := range s.tables {
		if strings.EqualFold(t.name, e.Table) {
			columns = append(columns, t.columns...)
		}
	}
	return columns
}

// hiddenIn lists the hidden columns of a table, or of all for "".
func (s *scope) hiddenIn(table string) (columns []Column) {
	for _, t := range s.tables {
		if table == "" || strings.EqualFold(t.name, table) {
			columns = append(columns, t.hidden...)
		}
	}
	return columns
}

// choose picks among the columns of one name. Only within a table does their case tell them apart.
func (s *scope) choose(e *sql.Expr, matches []Column) (Column, error) {
	if len(matches) == 1 {
		return matches[0], nil
	}
	if a, b := s.tableOf(matches[0].ID), s.tableOf(matches[len(matches)-1].ID); a != b {
		if first, last := s.tables[a].name, s.tables[b].name; first != "" && last != "" && !strings.EqualFold(first, last) {
			return Column{}, e.Errorf("the column %q is ambiguous: write %s.%s or %s.%[3]s", e.Name, lex.Quote(first), lex.Quote(e.Name), lex.Quote(last))
		}
		return Column{}, e.Errorf("the column %q is ambiguous: two tables have it; give each its own name with AS, and write that first", e.Name)
	}
	at, err := e.Resolve(NewLayout(matches, nil).Schema)
	return matches[at], err
}

// star returns the columns that a star stands for, and those that it leaves out.
func (s *scope) star(item sql.Item) (columns, excluded []Column, _ error) {
	own := &scope{columns: s.columns, tables: s.tables}
	if item.Table != nil {
		if s.tableNamed(item.Table.Name) < 0 {
			return nil, nil, item.Table.Errorf("%s is not the name of a table in FROM", lex.Shorten(lex.Quote(item.Table.Name)))
		}
		own.columns = s.candidates(&sql.Expr{Table: item.Table.Name})
	}
	for _, e := range item.Exclude {
		e = own.qualify(e)
		matches := named(own.candidates(e), e.Name)
		if len(matches) < 2 || s.tableOf(matches[0].ID) == s.tableOf(matches[len(matches)-1].ID) { // or else it goes from each table
			if e.Kind != sql.KindColumn {
				return nil, nil, e.Errorf("expected the name of a column")
			}
			column, _, err := own.find(e)
			if err != nil {
				return nil, nil, err
			}
			matches = []Column{column}
		}
		excluded = append(excluded, matches...)
	}
	return slices.DeleteFunc(slices.Clone(own.columns), func(c Column) bool { return Position(excluded, c.ID) >= 0 }), excluded, nil
}
