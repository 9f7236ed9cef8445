package logical

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
)

// isGrouping reports whether e tells which keys a row's grouping set lacks. That is known
// for each group, as an aggregate is.
func isGrouping(e *sql.Expr) bool {
	return e.Kind == sql.KindCall && (e.Name == "grouping" || e.Name == "grouping_id")
}

// groupingSets are those of one block.
type groupingSets struct {
	names  []string // of each key of the aggregation, as by identify
	sets   [][]int  // of places among those keys
	number Column   // of a row's set, unless there is only one
}

// identify names a key. A column and its twins have one name, so they are in the same sets.
func (g *grouping) identify(key *sql.Expr) string {
	key = MapColumns(key, func(column *sql.Expr) *sql.Expr {
		id := ColumnID(column.Index)
		if twins := g.twins[id]; len(twins) > 0 {
			id = twins[0].ID
		}
		for _, twins := range g.twins {
			if Position(twins, id) >= 0 {
				id = twins[0].ID
			}
		}
		return sql.Col(fmt.Sprint(id))
	})
	return encode(key)
}

// findSets takes the sets of a block whose keys have been added.
func (g *grouping) findSets(q *block) {
	for _, item := range g.Items {
		g.names = append(g.names, g.identify(item.Expr))
	}
	written := make([]string, len(q.keys))
	for i, key := range q.keys {
		column, _ := g.add("", key, true) // which is there already
		written[i] = g.names[Position(g.Columns(), column.ID)]
	}
	for _, set := range q.sets {
		places := []int{}
		for place, name := range g.names {
			if slices.ContainsFunc(set, func(key int) bool { return written[key] == name }) {
				places = append(places, place)
			}
		}
		g.sets = append(g.sets, places)
	}
	if q.sets != nil {
		g.number = g.newColumn("grouping set", arrow.PrimitiveTypes.Int32)
	}
}

// groups returns the finished node.
func (g *grouping) groups() Node {
	if g.sets == nil {
		return &g.node
	}
	return &GroupingSets{Finest: g.node, Sets: g.sets, Number: g.number}
}

// groupingCall is a number with a bit for each argument, which is 1 where the row's set lacks that key.
func (g *grouping) groupingCall(e *sql.Expr) (*sql.Expr, error) {
	const mostArgs = 62
	if len(e.Args) == 0 || len(e.Args) > mostArgs || e.Distinct || e.Filter != nil {
		return nil, e.Errorf("%s takes from 1 to %d keys of GROUP BY", e.Name, mostArgs)
	}
	masks := make([]int64, max(len(g.sets), 1))
	for _, arg := range e.Args {
		place := slices.Index(g.names, g.identify(arg))
		if place < 0 {
			return nil, arg.Errorf("%s takes only keys of GROUP BY", e.Name)
		}
		for i, set := range g.sets {
			masks[i] *= 2
			if !slices.Contains(set, place) {
				masks[i]++
			}
		}
	}
	result := sql.Lit(masks[0])
	if len(masks) > 1 {
		choices := []*sql.Expr{g.number.Ref()}
		for i, mask := range masks[1:] {
			choices = append(choices, sql.Lit(i+1), sql.Lit(mask))
		}
		result = sql.Call("case of", append(choices, result)...)
	}
	return sql.Cast(result, arrow.PrimitiveTypes.Int64), nil
}
