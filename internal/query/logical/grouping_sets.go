package logical

import "slices"

// GroupingSets gives the groups of several aggregations of one input: the keys, the number of the
// set, and the calls. A key that a set lacks is NULL, so a filter on keys cannot move below this node.
type GroupingSets struct {
	Finest Aggregate // by all the keys
	Sets   [][]int   // of places among those keys
	Number Column
}

// PartitionKeys returns the keys that every set has. Rows which differ in any are in no group together.
func (g *GroupingSets) PartitionKeys() (keys []ColumnID) {
	for place, key := range g.Finest.Keys {
		if !slices.ContainsFunc(g.Sets, func(set []int) bool { return !slices.Contains(set, place) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Inputs implements [Node].
func (g *GroupingSets) Inputs() []Node { return g.Finest.Inputs() }

// WithInputs implements [Node].
func (g *GroupingSets) WithInputs(inputs []Node) Node {
	next := *g
	next.Finest.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (g *GroupingSets) Columns() []Column {
	return slices.Insert(g.Finest.Columns(), len(g.Finest.Keys), g.Number)
}

// Uses implements [Node].
func (g *GroupingSets) Uses() []ColumnID { return g.Finest.Uses() }

// Properties implements [Node].
func (g *GroupingSets) Properties() Properties {
	return Properties{Key: append(slices.Clip(g.Finest.Keys), g.Number.ID), HasKey: true, Blocks: true}
}

// Describe implements [Node].
func (g *GroupingSets) Describe() (name, detail string) {
	sets := list(g.Sets, func(set []int) string {
		if len(set) == 0 {
			return "()"
		}
		return "(" + list(set, func(place int) string { return nameOf(g.Finest.Input, g.Finest.Keys[place]) }) + ")"
	})
	return "grouping sets", list(g.Finest.Calls, func(call Call) string { return call.Name }) + " by " + sets
}
