package logical

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/sorting"
)

// AllRows is the range of a node that has no limit.
var AllRows = sorting.Range{Limit: -1}

// Sort orders rows, and keeps a range of them. Rows with equal keys keep their order.
type Sort struct {
	Input Node
	Keys  []SortKey
	Range sorting.Range
}

// SortKey is a column to order by.
type SortKey struct {
	Column                 ColumnID
	Descending, NullsFirst bool
}

func (k SortKey) describe(name string) string {
	if k.Descending {
		name += " DESC"
	}
	if k.NullsFirst {
		name += " NULLS FIRST"
	}
	return name
}

// Inputs implements [Node].
func (s *Sort) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s *Sort) WithInputs(inputs []Node) Node { return &Sort{inputs[0], s.Keys, s.Range} }

// Columns implements [Node].
func (s *Sort) Columns() []Column { return s.Input.Columns() }

// Uses implements [Node].
func (s *Sort) Uses() (ids []ColumnID) {
	for _, key := range s.Keys {
		ids = append(ids, key.Column)
	}
	return ids
}

// Properties implements [Node].
func (s *Sort) Properties() Properties {
	p, keys := s.Input.Properties(), s.Uses()
	isTotal := p.HasKey && !slices.ContainsFunc(p.Key, func(id ColumnID) bool { return !slices.Contains(keys, id) })
	return Properties{
		RowByRow: p.RowByRow && s.Range == AllRows, Repeatable: p.Repeatable || isTotal, Key: p.Key, HasKey: p.HasKey, Blocks: true,
	}
}

// Describe implements [Node].
func (s *Sort) Describe() (name, detail string) {
	keys := list(s.Keys, func(key SortKey) string { return key.describe(nameOf(s.Input, key.Column)) })
	if s.Range == AllRows {
		return "sort", "by " + keys
	}
	return "top", describeRange(s.Range) + " by " + keys
}

// Limit keeps a range of rows.
type Limit struct {
	Input Node
	Range sorting.Range
}

// Inputs implements [Node].
func (l *Limit) Inputs() []Node { return []Node{l.Input} }

// WithInputs implements [Node].
func (l *Limit) WithInputs(inputs []Node) Node { return &Limit{inputs[0], l.Range} }

// Columns implements [Node].
func (l *Limit) Columns() []Column { return l.Input.Columns() }

// Uses implements [Node].
func (*Limit) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (l *Limit) Properties() Properties {
	p := PassedOn(l.Input)
	p.RowByRow, p.Streams = false, false
	return p
}

// Describe implements [Node].
func (l *Limit) Describe() (name, detail string) { return "limit", describeRange(l.Range) }

func describeRange(r sorting.Range) string {
	text := "all"
	if r.Limit >= 0 {
		text = fmt.Sprint(r.Limit)
	}
	if r.Offset > 0 {
		text += fmt.Sprint(" after ", r.Offset)
	}
	return text
}
