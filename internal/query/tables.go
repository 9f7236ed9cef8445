package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Table is one of the tables of files that a query reads, opened.
type Table struct {
	*scan.Table
	Source   *sql.Source // which each [logical.Scan] of it has too
	Settings Settings    // that it was opened with
}

// Mains lists the main tables: the first in FROM, in each branch of a UNION ALL.
func (q *Query) Mains() []Table { return q.scanned(true) }

// Lookups lists the other tables. That of a WITH which is used twice may be both.
func (q *Query) Lookups() []Table { return q.scanned(false) }

func (q *Query) scanned(main bool) []Table {
	nodes := logical.Nodes(q.Tree)
	return slices.DeleteFunc(slices.Clone(q.Tables), func(t Table) bool {
		return !slices.ContainsFunc(nodes, func(n logical.Node) bool {
			s, ok := n.(*logical.Scan)
			return ok && s.Source == t.Source && s.Main == main
		})
	})
}

// Opened returns the tables as the binder takes them.
func (q *Query) Opened() logical.Tables {
	opened := make(logical.Tables, len(q.Tables))
	for _, t := range q.Tables {
		opened[t.Source] = t.Table
	}
	return opened
}

// NeedOneTable refuses a query that does more than to filter, group and sort the files of one path.
func (q *Query) NeedOneTable(mode string) error {
	if err := q.Statement.NeedOneTable(mode); err != nil {
		return err
	}
	var isGrouped bool
	for _, n := range logical.Nodes(q.Tree) {
		switch n.(type) {
		case *logical.Aggregate:
			isGrouped = true
		case *logical.Limit:
			if isGrouped {
				return Refusal("%s cannot take a query that groups the rows of a LIMIT", mode)
			}
		case *logical.Join, *logical.Union, *logical.With, *logical.Values, *logical.Series:
			name, _ := n.Describe()
			return Refusal("%s cannot take a query that has a step of this kind: %s", mode, name)
		}
	}
	return nil
}

// NeedOneTable refuses a statement that reads other than one path.
func (s Statement) NeedOneTable(mode string) error {
	if sources := s.Syntax.Sources(); len(sources) != 1 || len(sources[0].Paths) != 1 {
		return Refusal("%s needs a query that reads one path; write this one's rows to a file, and read that", mode)
	}
	return nil
}

// openAll opens a statement's sources. Unless prunes is set, that is with all their folders.
func openAll(ctx context.Context, statement Statement, s Settings, prunes bool) (tables []Table, _ error) {
	var filters map[*sql.Source]*sql.Expr
	if prunes {
		filters = logical.PartitionFilters(statement.Syntax)
	}
	unapplied := make(map[int]error)
	sources := statement.Syntax.Sources()
	for i, source := range sources {
		t := Table{Source: source, Settings: s}
		if i > 0 {
			t.Settings = s.forOther(source)
		}
		if filter := filters[source]; filter != nil {
			t.Settings.Table.Filter = filter
		}
		err := cmp.Or(refuseSecondReading(tables, source), t.Settings.forSource(source))
		if len(sources) > 1 && t.Settings.File.Columns == s.File.Columns { // a flag need only apply to one table
			t.Settings.Table.Unapplied = func(err error) { unapplied[i] = err }
		}
		if err == nil {
			err = t.open(ctx)
		}
		if err != nil {
			_ = closeAll(tables)
			return nil, blameTable(err)
		}
		tables = append(tables, t)
	}
	if len(sources) > 1 && len(unapplied) == len(sources) {
		_ = closeAll(tables)
		return nil, unapplied[0]
	}
	return tables, nil
}

// forOther leaves out of the settings what is meant for a query's first table.
func (s Settings) forOther(source *sql.Source) Settings {
	s.Table.Outline, s.Table.Choose, s.Table.Files = nil, nil, nil
	s.File.Twins = nil
	if s.Told {
		s.File.Twins = s.TwinsOf(source)
	}
	return s
}

func (t *Table) open(ctx context.Context) (err error) {
	t.Table, err = Open(ctx, t.Source.Paths[0], t.Settings)
	if err == nil && t.Settings.NoPruning && t.Partial() && t.Settings.Table.Choose == nil {
		t.Table, err = unpruned(ctx, t.Table, t.Settings)
	}
	return err
}

func refuseSecondReading(opened []Table, source *sql.Source) error {
	for _, t := range opened {
		if slices.ContainsFunc(t.Files(), func(file scan.Entry) bool { return file.Size < 0 && slices.Contains(source.Paths, file.Path) }) {
			return source.At.Errorf("%s is a pipe, which can be read only once; give it a name with WITH, and use that name twice", t.Path())
		}
	}
	return nil
}

func closeAll(tables []Table) (err error) {
	for _, t := range tables {
		err = errors.Join(err, t.Close())
	}
	return err
}
