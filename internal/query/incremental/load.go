package incremental

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/wording"
)

// Load puts what the new files give into a table, and then advances the state.
func (st *State) Load(ctx context.Context, to bridge.Destination) (bridge.Report, error) {
	to = load.Answered(&st.settings, to)
	reopen := func() error { return st.reopen(ctx, nil) }
	return load.AsTable(ctx, st.Query, &st.settings, to, reopen, func() (bridge.Report, error) { return st.load(ctx, to) })
}

// load first finishes a load that has stopped, on just its files, so that the loader knows
// it for the same attempt. Files that came since then make a second one.
func (st *State) load(ctx context.Context, to bridge.Destination) (bridge.Report, error) {
	if st.hasAdvanced() {
		return bridge.Report{}, errAdvanced
	} else if err := to.Check(); err != nil {
		return bridge.Report{}, err
	} else if err := st.checkMode(&to); err != nil {
		return bridge.Report{}, err
	}
	begun, unfinished := st.folder.UnfinishedLoad()
	if !unfinished || to.DryRun || inventory.SameRows(begun, st.files()) {
		return st.loadFiles(ctx, to, false)
	}
	c, err := st.listing.Compare(ctx, begun)
	if err != nil {
		return bridge.Report{}, err
	}
	for i, file := range begun {
		if c.ListedAs(i) == inventory.None && !file.IsFeed {
			err = fmt.Errorf("%s has changed or vanished since a load of it stopped halfway; put it back", file.Place)
			break
		}
	}
	if err == nil {
		err = st.reopen(ctx, append([]inventory.File{}, begun...))
		if err != nil && !st.Query.Tables[0].IsFeed() {
			return bridge.Report{}, err
		} else if err != nil {
			err = fmt.Errorf("a load has stopped halfway, and its rows can no longer be read (%w); mend that", err)
		}
	}
	if err != nil && !to.Again && to.Mode != bridge.Replace {
		return bridge.Report{}, wording.Errorf("%w: %w to go on, or delete the rows that that load has added and pass --again", store.ErrMismatch, err)
	} else if err != nil {
		if err := st.reopen(ctx, nil); err != nil {
			return bridge.Report{}, err
		}
		return st.loadFiles(ctx, to, false)
	}
	first, err := st.loadFiles(ctx, to, false)
	if err != nil || !first.Complete {
		return first, err
	}
	to, spent := load.After(first, to)
	if spent {
		return first, nil
	} else if err := st.reopen(ctx, nil); err != nil {
		return first, err
	}
	second, err := st.loadFiles(ctx, to, false)
	return load.AddReports(first, second), err
}

// loadFiles loads what the table's files give, and then commits. lacksRows is set once the
// loader has found no receipt of the last run.
func (st *State) loadFiles(ctx context.Context, to bridge.Destination, lacksRows bool) (report bridge.Report, err error) {
	repeats, undo := false, func() error { return nil }
	if err := st.checkRewritten(&to); err != nil {
		return report, err
	}
	var run Run
	var merge query.Rewrite // which depends on what the table lacks
	source, err := load.Offer(ctx, st.Query, nil, to, func(tree logical.Node) logical.Node { return merge(tree) })
	if err != nil {
		return report, err
	}
	table := fedTable{st.folder, source, to, to.Mode == bridge.Upsert && st.groups != nil}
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
	all := st.EmitAll || startsOver && table.refillable && st.folder.HasGroups()
	merge = st.merging(&run, st.emit(all, repeats))
	st.describeRun(&source, all, startsOver || to.Mode == bridge.Replace)
	if len(source.Files) == 0 { // there is no job to go on with
		to.Name, to.Limit, to.Token = "", 0, ""
	}
	report, err = load.All(to, load.Once(ctx, source))
	if err != nil && leftNothing(report, err) {
		if undone := undo(); undone != nil || !errors.Is(err, inventory.ErrNoReceipt) { // so that a bad file can be mended
			return report, errors.Join(err, undone)
		}
		return st.loadFiles(ctx, to, true)
	} else if err != nil || !report.Complete || to.DryRun {
		return report, err
	}
	if run.update == nil && st.groups != nil { // an earlier run has loaded the rows, but has not stored their states
		if _, err := st.Query.StartLoad(merge, query.Load{MaxBadRows: to.MaxRejects}); err != nil {
			return report, err
		}
	}
	if st.rewritten != "" && table.refillable {
		if err := st.deleteVanished(ctx, run.update, to); err != nil {
			return report, err
		}
		startsOver = true // so the table may have fewer rows than before
	}
	target := store.Target{Table: to.Table}
	if load.OriginOf(source).Run.Receipted {
		target.Receipt = load.OriginOf(source).Run.ID
	} else if len(source.Files) == 0 {
		target.Receipt = load.OriginOf(source).Run.After
	}
	if target.Sighting, err = table.afterLoad(ctx, report, startsOver); err != nil {
		return report, err
	}
	return report, st.commit(ctx, &run, target)
}

