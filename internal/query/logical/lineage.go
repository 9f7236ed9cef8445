package logical

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
)

// This file follows names through a statement's syntax, for what has to be known before any file is opened.

// withTables makes a column of each table.column in an expression of a block. e may be nil.
func withTables(e *sql.Expr, from sql.Table) *sql.Expr {
	if e == nil {
		return nil
	} else if table, name, ok := e.Qualified(); ok && hasTable(from, table) {
		column := columnAt(e, name, -1)
		column.Table = table
		return column
	}
	e, _ = mapChildren(e, func(child *sql.Expr) (*sql.Expr, error) { return withTables(child, from), nil })
	return e
}

func hasTable(from sql.Table, name string) bool {
	switch t := from.(type) {
	case *sql.Aliased:
		return !t.FromPath && strings.EqualFold(t.Name, name)
	case *sql.Join:
		return hasTable(t.Left, name) || hasTable(t.Right, name)
	default:
		return false
	}
}

// PartitionFilters returns, for some of a statement's sources, a condition without which a row
// of it cannot count. A column that is given by position in that is not known to be the source's.
func PartitionFilters(s *sql.Query) map[*sql.Source]*sql.Expr {
	filters := make(partitionFilters)
	for _, block := range s.Blocks {
		if block.Where != nil {
			filters.push(withTables(block.Where, block.From), block.From)
		}
	}
	return filters
}

type partitionFilters map[*sql.Source]*sql.Expr

func (f partitionFilters) push(condition *sql.Expr, into sql.Table) {
	switch t := into.(type) {
	case *sql.Source:
		condition = keepColumns(condition, func(column *sql.Expr) bool { return column.Table == "" })
		if earlier := f[t]; earlier != nil {
			condition = sql.Call("and", earlier, condition)
		}
		f[t] = condition
	case *sql.Aliased:
		if _, isJoin := t.Table.(*sql.Join); !isJoin && t.Columns == nil {
			f.push(MapColumns(condition, func(column *sql.Expr) *sql.Expr {
				if !t.FromPath && strings.EqualFold(column.Table, t.Name) {
					return sql.Col(column.Name)
				}
				return column
			}), t.Table)
		}
	case *sql.Join: // only into a side whose rows are never made up for by NULLs, or by an earlier row
		isOwn := func(column *sql.Expr) bool { // and not the other side's, by USING
			return column.Table != "" || !t.Natural && !slices.ContainsFunc(t.Using, func(e *sql.Expr) bool { return strings.EqualFold(e.Name, column.Name) })
		}
		if t.Kind != "RIGHT" && t.Kind != "FULL" {
			f.push(condition, t.Left)
		}
		if t.Kind == "RIGHT" {
			f.push(condition, t.Right)
		} else if t.Kind == "INNER" && !t.AsOf {
			f.push(keepColumns(condition, isOwn), t.Right)
		}
	case *sql.Subquery:
		if (t.With == nil || t.With.Uses == 1 && t.With.Columns == nil) && takesRowsAlone(t.Query) {
			f.push(MapColumns(condition, func(column *sql.Expr) *sql.Expr { return columnBehind(t.Query, column) }), t.Query.From)
		}
	}
}

var unknownColumn = sql.ColAt(0)

func keepColumns(e *sql.Expr, keeps func(*sql.Expr) bool) *sql.Expr {
	return MapColumns(e, func(column *sql.Expr) *sql.Expr {
		if keeps(column) {
			return column
		}
		return unknownColumn
	})
}

// takesRowsAlone reports whether what a block makes of a row does not depend on any other.
func takesRowsAlone(s *sql.Query) bool {
	isScalar := func(e *sql.Expr) bool {
		return e.Kind != sql.KindCall || e.Window == nil && (sql.IsSyntax(e.Name) || e.CallsOwn() || slices.Contains(expr.Functions(), e.Name))
	}
	picks := s.Limit != nil || s.Offset != nil || s.Qualify != nil || s.DistinctOn != nil
	return !groups(s) && !picks && !slices.ContainsFunc(s.Items, func(item sql.Item) bool {
		return find(item.Expr, func(e *sql.Expr) bool { return !isScalar(e) }) != nil
	})
}

