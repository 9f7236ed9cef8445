package optimize

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// eagerAggregation aggregates one side of a join by the join's keys first, and merges those states
// above the join. The join then gets fewer rows, and the other side's strings are hashed once for
// each key rather than for each row. It holds whether or not any key is unique.
func eagerAggregation(tree logical.Node, _ Options) logical.Node {
	sizes, next := newEstimator(tree), logical.NewID(tree)
	return rewriteEach(tree, func(a *logical.Aggregate) logical.Node {
		if len(a.Keys) == 0 || slices.ContainsFunc(a.Calls, resistsParts) || slices.ContainsFunc(logical.Nodes(a), makesBadRows) {
			return nil
		}
		e := &eager{sizes: sizes, next: &next, ignoresPadding: true}
		d := request{needed: with(nil, a.Keys), grouped: with(nil, a.Keys)}
		for _, call := range a.Calls {
			call.Args = slices.Clone(call.Args)
			for i, id := range call.Args {
				call.Args[i] = e.argument(&d, columnOf(a.Input.Columns(), id))
			}
			e.calls, e.ignoresPadding = append(e.calls, call), e.ignoresPadding && len(call.Args) > 0
		}
		input := e.sink(a.Input, d)
		if input == nil {
			return nil
		}
		final := &logical.Final{Groups: logical.Aggregate{Input: input, Keys: a.Keys, Calls: e.calls}, States: e.partial.States, Args: e.args}
		return pruneColumns(final, Options{})
	})
}

// resistsParts reports whether a call's state may be large, or depend on the order of its rows.
func resistsParts(c logical.Call) bool {
	return c.Distinct || c.Filter != nil || len(c.Order)+len(c.Constants) > 0 ||
		!slices.Contains([]string{"count", "sum", "avg", "min", "max"}, c.Function)
}

func makesBadRows(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Scan:
		return n.Pushdown.Tolerant
	case *logical.Filter:
		return n.Tolerant
	case *logical.Project:
		return n.Tolerant
	}
	return false
}

// An eager looks for the place of one aggregation's first step.
type eager struct {
	sizes          estimator
	next           *logical.ColumnID
	calls          []logical.Call
	args           []logical.Column // of the calls, with ids of their own
	ignoresPadding bool             // whether a row of NULLs counts for no call
	partial        *logical.Partial // once it is placed
}

// A request is what the nodes up to the aggregation ask of one below.
type request struct {
	args    []*sql.Expr
	needed  columnSet // but for the arguments
	grouped columnSet // the columns that are keys of the aggregation, or equal to one
}

// argument returns the id by which the calls know a column.
func (e *eager) argument(d *request, column logical.Column) logical.ColumnID {
	at := slices.IndexFunc(d.args, func(arg *sql.Expr) bool { return same(arg, column.Ref()) })
	if at < 0 {
		at, d.args = len(d.args), append(d.args, column.Ref())
		e.args = append(e.args, logical.Column{ID: *e.next, Field: column.Field})
		*e.next++
	}
	return e.args[at].ID
}

// sink returns a node that gives the needed columns and the states, or nil if no join below gains.
func (e *eager) sink(node logical.Node, d request) logical.Node {
	switch n := node.(type) {
	case *logical.Project:
		return e.sinkThroughProject(n, d)
	case *logical.Filter:
		d.needed = with(d.needed, n.Uses())
		if input := e.sink(n.Input, d); input != nil {
			return n.WithInputs([]logical.Node{input})
		}
	case *logical.Join:
		for side := range 2 {
			if joined := e.sinkIntoJoin(n, side, d); joined != nil {
				return joined
			}
		}
	}
	return nil
}

func (e *eager) sinkThroughProject(p *logical.Project, d request) logical.Node {
	kept := &logical.Project{Items: slices.DeleteFunc(slices.Clone(p.Items), func(item logical.Item) bool { return !d.needed[item.ID] })}
	below := request{needed: with(nil, kept.Uses()), grouped: columnSet{}}
	for _, item := range kept.Items {
		if source, ok := p.Source(item.ID); ok && d.grouped[item.ID] {
			below.grouped[source] = true
		}
	}
	for _, arg := range d.args {
		arg, ok := inline(arg, p)
		if !ok {
			return nil
		}
		below.args = append(below.args, arg)
	}
	kept.Input = e.sink(p.Input, below)
	if kept.Input == nil {
		return nil
	}
	kept.Items = append(kept.Items, logical.Keep(e.partial.States...)...)
	return kept
}

