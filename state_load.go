package sluice

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/sql"
)

// loadWithState first finishes a load that has stopped, on just its files, so that the
// loader knows it for the same job. Files that came since then make a second one.
func (r *Result) loadWithState(ctx context.Context, to Destination) (bridge.Report, error) {
	st := r.state
	if st.advanced {
		return bridge.Report{}, errAdvanced
	} else if err := to.Check(); err != nil {
		return bridge.Report{}, err
	} else if err := st.checkMode(r.plan(), &to); err != nil {
		return bridge.Report{}, err
	}
	begun, unfinished := st.folder.UnfinishedLoad()
	if !unfinished || to.DryRun || slices.Equal(begun, st.files) {
		return r.loadFiles(ctx, to)
	}
	present, only := setOf(st.allFiles()), setOf(begun)
	if gone := slices.IndexFunc(begun, func(file string) bool { return !present[file] }); gone >= 0 {
		if to.Again || to.Mode == bridge.Replace {
			return r.loadFiles(ctx, to)
		}
		name, _, _ := strings.Cut(begun[gone], "\x00")
		return bridge.Report{}, fmt.Errorf("%w: %s has changed or vanished since a load of it stopped halfway; "+
			"put it back to go on, or delete the rows that that load has added and pass --again", ErrStateMismatch, name)
	}
	if err := r.reopen(ctx, only); err != nil {
		return bridge.Report{}, err
	}
	first, err := r.loadFiles(ctx, to)
	done := first.RowsLoaded + first.RowsRejected
	if err != nil || !first.Complete || to.Limit > 0 && done >= to.Limit {
		return first, err
	} else if err := r.reopen(ctx, nil); err != nil {
		return first, err
	}
	to.Token, to.Arrived, to.Limit = "", nil, max(to.Limit-done, 0)
	second, err := r.loadFiles(ctx, to)
	return addReports(first, second), err
}

// allFiles returns the files that the state will have read after this run.
func (st *state) allFiles() []string {
	if st.anew {
		return st.files
	}
	return slices.Sorted(slices.Values(slices.Concat(st.folder.Files(), st.files)))
}

func setOf(files []string) map[string]bool {
	set := make(map[string]bool, len(files))
	for _, file := range files {
		set[file] = true
	}
	return set
}

// loadFiles loads what the table's files give, and then commits.
func (r *Result) loadFiles(ctx context.Context, to Destination) (report bridge.Report, err error) {
	st, repeats, undo := r.state, false, func() error { return nil }
	source, started := r.source(to), false
	table := fedTable{st.folder, source, to, to.Mode == bridge.Upsert && r.plan().Grouped != nil}
	startsOver, err := table.startsOver(ctx)
	if err == nil && !to.DryRun {
		repeats, undo, err = st.folder.Begin(st.files, true, startsOver)
	}
	if err != nil {
		return report, err
	}
	refills := startsOver && table.refillable && st.folder.HasGroups()
	all := st.all || refills
	to.Again = to.Again || refills
	read := source.Read
	source.Read = func(place []byte) (bridge.Reading, error) {
		reading, err := read(place)
		if started = err == nil; started {
			aim(r.plan(), all, repeats)
		}
		return reading, err
	}
	if all { // the rows are those of a load without a state
		source.Files = st.allFiles()
	} else if len(st.files) == 0 { // there is no job to go on with
		to.Limit, to.Token = 0, ""
	} else if old := len(st.folder.Files()); old > 0 && r.plan().Grouped != nil { // the rows depend on those too
		source.Settings += fmt.Sprintf("After=%d;", old)
	}
	if report, err = bridge.Load(ctx, source, to); err != nil && leftNothing(report, err) {
		return report, errors.Join(err, undo()) // so that a bad file can be mended
	} else if err != nil || !report.Complete || to.DryRun {
		return report, err
	}
	if !started { // an earlier run has loaded the rows, but has not stored their states
		if _, err := read(nil); err != nil {
			return report, err
		}
	}
	seen, err := table.afterLoad(ctx, report, startsOver)
	if err != nil {
		return report, err
	}
	return report, st.commit(ctx, r.plan(), to.Table, seen)
}

// leftNothing reports whether a failed load is known to have no row in its target.
func leftNothing(r bridge.Report, err error) bool {
	return r.JobLoaded == 0 && r.RowsInDoubt == 0 && !r.Complete && (r.RowsSent == 0 || errors.As(err, new(*bridge.RowError)))
}

func addReports(first, last bridge.Report) bridge.Report {
	last.RowsRead += first.RowsRead
	last.RowsFiltered += first.RowsFiltered
	last.RowsSkipped += first.RowsSkipped
	last.RowsSent += first.RowsSent
	last.RowsLoaded += first.RowsLoaded
	last.RowsRejected += first.RowsRejected
	last.Packets += first.Packets
	last.Bytes += first.Bytes
	last.Retries += first.Retries
	last.Elapsed += first.Elapsed
	last.JobLoaded += first.JobLoaded
	last.JobRejected += first.JobRejected
	last.AlreadyLoaded = last.AlreadyLoaded && first.AlreadyLoaded
	return last
}

// varies reports whether later files can change a row of the result.
func varies(p *plan.Plan) bool { return slices.Contains(p.Varying, true) }

// checkMode refuses a load after which the table would not hold the query's result.
func (st *state) checkMode(p *plan.Plan, to *Destination) error {
	switch upserts := to.Mode == bridge.Upsert; {
	case to.Mode == bridge.Replace && st.all:
		return nil
	case to.Mode == bridge.Replace:
		return refusal("with --state, --mode replace would drop the rows of earlier runs; pass --emit all, or choose another mode")
	case losesRows(p.Shape):
		return refusal("a group that leaves the result of HAVING, LIMIT or DISTINCT would stay in the table; pass --mode replace")
	case !upserts && (st.all || varies(p)):
		return refusal("with --state, an append would load a group once for each run; pass --mode upsert and its keys as --key")
	case !upserts && to.NoProgress:
		return refusal("with --state, an append needs its progress, or else a stop would double rows; drop --no-progress")
	case !varies(p):
		return nil
	}
	var key []int
	if len(to.Key) == 0 { // which only a target allows that then takes the first column
		key = []int{0}
	}
	fields := p.Result.Schema().Fields()[:len(p.Varying)]
	for _, name := range to.Key {
		column, err := sql.Col(name).Resolve(arrow.NewSchema(fields, nil))
		if err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		key = append(key, column)
	}
	for _, column := range key {
		if p.Varying[column] {
			return refusal("with --state, --key cannot have %q: it changes, and a group's old row would stay", fields[column].Name)
		}
	}
	for _, column := range p.KeyColumns {
		if column < 0 {
			return refusal("with --state, an upsert must select every key of GROUP BY, or else groups would overwrite each other")
		} else if !slices.Contains(key, column) {
			return refusal("with --state, --key needs %q too, or else groups would overwrite each other", fields[column].Name)
		}
	}
	return nil
}
