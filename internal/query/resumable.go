package query

import (
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/logical"
)

// Load says how a load reads a query.
type Load struct {
	Files []int // of the table, in the order wanted; nil means all
	// Seeks is set if the files stay the same. From is then a place to start at, or nil.
	Seeks bool
	From  []byte
	// MaxBadRows is how many rows a query that holds rows back may fail to make.
	MaxBadRows int64
}

// StartLoad returns a run that a load can resume. Its rows come in the same order every time,
// perhaps with more columns after those selected.
//
// A tree that streams is resumed at a place of its scan. Any other is run again, and the
// loader passes over the rows that are done.
func (q *Query) StartLoad(rewrite Rewrite, load Load) (bridge.Reading, error) {
	streams := q.Tree.Properties().Streams
	var keys []logical.ColumnID
	resumable := func(tree logical.Node) logical.Node {
		tree = ChangeScan(tree, func(s *logical.Scan) {
			if load.Files != nil {
				s.Table = s.Table.Subset(load.Files)
			}
			if streams && load.Seeks {
				s.Pushdown.Places, s.Pushdown.From = true, load.From
			}
		})
		keys = logical.IDs(tree.Columns())
		if slices.ContainsFunc(logical.Nodes(q.Tree), makesGroups) { // whose other columns may differ between runs, as sums of floats do
			tree, keys = orderTotally(tree)
		}
		if streams || load.MaxBadRows > 0 {
			tree = tolerate(tree, load.MaxBadRows)
		}
		return tree
	}
	run, err := q.start(rewrite, resumable)
	if err != nil {
		return bridge.Reading{}, err
	}
	reading := bridge.Reading{Rows: run.Result, Limits: run.Limits, TempDir: run.TempDir, Counts: func() bridge.Counts {
		stats := run.Stats()
		return bridge.Counts{Read: stats.RowsRead, Filtered: run.Filtered(stats), Passing: streams, Done: run.Done()}
	}}
	if streams {
		reading.Spare = run.Spare()
	}
	if streams && load.Seeks {
		reading.Place = run.Scan.Place
	} else {
		reading.Keys = logical.NewLayout(run.Tree.Columns(), run.Result.Schema()).Positions(keys)
	}
	return reading, nil
}

// ChangeScan returns a tree with a changed copy of its scan.
func ChangeScan(tree logical.Node, change func(*logical.Scan)) logical.Node {
	old, ok := logical.Find[*logical.Scan](tree)
	if !ok {
		return tree
	}
	next := *old
	change(&next)
	return logical.Replace(tree, old, &next)
}

func makesGroups(n logical.Node) bool {
	switch n.(type) {
	case *logical.Aggregate, *logical.GroupingSets:
		return true
	default:
		return false
	}
}

// orderTotally sorts a tree's groups last by what tells them apart, and returns those columns.
// Any that the tree lacks come after its own.
func orderTotally(tree logical.Node) (logical.Node, []logical.ColumnID) {
	tree, keys := carryKey(tree)
	return sortByKey(tree, keys), keys
}

// carryKey passes the key of the last aggregation up to n, and adds it to any sort on the way.
func carryKey(n logical.Node) (logical.Node, []logical.ColumnID) {
	if makesGroups(n) || len(n.Inputs()) == 0 {
		return n, n.Properties().Key
	}
	input, keys := carryKey(n.Inputs()[0])
	switch n := n.(type) {
	case *logical.Project:
		carrying, own, below := *n, n.Columns(), input.Columns()
		carrying.Input, carrying.Items = input, slices.Clone(n.Items)
		for _, key := range keys {
			if logical.Position(own, key) < 0 {
				carrying.Items = append(carrying.Items, logical.Keep(below[logical.Position(below, key)])...)
			}
		}
		return &carrying, keys
	case *logical.Sort:
		return &logical.Sort{Input: input, Keys: append(slices.Clip(n.Keys), ascending(keys)...), Range: n.Range}, keys
	case *logical.Limit: // which has to keep the same rows each time
		input = sortByKey(input, keys)
	}
	return n.WithInputs([]logical.Node{input}), keys
}

func sortByKey(n logical.Node, keys []logical.ColumnID) logical.Node {
	if n.Properties().Repeatable {
		return n
	}
	return &logical.Sort{Input: n, Keys: ascending(keys), Range: logical.AllRows}
}

func ascending(columns []logical.ColumnID) (keys []logical.SortKey) {
	for _, column := range columns {
		keys = append(keys, logical.SortKey{Column: column})
	}
	return keys
}

// tolerate makes a bad row of each row that cannot be read or computed, where that would
// stop the run. Up to most are held back for the operators that block.
func tolerate(tree logical.Node, most int64) logical.Node {
	blocks := slices.ContainsFunc(logical.Nodes(tree), func(n logical.Node) bool { return n.Properties().Blocks })
	if !blocks && !tree.Properties().Streams { // LIMIT alone reads a number of rows that varies, so its bad rows would too
		return tree
	}
	tree = logical.Transform(tree, func(n logical.Node) logical.Node {
		switch n := n.(type) {
		case *logical.Scan:
			tolerant := *n
			tolerant.Pushdown.Lenient = true
			return &tolerant
		case *logical.Filter:
			tolerant := *n
			tolerant.Tolerant = true
			return &tolerant
		case *logical.Project:
			tolerant := *n
			tolerant.Tolerant = true
			return &tolerant
		}
		if _, limits := n.(*logical.Limit); limits && !n.Inputs()[0].Properties().Blocks || n.Properties().Blocks {
			return logical.MapInputs(n, func(input logical.Node) logical.Node { return &logical.BadRows{Input: input, Most: most} })
		}
		return n
	})
	if blocks {
		return &logical.BadRows{Input: tree, Release: true}
	}
	return tree
}
