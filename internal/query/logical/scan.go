package logical

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Scan reads a table.
type Scan struct {
	// Source is the table as the query has it, and Main tells a main table from a lookup: whether it
	// is the first in FROM, in a branch of any UNION ALL. Both last wherever the scan is moved.
	Source *sql.Source
	Main   bool

	Table  *scan.Table
	All    []Column // the table's, in its order
	Output []Column // some of those
	// RowNumber, if not nil, is a last column, which tells the rows apart for a [Fetch].
	RowNumber *Column

	Filter   *sql.Expr // on any of All; or nil
	Skip     int64     // the first rows, which footers count
	Pushdown pushdown.Options
}

// Layout is that of the table.
func (s *Scan) Layout() Layout { return NewLayout(s.All, s.Table.Schema()) }

// IsWhole reports whether the scan reads whole groups of rows and stops at any fault, so
// that their statistics may stand in for them.
func (s *Scan) IsWhole() bool {
	return !s.Pushdown.Tolerant && !s.Pushdown.Places && s.Pushdown.Share == nil && s.Skip == 0
}

// Inputs implements [Node].
func (*Scan) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (s *Scan) WithInputs([]Node) Node { return s }

// Columns implements [Node].
func (s *Scan) Columns() []Column {
	if s.RowNumber == nil {
		return s.Output
	}
	return append(s.Output[:len(s.Output):len(s.Output)], *s.RowNumber)
}

// Uses implements [Node].
func (*Scan) Uses() []ColumnID { return nil }

// Properties implements [Node].
func (*Scan) Properties() Properties {
	return Properties{RowByRow: true, Streams: true, Repeatable: true}
}

// Describe implements [Node].
func (s *Scan) Describe() (name, detail string) {
	parts := []string{s.Table.Path() + ": " + list(s.Columns(), func(c Column) string { return c.Name })}
	if s.Filter != nil {
		parts = append(parts, "where "+s.Filter.String())
	}
	if s.Skip > 0 {
		parts = append(parts, fmt.Sprintf("after %d rows", s.Skip))
	}
	if top := s.Pushdown.Top; top != nil {
		key := SortKey{Descending: top.Descending, NullsFirst: top.NullsFirst}
		parts = append(parts, fmt.Sprintf("groups that may have the first %d by %s", top.Rows, key.describe(s.All[top.Column].Name)))
	}
	var summarized []string
	for position, column := range s.All {
		if s.Pushdown.MetadataAggregates[position] != 0 {
			summarized = append(summarized, column.Name)
		}
	}
	if summarized != nil {
		parts = append(parts, "statistics for "+strings.Join(summarized, ", "))
	}
	if s.Pushdown.Tolerant {
		parts = append(parts, "tolerant")
	}
	return "scan", strings.Join(parts, "; ")
}

// Fetch is late materialization: it reads the rows of a table that its input has the
// numbers of, in the table's order.
type Fetch struct {
	Input     Node // with one [Scan], which has a RowNumber
	RowNumber ColumnID
	From      *Scan // of the same table, with no filter
}

// Inputs implements [Node].
func (f *Fetch) Inputs() []Node { return []Node{f.Input, f.From} }

// WithInputs implements [Node].
func (f *Fetch) WithInputs(inputs []Node) Node {
	return &Fetch{Input: inputs[0], RowNumber: f.RowNumber, From: inputs[1].(*Scan)}
}

// Columns implements [Node].
func (f *Fetch) Columns() []Column { return f.From.Columns() }

// Uses implements [Node].
func (f *Fetch) Uses() []ColumnID { return []ColumnID{f.RowNumber} }

// Properties implements [Node].
func (*Fetch) Properties() Properties { return Properties{Repeatable: true} }

// Describe implements [Node].
func (*Fetch) Describe() (name, detail string) { return "fetch", "the rows of these numbers" }
