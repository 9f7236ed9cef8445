package logical

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/names"
	"github.com/sluice/sluice/internal/query/window"
	"github.com/sluice/sluice/internal/sql"
)

func isWindow(e *sql.Expr) bool { return e.Kind == sql.KindCall && e.Name == sql.Over }

func hasWindow(e *sql.Expr) bool { return find(e, isWindow) != nil }

func (q *block) hasWindows() bool {
	return q.distinctOn != nil || slices.ContainsFunc(q.items, hasWindow)
}

// refuseWindows is for an expression that is about to be typed. Any window in its proper place
// has become a column by then.
func refuseWindows(e *sql.Expr) error {
	if call := find(e, isWindow); call != nil {
		return call.Errorf("a window function can only be used in the select list, QUALIFY or ORDER BY, and not inside an aggregate")
	}
	return nil
}

// addQualify makes QUALIFY and each key of DISTINCT ON one more item.
func (r *resolver) addQualify(s *sql.Query) error {
	add := func(e *sql.Expr) int {
		r.names, r.items = append(r.names, e.String()), append(r.items, e)
		return len(r.items) - 1
	}
	if s.Qualify != nil {
		condition, err := r.expand(s.Qualify, r.aggregates())
		if err != nil {
			return err
		}
		r.qualify = add(condition)
		if !slices.ContainsFunc(r.items, hasWindow) {
			return s.Qualify.Errorf("QUALIFY needs a window function; use WHERE or HAVING")
		}
	}
	for _, written := range s.DistinctOn {
		key, err := r.selectedAs(written), error(nil)
		if key == nil {
			if key, err = r.itemOrExpr(written); err != nil {
				return err
			}
		}
		r.distinctOn = append(r.distinctOn, add(key))
	}
	return nil
}

// A windowing adds the windows of a block, a node for each way to partition and order the rows.
type windowing struct {
	*binder
	tree Node
	ties []ColumnID

	inputs *projection // of the nodes that are being made
	nodes  []*Window
	called map[string]Column
}

// windows adds the window functions, QUALIFY and DISTINCT ON, and leaves q's items referring to their columns.
func (b *binder) windows(input Node, q *block) (Node, error) {
	if !q.hasWindows() {
		return input, nil
	}
	w := &windowing{binder: b, tree: settleOrder(input)}
	for i, e := range q.items {
		var err error
		if q.items[i], err = withoutDistinct(e); err != nil {
			return nil, err
		}
	}
	if ways := countWays(q.items); ways > 1 || ways == 1 && q.distinctOn != nil {
		number := []*sql.Expr{q.items[0].RowNumber(nil, nil)}
		if err := w.compute(number); err != nil {
			return nil, err
		}
		w.ties = ColumnsOf(number[0])
	}
	if err := w.compute(q.items); err != nil {
		return nil, err
	}
	var err error
	if q.qualify > 0 {
		w.tree, err = b.filter(w.tree, q.items[q.qualify])
	}
	if err != nil || q.distinctOn == nil {
		return w.tree, err
	}
	return w.keepFirsts(q)
}

