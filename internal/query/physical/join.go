package physical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A joinSide is an input of a join, with the columns that the join takes of it.
type joinSide struct {
	node   logical.Node
	keys   []logical.ColumnID
	alone  join.Alone
	items  []logical.Item // the columns that are used, and then what bounds compute
	layout logical.Layout // of the items
	stream vector.Stream
}

// alones says, for each kind of join, which left and which right rows come without a match.
var alones = map[logical.JoinKind][2]join.Alone{
	logical.LeftJoin: {join.Unmatched}, logical.RightJoin: {1: join.Unmatched}, logical.FullJoin: {join.Unmatched, join.Unmatched},
	logical.SingleJoin: {join.Unmatched}, logical.SemiJoin: {join.Matched}, logical.AntiJoin: {join.Unmatched}, logical.MarkJoin: {join.Marked},
}

func (r *Run) join(n *logical.Join) (_ vector.Stream, err error) {
	spec := join.Spec{
		Pairs: n.Kind <= logical.SingleJoin, Single: n.Kind == logical.SingleJoin, Nearest: n.AsOf != nil, Ordered: n.Ordered,
		In:      n.In && len(n.Keys) > 0 && n.Kind != logical.SemiJoin,
		Workers: r.Workers, Account: r.Account(), TempDir: r.TempDir, Method: r.JoinMethod,
	}
	left, right := newJoinSides(n)
	probe, build := left, right
	if buildsLeft(n, spec) {
		probe, build = right, left
	}
	for _, key := range n.Keys {
		spec.NullsEqual = append(spec.NullsEqual, key.NullsEqual)
	}
	spec.Bounds = joinBounds(n, probe, build)
	if spec.Filter = r.planRuntimeFilter(spec, probe); spec.Filter != nil {
		defer r.dropRuntimeFilter(spec.Filter)
	}
	for _, side := range []*joinSide{left, right} {
		if err := r.buildJoinSide(side); err != nil {
			return nil, err
		}
	}
	spec.Probe, spec.Build, spec.BuildRows = probe.spec(), build.spec(), r.rowCounter(build.node)
	if n.Condition != nil {
		if spec.Condition, err = logical.NewLayout(slices.Concat(probe.columns(), build.columns()), nil).BindPredicate(n.Condition); err != nil {
			return nil, err
		}
	}
	spec.Output, spec.Schema = joinOutput(n, probe, build)
	return join.Join(spec), nil
}

// buildsLeft follows the plan, except where only the right rows can be searched in good time.
func buildsLeft(n *logical.Join, spec join.Spec) bool {
	isCorrelatedIn := spec.In && (len(n.Keys) > 1 || n.Condition != nil)
	return n.BuildsLeft && !n.Ordered && n.AsOf == nil && !isCorrelatedIn && (spec.Pairs || len(n.Keys) > 0)
}

func newJoinSides(n *logical.Join) (left, right *joinSide) {
	left, right = &joinSide{node: n.Left, alone: alones[n.Kind][0]}, &joinSide{node: n.Right, alone: alones[n.Kind][1]}
	for _, key := range n.Keys {
		left.keys, right.keys = append(left.keys, key.Left), append(right.keys, key.Right)
	}
	used := append(n.Uses(), logical.IDs(n.Columns())...)
	for _, side := range []*joinSide{left, right} {
		for _, column := range side.node.Columns() {
			if slices.Contains(used, column.ID) {
				side.items = append(side.items, logical.Keep(column)...)
			}
		}
	}
	return left, right
}

func (s *joinSide) columns() []logical.Column { return (&logical.Project{Items: s.items}).Columns() }

func (s *joinSide) spec() join.Side {
	return join.Side{Input: s.stream, Keys: s.layout.Positions(s.keys), Alone: s.alone}
}

func (r *Run) buildJoinSide(s *joinSide) error {
	input, layout, err := r.input(s.node)
	if err != nil {
		return err
	}
	for _, key := range s.keys {
		if field := input.Schema().Field(layout.Position(key)); vector.KindOf(field.Type).Nested() {
			return &expr.Error{Message: "a join cannot compare " + field.Name + ", which is nested"}
		}
	}
	s.stream, s.layout = input, logical.NewLayout(s.columns(), nil)
	if slices.Equal(logical.IDs(s.columns()), logical.IDs(s.node.Columns())) {
		return nil
	}
	names, exprs := make([]string, len(s.items)), make([]*expr.Bound, len(s.items))
	for i, item := range s.items {
		names[i] = item.Name
		if exprs[i], err = layout.Bind(item.Expr); err != nil {
			return err
		}
	}
	s.stream = expr.Project(input, names, exprs)
	return nil
}

