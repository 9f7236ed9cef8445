package incremental

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/vector"
)

// A shape is what is proven of how new files change a tree's rows.
type shape struct {
	// groups is the aggregation whose states are stored, or nil. Its input works row by row.
	groups *logical.Aggregate
	// losesRows means that new files can take a row out of the result.
	losesRows bool
	// varying says of each of the result's columns whether new files can change it.
	varying []bool
}

func (s *shape) varies() bool { return slices.Contains(s.varying, true) }

// analyze refuses a tree whose runs would not add up to its rows over all files.
func analyze(tree logical.Node, emitAll bool) (s shape, _ error) {
	groups, above := logical.FirstAggregate(tree)
	if groups == nil {
		if step := firstWhole(tree); step != "" {
			return s, refuseStep(step)
		} else if emitAll || !tree.Properties().RowByRow {
			return s, query.Refusal("--state keeps no rows of a query that does not group, so it can have neither LIMIT nor --emit all")
		}
		return shape{varying: make([]bool, len(tree.Columns()))}, checkClock(tree, nil, emitAll)
	}
	s = shape{groups: groups}
	for _, n := range above {
		switch n.(type) {
		case *logical.Project, *logical.Sort, *logical.With:
		default:
			s.losesRows = true
		}
	}
	if !groups.Input.Properties().RowByRow {
		return s, refuseStep(cmp.Or(firstWhole(groups.Input), "limit"))
	} else if s.losesRows && !emitAll {
		return s, query.Refusal("with --state, HAVING, LIMIT, OFFSET, DISTINCT, unnest, joins and windows over groups need --emit all, " +
			"since a group can leave their result")
	}
	for _, column := range tree.Columns() {
		sources := logical.ColumnsOf(logical.Trace(tree, column.Ref()))
		s.varying = append(s.varying, slices.ContainsFunc(sources, func(id logical.ColumnID) bool { return !slices.Contains(groups.Keys, id) }))
	}
	return s, checkClock(tree, groups, emitAll)
}

// checkClock refuses a tree of which a later time would change what earlier runs have settled. groups may be nil.
func checkClock(tree logical.Node, groups *logical.Aggregate, emitAll bool) error {
	use := logical.UseOfClock(tree)
	isTimed := func(c logical.Column) bool { return len(use.Columns[c.ID]) > 0 }
	mixes := func(c logical.Column) bool {
		return isTimed(c) && len(logical.ColumnsOf(logical.Trace(tree, c.Ref()))) > 0
	}
	switch {
	case groups == nil && len(use.Rows[tree]) > 0, groups != nil && len(use.Rows[groups]) > 0:
		return query.Refusal("with --state, a filter cannot read the current time, since each file is filtered only once; " +
			"filter the groups instead, with HAVING and --emit all, or drop --state")
	case groups == nil:
		return nil
	case slices.ContainsFunc(groups.Columns(), isTimed):
		return query.Refusal("with --state, keys and aggregates cannot read the current time, since they would keep that of an earlier run; " +
			"compute with it outside them, as in now() - max(at), or drop --state")
	case !emitAll && slices.ContainsFunc(tree.Columns(), mixes):
		return query.Refusal("with --state, a value that is computed of a group and the current time needs --emit all, " +
			"since it changes without new rows")
	default:
		return nil
	}
}

// firstWhole names the first step, other than a limit, that does not work row by row, or returns "".
func firstWhole(n logical.Node) string {
	if n.Properties().RowByRow {
		return ""
	}
	inputs := n.Inputs()
	if _, isUnion := n.(*logical.Union); !isUnion {
		inputs = inputs[:min(len(inputs), 1)]
	}
	if at := slices.IndexFunc(inputs, func(input logical.Node) bool { return !input.Properties().RowByRow }); at >= 0 {
		return firstWhole(inputs[at])
	} else if _, isLimit := n.(*logical.Limit); isLimit {
		return ""
	}
	name, _ := n.Describe()
	return name
}

func refuseStep(name string) error {
	return query.Refusal("--state cannot add up the results of runs, since all files' rows meet in the query's %s", name)
}

// emit says which groups a run gives. repeats is as from [store.Folder.Begin].
func (s *shape) emit(all, repeats bool) store.Emit {
	switch {
	case all:
		return store.All
	case !s.varies():
		return store.New
	case repeats:
		return store.Touched
	default:
		return store.Changed
	}
}

// A mergeState finishes an aggregation of the new files from the stored states too.
type mergeState struct {
	logical.Node // the aggregation, which it builds in a way of its own
	folder       *store.Folder
	anew         bool
	emit         store.Emit
	built        func(*store.Update)
	meanings     map[logical.ColumnID]string // of the aggregation's input, before any pass
}

// rewrite returns one that puts the node in its place.
func (m mergeState) rewrite(tree logical.Node) logical.Node {
	groups, _ := logical.FirstAggregate(tree)
	if groups == nil {
		return tree
	}
	m.Node, m.meanings = groups, groups.InputMeanings()
	return logical.Replace(tree, groups, &m)
}

func (m *mergeState) Inputs() []logical.Node { return []logical.Node{m.Node} }

func (m *mergeState) WithInputs(inputs []logical.Node) logical.Node {
	next := *m
	next.Node = inputs[0]
	return &next
}

// Uses keeps the calls that nothing reads, since their states are stored.
func (m *mergeState) Uses() []logical.ColumnID { return logical.IDs(m.Columns()) }

func (m *mergeState) Properties() logical.Properties { return logical.PassedOn(m.Node) }

func (*mergeState) Describe() (name, detail string) { return "merge", "with the stored states" }

// Build implements [physical.Operator].
func (m *mergeState) Build(r *physical.Run) (vector.Stream, error) {
	groups := m.Node.(*logical.Aggregate)
	input, err := r.Stream(groups.Input)
	if err != nil {
		return nil, err
	}
	update, err := m.folder.NewUpdate(input, r.Spec(groups), m.anew)
	if err != nil {
		return nil, query.Refusal("%v", err)
	}
	update.Emit = m.emit
	var names []string
	for _, column := range groups.Input.Columns() {
		names = append(names, m.meanings[column.ID])
	}
	update.Name(names)
	m.built(update)
	return update, nil
}
