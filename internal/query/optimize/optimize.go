// Package optimize makes a logical tree cheaper to run, without changing its rows.
//
// Each pass is one function in one file, with a file of examples in testdata.
package optimize

import "github.com/sluice/sluice/internal/query/logical"

// Options are what the passes know of a run.
type Options struct {
	NoPruning bool // whether statistics may not stand in for rows
	BatchRows int  // as for a scan.Request
	HasMode   bool // whether a mode counts on the tree's aggregations, and on the order of its windows' rows
}

type pass struct {
	name           string
	apply          func(logical.Node, Options) logical.Node
	usesStatistics bool
	needsJoin      bool
	needsNoMode    bool
}

var passes = []pass{
	{name: "factor_or", apply: factorOr, needsJoin: true},
	{name: "inner_joins", apply: innerJoins, needsJoin: true},
	{name: "push_filters", apply: pushFilters},
	{name: "semi_joins", apply: semiJoins, needsJoin: true},
	{name: "order_joins", apply: orderJoins, needsJoin: true},
	{name: "join_keys", apply: joinKeys, needsJoin: true},
	{name: "build_sides", apply: buildSides, needsJoin: true},
	{name: "carry_constants", apply: carryConstants, needsJoin: true},
	{name: "merge_projections", apply: mergeProjections},
	{name: "prune_items", apply: pruneItems},
	{name: "push_limits", apply: pushLimits},
	{name: "top_n", apply: topN},
	{name: "top_per_partition", apply: topPerPartition},
	{name: "skip_offset", apply: skipOffset, usesStatistics: true},
	{name: "late_materialize", apply: lateMaterialize, usesStatistics: true},
	{name: "prune_top", apply: pruneTop, usesStatistics: true},
	{name: "metadata_aggregates", apply: metadataAggregates, usesStatistics: true},
	{name: "prune_columns", apply: pruneColumns},
	{name: "eager_aggregation", apply: eagerAggregation, needsJoin: true},
	{name: "intersect_by_join", apply: intersectByJoin, needsNoMode: true},
	{name: "window_by_join", apply: windowByJoin, needsNoMode: true},
	{name: "parse_once", apply: parseOnce},
}

// Run applies all passes, in their order.
func Run(tree logical.Node, options Options) logical.Node {
	_, hasJoin := logical.Find[*logical.Join](tree)
	for _, p := range passes {
		if (!p.usesStatistics || !options.NoPruning) && (!p.needsJoin || hasJoin) && (!p.needsNoMode || !options.HasMode) {
			tree = p.apply(tree, options)
		}
	}
	return tree
}

// rewriteEach applies a rule to each node of type T, inputs first. A rule that does not apply returns nil.
func rewriteEach[T logical.Node](tree logical.Node, rule func(T) logical.Node) logical.Node {
	return logical.Transform(tree, func(n logical.Node) logical.Node {
		if matched, ok := n.(T); ok {
			if next := rule(matched); next != nil {
				return next
			}
		}
		return n
	})
}

// projectedScan matches a projection of a scan whose statistics may stand in for its rows.
func projectedScan(n logical.Node) (_ *logical.Project, _ *logical.Scan, ok bool) {
	project, ok := n.(*logical.Project)
	if !ok {
		return nil, nil, false
	}
	scan, ok := project.Input.(*logical.Scan)
	return project, scan, ok && scan.IsWhole()
}
