package logical

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
)

// Filter keeps the rows for which a condition is TRUE.
type Filter struct {
	Input     Node
	Condition *sql.Expr
	CanFail   bool // whether the condition can, as a cast does
	// Tolerant makes a bad row of each on which it fails, where that would stop the run.
	Tolerant bool
}

// Inputs implements [Node].
func (f *Filter) Inputs() []Node { return []Node{f.Input} }

// WithInputs implements [Node].
func (f *Filter) WithInputs(inputs []Node) Node {
	next := *f
	next.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (f *Filter) Columns() []Column { return f.Input.Columns() }

// Uses implements [Node].
func (f *Filter) Uses() []ColumnID { return ColumnsOf(f.Condition) }

// Properties implements [Node].
func (f *Filter) Properties() Properties { return PassedOn(f.Input) }

// Describe implements [Node].
func (f *Filter) Describe() (name, detail string) {
	return "filter", f.Condition.String() + describeTolerance(f.Tolerant)
}

// PassedOn returns the properties of a node that gives some of its input's rows as they come.
func PassedOn(input Node) Properties {
	p := input.Properties()
	p.Blocks = false
	return p
}

func describeTolerance(tolerant bool) string {
	if tolerant {
		return "; tolerant"
	}
	return ""
}

// Project computes columns.
type Project struct {
	Input    Node
	Items    []Item
	Tolerant bool // as for a [Filter]
}

// Item is a column of a [Project]. One that passes a column on has its id, and perhaps another name.
type Item struct {
	Column
	Expr *sql.Expr
}

// Keep returns the items that pass some columns on.
func Keep(columns ...Column) (items []Item) {
	for _, column := range columns {
		items = append(items, Item{column, column.Ref()})
	}
	return items
}

// Source returns the column of the input that one of the projection's is, if it is nothing more.
func (p *Project) Source(id ColumnID) (_ ColumnID, ok bool) {
	e := p.Items[Position(p.Columns(), id)].Expr
	return ColumnID(e.Index), e.Kind == sql.KindColumn
}

// Inputs implements [Node].
func (p *Project) Inputs() []Node { return []Node{p.Input} }

// WithInputs implements [Node].
func (p *Project) WithInputs(inputs []Node) Node {
	next := *p
	next.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (p *Project) Columns() []Column {
	columns := make([]Column, len(p.Items))
	for i, item := range p.Items {
		columns[i] = item.Column
	}
	return columns
}

// Uses implements [Node].
func (p *Project) Uses() (ids []ColumnID) {
	for _, item := range p.Items {
		ids = append(ids, ColumnsOf(item.Expr)...)
	}
	return ids
}

// Properties implements [Node].
func (p *Project) Properties() Properties {
	properties, columns := PassedOn(p.Input), p.Columns()
	if slices.ContainsFunc(properties.Key, func(id ColumnID) bool { return Position(columns, id) < 0 }) {
		properties.Key, properties.HasKey = nil, false
	}
	return properties
}

// Describe implements [Node].
func (p *Project) Describe() (name, detail string) {
	return "project", list(p.Items, func(item Item) string {
		text := item.Expr.String()
		if item.Expr.Kind == sql.KindColumn {
			text = item.Expr.Name
		}
		if text == item.Name {
			return text
		}
		return text + " AS " + item.Name
	}) + describeTolerance(p.Tolerant)
}
