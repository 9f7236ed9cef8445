package physical

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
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
	if err := refuseNestedKeys(n); err != nil {
		return nil, err
	}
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
	spec.Filter = r.planRuntimeFilter(spec, probe)
	if spec.Filter != nil {
		defer r.dropRuntimeFilter(spec.Filter)
	}
	isDrained := r.isDrained
	for _, side := range []*joinSide{left, right} {
		r.isDrained = isDrained || side == build
		if err := r.buildJoinSide(side); err != nil {
			return nil, err
		}
	}
	spec.Probe, spec.Build, spec.BuildRows = probe.spec(), build.spec(), r.rowGuesser(build.node)
	if n.Condition != nil {
		if spec.Condition, err = logical.NewLayout(slices.Concat(probe.columns(), build.columns()), nil).BindPredicate(n.Condition); err != nil {
			return nil, err
		}
	}
	spec.Output, spec.Schema = joinOutput(n, probe, build)
	return join.Join(spec), nil
}

func refuseNestedKeys(n *logical.Join) error {
	compared := (&logical.Join{Keys: n.Keys, AsOf: n.AsOf}).Uses()
	for _, column := range n.Left.Columns() {
		if slices.Contains(compared, column.ID) && vector.KindOf(column.Type).Nested() {
			return &expr.Error{Message: "a join cannot compare " + column.Name + ", which is nested"}
		}
	}
	return nil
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

// rowGuesser returns what guesses a node's rows from those that it has given, by how far its scan has got. It
// returns nil unless the rows stream from one.
func (r *Run) rowGuesser(n logical.Node) func(given int) int {
	switch n := n.(type) {
	case *logical.Project, *logical.Filter:
		return r.rowGuesser(n.Inputs()[0])
	case *logical.Join:
		if n.BuildsLeft {
			return r.rowGuesser(n.Right)
		}
		return r.rowGuesser(n.Left)
	case *logical.Scan:
		if s := r.scans[n]; s != nil {
			return func(given int) int {
				const leastDone = 1.0 / 1024
				underWay := min(max(int(s.Stats().RowsKept)-given, 0), given/4) // on other workers
				if done := s.Done(); done > 0 {
					return int(float64(given+underWay) / max(done, leastDone))
				}
				return 0
			}
		}
	}
	return nil
}