// keepFirsts is DISTINCT ON: the first row of each key, in the order of ORDER BY.
func (w *windowing) keepFirsts(q *block) (Node, error) {
	var keys []*sql.Expr
	var order []sql.Order
	for _, item := range q.distinctOn {
		keys = append(keys, q.items[item])
	}
	for _, key := range q.order {
		order = append(order, sql.Order{Expr: q.items[key.Column], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	isFirst := []*sql.Expr{sql.Call("=", keys[0].RowNumber(keys, order), sql.Lit(1))}
	if err := w.compute(isFirst); err != nil {
		return nil, err
	}
	return w.filter(w.tree, isFirst[0])
}

// settleOrder has a sort that feeds a window leave no ties to chance.
func settleOrder(input Node) Node {
	s := sortBelow(input)
	if s == nil || s.Properties().Repeatable {
		return input
	}
	total := &Sort{Input: s.Input, Keys: slices.Clone(s.Keys), Range: s.Range}
	for _, id := range Distinguishing(s.Input) {
		total.Keys = append(total.Keys, SortKey{Column: id})
	}
	return Replace(input, s, total)
}

// countWays counts the ways in which some expressions partition and order rows.
func countWays(exprs []*sql.Expr) int {
	ways := map[string]bool{}
	for _, e := range exprs {
		find(e, func(e *sql.Expr) bool {
			if isWindow(e) {
				_, partition, order, _ := e.WindowParts()
				keys := sql.Call("", slices.Concat(partition, order)...)
				way := fmt.Sprint(encode(keys), ColumnsOf(keys))
				for _, key := range e.Window.Order {
					way += fmt.Sprint(key.Descending, key.NullsFirst)
				}
				ways[way] = true
			}
			return false
		})
	}
	return len(ways)
}

// withoutDistinct has each DISTINCT aggregate over a window take a row only if it is the first
// of its partition with those arguments. It refuses windows within windows, since it makes its own.
func withoutDistinct(e *sql.Expr) (*sql.Expr, error) {
	if !isWindow(e) {
		return mapChildren(e, withoutDistinct)
	}
	if inner := innerWindow(e); inner != nil {
		return nil, inner.Errorf("a window function cannot be used inside another; compute it in a subquery")
	}
	if !e.Distinct || windowFunctions[names.BuiltIn(e.Window.Function)] != nil {
		return e, nil
	}
	if e.Window.Start != sql.UnboundedPreceding {
		return nil, e.Errorf("DISTINCT over a window is not supported unless its frame starts at UNBOUNDED PRECEDING")
	}
	args, partition, keys, _ := e.WindowParts()
	order := slices.Clone(e.Window.Order)
	for i := range order {
		order[i].Expr = keys[i]
	}
	var conditions []*sql.Expr
	if e.Filter != nil {
		conditions = append(conditions, sql.Chain("and", []*sql.Expr{e.Filter, sql.Lit(true)}))
	}
	isFirst := sql.Call("=", e.RowNumber(slices.Concat(partition, args, conditions), order), sql.Lit(1))
	e = e.WithArgs(e.Args)
	e.Distinct, e.Filter = false, sql.Chain("and", append(conditions, isFirst))
	return e, nil
}

func innerWindow(e *sql.Expr) *sql.Expr {
	return find(e, func(inner *sql.Expr) bool { return inner != e && isWindow(inner) })
}

// compute adds the windows of some expressions to the tree, and puts their columns in their places.
func (w *windowing) compute(exprs []*sql.Expr) (err error) {
	for slices.ContainsFunc(exprs, hasWindow) {
		w.inputs, w.nodes, w.called = w.newProjection(w.tree), nil, map[string]Column{}
		columns := w.tree.Columns()
		for _, column := range columns {
			w.inputs.put(column.Name, column.Ref(), column.Type)
		}
		for i, e := range exprs {
			if exprs[i], err = w.lift(e); err != nil {
				return err
			}
		}
		if len(w.inputs.Items) > len(columns) {
			w.tree = &w.inputs.Project
		}
		for _, ranks := range []bool{false, true} { // rankings come last, where a filter can limit them
			for _, node := range w.nodes {
				if node.OnlyRanks() == ranks {
					node.Input, w.tree = w.tree, node
				}
			}
		}
	}
	return nil
}

// lift replaces the innermost windows of an expression.
func (w *windowing) lift(e *sql.Expr) (*sql.Expr, error) {
	if !isWindow(e) || innerWindow(e) != nil {
		return mapChildren(e, w.lift)
	}
	call, err := w.call(e)
	if err != nil {
		return nil, err
	}
	node, err := w.nodeFor(e, call.Start.Unit == window.Values || call.End.Unit == window.Values)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintln(slices.Index(w.nodes, node), call.key(), call.N, call.IgnoreNulls, call.Start, call.End)
	if _, ok := w.called[key]; !ok {
		call.Column = w.newColumn(e.String(), call.Type)
		w.called[key], node.Calls = call.Column, append(node.Calls, call)
		if err := w.liftTwins(e, call.Column); err != nil {
			return nil, err
		}
	}
	return columnAt(e, e.String(), int(w.called[key].ID)), nil
}

// nodeFor returns the node that partitions and orders rows as a call does.
func (w *windowing) nodeFor(e *sql.Expr, measuresValues bool) (*Window, error) {
	_, partition, order, _ := e.WindowParts()
	node := &Window{Ties: w.ties}
	for i, key := range slices.Concat(partition, order) {
		sortable, _ := w.inputs.layout.orderable(w.inputs.layout.byLength(key))
		column, err := w.input(sortable)
		switch {
		case err != nil:
			return nil, err
		case !isSortable(column):
			return nil, key.Errorf("cannot partition or sort by values of type %s", format.TypeName(column.Type))
		case slices.Contains(node.Partition, column.ID) && (i < len(partition) || !measuresValues): // it tells no rows apart
		case i < len(partition):
			node.Partition = append(node.Partition, column.ID)
		default:
			direction := e.Window.Order[i-len(partition)]
			node.Order = append(node.Order, SortKey{column.ID, direction.Descending, direction.NullsFirst})
		}
	}
	for _, other := range w.nodes {
		if slices.Equal(other.Partition, node.Partition) && slices.Equal(other.Order, node.Order) {
			return other, nil
		}
	}
	w.nodes = append(w.nodes, node)
	return node, nil
}

// input returns the column of an expression that a window reads.
func (w *windowing) input(e *sql.Expr) (Column, error) {
	if columns := w.tree.Columns(); e.Kind == sql.KindColumn {
		if at := Position(columns, ColumnID(e.Index)); at >= 0 && columns[at].Type.ID() != arrow.NULL {
			return columns[at], nil
		}
	}
	return w.inputs.add(e.String(), e, true)
}
