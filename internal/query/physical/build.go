// Package physical turns a logical tree into the streams of one run. It alone gives
// columns their positions.
//
// Each kind of node has one builder, which connects the stage that does the work: those of
// scan, expr, agg and internal/sorting.
package physical

import (
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

// Env is what a run may use.
type Env struct {
	Workers    int
	Memory     int64        // bytes for all operators and workers; 0 means no limit
	Pool       *memory.Pool // of that size, which other runs share; nil gives each run its own
	TempDir    string
	BatchRows  int
	NoPruning  bool
	HashMode   hashtable.Mode
	JoinMethod join.Method
	Analyze    bool // whether each operator is measured
}

// Run is one run of a tree. Nothing is read until its Result is.
type Run struct {
	Env
	Tree   logical.Node
	Result vector.Stream
	Limits bridge.Limits // for converting the result
	// Scan is that of the tree's first table, or nil if it reads none.
	Scan Scan

	account  *memory.Account
	building *memory.Account // of the node that is being built
	accounts map[logical.Node]*memory.Account
	badRows  badRows
	filtered atomic.Int64 // rows that tolerant filters have dropped for their scans
	scans    map[logical.Node]Scan
	shared   map[int]*sharedTable // by the ID of their With
	probes   map[logical.Node]*probe

	runtimeFilters []runtimeFilter // of the joins above the node that is being built
	isDrained      bool            // of that node; see drains
}

// Operator is a node that another package defines, with its builder.
type Operator interface {
	logical.Node
	Build(*Run) (vector.Stream, error)
}

// Build makes a run.
func Build(tree logical.Node, env Env) (_ *Run, err error) {
	r := &Run{
		Env: env, Tree: tree, shared: make(map[int]*sharedTable),
		scans: make(map[logical.Node]Scan), probes: make(map[logical.Node]*probe),
	}
	r.openPool()
	r.Limits = bridge.Limits{Workers: env.Workers, Memory: r.mostAhead(), TempDir: env.TempDir}
	private.Of(&r.Limits).Account = r.account.Sub()
	if r.Result, err = r.Stream(tree); err != nil {
		return nil, err
	}
	return r, nil
}

// Stream builds a node and its inputs. It is for builders.
func (r *Run) Stream(n logical.Node) (vector.Stream, error) {
	defer r.openAccount(n)()
	defer func(above bool) { r.isDrained = above }(r.isDrained)
	r.isDrained = drains(n, r.isDrained)
	s, err := r.build(n)
	if err != nil || !r.Analyze {
		return s, err
	}
	return r.measure(n, s), nil
}

// drains reports whether no result can come before all of a node's input has been read, given the
// same of its output.
func drains(n logical.Node, isDrained bool) bool {
	switch n.(type) {
	case *logical.Aggregate, *logical.Partial, *logical.GroupingSets, *logical.Sort, *logical.Window:
		return true
	case *logical.Scan, *logical.Filter, *logical.Project, *logical.Unnest, *logical.Join:
		return isDrained
	default:
		return false
	}
}

func (r *Run) build(n logical.Node) (vector.Stream, error) {
	switch n := n.(type) {
	case *logical.Scan:
		return r.scan(n)
	case *logical.Fetch:
		return r.fetch(n)
	case *logical.Filter:
		return r.filter(n)
	case *logical.Project:
		return r.project(n)
	case *logical.Unnest:
		return r.unnest(n)
	case *logical.Aggregate:
		return r.aggregate(n)
	case *logical.Partial:
		return r.partial(n)
	case *logical.Final:
		return r.final(n)
	case *logical.GroupingSets:
		return r.groupingSets(n)
	case *logical.Window:
		return r.window(n)
	case *logical.Join:
		return r.join(n)
	case *logical.Sort:
		return r.sort(n)
	case *logical.Limit:
		return r.limit(n)
	case *logical.Unique:
		return r.unique(n)
	case *logical.BadRows:
		return r.carryBadRows(n)
	case *logical.Union:
		return r.union(n)
	case *logical.Repeat:
		return r.repeat(n)
	case *logical.Values:
		return r.values(n), nil
	case *logical.Series:
		return r.series(n), nil
	case *logical.With:
		return r.with(n)
	case *logical.Reuse:
		return r.reuse(n), nil
	case Operator:
		return n.Build(r)
	default:
		return nil, fmt.Errorf("no builder takes a %T", n)
	}
}

// input builds a node, and says where its columns are.
func (r *Run) input(n logical.Node) (vector.Stream, logical.Layout, error) {
	s, err := r.Stream(n)
	if err != nil {
		return nil, logical.Layout{}, err
	}
	return s, logical.NewLayout(n.Columns(), s.Schema()), nil
}
