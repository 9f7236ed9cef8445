package logical

import (
	"slices"

	"github.com/sluice/sluice/agg"
)

// Partial is an aggregation before its last step. It gives the keys, and then the states of the
// calls, of which none is DISTINCT.
type Partial struct {
	Groups Aggregate
	States []Column
}

// NewPartial numbers the states from an id on.
func NewPartial(groups Aggregate, next *ColumnID) (*Partial, error) {
	layout := NewLayout(groups.Input.Columns(), nil)
	steps, err := agg.NewSteps(layout.Schema, groups.Place(layout))
	if err != nil {
		return nil, err
	}
	p := &Partial{Groups: groups}
	for _, field := range steps.Tables()[0].Fields()[len(groups.Keys):] {
		field.Name = "state"
		p.States = append(p.States, Column{*next, field})
		*next++
	}
	return p, nil
}

// Inputs implements [Node].
func (p *Partial) Inputs() []Node { return p.Groups.Inputs() }

// WithInputs implements [Node].
func (p *Partial) WithInputs(inputs []Node) Node {
	next := *p
	next.Groups.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (p *Partial) Columns() []Column {
	return append(p.Groups.Columns()[:len(p.Groups.Keys)], p.States...)
}

// Uses implements [Node].
func (p *Partial) Uses() []ColumnID { return p.Groups.Uses() }

// Properties implements [Node].
func (p *Partial) Properties() Properties { return p.Groups.Properties() }

// Describe implements [Node].
func (p *Partial) Describe() (name, detail string) {
	name, detail = p.Groups.Describe()
	return "partial " + name, detail
}

// Final is an aggregation whose input has the states of a [Partial] in place of the calls' arguments.
// A state counts as often as it comes, and one of NULLs stands for no rows.
type Final struct {
	Groups       Aggregate
	States, Args []Column
}

// Inputs implements [Node].
func (f *Final) Inputs() []Node { return f.Groups.Inputs() }

// WithInputs implements [Node].
func (f *Final) WithInputs(inputs []Node) Node {
	next := *f
	next.Groups.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (f *Final) Columns() []Column { return f.Groups.Columns() }

// Uses implements [Node].
func (f *Final) Uses() []ColumnID { return slices.Concat(f.Groups.Keys, IDs(f.States)) }

// Properties implements [Node].
func (f *Final) Properties() Properties { return f.Groups.Properties() }

// Describe implements [Node].
func (f *Final) Describe() (name, detail string) {
	name, detail = f.Groups.Describe()
	return "final " + name, detail
}