// columnBehind returns the column of a block's FROM that one of its own is sure to be, if it has that at all.
func columnBehind(s *sql.Query, column *sql.Expr) *sql.Expr {
	var found []*sql.Expr
	isIt := func(name string) bool { return strings.EqualFold(name, column.Name) }
	for _, item := range s.Items {
		switch e := withTables(item.Expr, s.From); {
		case e == nil && item.Table != nil:
			found = append(found, &sql.Expr{Kind: sql.KindColumn, Name: column.Name, Table: item.Table.Name, Index: -1})
		case e == nil && len(sql.Leaves(s.From)) > 1: // of which several may have the name
			return unknownColumn
		case e == nil:
			found = append(found, column)
		case isUnnest(e) && found == nil: // a field of a struct may take the name first
			return unknownColumn
		case isIt(nameOfItem(e, item.Alias)):
			found = append(found, e)
		}
		if slices.ContainsFunc(item.Exclude, func(e *sql.Expr) bool { return isIt(e.String()) }) {
			return unknownColumn
		}
	}
	if len(found) != 1 || found[0].Kind != sql.KindColumn || column.Table != "" || column.Index >= 0 {
		return unknownColumn
	}
	return found[0]
}

func nameOfItem(e *sql.Expr, alias string) string {
	if alias != "" {
		return alias
	}
	return e.String()
}

// A descent follows a column to a source, as long as it may be passed on unchanged.
type descent struct {
	source  *sql.Source
	tried   map[namedIn]bool // since a WITH may be reached in very many ways
	carried map[string]bool  // the source's columns that calls on the way carry
}

type namedIn struct {
	query *sql.Query
	name  string
}

// names returns those that a column of a FROM has on the way, the source's last, or else nil.
func (d descent) names(from sql.Table, column *sql.Expr) []string {
	var below []string
	switch t := from.(type) {
	case *sql.Source:
		if t == d.source {
			return []string{column.Name}
		}
	case *sql.Aliased:
		if column.Table == "" || strings.EqualFold(column.Table, t.Name) {
			below = d.names(t.Table, beforeRenaming(t.Table, t.Columns, column.Name))
		}
	case *sql.Join:
		below = d.names(t.Left, column)
		if below == nil {
			below = d.names(t.Right, column)
		}
	case *sql.Subquery:
		if t.With != nil && t.With.Columns != nil {
			column = beforeRenaming(&sql.Subquery{Query: t.Query}, t.With.Columns, column.Name)
		}
		if step := (namedIn{t.Query, column.Name}); !d.tried[step] {
			d.tried[step] = true
			below = d.names(t.Query.From, d.selected(t.Query, column.Name))
		}
	case *sql.SetOperation:
		at := positionIn(t.Operands[0], column.Name)
		for _, operand := range t.Operands {
			own := column
			if !t.ByName && at >= 0 && at < len(operand.Items) && operand.Items[at].Expr != nil {
				own = sql.Col(nameOfItem(operand.Items[at].Expr, operand.Items[at].Alias))
			}
			if below == nil {
				below = d.names(&sql.Subquery{Query: operand}, own)
			}
		}
	}
	if below == nil || below[len(below)-1] == "" {
		return nil
	}
	return append([]string{column.Name}, below...)
}

func positionIn(s *sql.Query, name string) int {
	return slices.IndexFunc(s.Items, func(item sql.Item) bool {
		return item.Expr != nil && strings.EqualFold(nameOfItem(item.Expr, item.Alias), name)
	})
}

// selected returns the column that a block may give under a name. That has no name if it is computed.
func (d descent) selected(s *sql.Query, name string) *sql.Expr {
	at := positionIn(s, name)
	if at < 0 {
		return sql.Col(name)
	}
	e := withTables(s.Items[at].Expr, s.From)
	column := cmp.Or(passedOn(e), argumentOf(e, "min", "max"))
	if column == nil {
		d.carry(s, e)
	}
	return cmp.Or(column, sql.Col(""))
}

// beforeRenaming undoes a list of column names, where the subquery's own can be told.
func beforeRenaming(t sql.Table, names []string, name string) *sql.Expr {
	at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if sub, ok := t.(*sql.Subquery); ok && at >= 0 && at < len(sub.Query.Items) && sub.Query.Items[at].Expr != nil {
		name = nameOfItem(sub.Query.Items[at].Expr, sub.Query.Items[at].Alias)
	}
	return sql.Col(name)
}

// core returns the block that a statement's last "SELECT * FROM final" only hands on, or else the statement.
func core(s *sql.Query) *sql.Query {
	from := s.From
	if aliased, ok := from.(*sql.Aliased); ok && aliased.Columns == nil {
		from = aliased.Table
	}
	sub, ok := from.(*sql.Subquery)
	if !ok || sub.With != nil && (sub.With.Uses > 1 || sub.With.Columns != nil) || !takesRowsAlone(s) || s.Where != nil || s.OrderBy != nil ||
		len(s.Items) > 1 || !reflect.ValueOf(s.Items[0]).IsZero() {
		return s
	}
	return core(sub.Query)
}
