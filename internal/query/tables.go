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

// FollowsFirst reports whether the first table is the only main one, and no lookup.
func (q *Query) FollowsFirst() bool {
	mains := q.Mains()
	isFirst := func(t Table) bool { return t.Source == q.Tables[0].Source }
	return len(mains) == 1 && isFirst(mains[0]) && !slices.ContainsFunc(q.Lookups(), isFirst)
}

// Pinned is the files of a table, and their columns, as they were found before.
type Pinned struct {
	Files   []scan.Entry // not nil
	Outline []byte
}

// Reopen binds a statement to some files for each of its sources. rewrite is as for [New].
func Reopen(ctx context.Context, statement Statement, s Settings, pinned []Pinned, rewrite Rewrite) (*Query, error) {
	var tables []Table
	for i, source := range statement.Syntax.Sources() {
		t, path := Table{Source: source, Settings: s}, source.Paths[0]
		if len(pinned[i].Files) == 0 {
			path = "" // which needs no store
		}
		t.Settings.File.KeepsNames = i > 0
		err := t.Settings.forSource(source)
		t.Settings.Table.Files, t.Settings.Table.Outline = pinned[i].Files, pinned[i].Outline
		t.Settings.Table.Unapplied = func(error) {} // the first opening has judged that
		if err == nil {
			t.Table, err = Open(ctx, path, t.Settings)
		}
		if err != nil {
			_ = closeAll(tables)
			return nil, err
		}
		tables = append(tables, t)
	}
	return New(ctx, statement, tables, s, rewrite)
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
		t.Settings.Table.Between = t.Settings.between(source, tables)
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
	s.Table.Outline, s.Table.Choose, s.Table.Between, s.Table.Files = nil, nil, nil, nil
	s.File.Twins, s.File.KeepsNames = nil, true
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
