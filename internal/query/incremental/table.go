package incremental

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/wording"
)

// countedGroups bounds the work of checking that a table still has a state's groups.
const countedGroups = 1 << 20

// A fedTable is the table of one load with a state.
//
// A progress table keeps a receipt of the state's last run, which the loader checks. Other
// targets can only be looked at. So can groups that the state could send again.
type fedTable struct {
	folder *store.Folder
	source bridge.Source
	to     bridge.Destination
	// refillable means that the state has all that the table should, and can send it again.
	refillable bool
}

// rowLimit is 1 for a table that only takes new rows, since its users may prune the old.
func (t *fedTable) rowLimit() int64 {
	if t.refillable {
		return countedGroups
	}
	return 1
}

func (t *fedTable) sight(ctx context.Context) (seen store.Sighting, err error) {
	seen.Identity, seen.Rows, err = bridge.Sight(ctx, t.source, t.to, t.rowLimit())
	return seen, err
}

// startsOver reports whether a load cannot count on the table having the rows of earlier
// runs. It fails if those cannot be sent again, unless the user has asked to go on.
func (t *fedTable) startsOver(ctx context.Context) (bool, error) {
	last := t.folder.Target()
	_, unfinished := t.folder.UnfinishedLoad()
	switch {
	case t.to.Again && (t.refillable || unfinished) || t.to.SkipKnown && !t.refillable || t.folder.StartsOver():
		return true, nil
	case t.to.Mode == bridge.Replace || len(t.folder.Files()) == 0:
		return false, nil
	case last.Receipt != "" && !t.refillable && !t.to.NoProgress:
		return false, nil
	case last.Sighting.Identity == "" && (t.refillable || last.Table == "" || last.Table == t.to.Table): // no run has looked
		return t.refillable, nil
	}
	now, err := t.sight(ctx)
	if err != nil || now.Identity == last.Sighting.Identity && now.Rows >= min(last.Sighting.Rows, t.rowLimit()) {
		return false, err
	}
	return true, t.lacksRows()
}

// lacksRows tells of a table that may lack the rows of earlier runs, and fails unless it can be refilled.
func (t *fedTable) lacksRows() error {
	cause := fmt.Sprintf("%q has lost rows, was rewritten or restored, or is not the table that the last run loaded", t.to.Table)
	if !t.refillable {
		return wording.Errorf("%w: %s; if that was meant, as for a staging table, pass --skip-known to load only the new files; "+
			"if rows were lost, start a new state, which loads the files that the table lacks", store.ErrMismatch, cause)
	} else if t.to.Notify != nil {
		t.to.Notify(cause + ", so every group is loaded")
	}
	return nil
}

// afterLoad returns what the next run has to find. Unless the load has started over, that
// includes what this one had to, so that a loss during the load shows then.
func (t *fedTable) afterLoad(ctx context.Context, report bridge.Report, startedOver bool) (store.Sighting, error) {
	last := t.folder.Target().Sighting
	switch {
	case t.to.Mode == bridge.Replace:
		return store.Sighting{}, nil
	case startedOver || last.Identity == "" || t.to.DeleteIf != "" || t.to.AddColumns:
		return t.sight(ctx)
	case report.JobLoaded == 0 || last.Rows >= t.rowLimit():
		return last, nil
	}
	now, err := t.sight(ctx)
	last.Rows = max(last.Rows, now.Rows)
	return last, err
}
