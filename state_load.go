package sluice

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/sql"
)

// loadWithState first finishes a load that has stopped, on just its files, so that the
// loader knows it for the same attempt. Files that came since then make a second one.
func (r *Result) loadWithState(ctx context.Context, to Destination) (bridge.Report, error) {
	st := r.state
	if st.hasAdvanced() {
		return bridge.Report{}, errAdvanced
	} else if err := to.Check(); err != nil {
		return bridge.Report{}, err
	} else if err := st.checkMode(r.plan(), &to); err != nil {
		return bridge.Report{}, err
	}
	begun, unfinished := st.folder.UnfinishedLoad()
	if !unfinished || to.DryRun || inventory.SameRows(begun, st.files()) {
		return r.loadFiles(ctx, to, false)
	}
	c, err := st.listing.Compare(ctx, begun)
	if err != nil {
		return bridge.Report{}, err
	}
	for i, file := range begun {
		switch {
		case c.ListedAs(i) != inventory.None:
		case to.Again || to.Mode == bridge.Replace:
			return r.loadFiles(ctx, to, false)
		default:
			return bridge.Report{}, fmt.Errorf("%w: %s has changed or vanished since a load of it stopped halfway; "+
				"put it back to go on, or delete the rows that that load has added and pass --again", ErrStateMismatch, file.Place)
		}
	}
	if err := r.reopen(ctx, append([]inventory.File{}, begun...)); err != nil {
		return bridge.Report{}, err
	}
	first, err := r.loadFiles(ctx, to, false)
	if err != nil || !first.Complete {
		return first, err
	}
	to, spent := after(first, to)
	if spent {
		return first, nil
	} else if err := r.reopen(ctx, nil); err != nil {
		return first, err
	}
	second, err := r.loadFiles(ctx, to, false)
	return addReports(first, second), err
}

// loadFiles loads what the table's files give, and then commits. lacksRows is set once the
// loader has found no receipt of the last run.
func (r *Result) loadFiles(ctx context.Context, to Destination, lacksRows bool) (report bridge.Report, err error) {
	st, repeats, undo := r.state, false, func() error { return nil }
	source, origin, err := r.source(ctx, to, r.table.Files())
	if err != nil {
		return report, err
	}
	table := fedTable{st.folder, source, to, to.Mode == bridge.Upsert && r.plan().Grouped != nil}
	startsOver := lacksRows
	if lacksRows {
		err = table.lacksRows()
	} else {
		startsOver, err = table.startsOver(ctx)
	}
	if err == nil && !to.DryRun {
		repeats, undo, err = st.folder.Begin(st.files(), true, startsOver)
	}
	if err != nil {
		return report, err
	}
	all := st.emitAll || startsOver && table.refillable && st.folder.HasGroups()
	read, started := source.Read, false
	source.Read = func(place []byte) (bridge.Reading, error) {
		reading, err := read(place)
		started = err == nil
		if started {
			aim(r.plan(), all, repeats)
		}
		return reading, err
	}
	r.describeRun(&source, origin, all, startsOver || to.Mode == bridge.Replace)
	if len(source.Files) == 0 { // there is no job to go on with
		to.Name, to.Limit, to.Token = "", 0, ""
	}
	report, err = loadAll(ctx, source, origin, to)
	if err != nil && leftNothing(report, err) {
		if undone := undo(); undone != nil || !errors.Is(err, inventory.ErrNoReceipt) { // so that a bad file can be mended
			return report, errors.Join(err, undone)
		}
		return r.loadFiles(ctx, to, true)
	} else if err != nil || !report.Complete || to.DryRun {
		return report, err
	}
	if !started { // an earlier run has loaded the rows, but has not stored their states
		if _, err := r.read(r.table, to, false, nil); err != nil {
			return report, err
		}
	}
	target := store.Target{Table: to.Table}
	if origin.Run.Receipted {
		target.Receipt = origin.Run.ID
	} else if len(source.Files) == 0 {
		target.Receipt = origin.Run.After
	}
	if target.Sighting, err = table.afterLoad(ctx, report, startsOver); err != nil {
		return report, err
	}
	return report, st.commit(ctx, r.plan(), target)
}

// describeRun tells the loader what the rows of a state's run depend on. If they are all
// groups, they are those of a load without a state.
func (r *Result) describeRun(source *bridge.Source, o *inventory.Origin, all, startsOver bool) {
	st, last := r.state, r.state.folder.Target().Receipt
	old := len(st.folder.Files())
	if r.plan().Grouped != nil { // whose states need all the new files
		o.Narrows, o.Choose, o.FileAt = false, nil, nil
	}
	if all {
		source.Files = slices.Sorted(slices.Values(identify(st.listed)))
		o.Listing = &inventory.Listing{Files: st.all()}
		slices.SortStableFunc(o.Listing.Files, func(a, b inventory.File) int { return strings.Compare(a.Sum, b.Sum) })
	} else if o.Listing != nil {
		o.Listing.Files = st.files() // which have their sums
		if old > 0 && r.plan().Grouped != nil {
			o.Cut = fmt.Sprintf("After=%d;", old)
		}
	}
	id := []byte(last + o.Meaning)
	for _, file := range st.files() {
		id = append(id, file.Sum...)
	}
	o.Run = &inventory.Run{ID: hashOf(id), After: last, First: old == 0}
	if startsOver {
		o.Run.After = ""
	}
}

// leftNothing reports whether a failed load is known to have no row in its target.
func leftNothing(r bridge.Report, err error) bool {
	return r.JobLoaded == 0 && r.RowsInDoubt == 0 && !r.Complete && (r.RowsSent == 0 || errors.As(err, new(*bridge.RowError)))
}

// varies reports whether later files can change a row of the result.
func varies(p *plan.Plan) bool { return slices.Contains(p.Varying, true) }

// checkMode refuses a load after which the table would not hold the query's result.
func (st *state) checkMode(p *plan.Plan, to *Destination) error {
	switch upserts := to.Mode == bridge.Upsert; {
	case to.Mode == bridge.Replace && st.emitAll:
		return nil
	case to.Mode == bridge.Replace:
		return refusal("with --state, --mode replace would drop the rows of earlier runs; pass --emit all, or choose another mode")
	case losesRows(p.Shape):
		return refusal("a group that leaves the result of HAVING, LIMIT or DISTINCT would stay in the table; pass --mode replace")
	case !upserts && (st.emitAll || varies(p)):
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
