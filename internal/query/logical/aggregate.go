package logical

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/agg"
)

// Aggregate gives a row for each group of equal keys: the keys, and then the calls. Without
// keys, it gives one row.
type Aggregate struct {
	Input Node
	Keys  []ColumnID
	Calls []Call
	// Implied counts the last keys, which follow from the others and so tell no groups apart.
	Implied int
	// Retyped tells of the keys whose twins have another type, and so another hash, than was inferred.
	Retyped []string
	// Intersects is set if its calls count the rows of either branch of a [Union], and all that is
	// asked of them is whether both have any.
	Intersects bool
}

// Call is an aggregate function of some of the input's columns.
type Call struct {
	Column
	Function  string
	Args      []ColumnID
	Distinct  bool
	Filter    *ColumnID
	Constants []any
	Order     []SortKey
}

// key is the same for calls that differ only in their columns.
func (c Call) key() string {
	return fmt.Sprintf("%s %t %d %v %v %#v", c.Function, c.Distinct, len(c.Args), c.uses(), c.Order, c.Constants)
}

// Place describes the call to package agg.
func (c Call) Place(layout Layout) agg.Call {
	call := agg.Call{Function: c.Function, Args: layout.Positions(c.Args), Distinct: c.Distinct, Name: c.Name, Constants: c.Constants}
	if c.Filter != nil {
		call.Filter = new(layout.Position(*c.Filter))
	}
	for _, key := range c.Order {
		call.Order = append(call.Order, agg.Order{Column: layout.Position(key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return call
}

// Place describes the keys and the calls to package agg.
func (a *Aggregate) Place(layout Layout) agg.Spec {
	spec := agg.Spec{Keys: layout.Positions(a.Keys)}
	for _, c := range a.Calls {
		spec.Calls = append(spec.Calls, c.Place(layout))
	}
	return spec
}

// Inputs implements [Node].
func (a *Aggregate) Inputs() []Node { return []Node{a.Input} }

// WithInputs implements [Node].
func (a *Aggregate) WithInputs(inputs []Node) Node {
	next := *a
	next.Input = inputs[0]
	return &next
}

// Columns implements [Node].
func (a *Aggregate) Columns() (columns []Column) {
	input := a.Input.Columns()
	for _, key := range a.Keys {
		columns = append(columns, input[Position(input, key)])
	}
	for _, call := range a.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

// Uses implements [Node].
func (a *Aggregate) Uses() []ColumnID {
	ids := slices.Clone(a.Keys)
	for _, call := range a.Calls {
		ids = append(ids, call.uses()...)
	}
	return ids
}

func (c Call) uses() []ColumnID {
	ids := slices.Clone(c.Args)
	for _, key := range c.Order {
		ids = append(ids, key.Column)
	}
	if c.Filter != nil {
		ids = append(ids, *c.Filter)
	}
	return ids
}

// Properties implements [Node].
func (a *Aggregate) Properties() Properties {
	return Properties{Repeatable: len(a.Keys) == 0, Key: a.Keys, HasKey: true, Blocks: true}
}

// Describe implements [Node].
func (a *Aggregate) Describe() (name, detail string) {
	keys := list(a.Keys, func(key ColumnID) string { return nameOf(a.Input, key) })
	calls := list(a.Calls, func(call Call) string { return call.Name })
	switch {
	case len(a.Calls) == 0:
		return "distinct", keys
	case len(a.Keys) == 0:
		return "aggregate", calls
	default:
		return "aggregate", calls + " by " + keys
	}
}

// FirstAggregate returns the aggregation that a tree's rows meet first, or nil, and the
// nodes above it from the root down. Without one, those are all nodes down to the scan.
func FirstAggregate(tree Node) (first *Aggregate, above []Node) {
	var path []Node
	for n := tree; ; n = n.Inputs()[0] {
		if a, ok := n.(*Aggregate); ok {
			first, above = a, slices.Clone(path)
		}
		path = append(path, n)
		if len(n.Inputs()) == 0 {
			break
		}
	}
	if first == nil {
		return nil, path
	}
	return first, above
}

// KeyPositions returns where each key that tells its groups apart is among a tree's columns, or -1.
func (a *Aggregate) KeyPositions(tree Node) (positions []int) {
	columns := tree.Columns()
	for _, key := range a.Keys[:len(a.Keys)-a.Implied] {
		positions = append(positions, max(Position(columns, key), decodedAt(tree, key)))
	}
	return positions
}