// describeRun tells the loader what the rows of a state's run depend on. If they are all
// groups, they are those of a load without a state.
func (st *State) describeRun(source *bridge.Source, all, startsOver bool) {
	o, last := load.OriginOf(*source), st.folder.Target().Receipt
	old := len(st.folder.Files())
	if st.groups != nil { // whose states need all the new files
		o.Narrows, o.Choose, o.FileAt = false, nil, nil
	}
	if all {
		source.Files = slices.Sorted(slices.Values(query.Spell(st.listed)))
		o.Listing = &inventory.Listing{Files: st.all()}
		slices.SortStableFunc(o.Listing.Files, func(a, b inventory.File) int { return strings.Compare(a.Sum, b.Sum) })
	} else if o.Listing != nil {
		o.Listing.Files = st.files() // which have their sums
		if old > 0 && st.groups != nil {
			o.Cut = fmt.Sprintf("After=%d;", old)
		}
	}
	if st.rewritten != "" {
		o.Cut += "Anew;"
	}
	id := []byte(last + o.Meaning)
	for _, file := range st.files() {
		id = append(id, file.Sum...)
	}
	o.Run = &inventory.Run{ID: query.Hash(id), After: last, First: old == 0, Known: st.folder.Files()}
	if startsOver {
		o.Run.After = ""
	}
}

// leftNothing reports whether a failed load is known to have no row in its target.
func leftNothing(r bridge.Report, err error) bool {
	return r.JobLoaded == 0 && r.RowsInDoubt == 0 && !r.Complete && (r.RowsSent == 0 || errors.As(err, new(*bridge.RowError)))
}

// checkRewritten refuses a load that could not follow a feed's deletes and updates.
func (st *State) checkRewritten(to *bridge.Destination) error {
	switch {
	case st.rewritten == "":
		return nil
	case to.Mode != bridge.Upsert && to.Mode != bridge.Replace:
		return load.RefuseAppend(fmt.Errorf("%w: %s: %s", store.ErrMismatch, st.statement.Path(), st.rewritten))
	case to.Mode == bridge.Upsert && st.retyped && st.folder.HasGroups():
		return wording.Errorf("%w: %s, and types have changed too, so the groups that have vanished cannot be told; "+
			"run once with --mode replace and --emit all", store.ErrMismatch, st.rewritten)
	default:
		return st.recomputes(true)
	}
}

// checkMode refuses a load after which the table would not hold the query's result.
func (st *State) checkMode(to *bridge.Destination) error {
	switch upserts := to.Mode == bridge.Upsert; {
	case to.Mode == bridge.Replace && st.EmitAll:
		return nil
	case to.Mode == bridge.Replace:
		return query.Refusal("with --state, --mode replace would drop the rows of earlier runs; pass --emit all, or choose another mode")
	case st.losesRows:
		return query.Refusal("a group that leaves the result of HAVING, LIMIT, DISTINCT, a join or a window would stay in the table; pass --mode replace")
	case !upserts && (st.EmitAll || st.varies()):
		return query.Refusal("with --state, an append would load a group once for each run; pass --mode upsert and its keys as --key")
	case !upserts && to.NoProgress:
		return query.Refusal("with --state, an append needs its progress, or else a stop would double rows; drop --no-progress")
	case !st.varies():
		return nil
	}
	key, err := st.Query.Key(to)
	if err != nil {
		return err
	}
	for _, column := range key {
		if st.varying[column] {
			return query.Refusal("with --state, --key cannot have %q: it changes, and a group's old row would stay", st.Query.Schema().Field(column).Name)
		}
	}
	if advice, covers := st.Query.AdviseKey(st.groups, key); !covers { // no run sees all groups, so their values prove nothing
		return query.Refusal("with --state, groups of several runs could overwrite each other; %s", advice)
	}
	return nil
}
