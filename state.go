package sluice

import (
	"context"

	"github.com/sluice/sluice/internal/query/incremental"
	"github.com/sluice/sluice/internal/query/incremental/store"
)

// State has a query remember, in a local folder, the files that it has read and the
// partial states of its groups. A later query reads only new files, and gives the groups
// that they change, with their full values. Without an aggregate it gives the new rows.
//
// The state advances once the output is safe: when [Rows] or [Result.Records] has come
// to its end, or [Result.Write], [Result.WriteFile] or [Result.Load] has finished. The
// folder is locked until [Result.Close]. docs/state.md has the rules.
func State(folder string) Option {
	return func(s *settings) { s.state.on, s.state.Folder = true, folder }
}

// EmitAll has a query with a [State] give every group. HAVING and LIMIT need it.
func EmitAll() Option { return func(s *settings) { s.state.EmitAll = true } }

// ManualCommit leaves it to [Result.Commit] to advance a [State], for a caller whose
// output is safe only some time after the last row. Loads still commit by themselves.
func ManualCommit() Option { return func(s *settings) { s.state.Manual = true } }

var (
	// ErrStateBusy reports a [State] that another query has open.
	ErrStateBusy = store.ErrBusy
	// ErrStateMismatch reports a [State] that cannot go on, since the query, a file that
	// it has read or the type of a key has changed, or since its rows are due to a table
	// or have gone from one.
	ErrStateMismatch = store.ErrMismatch
)

// Commit advances the [State] past the latest run, all of whose rows the caller has made
// safe. It is for [ManualCommit] and [Result.Stream].
func (r *Result) Commit(ctx context.Context) error {
	if r.state == nil {
		return incremental.ErrNotRead
	}
	return r.state.Commit(ctx)
}

type stateSettings struct {
	incremental.Options
	on bool
}
