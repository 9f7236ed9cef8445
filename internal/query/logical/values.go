package logical

import (
	"fmt"

	"github.com/sluice/sluice/vector"
)

// Values gives rows that are written in the query. For a SELECT without FROM, that is one without columns.
type Values struct {
	Output []Column
	Rows   *vector.Batch
	times  map[ColumnID][]string // as in a [ClockUse]
}

// Inputs implements [Node].
func (*Values) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (v *Values) WithInputs([]Node) Node { return v }

// Columns implements [Node].
func (v *Values) Columns() []Column { return v.Output }

// Uses implements [Node].
func (*Values) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (*Values) Properties() Properties { return Properties{Repeatable: true} }

// Describe implements [Node].
func (v *Values) Describe() (name, detail string) {
	return "values", fmt.Sprintf("%d rows", v.Rows.Len)
}

// Series gives Rows integers or timestamps: Start, Start+Step and so on.
type Series struct {
	Output            Column
	Start, Step, Rows int64
	times             []string // as in a [ClockUse]
}

// Inputs implements [Node].
func (*Series) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (s *Series) WithInputs([]Node) Node { return s }

// Columns implements [Node].
func (s *Series) Columns() []Column { return []Column{s.Output} }

// Uses implements [Node].
func (*Series) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (s *Series) Properties() Properties {
	return Properties{Repeatable: true, Key: []ColumnID{s.Output.ID}, HasKey: true}
}

// Describe implements [Node].
func (s *Series) Describe() (name, detail string) { return "series", fmt.Sprintf("%d rows", s.Rows) }