func joinOutput(n *logical.Join, probe, build *joinSide) (output []join.Column, _ *arrow.Schema) {
	var fields []arrow.Field
	for _, column := range n.Columns() {
		from := join.Column{From: join.FromMark}
		if i := logical.Position(probe.columns(), column.ID); i >= 0 {
			from, column.Field = join.Column{From: join.FromProbe, Index: i}, probe.stream.Schema().Field(i)
		} else if i := logical.Position(build.columns(), column.ID); i >= 0 {
			from, column.Field = join.Column{From: join.FromBuild, Index: i}, build.stream.Schema().Field(i)
		}
		column.Nullable = true
		output, fields = append(output, from), append(fields, column.Field)
	}
	return output, arrow.NewSchema(fields, nil)
}

// rowCounter returns what counts a node's rows once it has given one, or nil if footers do not tell.
func (r *Run) rowCounter(n logical.Node) func() int64 {
	switch n := n.(type) {
	case *logical.Project:
		return r.rowCounter(n.Input)
	case *logical.Scan:
		if s := r.scans[n]; s != nil && n.Filter == nil && !r.narrowed[n] {
			return func() int64 { return s.Stats().Rows }
		}
	}
	return nil
}

// joinBounds returns up to two comparisons of the sides, which an index can search by: that
// of an ASOF join, and then those of the condition.
func joinBounds(n *logical.Join, probe, build *joinSide) (bounds []join.Bound) {
	const most = 2
	for _, c := range inequalities(n.Condition, asOfComparison(n)) {
		if len(bounds) == most {
			break
		}
		bound := join.Bound{Above: c.Name[0] == '<', Strict: len(c.Name) == 1}
		x, y := c.Args[0], c.Args[1]
		if !probe.has(x) {
			x, y, bound.Above = y, x, !bound.Above
		}
		if !probe.has(x) || !build.has(y) {
			continue
		}
		// Where they are converted, values that differ may become equal.
		t, converts := commonType(n, x, y)
		if t == nil {
			continue
		} else if converts {
			x, y, bound.Strict = sql.Cast(x, t), sql.Cast(y, t), false
		}
		bound.Probe, bound.Build = probe.place(x, t), build.place(y, t)
		bounds = append(bounds, bound)
	}
	return bounds
}

func asOfComparison(n *logical.Join) []*sql.Expr {
	if n.AsOf == nil {
		return nil
	}
	return []*sql.Expr{sql.Call(n.AsOf.Operator, sql.ColAt(int(n.AsOf.Left)), sql.ColAt(int(n.AsOf.Right)))}
}

// inequalities appends those that must hold for e, which may be nil, to be TRUE.
func inequalities(e *sql.Expr, list []*sql.Expr) []*sql.Expr {
	if e == nil || e.Kind != sql.KindCall {
		return list
	}
	switch e.Name {
	case "and":
		for _, operand := range e.Args {
			list = inequalities(operand, list)
		}
	case "between":
		list = append(list, sql.Call(">=", e.Args[0], e.Args[1]), sql.Call("<=", e.Args[0], e.Args[2]))
	case "<", "<=", ">", ">=":
		list = append(list, e)
	}
	return list
}

// commonType returns the type in which two expressions compare, or nil if an index cannot.
func commonType(n *logical.Join, x, y *sql.Expr) (_ arrow.DataType, converts bool) {
	layout := logical.NewLayout(slices.Concat(n.Left.Columns(), n.Right.Columns()), nil)
	var types []arrow.DataType
	for _, e := range []*sql.Expr{x, y, sql.Call("coalesce", x, y)} {
		bound, err := layout.Bind(e)
		if err != nil || vector.KindOf(bound.Type()).Nested() {
			return nil, false
		}
		types = append(types, bound.Type())
	}
	switch isText := func(t arrow.DataType) bool { return vector.KindOf(t) == vector.Bytes }; {
	case arrow.TypeEqual(types[0], types[1]):
		return types[0], false
	case slices.ContainsFunc(types, isText):
		return nil, false
	}
	return types[2], true
}

// has reports whether e reads columns of the side, and no others.
func (s *joinSide) has(e *sql.Expr) bool {
	ids, own := logical.ColumnsOf(e), s.node.Columns()
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id logical.ColumnID) bool { return logical.Position(own, id) < 0 })
}

// place returns the position of an expression among the items, which it joins unless it is a column.
func (s *joinSide) place(e *sql.Expr, t arrow.DataType) int {
	if e.Kind == sql.KindColumn {
		return logical.Position(s.columns(), logical.ColumnID(e.Index))
	}
	const unnamed = -1 // since nothing refers to it
	s.items = append(s.items, logical.Item{Column: logical.Column{ID: unnamed, Field: arrow.Field{Type: t, Nullable: true}}, Expr: e})
	return len(s.items) - 1
}
