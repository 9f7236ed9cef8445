package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/internal/wording"
)

// Key returns the places of an upsert's key among the result's columns.
func (q *Query) Key(to *bridge.Destination) (key []int, _ error) {
	if len(to.Key) == 0 { // which only a target allows that then takes the first column
		return []int{0}, nil
	}
	for _, name := range to.Key {
		column, err := sql.Col(name).Resolve(q.Schema())
		if err != nil {
			return nil, wording.Errorf("--key: %w", err)
		}
		key = append(key, column)
	}
	return key, nil
}

// AdviseKey reports whether a key has all the keys of an aggregation, and says how to make it tell the groups apart.
func (q *Query) AdviseKey(groups *logical.Aggregate, key []int) (advice string, covers bool) {
	var missing []string
	verb, covers := "add", true
	for i, column := range groups.KeyPositions(q.Tree) {
		covers = covers && slices.Contains(key, column)
		name := groups.Columns()[i].Name
		if t, ok := twin.Parse(name); ok {
			name = t.Of
		}
		if column < 0 { // it may have passed a union or a WITH, which give new ids
			column = slices.IndexFunc(q.Schema().Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if column < 0 {
			verb, missing = "select and add", append(missing, strconv.Quote(name))
		} else if !slices.Contains(key, column) {
			missing = append(missing, strconv.Quote(q.Schema().Field(column).Name))
		}
	}
	what := cmp.Or(strings.Join(missing, ", "), "a column that tells them apart")
	return wording.Sprintf("%s %s to --key and to the table's own key, or group by the key alone", verb, what), covers
}

// guardGroups returns the repeatable tree of a load. If that upserts groups, and its shape does not
// prove that each has a key of its own, it fails before its first row where two share one.
func (q *Query) guardGroups(tree logical.Node, to *bridge.Destination) (logical.Node, error) {
	groups, isOneEach := groupsOf(q.Tree, map[int]logical.Node{})
	if to.Mode != bridge.Upsert || groups == nil {
		return tree, nil
	}
	key, err := q.Key(to)
	if err != nil {
		return nil, err
	}
	if version, err := sql.Col(to.NewestBy).Resolve(q.Schema()); to.NewestBy != "" && err == nil {
		key = append(key, version) // of which the newest is meant to win
	}
	advice, covers := q.AdviseKey(groups, key)
	if covers && isOneEach {
		return tree, nil
	}
	var columns []logical.Column
	for _, column := range key {
		columns = append(columns, tree.Columns()[column])
	}
	body := tree
	for with, ok := body.(*logical.With); ok; with, ok = body.(*logical.With) {
		body = with.Body
	}
	guarded, err := logical.RequireUnique(body, columns, logical.NewID(tree), func(key string) error {
		return wording.Errorf("several groups have %s, and would overwrite each other; %s", key, advice)
	})
	if err != nil {
		return nil, err
	}
	return logical.Replace(tree, body, guarded), nil
}

// groupsOf returns the last aggregation that the rows of a main table pass, or nil, and whether each of its
// groups gives at most one row and nothing else does. shared collects the queries of the Withs on the way.
func groupsOf(node logical.Node, shared map[int]logical.Node) (groups *logical.Aggregate, isOneEach bool) {
	inputs := node.Inputs()
	switch n := node.(type) {
	case *logical.Aggregate:
		return n, true
	case *logical.GroupingSets:
		return &n.Finest, false
	case *logical.Project, *logical.Filter, *logical.Sort, *logical.Limit, *logical.Window:
		return groupsOf(inputs[0], shared)
	case *logical.With:
		shared[n.ID] = n.Query
		return groupsOf(n.Body, shared)
	case *logical.Reuse:
		inputs = []logical.Node{shared[n.ID]}
	case *logical.Join:
		if n.Kind != logical.RightJoin && n.Kind != logical.FullJoin {
			inputs = inputs[:1]
		}
	}
	for _, input := range inputs {
		if groups, _ := groupsOf(input, shared); groups != nil {
			return groups, false
		}
	}
	return nil, false
}
