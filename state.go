package sluice

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/incremental"
	"github.com/sluice/sluice/internal/plan"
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
func EmitAll() Option { return func(s *settings) { s.state.all = true } }

// ManualCommit leaves it to [Result.Commit] to advance a [State], for a caller whose
// output is safe only some time after the last row. Loads still commit by themselves.
func ManualCommit() Option { return func(s *settings) { s.state.manual = true } }

var (
	// ErrStateBusy reports a [State] that another query has open.
	ErrStateBusy = incremental.ErrBusy
	// ErrStateMismatch reports a [State] that cannot go on, since the query, a file that
	// it has read or the type of a column has changed.
	ErrStateMismatch = incremental.ErrMismatch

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
	}
	return r.state.commit(ctx, p)
}

type stateSettings struct {
	path            string
	on, all, manual bool
}

// A state is a result's share of a state folder.
type state struct {
	stateSettings
	folder   *incremental.Folder
	settings settings // to open the table with

	mu       sync.Mutex
	files    []string // of the table
	outline  []byte
	advanced bool
}

func refusal(format string, args ...any) error {
	return &expr.Error{Message: fmt.Sprintf(format, args...)}
}

func prepareWithState(ctx context.Context, query *sql.Select, text string, s settings) (*Result, error) {
	switch {
	case s.state.path == "":
		return nil, refusal("--state needs the name of a folder, and --emit needs --state")
	case query.From == "-":
		return nil, refusal("--state needs files, and cannot remember standard input")
	}
	job := incremental.Job{Query: text, Recipe: recipeOf(text, s.params), Settings: describeReading(s.file)}
	folder, err := incremental.Open(s.state.path, job)
	if err != nil {
		return nil, err
	}
	r, err := (&state{stateSettings: s.state, folder: folder, settings: s}).prepare(ctx, query, nil)
	if err != nil {
		_ = folder.Close()
	}
	return r, err
}

// prepare plans a run on the files that are new and, unless only is nil, among those.
func (st *state) prepare(ctx context.Context, query *sql.Select, only map[string]bool) (*Result, error) {
	s := st.settings
	s.table.Outline = st.folder.Outline()
	s.table.Choose = func(listing scan.Listing) ([]bool, error) {
		files := identify(listing.Files)
		if len(files) < len(listing.Files) {
			return nil, refusal("--state cannot tell when %s changes: it is a pipe, or its files have no time", query.From)
		}
		wanted, err := st.folder.Unread(files, listing.RuledOut)
		for i := range wanted {
			wanted[i] = wanted[i] && (only == nil || only[files[i]])
		}
		return wanted, err
	}
	s.plan.Grouper = func(input vector.Stream, spec agg.Spec) (vector.Stream, error) {
		return st.folder.NewUpdate(input, spec)
	}
	r, err := prepare(ctx, query, s)
	if err != nil {
		return nil, err
	}
	if err = st.check(r.latest); err == nil {
		st.outline, err = r.table.Outline()
	}
	if err != nil {
		_ = r.table.Close()
		return nil, err
	}
	r.state, st.files, st.advanced = st, identify(r.table.Files()), false
	return r, nil
}

// reopen has the result start from the state as it is now. only is as for prepare.
func (r *Result) reopen(ctx context.Context, only map[string]bool) error {
	next, err := r.state.prepare(ctx, r.query, only)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.table.Close()
	r.table, r.options, r.latest, r.started = next.table, next.options, next.latest, false
	return nil
}

func updateOf(p *plan.Plan) *incremental.Update {
	update, _ := p.Grouped.(*incremental.Update)
	return update
}

// check refuses a plan whose rows would not add up to the whole table's.
func (st *state) check(p *plan.Plan) error {
	switch shape := p.Shape; {
	case p.Grouped == nil && (st.all || shape.Limits):
		return refusal("--state keeps no rows of a query that does not group, so it can have neither LIMIT nor --emit all")
	case p.Grouped == nil:
		return nil
	case !st.all && losesRows(shape):
		return refusal("with --state, HAVING, LIMIT, OFFSET and DISTINCT over groups need --emit all, " +
			"since a group can leave their result")
	default:
		return st.folder.Check(updateOf(p), p.Reads)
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
	if st.advanced {
		return errAdvanced
	} else if _, ok := st.folder.UnfinishedLoad(); ok {
		return errors.New("a load with this state is unfinished; run that again first")
	}
	repeats, _, err := st.folder.Begin(st.files, false)
	st.aim(p, repeats)
	return err
}

// aim settles which groups a plan gives. repeats is as from [incremental.Folder.Begin].
func (st *state) aim(p *plan.Plan, repeats bool) {
	switch update := updateOf(p); {
	case update == nil:
	case st.all:
		update.Emit = incremental.All
	case !varies(p):
		update.Emit = incremental.New
	case repeats:
		update.Emit = incremental.Touched
	}
}

// finish is for a plan whose rows have all got out.
func (st *state) finish(ctx context.Context, p *plan.Plan) error {
	if st == nil || st.manual {
		return nil
	}
	return st.commit(ctx, p)
}

func (st *state) commit(ctx context.Context, p *plan.Plan) error {
	return st.advance(p, func(run incremental.Run) error {
		if err := st.folder.Commit(ctx, run); err != nil {
			return fmt.Errorf("advancing the state: %w", err)
		}
		return nil
	})
}

// advance lets one run commit.
func (st *state) advance(p *plan.Plan, commit func(incremental.Run) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.advanced {
		return errAdvanced
	}
	err := commit(incremental.Run{Files: st.files, Outline: st.outline, Reads: p.Reads, Update: updateOf(p)})
	st.advanced = err == nil
	return err
}
