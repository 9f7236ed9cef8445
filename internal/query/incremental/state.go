// Package incremental runs a query on only the files that its state folder has not read,
// and merges their groups with the stored ones. It decides which files those are, what a run
// may give, and when the state advances; package store keeps the folder.
package incremental

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

var errAdvanced = errors.New("the state has advanced past this result; call Query for the next")

func refuseWithoutMain() error {
	return query.Refusal("--state follows the files of one table, which has to be the first in FROM, " +
		"outside any UNION ALL of other files and any WITH that is used twice")
}

// Options are those of a state.
type Options struct {
	Folder          string
	EmitAll, Manual bool
}

// State is a query on the files that are new to a locked folder.
type State struct {
	Query *query.Query
	Options
	folder    *store.Folder
	statement query.Statement
	settings  query.Settings // to open the table with

	// These are of the query's table.
	choice
	shape
	anew    bool // whether it has the files that were read before, too
	retyped bool // whether the stored states do not suit its types
	outline []byte

	mu       sync.Mutex
	latest   *Run
	advanced bool
}

// Run is one run of a state's query.
type Run struct {
	*physical.Run
	update *store.Update // nil if the query does not group
}

// Open locks a folder, and prepares a statement on the files that are new to it.
func Open(ctx context.Context, statement query.Statement, s query.Settings, options Options) (*State, error) {
	switch {
	case options.Folder == "":
		return nil, query.Refusal("--state needs the name of a folder")
	case statement.Path() == "-":
		return nil, query.Refusal("--state needs files, and cannot remember standard input")
	case statement.Path() == "":
		return nil, refuseWithoutMain()
	}
	job := store.Job{Query: statement.Text, Recipe: query.RecipeOf(statement.Text, s.Params), Settings: query.DescribeReading(s.File)}
	var folder *store.Folder
	var err error
	if s.Into != nil && s.Into.DryRun {
		folder, err = store.OpenDry(options.Folder, job, s.TempDir)
	} else {
		folder, err = store.Open(options.Folder, job)
	}
	if err != nil {
		return nil, err
	}
	st := &State{Options: options, folder: folder, statement: statement, settings: s}
	if err = st.confirm(ctx); err == nil {
		st.Query, err = st.prepare(ctx, nil)
	}
	if err != nil {
		_ = folder.Close()
		return nil, err
	}
	return st, nil
}

// prepare takes the files that are new and, unless only is nil, among those. If their types
// do not suit the stored states, it takes the old files too.
func (st *State) prepare(ctx context.Context, only []inventory.File) (*query.Query, error) {
	q, err := st.open(ctx, only, false)
	if err != nil {
		return nil, err
	}
	anew, err := st.check(ctx, q)
	if err != nil && q.MayKeepTypes() {
		_ = q.Close()
		st.settings.Table.KeepsTypes = true
		return st.prepare(ctx, only)
	} else if anew {
		_ = q.Close()
		if q, err = st.open(ctx, only, true); err != nil {
			return nil, err
		}
		st.shape, err = analyze(q.Tree, st.EmitAll)
	}
	if err == nil && !q.Tables[0].IsFeed() {
		err = load.MarkEmpty(ctx, q.Table, st.listing, st.read)
	}
	if err == nil {
		st.outline, err = q.Table.Outline()
	}
	if err != nil {
		_ = q.Close()
		return nil, err
	}
	q.Listed, st.advanced = st.listed, false
	return q, nil
}

func (st *State) open(ctx context.Context, only []inventory.File, anew bool) (*query.Query, error) {
	s := st.settings
	s.Table.Outline, st.anew = st.folder.Outline(), anew
	s.Table.Choose = func(listed []scan.Entry, ruledOut []string) ([]bool, error) {
		return st.choose(ctx, listed, ruledOut, only)
	}
	s.Table.Between = func(feed string) (from, to string) { return st.between(feed, only) }
	if s.Table.Outline != nil && logical.Groups(st.statement.Syntax) { // the groups go on with the twins that are in the outline
		s.File.Twins = nil
	}
	q, err := query.Prepare(ctx, st.statement, s)
	if err != nil || !q.Tables[0].IsFeed() {
		return q, err
	} else if err := st.chooseVersion(ctx, q.Tables[0]); err != nil {
		_ = q.Close()
		return nil, err
	}
	st.anew = anew || st.rewritten != ""
	return q, nil
}

// check refuses a query whose rows would not add up to the whole table's. anew is as from checkTypes.
func (st *State) check(ctx context.Context, q *query.Query) (anew bool, err error) {
	if !q.FollowsFirst() {
		return false, refuseWithoutMain()
	}
	err = st.folder.CheckQuery(func(text string) (recipe, meaning string) {
		return query.RecipeOf(text, st.settings.Params), meaningOn(q, text)
	})
	if err == nil {
		err = st.checkLookups(ctx, q)
	}
	if err != nil {
		return false, err
	} else if st.shape, err = analyze(q.Tree, st.EmitAll); err != nil {
		return false, err
	} else if st.groups != nil {
		return st.checkTypes(q)
	} else if err := q.CheckDrift(ctx); err != nil {
		return false, fmt.Errorf("%w: %w", store.ErrMismatch, err)
	}
	return false, nil
}

