package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// Unnest repeats each row for each item of some lists, which go side by side.
type Unnest struct {
	Input Node
	Lists []ColumnID
	// Made has the item of each list, and then perhaps its position.
	Made []Column
	// Outer keeps a row that has no items.
	Outer bool
	// Dropped are the columns of the input that nothing needs afterwards.
	Dropped []ColumnID
}

// Passed returns the columns that it repeats.
func (u *Unnest) Passed() []Column {
	return slices.DeleteFunc(slices.Clone(u.Input.Columns()), func(c Column) bool { return slices.Contains(u.Dropped, c.ID) })
}

// Inputs implements [Node].
func (u *Unnest) Inputs() []Node { return []Node{u.Input} }

// WithInputs implements [Node].
func (u *Unnest) WithInputs(inputs []Node) Node {
	next := *u
	next.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (u *Unnest) Columns() []Column { return append(u.Passed(), u.Made...) }

// Uses implements [Node].
func (u *Unnest) Uses() []ColumnID { return u.Lists }

// Properties implements [Node].
func (u *Unnest) Properties() Properties {
	p := PassedOn(u.Input)
	p.Key, p.HasKey = nil, false
	return p
}

// Describe implements [Node].
func (u *Unnest) Describe() (name, detail string) {
	detail = list(u.Lists, func(id ColumnID) string { return nameOf(u.Input, id) })
	if len(u.Made) > len(u.Lists) {
		detail += " with ordinality"
	}
	if u.Outer {
		detail += "; keeps rows without items"
	}
	return sql.UnnestName, detail
}

// source is for [Trace]. It tells what a column is made of, and by which of a tree's nodes: two
// may unnest the same list.
func (u *Unnest) source(column *sql.Expr) *sql.Expr {
	at := Position(u.Made, ColumnID(column.Index))
	if at < 0 {
		return column
	}
	below := slices.DeleteFunc(Nodes(u.Input), func(n Node) bool { _, ok := n.(*Unnest); return !ok })
	id := u.Lists[min(at, len(u.Lists)-1)]
	return sql.Call(sql.UnnestName, columnAt(column, nameOf(u.Input, id), int(id)), sql.Lit(len(below)), sql.Lit(at))
}
