package incremental

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// A choice is the files that one run of a state reads.
type choice struct {
	listed  []scan.Entry // all that the path names
	listing *inventory.Listing
	read    []int            // among those
	known   []inventory.File // that earlier runs have read, as they are now
	// rewritten is why a feed's rows are all read, though some were before; or "".
	rewritten string
}

func (c *choice) files() []inventory.File { return c.listing.Pick(c.read) }

// all returns the files that the state will have read after the run.
func (c *choice) all() []inventory.File { return inventory.Merge(c.known, c.files()) }

// choose takes the files that are new, or all if it reads them anew. Unless only is nil, they
// have to be among those too.
func (st *State) choose(ctx context.Context, all []scan.Entry, ruledOut []string, only []inventory.File) ([]bool, error) {
	listed := slices.DeleteFunc(slices.Clone(all), func(file scan.Entry) bool { return store.IsOwn(file.Path) })
	if !query.CanSpell(listed) {
		return nil, query.Refusal("--state cannot tell when %s changes: it is a pipe, or its files have no time", st.statement.Path())
	}
	c, err := st.compare(ctx, listed, ruledOut)
	if err != nil {
		return nil, err
	}
	if err := st.settle(ctx, c, listed); err != nil {
		return nil, err
	}
	if st.anew {
		if err := st.takeAll(c); err != nil {
			return nil, err
		}
	}
	if only != nil {
		among, err := c.Compare(ctx, only)
		if err != nil {
			return nil, err
		}
		st.read = slices.DeleteFunc(st.read, func(file int) bool { return among.Matches[file].Same == inventory.None })
	}
	wanted := make(map[string]bool)
	for _, file := range st.read {
		wanted[listed[file].Path] = true
	}
	chosen := make([]bool, len(all))
	for i, file := range all {
		chosen[i] = wanted[file.Path]
	}
	return chosen, nil
}

// settle makes the choice of the files that are new.
func (st *State) settle(ctx context.Context, c *inventory.Comparison, listed []scan.Entry) error {
	outcome, err := c.Settle(ctx, inventory.Policy{Answers: load.Answers(&st.settings), Total: true, Otherwise: "start a new state"})
	if err != nil {
		return err
	} else if outcome.Stop != nil {
		return fmt.Errorf("%w: %w", store.ErrMismatch, outcome.Stop)
	}
	st.choice = choice{listed: listed, listing: c.Listing, read: outcome.Fresh, known: outcome.Known}
	return nil
}

// compare relates the listed files to those that the state has read.
func (st *State) compare(ctx context.Context, listed []scan.Entry, ruledOut []string) (*inventory.Comparison, error) {
	l, err := load.NewLocator(ctx, st.statement.Path(), listed, st.settings.Table.Stores)
	if err != nil {
		return nil, err
	}
	listing, err := l.List(ctx, listed, ruledOut)
	if err != nil {
		return nil, err
	}
	versioned := slices.ContainsFunc(listed, func(file scan.Entry) bool { return file.Version != "" })
	if err := st.folder.Locate(versioned, func(path string) (inventory.File, error) { return l.Locate(ctx, path) }); err != nil {
		return nil, err
	}
	begun, _ := st.folder.UnfinishedLoad()
	if st.listing != nil { // of an earlier opening
		begun = slices.Concat(begun, st.listing.Files)
	}
	listing.Recognize(begun)
	return listing.Compare(ctx, st.folder.Files())
}

// takeAll has a run read the old files too, which must all be there.
func (c *choice) takeAll(compared *inventory.Comparison) error {
	present := make(map[string]bool)
	for _, f := range c.known {
		present[f.Sum] = present[f.Sum] || !f.Archived
	}
	for _, f := range c.known {
		if !present[f.Sum] && !f.Empty {
			return wording.Errorf("%w: the new files have other types, and %s is no longer there to be read with them; "+
				"take the new files out, or start a new state with --columns", store.ErrMismatch, f.Place)
		}
	}
	c.read = slices.DeleteFunc(c.listing.All(), func(file int) bool { return compared.Matches[file].Repeats })
	return nil
}
