package sluice

import (
	"context"
	"slices"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/load"
)

// Destination is a table to load, and how to load it.
type Destination = bridge.Destination

// Load runs a query into a table of a database, as [Result.Load] does.
func Load(ctx context.Context, query string, to Destination, options ...Option) (bridge.Report, error) {
	result, err := Query(ctx, query, append(slices.Clip(options), Into(to))...)
	if err != nil {
		return bridge.Report{}, err
	}
	defer result.Close()
	return result.Load(ctx, to)
}

// Load puts the rows into a table, each exactly once: after a failure the same call goes
// on where it stopped, and an append takes only the files that the table has not had.
// See [bridge.Load].
func (r *Result) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	if r.state != nil {
		return r.state.Load(ctx, to)
	}
	return load.Run(ctx, r.query, to)
}

// Into tells [Query] or [NewPlan] which table the rows are for, so that a CSV column that
// goes there unchanged is read as the table's type. docs/types.md has the rules.
//
// [Load] needs no telling, and [Result.Load] opens the files again by itself. But a pipe
// cannot be opened again, and a file that only the table makes plain fails before that.
func Into(to bridge.Destination) Option { return func(s *settings) { s.Into = &to } }

// Archived says, of a load or a [State], that the files which are gone since they were read
// were not compacted into new ones. A state keeps their totals. This option and the next
// three are the fields of [Destination]; docs/reruns.md has the questions that they answer.
func Archived() Option { return func(s *settings) { s.Answers.Archived = true } }

// Overwritten says that a file which was read, and has other content now, is a fresh export.
func Overwritten() Option { return func(s *settings) { s.Answers.Overwritten = true } }

// SkipKnown leaves out files whose content was read before, at another place.
func SkipKnown() Option { return func(s *settings) { s.Answers.SkipKnown = true } }

// Again reads such files as another delivery of the same rows.
func Again() Option { return func(s *settings) { s.Answers.Again = true } }
