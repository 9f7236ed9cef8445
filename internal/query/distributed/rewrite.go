package distributed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/vector"
)

// A tree is cut at its first aggregation. What lies below runs on splits of the input, and
// what lies above on one division of the groups:
//
//	project ...                                  merge:    project ...
//	  aggregate sum(qty) by region      =>                   gather the pieces of one division
//	    project region, qty                      partial:  project region, qty   (then reduced and exchanged)
//	      scan sales                                         scan sales, a share
//
// A tree without one runs whole on each division's share of the input.

// indivisible says why the rows of a tree have to meet in one task, or returns "".
func indivisible(tree logical.Node, mode bridge.Mode, key []string) string {
	groups, above := logical.FirstAggregate(tree)
	if groups != nil && len(groups.Keys) == 0 {
		return "it has no GROUP BY"
	}
	for _, n := range above {
		switch n.(type) {
		case *logical.Project, *logical.Filter, *logical.Scan:
		case *logical.Sort, *logical.Limit:
			return "ORDER BY, LIMIT and OFFSET look at all rows"
		case *logical.Aggregate:
			return "DISTINCT looks at all groups"
		default:
			name, _ := n.Describe()
			return fmt.Sprintf("its %s may look at all rows", name)
		}
	}
	columns := tree.Columns()
	isOutOfKey := func(column int) bool {
		return column < 0 || !slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, columns[column].Name) })
	}
	switch {
	case mode == bridge.Replace:
		return "a table is replaced in one transaction"
	case mode == bridge.Upsert && (groups == nil || slices.ContainsFunc(groups.KeyPositions(tree), isOutOfKey)):
		return "rows of one --key could lie in several divisions, unless that has all the keys of a GROUP BY"
	default:
		return ""
	}
}

// within returns the rewrite that has a tree read only a share of its table.
func within(share pushdown.Share) query.Rewrite {
	return func(tree logical.Node) logical.Node {
		return query.ChangeScan(tree, func(s *logical.Scan) { s.Pushdown.Share = &share })
	}
}

// belowExchange is the rewrite for a partial task.
func belowExchange(tree logical.Node) logical.Node {
	groups, _ := logical.FirstAggregate(tree)
	return groups.Input
}

// aboveExchange is the rewrite for a merge.
func (pieces knownPieces) aboveExchange(tree logical.Node) logical.Node {
	groups, _ := logical.FirstAggregate(tree)
	return logical.Replace(tree, groups, &gather{groups, pieces})
}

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
