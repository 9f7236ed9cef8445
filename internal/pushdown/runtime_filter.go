package pushdown

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// RuntimeFilter drops rows that a join above has no match for. The scan asks for its bounds
// when it starts, and for a test when it opens a cursor.
type RuntimeFilter struct {
	Columns []int // of the table's schema
	// Bounds returns conditions that the matching rows meet, bound to the table's schema.
	Bounds func() []*expr.Predicate
	// NewTest returns what picks the rows that may match by their columns, or returns nil for all.
	NewTest func() func([]*vector.Vector) vector.Bitmap
}
