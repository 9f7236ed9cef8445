package sql

import (
	"slices"
	"strings"
)

// Table is what stands after FROM: a [*Source], [*Subquery], [*SetOperation], [*Values],
// [*Series], [*Unnest], [*Join] or [*Aliased]. The At of one is its place in the text, for errors.
type Table interface{ isTable() }

// Source is a table of files.
type Source struct {
	At *Expr
	// Name is set if it may be a named source, and Paths if it may be those. In double quotes it is either.
	Name  string
	Paths []string
	// Format is "csv" for read_csv, "json" for read_json, "parquet" for read_parquet, and else "".
	Format  string
	Options []Option
	Version *int64 // of AT (VERSION => n), or nil
}

// Option is a named argument: name = value, name = [values] or name = {key: value}.
type Option struct {
	At     *Expr
	Name   string // in lower case
	Keys   []string
	Values []*Expr
}

// Truth reads an option as true or false, which may be written 1 or 0, or in quotes.
func (o Option) Truth() (truth, ok bool) {
	switch value := o.Values[0].Value.(type) {
	case bool:
		truth, ok = value, true
	case int64:
		truth, ok = value == 1, value == 0 || value == 1
	case []byte:
		truth, ok = strings.EqualFold(string(value), "true"), strings.EqualFold(string(value), "true") || strings.EqualFold(string(value), "false")
	}
	return truth, ok && len(o.Values) == 1
}

// MayUse reports whether the statement that reads the source has a word anywhere, in any case.
func (s *Source) MayUse(word string) bool { return strings.Contains(strings.ToLower(s.At.text), word) }

// Subquery is a query in parentheses, or the name of one.
type Subquery struct {
	Query *Query
	With  *With // that named it; or nil
}

// With is a query that WITH has named: a common table expression.
type With struct {
	Name    string
	Columns []string
	Query   *Query
	Uses    int // in the blocks that the statement reaches

	blocks []*Query
}

// SetOperation is a UNION of any number of queries, or an EXCEPT or INTERSECT of two.
type SetOperation struct {
	At          *Expr
	Operator    string // in upper case
	All, ByName bool
	Operands    []*Query
}

// Values is a list of rows.
type Values struct {
	At   *Expr
	Rows [][]*Expr
}

// Series is a call of range or generate_series.
type Series struct{ Call *Expr }

// Unnest is a call of unnest. It always lies in an [Aliased].
type Unnest struct {
	Call       *Expr
	Ordinality bool
}

// Join is two tables. A comma or CROSS JOIN is an INNER one without a condition.
type Join struct {
	At            *Expr
	Kind          string // INNER, LEFT, RIGHT, FULL, SEMI or ANTI
	Natural, AsOf bool
	Left, Right   Table
	On            *Expr
	Using         []*Expr // columns
}

// Aliased gives a table a name, and perhaps others to its first columns.
type Aliased struct {
	At      *Expr
	Table   Table
	Name    string
	Columns []string
	// FromPath means that the name is only that of the file. A column of that name then comes first.
	FromPath bool
}

func (*Source) isTable()       {}
func (*Subquery) isTable()     {}
func (*SetOperation) isTable() {}
func (*Values) isTable()       {}
func (*Series) isTable()       {}
func (*Unnest) isTable()       {}
func (*Join) isTable()         {}
func (*Aliased) isTable()      {}

// Leaves lists the tables that a FROM joins, without their aliases.
func Leaves(t Table) []Table {
	switch t := t.(type) {
	case nil:
		return nil
	case *Aliased:
		return Leaves(t.Table)
	case *Join:
		return append(Leaves(t.Left), Leaves(t.Right)...)
	default:
		return []Table{t}
	}
}

// Sources lists all that a statement reads. The first is the first in its FROM, if that is one.
func (q *Query) Sources() (sources []*Source) {
	for _, block := range q.Blocks {
		for _, table := range Leaves(block.From) {
			if source, ok := table.(*Source); ok {
				sources = append(sources, source)
			}
		}
	}
	if at := slices.Index(sources, firstSource(q.From)); at > 0 {
		return slices.Concat(sources[at:at+1], sources[:at], sources[at+1:])
	}
	return sources
}

func firstSource(t Table) *Source {
	switch t := t.(type) {
	case *Source:
		return t
	case *Aliased:
		return firstSource(t.Table)
	case *Join:
		return firstSource(t.Left)
	case *Subquery:
		return firstSource(t.Query.From)
	case *SetOperation:
		return firstSource(t.Operands[0].From)
	default:
		return nil
	}
}
