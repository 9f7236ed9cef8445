package store

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/sluice/sluice/internal/inventory"
)

// Outline returns that of the files that have been read, or nil.
func (f *Folder) Outline() []byte { return f.base.Outline }

// Files returns the files that have been read.
func (f *Folder) Files() []inventory.File { return f.base.files }

// Target returns the table that the last run has loaded, or a zero one.
func (f *Folder) Target() Target { return f.base.Target }

// StartsOver reports whether an unfinished load was told so at Begin.
func (f *Folder) StartsOver() bool { return f.pending != nil && f.pending.StartsOver }

// IsOwn reports whether a file is one of a state folder.
func IsOwn(file string) bool { return strings.HasPrefix(path.Base(file), prefix) }

// UnfinishedLoad returns the files of a load that has begun and is not committed. It
// has to be finished on just those files, since its target may have some of its rows.
func (f *Folder) UnfinishedLoad() (files []inventory.File, ok bool) {
	if f.pending == nil || !f.pending.Load {
		return nil, false
	}
	return f.pending.files, true
}

// Begin records that rows of some files are about to get out. repeats reports that rows
// of other files may have, so that a group which ends as it was must still be given.
// undo is for a run that turns out to have let nothing out.
//
// startsOver is for a load whose table may lack the rows of earlier runs. It is recorded,
// since the table no longer shows that once the load has begun.
func (f *Folder) Begin(files []inventory.File, load, startsOver bool) (repeats bool, undo func() error, err error) {
	if f.scratch != "" {
		return false, nil, errors.New("the state was opened for a dry run; call Query again for a real one")
	} else if err := f.adopt(); err != nil {
		return false, nil, err
	}
	old, undo := f.pending, func() error { return nil }
	run := &pending{After: f.base.Runs, Job: f.job, Load: load, StartsOver: startsOver, fileSet: fileSet{Version: version, files: files}}
	alike := old != nil && inventory.SameRows(old.files, files)
	run.Repeats = old != nil && (old.Repeats || !alike)
	if startsOver == f.StartsOver() && (alike && old.Load == load || old == nil && len(files) == 0) {
		return run.Repeats, undo, nil
	}
	if err := f.setPending(run); err != nil {
		return false, nil, fmt.Errorf("recording the run: %w", err)
	}
	return run.Repeats, func() error { return f.setPending(old) }, nil
}

func (f *Folder) setPending(run *pending) error {
	f.pending = run
	if run == nil {
		return os.Remove(f.at(pendingName))
	}
	return writeRecord(f.at(pendingName), run, run.files)
}