// meaningOn returns what a text would mean on the tables of a query, or else "".
func meaningOn(q *query.Query, text string) string {
	statement, err := query.Parse(text, &q.Settings)
	if err != nil || len(statement.Syntax.Sources()) != len(q.Tables) {
		return ""
	}
	tables := make(logical.Tables)
	for i, source := range statement.Syntax.Sources() {
		tables[source] = q.Tables[i].Table
	}
	meaning, _, _ := logical.Meaning(statement.Syntax, tables)
	return meaning
}

// checkLookups makes sure that the earlier runs have joined their rows with the same.
func (st *State) checkLookups(ctx context.Context, q *query.Query) error {
	sum, unseen, err := load.SumLookups(ctx, q)
	if err != nil {
		return err
	} else if unseen {
		return query.Refusal("--state cannot tell when a lookup changes that is a pipe; save it to a file")
	}
	return st.folder.CheckLookups(sum)
}

// reopen has the query start from the state as it is now. only is as for prepare.
func (st *State) reopen(ctx context.Context, only []inventory.File) error {
	next, err := st.prepare(ctx, only)
	if err == nil {
		st.Query.Adopt(next)
	}
	return err
}

// merging returns the rewrite for a run, which gets its update once it is built.
func (st *State) merging(run *Run, emit store.Emit) query.Rewrite {
	return mergeState{folder: st.folder, anew: st.anew, emit: emit, built: func(u *store.Update) { run.update = u }}.rewrite
}

// Start returns a run whose rows are about to get out, other than to a load.
func (st *State) Start() (run *Run, err error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	repeats, table := false, st.folder.Target().Table
	switch _, unfinished := st.folder.UnfinishedLoad(); {
	case st.advanced:
		return nil, errAdvanced
	case table != "" && (st.EmitAll || len(st.read) == 0): // it only looks
	case unfinished:
		return nil, errors.New("a load with this state is unfinished; run that again first")
	case table != "":
		return nil, wording.Errorf("%w: it feeds the table %q, which would miss the new rows; load them, or only look with --emit all",
			store.ErrMismatch, table)
	default:
		if err := st.recomputes(st.EmitAll || st.varies()); err != nil {
			return nil, err
		} else if repeats, _, err = st.folder.Begin(st.files(), false, false); err != nil {
			return nil, err
		}
	}
	run = new(Run)
	if run.Run, err = st.Query.Start(st.merging(run, st.emit(st.EmitAll, repeats))); err != nil {
		return nil, err
	}
	st.latest = run
	return run, nil
}

// commitsItself reports whether a run that is no load advances the state. If that feeds a
// table, the table would miss the rows.
func (st *State) commitsItself() bool { return !st.Manual && st.folder.Target().Table == "" }

// Finish is for a run whose rows have all got out.
func (st *State) Finish(ctx context.Context, run *Run) error {
	st.mu.Lock()
	commits := st.commitsItself()
	st.mu.Unlock()
	if !commits {
		return nil
	}
	return st.commit(ctx, run, store.Target{})
}

// Commit advances the state past the latest run, all of whose rows the caller has made safe.
func (st *State) Commit(ctx context.Context) error {
	st.mu.Lock()
	run, table := st.latest, st.folder.Target().Table
	st.mu.Unlock()
	if table != "" {
		return fmt.Errorf("the state feeds the table %q, so only a load advances it", table)
	} else if run == nil {
		return ErrNotRead
	}
	return st.commit(ctx, run, store.Target{})
}

// ErrNotRead is for a commit that has no run to go past.
var ErrNotRead = errors.New("only a result that has a state, and has been read, can be committed")

// commit is told the table that has the rows, if they were loaded.
func (st *State) commit(ctx context.Context, run *Run, table store.Target) error {
	return st.advance(run, func(done store.Run) error {
		done.Target = table
		if err := st.folder.Commit(ctx, done); err != nil {
			return fmt.Errorf("advancing the state: %w", err)
		}
		return nil
	})
}

// advance lets one run commit.
func (st *State) advance(run *Run, commit func(store.Run) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.advanced {
		return errAdvanced
	}
	err := commit(store.Run{Files: st.all(), Outline: st.outline, Reads: reads(st.Query.Tree), Update: run.update})
	st.advanced = err == nil
	return err
}

func (st *State) hasAdvanced() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.advanced
}

func (st *State) notify(notice string) {
	if notify := st.settings.File.Notify; notify != nil {
		notify(notice)
	}
}

// Close releases the files, and unlocks the folder.
func (st *State) Close() error { return errors.Join(st.Query.Close(), st.folder.Close()) }
