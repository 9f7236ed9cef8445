package sluice

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// State has a query remember, in a local folder, the files that it has read and the
// partial states of its groups. A later query reads only new files, and gives the groups
// that they change, with their full values. Without an aggregate it gives the new rows.
//
// The state advances once the output is safe: when [Rows] or [Result.Records] has come
// to its end, or [Result.Write], [Result.WriteFile] or [Result.Load] has finished. The
// folder is locked until [Result.Close]. docs/state.md has the rules.
func State(folder string) Option {
	return func(s *settings) { s.state.on, s.state.path = true, folder }
}

// EmitAll has a query with a [State] give every group. HAVING and LIMIT need it.
func EmitAll() Option { return func(s *settings) { s.state.emitAll = true } }

// ManualCommit leaves it to [Result.Commit] to advance a [State], for a caller whose
// output is safe only some time after the last row. Loads still commit by themselves.
func ManualCommit() Option { return func(s *settings) { s.state.manual = true } }

var (
	// ErrStateBusy reports a [State] that another query has open.
	ErrStateBusy = store.ErrBusy
	// ErrStateMismatch reports a [State] that cannot go on, since the query, a file that
	// it has read or the type of a key has changed, or since its rows are due to a table
	// or have gone from one.
	ErrStateMismatch = store.ErrMismatch

	errAdvanced = errors.New("the state has advanced past this result; call Query for the next")
)

// Commit advances the [State] past the latest run, all of whose rows the caller has made
// safe. It is for [ManualCommit] and [Result.Stream].
func (r *Result) Commit(ctx context.Context) error {
	r.mu.Lock()
	p, started := r.latest, r.started
	r.mu.Unlock()
	if r.state == nil || !started {
		return errors.New("only a result that has a state, and has been read, can be committed")
	} else if table := r.state.folder.Target().Table; table != "" {
		return fmt.Errorf("the state feeds the table %q, so only a load advances it", table)
	}
	return r.state.commit(ctx, p, store.Target{})
}

type stateSettings struct {
	path                string
	on, emitAll, manual bool
}

// A state is a result's share of a state folder.
type state struct {
	stateSettings
	folder   *store.Folder
	settings settings // to open the table with

	mu       sync.Mutex
	choice   // of the table's files
	outline  []byte
	advanced bool
}

func refusal(format string, args ...any) error {
	return &expr.Error{Message: fmt.Sprintf(format, args...)}
}

func prepareWithState(ctx context.Context, query *sql.Select, text string, s settings) (*Result, error) {
	switch {
	case !s.state.on:
		return nil, refusal("--emit all needs --state")
	case s.state.path == "":
		return nil, refusal("--state needs the name of a folder")
	case query.From == "-":
		return nil, refusal("--state needs files, and cannot remember standard input")
	}
	job := store.Job{Query: text, Recipe: recipeOf(text, s.params), Settings: describeReading(s.file)}
	folder, err := store.Open(s.state.path, job)
	if err != nil {
		return nil, err
	}
	s.state.manual = s.state.manual || folder.Target().Table != "" // or else the table would miss the rows
	r, err := (&state{stateSettings: s.state, folder: folder, settings: s}).prepare(ctx, query, nil)
	if err != nil {
		_ = folder.Close()
	}
	return r, err
}

// prepare plans a run on the files that are new and, unless only is nil, among those.
// If their types do not suit the stored states, it takes the old files too.
func (st *state) prepare(ctx context.Context, query *sql.Select, only []inventory.File) (*Result, error) {
	r, err := st.open(ctx, query, only, false)
	if err != nil {
		return nil, err
	}
	var anew bool
	if err = st.folder.CheckQuery(r.describe); err == nil {
		anew, err = st.check(query, r.latest)
	}
	if anew {
		_ = r.table.Close()
		if r, err = st.open(ctx, query, only, true); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = markEmpty(ctx, r.table, st.listing, st.read)
	}
	if err == nil {
		st.outline, err = r.table.Outline()
	}
	if err != nil {
		_ = r.table.Close()
		return nil, err
	}
	r.state, st.advanced = st, false
	return r, nil
}