// sinkIntoJoin takes 0 for the left input and 1 for the right.
func (e *eager) sinkIntoJoin(j *logical.Join, side int, d request) logical.Node {
	inputs := j.Inputs()
	own, other := inputs[side], inputs[1-side]
	isPadded := side == 0 && padsLeft(j) || side == 1 && (j.Kind == logical.LeftJoin || j.Kind == logical.FullJoin)
	if j.Ordered || side == 1 && (j.Kind > logical.FullJoin || j.AsOf != nil) ||
		slices.ContainsFunc(d.args, func(arg *sql.Expr) bool {
			return !readsOnly(arg, own.Columns()) || isPadded && arg.Kind != sql.KindColumn
		}) || isPadded && !e.ignoresPadding {
		return nil
	}
	d.needed, d.grouped = with(d.needed, j.Uses()), with(d.grouped, nil)
	strings := e.groupedStrings(other, d)
	for _, key := range j.Keys {
		// Strings that hardly repeat tell rows apart much as the join's keys do.
		if d.grouped[key.Left] || d.grouped[key.Right] || slices.ContainsFunc(strings, func(values domain) bool { return values.isVaried }) {
			d.grouped[key.Left], d.grouped[key.Right] = true, true
		}
	}
	inputs[side] = e.sink(own, d)
	if inputs[side] == nil && len(j.Keys) > 0 && e.tableRows(own, j, side) > e.tableRows(other, j, 1-side) {
		inputs[side] = e.place(own, d, len(strings) > 0)
	}
	if inputs[side] == nil {
		return nil
	}
	joined := j.WithInputs(inputs).(*logical.Join)
	joined.Omitted, joined.BuildsLeft = nil, buildsLeft(j, e.sizes.of(inputs[0]).rows, e.sizes.of(inputs[1]).rows)
	return joined
}

// tableRows counts the rows of the table that a side's first key comes from. Keys repeat in the larger of two.
func (e *eager) tableRows(n logical.Node, j *logical.Join, side int) float64 {
	key := []logical.ColumnID{j.Keys[0].Left, j.Keys[0].Right}[side]
	return e.sizes.of(n).domainOf(columnOf(n.Columns(), key).Ref()).tableRows
}

// groupedStrings returns the domains of a node's strings that are keys of the aggregation, if their
// tables are so large that a join may not hand them on as dictionaries.
func (e *eager) groupedStrings(n logical.Node, d request) (strings []domain) {
	const fewRows = 1 << 14
	for _, column := range only(n.Columns(), d.grouped) {
		if values := e.sizes.of(n).domainOf(column.Ref()); vector.KindOf(column.Type) == vector.Bytes && values.tableRows > fewRows {
			strings = append(strings, values)
		}
	}
	return strings
}

// place aggregates a node by the needed columns. That makes no more groups than the aggregation has anyway,
// and gains if it leaves few rows or spares strings. What can fail must see only the rows that have a match.
func (e *eager) place(n logical.Node, d request, sparesStrings bool) logical.Node {
	const leastReduction = 5
	keys := only(n.Columns(), d.needed)
	if slices.ContainsFunc(keys, func(key logical.Column) bool { return !d.grouped[key.ID] || !isPlainKey(key.Type) }) ||
		slices.ContainsFunc(d.args, func(arg *sql.Expr) bool { return canFail(arg, n.Columns()) }) {
		return nil
	}
	input := &logical.Project{Input: n, Items: logical.Keep(keys...)}
	for i, arg := range d.args {
		input.Items = append(input.Items, logical.Item{Column: e.args[i], Expr: arg})
	}
	groups := logical.Aggregate{Input: input, Keys: logical.IDs(keys), Calls: e.calls}
	if !sparesStrings && leastReduction*e.sizes.of(&groups).rows > e.sizes.of(n).rows {
		return nil
	}
	partial, err := logical.NewPartial(groups, e.next)
	if err != nil {
		return nil
	}
	e.partial = partial
	return partial
}

// isPlainKey reports whether values of a type that group together are the same, as -0 and 0 are not.
func isPlainKey(t arrow.DataType) bool {
	return hasWholeValues(t) || arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) || vector.KindOf(t) == vector.Bytes
}
