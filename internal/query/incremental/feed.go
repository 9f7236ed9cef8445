package incremental

import (
	"context"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// between is choose for a feed, of which the state knows one version.
func (st *State) between(feed string, only []inventory.File) (from, to string) {
	known, _ := inventory.Latest(st.folder.Files(), feed)
	if end, ok := inventory.Latest(only, feed); ok {
		to = end.Version
	} else if only != nil {
		to = known.Version
	}
	if st.anew {
		return "", to
	}
	return known.Version, to
}

// chooseVersion notes the version up to which a feed has been opened.
func (st *State) chooseVersion(ctx context.Context, t query.Table) error {
	newest, err := load.Version(ctx, t)
	if err != nil {
		return err
	}
	listing := new(inventory.Listing)
	listing.AddFeed(newest)
	c, err := listing.Compare(ctx, st.folder.Files())
	if err != nil {
		return err
	}
	if err := st.settle(ctx, c, []scan.Entry{{Path: t.Path(), Version: newest.Version}}); err != nil {
		return err
	}
	st.rewritten = t.Span().Rewritten
	if st.anew {
		st.read = listing.All()
	}
	return nil
}

// recomputes tells of a run that has all rows since old ones have changed. It fails unless
// the groups that it gives take the place of the earlier ones.
func (st *State) recomputes(replaces bool) error {
	if st.rewritten == "" {
		return nil
	} else if !replaces {
		return wording.Errorf("%w: %s: %s, and rows that were given cannot be taken back; load with --mode upsert, or start a new state",
			store.ErrMismatch, st.statement.Path(), st.rewritten)
	}
	st.notify(st.rewritten + ", so the result is computed anew from all rows, and given whole")
	return nil
}
