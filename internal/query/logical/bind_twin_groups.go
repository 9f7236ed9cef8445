package logical

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
)

// This file takes twins through the groups of a subquery, which is bound before it is known
// which of them are loaded. So a key's twin first rides along as any_value:
//
//	aggregate any_value(version's twin), count(*) by version
//
// If the result turns out to need it, the two change places, so that 1.1 and 1.10 are two groups.

// keyTwins returns the twins that can be keys in a column's place.
func (b *binder) keyTwins(key Column) []Column {
	return slices.DeleteFunc(slices.Clone(b.twins[key.ID]), func(other Column) bool {
		t, _ := twin.Parse(other.Name)
		return prefersOwn(t.Kind, key.Type, true) || arrow.IsNested(key.Type.ID())
	})
}

// anyValue gives a column through an aggregation under its own id.
func anyValue(column Column) Call {
	return Call{Column: column, Function: "any_value", Args: []ColumnID{column.ID}}
}

// rideAlong has an aggregation give the twin of one of its keys.
func (b *binder) rideAlong(a *Aggregate, key ColumnID, other Column) {
	a.Calls, b.standsFor[other.ID] = append(a.Calls, anyValue(other)), key
}

// take has the projection give a twin, and reports whether its input has that.
func (p *projection) take(other Column) bool {
	_, ok := p.layout.positions[other.ID]
	if ok && !p.passed[other.ID] {
		p.put(other.Name, other.Ref(), other.Type)
	}
	return ok
}

// addKeyTwins makes keys of the keys' twins at once, since each grouping set has to drop both or neither.
func (g *grouping) addKeyTwins() {
	for _, key := range g.Columns() {
		for _, other := range g.keyTwins(key) {
			g.take(other)
		}
	}
}

// carryTwins adds the twins of the keys, and of the values that calls pick.
func (g *grouping) carryTwins() {
	columns := g.Columns()
	for _, call := range g.node.Calls {
		isExtreme := call.Function == "min" || call.Function == "max"
		if !isExtreme && !isPicker(call.Function) || call.Constants != nil {
			continue
		}
		own := columns[Position(columns, call.Args[0])]
		for _, other := range g.twins[own.ID] {
			t, _ := twin.Parse(other.Name)
			if isExtreme && (t.Kind != twin.Text || own.Type.ID() == arrow.STRING) || arrow.IsNested(own.Type.ID()) || !g.take(other) {
				continue
			}
			picked := call
			picked.Column, picked.Args = g.newColumn(other.Name, other.Type), slices.Concat([]ColumnID{other.ID}, call.Args[1:])
			if isExtreme { // the inferred values choose, and the text is taken
				picked.Function, picked.Args, picked.Distinct = "arg_"+call.Function, append(picked.Args, own.ID), false
			}
			g.node.Calls, g.twins[call.ID] = append(g.node.Calls, picked), append(g.twins[call.ID], picked.Column)
		}
	}
	for _, key := range columns[:len(g.node.Keys)] {
		for _, other := range g.keyTwins(key) {
			if g.sets == nil && g.take(other) {
				g.rideAlong(&g.node, key.ID, other)
			}
		}
	}
}

// groupByTwins has each twin that rides along, and that the result needs, change places with its key.
func (b *binder) groupByTwins(tree Node) Node {
	if len(b.standsFor) == 0 {
		return tree
	}
	needed := sourcesOfResult(tree)
	return Transform(tree, func(n Node) Node {
		a, ok := n.(*Aggregate)
		if !ok {
			return n
		}
		next, input := *a, a.Input.Columns()
		next.Keys, next.Calls = slices.Clone(a.Keys), nil
		for _, call := range a.Calls {
			key, rides := b.standsFor[call.ID]
			if !rides || !needed[call.ID] || !slices.Contains(a.Keys, key) {
				next.Calls = append(next.Calls, call)
			} else if at := slices.Index(next.Keys, key); at < 0 { // another twin has its place
				next.Keys = append(next.Keys, call.ID)
			} else {
				next.Keys[at], next.Calls = call.ID, append(next.Calls, anyValue(input[Position(input, key)]))
				next.Retyped = append(slices.Clip(next.Retyped), fmt.Sprintf("%d.%s", at, call.Type))
			}
		}
		return &next
	})
}

// sourcesOfResult returns the columns that a tree's own are made of, at any depth.
func sourcesOfResult(tree Node) map[ColumnID]bool {
	found := make(map[ColumnID]bool)
	follow := func(column ColumnID, sources ...ColumnID) {
		for _, source := range sources {
			found[source] = found[source] || found[column]
		}
	}
	for _, column := range tree.Columns() {
		found[column.ID] = true
	}
	for _, node := range Nodes(tree) {
		switch n := node.(type) {
		case *Project:
			for _, item := range n.Items {
				follow(item.ID, ColumnsOf(item.Expr)...)
			}
		case *Aggregate:
			for _, call := range n.Calls {
				follow(call.ID, call.Args...)
			}
		case *Union:
			for _, sources := range n.Sources {
				for i, column := range n.Output {
					follow(column.ID, sources[i])
				}
			}
		case *Reuse:
			for _, item := range n.Items {
				follow(item.ID, item.Of)
			}
		}
	}
	return found
}
