package incremental

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// Outline returns that of the files that have been read, or nil.
func (f *Folder) Outline() []byte { return f.base.Outline }

// Files returns the files that have been read.
func (f *Folder) Files() []string { return f.base.files }

// Target returns the table that the last run has loaded, or "".
func (f *Folder) Target() string { return f.base.Target }

// Sighting returns what the last run saw of that table, or a zero one.
func (f *Folder) Sighting() Sighting { return f.base.Sighting }

// StartsOver reports whether an unfinished load was told so at Begin.
func (f *Folder) StartsOver() bool { return f.pending != nil && f.pending.StartsOver }

// isOwn reports whether a file is one of a state folder.
func isOwn(file string) bool { return strings.HasPrefix(path.Base(pathOf(file)), prefix) }

// Unread says which of the listed files are new, or picks all if anew is set. Each is its path,
// its size and its version, parted by zero bytes. What lies in the skipped folders was not listed.
func (f *Folder) Unread(listed, skipped []string, anew bool) ([]bool, error) {
	known := make(map[string]string, len(f.base.files))
	for _, file := range f.base.files {
		known[pathOf(file)] = file
	}
	unread := make([]bool, len(listed))
	for i, file := range listed {
		old, ok := known[pathOf(file)]
		if ok && old != file {
			return nil, f.mismatch("%s has changed since it was read, and its old rows cannot be taken back", pathOf(file))
		}
		unread[i] = (anew || !ok) && !isOwn(file)
		delete(known, pathOf(file))
	}
	unlisted := make(map[string]bool, len(skipped))
	for _, folder := range skipped {
		unlisted[folder] = true
	}
	for _, file := range f.base.files {
		if name := pathOf(file); known[name] != "" && !liesIn(name, unlisted) {
			return nil, f.mismatch("%s has vanished since it was read, and other files may now have its rows", name)
		}
	}
	return unread, nil
}

func liesIn(name string, folders map[string]bool) bool {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if folders[name[:end]] {
			return true
		}
	}
	return false
}

// UnfinishedLoad returns the files of a load that has begun and is not committed. It
// has to be finished on just those files, since its target may have some of its rows.
func (f *Folder) UnfinishedLoad() (files []string, ok bool) {
	if f.pending == nil || !f.pending.Load {
		return nil, false
	}
	return f.pending.files, true
}

// Begin records that rows of some files are about to get out. repeats reports that rows
// of other files may have, so that a group which ends as it was must still be given.
// undo is for a run that turns out to have let nothing out. startsOver is for a load
// whose table may lack the rows of earlier runs, which it no longer shows once that has begun.
func (f *Folder) Begin(files []string, load, startsOver bool) (repeats bool, undo func() error, err error) {
	if err := f.adopt(); err != nil {
		return false, nil, err
	}
	old, undo := f.pending, func() error { return nil }
	run := &pending{After: f.base.Runs, Job: f.job, Load: load, StartsOver: startsOver, files: files}
	alike := old != nil && slices.Equal(old.files, files)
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
	if f.pending = run; run == nil {
		return os.Remove(f.at(pendingName))
	}
	return store(f.at(pendingName), run, run.files)
}
