package logical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// No operator compares nested values. They get their sort keys instead, which are binary:
//
//	aggregate count(*) by tags    =>    project FROM SORT KEY(key) AS tags, count(*)
//	                                      aggregate count(*) by key
//	                                        project SORT KEY(tags) AS key
//
// Intervals are compared by their lengths likewise, since 1 day equals 24 hours. A group shows the least of its forms.

func isNested(t arrow.DataType) bool { return vector.KindOf(t).Nested() }

func toSortKey(e *sql.Expr) *sql.Expr {
	key := sql.Call("", e)
	key.Name = sql.ToSortKey
	return key
}

func fromSortKey(key *sql.Expr, t arrow.DataType) *sql.Expr {
	e := sql.Call("", key)
	e.Name, e.Type = sql.FromSortKey, t
	return e
}

func lengthOf(e *sql.Expr) *sql.Expr { return sql.Call("epoch_us", e) }

func (l Layout) isInterval(e *sql.Expr) bool {
	bound, err := l.Bind(e)
	return err == nil && interval.Is(bound.Type())
}

// byLength returns an expression's length if it is an interval, and else e.
func (l Layout) byLength(e *sql.Expr) *sql.Expr {
	if l.isInterval(e) {
		return lengthOf(e)
	}
	return e
}

// orderable returns an expression's sort key if it is nested, and else e. If e is wrong, binding it will tell.
func (l Layout) orderable(e *sql.Expr) (_ *sql.Expr, nested arrow.DataType) {
	if bound, err := l.Bind(e); err == nil && isNested(bound.Type()) {
		return toSortKey(e), bound.Type()
	}
	return e, nil
}

// groupBySortKeys rewrites a node if it is an aggregation with nested keys.
func (b *binder) groupBySortKeys(n Node) Node {
	a, ok := n.(*Aggregate)
	if !ok {
		return n
	}
	next := *a
	next.Keys = slices.Clone(a.Keys)
	below := &Project{Input: a.Input, Items: Keep(a.Input.Columns()...)}
	above := &Project{Input: &next, Items: Keep(a.Columns()...)}
	for i, item := range above.Items[:len(a.Keys)] {
		if isNested(item.Type) {
			key := b.newColumn(item.Name, arrow.BinaryTypes.Binary)
			below.Items = append(below.Items, Item{key, toSortKey(item.Expr)})
			next.Keys[i], above.Items[i].Expr = key.ID, fromSortKey(key.Ref(), item.Type)
		} else if interval.Is(item.Type) {
			key, least := b.newColumn(item.Name, arrow.PrimitiveTypes.Int64), b.newColumn(item.Name, item.Type)
			below.Items = append(below.Items, Item{key, lengthOf(item.Expr)})
			next.Calls = append(slices.Clip(next.Calls), Call{Column: least, Function: "min", Args: []ColumnID{item.ID}})
			next.Keys[i], above.Items[i].Expr = key.ID, least.Ref()
		}
	}
	if slices.Equal(next.Keys, a.Keys) {
		return n
	}
	next.Input = below
	return above
}

// decodedAt returns the place among a tree's columns of the value that a sort key stands for, or -1.
func decodedAt(tree Node, key ColumnID) int {
	return slices.IndexFunc(tree.Columns(), func(column Column) bool {
		e := Trace(tree, column.Ref())
		return e.Name == sql.FromSortKey && e.Kind == sql.KindCall && e.Args[0].Index == int(key)
	})
}

// Aggregates that only compare their arguments, by how many those are. The former give a value of the first.
var (
	comparers = map[string]int{
		"min": 1, "max": 1, "any_value": 1, "mode": 1,
		"arg_min": 2, "arg_max": 2, "min_by": 2, "max_by": 2, "arg_min_null": 2, "arg_max_null": 2,
	}
	counters = map[string]int{"count": 1, "approx_count_distinct": 1}
)

// callOnSortKeys is [grouping.call], for arguments that may be nested.
func (g *grouping) callOnSortKeys(e *sql.Expr) (*sql.Expr, error) {
	name := names.BuiltIn(e.Name)
	picks := comparers[name] > 0 && comparers[name] == len(e.Args)
	if !picks && (counters[name] == 0 || name == "count" && !e.Distinct) {
		return g.call(g.layout.orderedBySortKeys(e))
	}
	var picked arrow.DataType
	e = e.WithArgs(slices.Clone(e.Args))
	for i, arg := range slices.Backward(e.Args) {
		if !picks {
			arg = g.layout.byLength(arg)
		}
		e.Args[i], picked = g.layout.orderable(arg)
	}
	result, err := g.call(e)
	if err != nil || !picks || picked == nil {
		return result, err
	}
	return fromSortKey(result, picked), nil
}

// orderedBySortKeys replaces the nested keys in the ORDER BY of an aggregate. After DISTINCT, the key has to stay the argument.
func (l Layout) orderedBySortKeys(e *sql.Expr) *sql.Expr {
	args, order := e.SplitOrder()
	if len(order) == 0 || len(args) == 0 || e.Distinct {
		return e
	}
	e = e.WithArgs(slices.Clone(e.Args))
	for i, key := range e.Args[len(args):] {
		key = key.WithArgs(slices.Clone(key.Args))
		key.Args[0], _ = l.orderable(key.Args[0])
		e.Args[len(args)+i] = key
	}
	return e
}
