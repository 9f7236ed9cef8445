package query

import (
	"cmp"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// Load says how a load reads a query.
type Load struct {
	// Files has some of the files of main tables, in the order wanted. A table that it lacks is read whole.
	Files map[*sql.Source][]int
	// Seeks is set if the files stay the same. From is then a place to start at, or nil.
	Seeks bool
	From  []byte
	// MaxBadRows is how many rows a query that holds rows back may fail to make.
	MaxBadRows int64
	// Into is the table, whose key an upsert's groups must not share.
	Into bridge.Destination
}

// StartLoad returns a run that a load can resume. Its rows come in the same order every time,
// perhaps with more columns after those selected.
//
// A tree that streams is resumed at a place of its scan. Any other is run again, and the
// loader passes over the rows that are done.
func (q *Query) StartLoad(rewrite Rewrite, load Load) (bridge.Reading, error) {
	streams := q.Tree.Properties().Streams
	var keys []logical.ColumnID
	var expires, hasOffsets bool
	var unguarded error
	resumable := func(tree logical.Node) logical.Node {
		tree = ChangeMains(tree, func(s *logical.Scan) {
			if files, ok := load.Files[s.Source]; ok {
				s.Table = private.Of(s.Table).Subset(s.Table, files)
			}
			if streams && load.Seeks {
				s.Pushdown.Places, s.Pushdown.From = true, load.From
				expires = s.Table.Span().Expires
			}
		})
		tree, keys = Repeatable(tree)
		if guarded, err := q.guardGroups(tree, &load.Into); err == nil {
			tree = guarded
		} else {
			unguarded = err
		}
		if carrying, offsets := carryOffsets(tree); expires && carrying != nil {
			tree, keys, hasOffsets = carrying, logical.IDs([]logical.Column{offsets}), true
		}
		// An OFFSET counts rows that it does not compute, so a run that rejects them would resume at another row.
		if streams || load.MaxBadRows > 0 && !offsetsStream(tree) {
			tree = tolerate(tree, load.MaxBadRows)
		}
		return tree
	}
	run, err := q.start(rewrite, resumable)
	if err = cmp.Or(unguarded, err); err != nil {
		return bridge.Reading{}, err
	}
	_, unnests := logical.Find[*logical.Unnest](run.Tree)
	reading := bridge.Reading{Rows: run.Result, Limits: run.Limits, TempDir: run.TempDir, Counts: func() bridge.Counts {
		stats := run.Stats()
		return bridge.Counts{Read: stats.RowsRead, Filtered: run.Filtered(stats), Passing: streams && !unnests, Done: run.Done()}
	}}
	if streams {
		reading.Spare = run.Spare()
	}
	if streams && load.Seeks {
		reading.Place = run.Scan.Place
	}
	if hasOffsets {
		private.Of(&reading).PlaceAt = run.Scan.PlaceAt
	}
	if reading.Place == nil || expires {
		reading.Keys = logical.NewLayout(run.Tree.Columns(), run.Result.Schema()).Positions(keys)
	}
	return reading, nil
}

// carryOffsets passes a topic's offsets up to the top of a tree. It returns nil
// if there are none, or if a record may become several rows.
func carryOffsets(node logical.Node) (_ logical.Node, offsets logical.Column) {
	switch n := node.(type) {
	case *logical.Scan:
		if column, ok := private.Of(n.Table).Offsets(n.Table); ok && logical.Position(n.Output, n.All[column].ID) >= 0 {
			return n, n.All[column]
		}
	case *logical.Filter:
		if input, offsets := carryOffsets(n.Input); input != nil {
			return n.WithInputs([]logical.Node{input}), offsets
		}
	case *logical.Project:
		if input, offsets := carryOffsets(n.Input); input != nil {
			return carry(n, input, []logical.ColumnID{offsets.ID}), offsets
		}
	}
	return nil, offsets
}

// ChangeMains returns a tree with changed copies of the scans of its main tables.
func ChangeMains(tree logical.Node, change func(*logical.Scan)) logical.Node {
	return logical.Transform(tree, func(n logical.Node) logical.Node {
		s, ok := n.(*logical.Scan)
		if !ok || !s.Main {
			return n
		}
		next := *s
		change(&next)
		return &next
	})
}
