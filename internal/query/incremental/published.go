package incremental

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/publish"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/internal/query/physical"
)

// The mark of a folder is its run. That of a file is this, and the version that the file replaces.
const replaces = "replaces "

// confirm asks the store of a killed run's output whether that has appeared.
func (st *State) confirm(ctx context.Context) error {
	err := st.folder.Confirm(func(p store.Published) (bool, error) {
		place, err := publish.Locate(ctx, p.Path, st.settings.Table.Stores)
		if err != nil {
			return false, err
		}
		old, isFile := strings.CutPrefix(p.Mark, replaces)
		if !isFile {
			return place.Has(ctx, p.Mark)
		}
		version, err := place.Version(ctx)
		return version != "" && version != old, err
	})
	if err != nil {
		return fmt.Errorf("looking for the output of a run that was stopped: %w", err)
	}
	return nil
}

// WriteFolder has fill write a run's files, and advances the state once they have appeared.
// Rows that no later run can change are added to the folder that the last run wrote.
func (st *State) WriteFolder(ctx context.Context, to *publish.Folder, fill func(*physical.Run, publish.Create) (int64, error)) (rows int64, err error) {
	last, isCommitted := st.folder.LastPublished()
	to.Follows, to.Adds = last.Mark, !st.varies() && !st.EmitAll && !st.anew
	if !isCommitted && last.Path == to.Path && !st.EmitAll && (!to.Adds || to.Overwrite) {
		return 0, st.folder.Adopt() // which is all that the same command had left to do
	}
	to.Overwrite = to.Overwrite && !st.mustKeepOutputs()
	if err := to.Check(ctx); errors.Is(err, publish.ErrHoldsData) && st.mustKeepOutputs() {
		return 0, query.Refusal("%s may have rows that the state will not give again; move it away, or name another folder", to.Path)
	} else if err != nil {
		return 0, err
	}
	err = st.publish(ctx, func(run *physical.Run, ready func(store.Published) error) (err error) {
		rows, err = to.Write(ctx, func(create publish.Create) (int64, error) { return fill(run, create) },
			func(mark string) error { return ready(store.Published{Path: to.Path, Mark: mark}) })
		return err
	})
	return rows, err
}

// WriteRemote is [State.WriteFile] for a file in a store.
func (st *State) WriteRemote(ctx context.Context, to publish.Place, write func(*physical.Run, io.Writer) (rows int64, _ error)) error {
	last, isCommitted := st.folder.LastPublished()
	old, err := to.Version(ctx)
	switch isLast := last.Path == to.Path; {
	case err != nil:
		return err
	case isLast && !isCommitted && !st.EmitAll:
		return st.folder.Adopt()
	case old != "" && st.mustKeepOutputs() && (!isLast || !last.Empty):
		return fmt.Errorf("%s may have rows that the state will not give again; move it away, or name another file", to.Path)
	}
	return st.publish(ctx, func(run *physical.Run, ready func(store.Published) error) error {
		var rows int64
		fill := func(w io.Writer) (err error) {
			rows, err = write(run, w)
			return err
		}
		return to.WriteFile(ctx, fill, func() error { return ready(store.Published{Path: to.Path, Mark: replaces + old, Empty: rows == 0}) })
	})
}

func (st *State) mustKeepOutputs() bool { return st.folder.HasRun() && !st.EmitAll && !st.Manual }

// publish starts a run. write calls ready just before its output appears.
func (st *State) publish(ctx context.Context, write func(run *physical.Run, ready func(store.Published) error) error) error {
	run, err := st.Start()
	if err != nil {
		return err
	} else if !st.commitsItself() {
		return write(run.Run, func(store.Published) error { return nil })
	}
	return st.advance(run, func(done store.Run) error {
		return st.folder.CommitPublished(ctx, done, func(ready func(store.Published) error) error { return write(run.Run, ready) })
	})
}
