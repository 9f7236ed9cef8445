package distributed

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/vector"
)

// A gather finishes an aggregation from the pieces of one division.
type gather struct {
	groups *logical.Aggregate
	pieces knownPieces
}

func (*gather) Inputs() []logical.Node { return nil }

func (g *gather) WithInputs([]logical.Node) logical.Node { return g }

func (g *gather) Columns() []logical.Column { return g.groups.Columns() }

func (*gather) Uses() []logical.ColumnID { return nil }

func (g *gather) Properties() logical.Properties { return g.groups.Properties() }

func (g *gather) Describe() (name, detail string) {
	return "gather", fmt.Sprintf("%d pieces", len(g.pieces.list))
}

// Build implements [physical.Operator].
func (g *gather) Build(r *physical.Run) (vector.Stream, error) {
	steps, err := agg.NewSteps(logical.NewLayout(g.groups.Input.Columns(), nil).Schema, r.Spec(g.groups))
	if err != nil {
		return nil, err
	}
	var partial agg.Partial
	states := describeStates(steps.Tables(), len(g.groups.Keys))
	for table, schema := range steps.Tables() {
		partial = append(partial, &pieceStream{pieces: g.pieces, states: states, table: table, schema: schema})
	}
	return steps.Finish(partial)
}

// gatherRows gives the rows of the pieces of one division, in the order of their splits.
type gatherRows struct {
	columns    []logical.Column
	repeatable bool
	pieces     knownPieces
}

func (*gatherRows) Inputs() []logical.Node { return nil }

func (g *gatherRows) WithInputs([]logical.Node) logical.Node { return g }

func (g *gatherRows) Columns() []logical.Column { return g.columns }

func (*gatherRows) Uses() []logical.ColumnID { return nil }

func (g *gatherRows) Properties() logical.Properties {
	return logical.Properties{Repeatable: g.repeatable}
}

func (g *gatherRows) Describe() (name, detail string) {
	return "gather", fmt.Sprintf("the rows of %d pieces", len(g.pieces.list))
}

// Build implements [physical.Operator].
func (g *gatherRows) Build(*physical.Run) (vector.Stream, error) {
	schema := logical.NewLayout(g.columns, nil).Schema
	return &pieceStream{pieces: g.pieces, states: describeStates([]*arrow.Schema{schema}, 0), schema: schema}, nil
}
