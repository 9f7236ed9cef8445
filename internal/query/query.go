// Package query takes a SELECT from its text to a run:
//
//	text --sql.Parse--> syntax --logical.Bind--> tree --rewrites, optimize.Run--> tree --physical.Build--> streams
//
// A [Query] is bound once. Each run may rewrite its tree for a mode, and is then optimized
// and built. The modes are in the packages load, incremental and distributed.
package query

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/optimize"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// Settings are what the options of package sluice set.
type Settings struct {
	physical.Env
	Bind    logical.Options
	File    scan.FileOptions
	Table   scan.Options // but for its File and Workers
	Params  []any
	Sources map[string]Named // by lower-case name
	Rejects Rejects

	Functions []*sql.Function

	Spans   map[*sql.Source]Wanted // of feeds
	Watched bool                   // whether the query is one round of a watch

	Answers inventory.Answers
	Into    *bridge.Destination // the table that the rows are for; or nil
	Told    bool                // whether File.Twins asks that table
	// TwinsOf gives the File.Twins of each source after the first, if Told is set.
	TwinsOf func(*sql.Source) func() ([]string, error)
}

// SetStore has a store serve the paths of a scheme.
func (s *Settings) SetStore(scheme string, store scan.Store) {
	stores := map[string]scan.Store{}
	maps.Copy(stores, s.Table.Stores)
	stores[scheme] = store
	s.Table.Stores = stores
}

// Statement is a query's text, parsed.
type Statement struct {
	Text   string
	Syntax *sql.Query
}

// Parse also gives each named source its path.
func Parse(text string, s *Settings) (Statement, error) {
	syntax, err := sql.ParseWith(text, s.Functions, s.Params)
	if err == nil {
		err = s.resolveSources(syntax)
	}
	return Statement{text, syntax}, err
}

// Path returns the first path that the statement reads, or "".
func (s Statement) Path() string {
	if sources := s.Syntax.Sources(); len(sources) > 0 && len(sources[0].Paths) > 0 {
		return sources[0].Paths[0]
	}
	return ""
}

// A Rewrite changes a tree for one way of running it. It keeps the root's first columns.
type Rewrite func(logical.Node) logical.Node

// Query is a statement that is bound to its open files. Any number of runs may go on at once.
type Query struct {
	Statement
	Settings Settings
	Tables   []Table     // one for each of the syntax's sources
	Table    *scan.Table // the first of those; or nil
	Tree     logical.Node
	// Listed is nil, or else all files that the first path names, some of which were left unopened.
	Listed []scan.Entry

	rewrite Rewrite      // for every run; or nil
	env     physical.Env // that fits the table

	mu      sync.Mutex
	schema  *arrow.Schema
	latest  *physical.Run
	started bool // whether latest has been handed out
}

// New binds a statement to the tables of its sources, which the query then owns, and builds its first run.
// rewrite, if not nil, applies to every run.
func New(ctx context.Context, statement Statement, tables []Table, s Settings, rewrite Rewrite) (q *Query, err error) {
	q = &Query{Statement: statement, Settings: s, Tables: tables, rewrite: rewrite, env: s.Env}
	if len(tables) > 0 {
		q.Table = tables[0].Table
	}
	if q.Tree, err = logical.Bind(statement.Syntax, q.Opened(), s.Bind); err == nil {
		logical.MarkQuantities(q.Tree)
		err = q.fit(ctx)
	}
	if err != nil {
		_ = closeAll(tables)
		return nil, err
	}
	q.schema = q.latest.Result.Schema()
	return q, nil
}

// Prepare opens the files of a statement, but for the partitions that it rules out, and binds it to them.
func Prepare(ctx context.Context, statement Statement, s Settings) (*Query, error) {
	for prunes := true; ; prunes = false {
		tables, err := openAll(ctx, statement, s, prunes)
		if err != nil {
			return nil, err
		}
		q, err := New(ctx, statement, tables, s, nil)
		// The folders that were left out may have the column or the type that is missing.
		if !errors.As(err, new(*expr.Error)) || !slices.ContainsFunc(tables, Table.Partial) {
			return q, err
		}
	}
}

// Build makes a run of the tree after some rewrites, of which any may be nil.
func (q *Query) Build(rewrites ...Rewrite) (*physical.Run, error) {
	tree, options := q.Tree, optimize.Options{NoPruning: q.env.NoPruning, BatchRows: q.env.BatchRows}
	for _, rewrite := range append([]Rewrite{q.rewrite}, rewrites...) {
		if rewrite != nil {
			tree, options.HasMode = rewrite(tree), true
		}
	}
	return physical.Build(optimize.Run(tree, options), q.env)
}

// Start returns a run that has not been read, for a consumer that is no load. rewrite may be nil.
func (q *Query) Start(rewrite Rewrite) (*physical.Run, error) {
	if q.Settings.Rejects.Path != "" {
		return q.startRejecting(rewrite)
	} else if first := q.takeFirst(); first != nil && rewrite == nil {
		return first, nil
	}
	return q.start(rewrite)
}

// takeFirst returns the run that New has built, or nil if that has been taken.
func (q *Query) takeFirst() *physical.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.started {
		return nil
	}
	q.started = true
	return q.latest
}

func (q *Query) start(rewrites ...Rewrite) (*physical.Run, error) {
	run, err := q.Build(rewrites...)
	if err == nil {
		q.setLatest(run)
	}
	return run, err
}

func (q *Query) setLatest(run *physical.Run) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.latest, q.started = run, true
}

// Latest returns the run that was started last, or else the one that is to be.
func (q *Query) Latest() *physical.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.latest
}

// Schema lists the result's columns.
func (q *Query) Schema() *arrow.Schema {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schema
}

// ListedFiles returns the files that the paths name, with those that were left unopened.
func (q *Query) ListedFiles() []scan.Entry {
	if q.Listed == nil {
		return q.openedFiles()
	}
	return slices.Concat(q.Listed, q.openedFiles()[len(q.Table.Files()):])
}

func (q *Query) openedFiles() (files []scan.Entry) {
	for _, t := range q.Tables {
		files = append(files, t.Files()...)
	}
	return files
}

// Adopt has a query read the table of another in place of its own. No run may be under way.
func (q *Query) Adopt(next *Query) {
	q.mu.Lock()
	defer q.mu.Unlock()
	_ = closeAll(q.Tables)
	q.Tables, q.Table, q.Tree, q.Listed, q.env = next.Tables, next.Table, next.Tree, next.Listed, next.env
	q.schema, q.latest, q.started = next.schema, next.latest, false
}

// Close releases the files. Runs that have not ended fail.
func (q *Query) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return closeAll(q.Tables)
}

// Refusal is the error for a query or a command that is wrong whatever the files hold.
func Refusal(format string, args ...any) error {
	return &expr.Error{Message: wording.Sprintf(format, args...)}
}