func (st *state) open(ctx context.Context, query *sql.Select, only []inventory.File, anew bool) (*Result, error) {
	s := st.settings
	s.table.Outline = st.folder.Outline()
	s.table.Choose = func(listed []scan.Entry, ruledOut []string) ([]bool, error) {
		return st.choose(ctx, query.From, listed, ruledOut, only, anew)
	}
	s.plan.Grouper = func(input vector.Stream, spec agg.Spec) (vector.Stream, error) {
		return st.folder.NewUpdate(input, spec, anew)
	}
	r, err := prepare(ctx, query, s)
	if err == nil {
		nameStates(r.latest)
	}
	return r, err
}

// describe is as for [store.Folder.CheckQuery]. A query that does not suit the files means nothing.
func (r *Result) describe(text string) (recipe, meaning string) {
	if query, err := sql.Parse(text, r.settings.params...); err == nil {
		meaning, _, _ = plan.Meaning(query, r.table.Schema())
	}
	return recipeOf(text, r.settings.params), meaning
}

func nameStates(p *plan.Plan) *store.Update {
	update := updateOf(p)
	if update != nil {
		update.Name(p.GroupInputs())
	}
	return update
}

// reopen has the result start from the state as it is now. only is as for prepare.
func (r *Result) reopen(ctx context.Context, only []inventory.File) error {
	next, err := r.state.prepare(ctx, r.query, only)
	if err == nil {
		r.adopt(next)
	}
	return err
}

func updateOf(p *plan.Plan) *store.Update {
	update, _ := p.Grouped.(*store.Update)
	return update
}

// check refuses a plan whose rows would not add up to the whole table's. anew is as
// from checkTypes.
func (st *state) check(query *sql.Select, p *plan.Plan) (anew bool, _ error) {
	switch shape := p.Shape; {
	case p.Grouped == nil && (st.emitAll || shape.Limits):
		return false, refusal("--state keeps no rows of a query that does not group, so it can have neither LIMIT nor --emit all")
	case p.Grouped == nil:
		return false, nil
	case !st.emitAll && losesRows(shape):
		return false, refusal("with --state, HAVING, LIMIT, OFFSET and DISTINCT over groups need --emit all, " +
			"since a group can leave their result")
	default:
		return st.checkTypes(query, p)
	}
}

// losesRows reports whether new files can take a row out of the result.
func losesRows(s plan.Shape) bool { return s.Having || s.Limits || s.Aggregates && s.Distinct }

// begin is for a plan whose rows are about to get out, other than to a load.
func (st *state) begin(p *plan.Plan) error {
	if st == nil {
		return nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	table := st.folder.Target().Table
	switch _, unfinished := st.folder.UnfinishedLoad(); {
	case st.advanced:
		return errAdvanced
	case table != "" && (st.emitAll || len(st.read) == 0): // it only looks
		aim(p, st.emitAll, false)
		return nil
	case unfinished:
		return errors.New("a load with this state is unfinished; run that again first")
	case table != "":
		return fmt.Errorf("%w: it feeds the table %q, which would miss the new rows; load them, or only look with --emit all",
			ErrStateMismatch, table)
	}
	repeats, _, err := st.folder.Begin(st.files(), false, false)
	aim(p, st.emitAll, repeats)
	return err
}

// aim settles which groups a plan gives. repeats is as from [store.Folder.Begin].
func aim(p *plan.Plan, all, repeats bool) {
	switch update := updateOf(p); {
	case update == nil:
	case all:
		update.Emit = store.All
	case !varies(p):
		update.Emit = store.New
	case repeats:
		update.Emit = store.Touched
	}
}

// finish is for a plan whose rows have all got out.
func (st *state) finish(ctx context.Context, p *plan.Plan) error {
	if st == nil || st.manual {
		return nil
	}
	return st.commit(ctx, p, store.Target{})
}

// commit is told the table that has the rows, if they were loaded.
func (st *state) commit(ctx context.Context, p *plan.Plan, table store.Target) error {
	return st.advance(p, func(run store.Run) error {
		run.Target = table
		if err := st.folder.Commit(ctx, run); err != nil {
			return fmt.Errorf("advancing the state: %w", err)
		}
		return nil
	})
}

func (st *state) hasAdvanced() bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.advanced
}

// advance lets one run commit.
func (st *state) advance(p *plan.Plan, commit func(store.Run) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.advanced {
		return errAdvanced
	}
	err := commit(store.Run{Files: st.all(), Outline: st.outline, Reads: p.Reads, Update: nameStates(p)})
	st.advanced = err == nil
	return err
}
