package incremental

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/wholefile"
)

// Run is what a run adds to the state.
type Run struct {
	Files    []string
	Outline  []byte
	Reads    []arrow.Field // as for [Folder.Check]
	Update   *Update       // nil if the query does not group
	Target   string        // the table that has the rows, if they were loaded
	Sighting Sighting      // of that table
}

// Commit advances the state. If nobody has read the run's update, it does.
func (f *Folder) Commit(ctx context.Context, run Run) error {
	if f.isIdle(run) {
		return nil
	}
	next, err := f.prepare(ctx, run)
	if err != nil {
		return err
	}
	f.untidy = true // a failure leaves it open which manifest counts
	if err := store(f.at(manifestName), next, next.files); err != nil {
		return err
	}
	f.base, f.pending, f.untidy = next, nil, false
	return nil
}

// isIdle reports whether a run has nothing to commit.
func (f *Folder) isIdle(run Run) bool {
	return len(run.Files) == 0 && f.pending == nil && f.base.Runs > 0 && run.Target == f.base.Target &&
		run.Sighting == f.base.Sighting
}

// prepare puts on disk all that the next manifest names.
func (f *Folder) prepare(ctx context.Context, run Run) (next manifest, err error) {
	if !f.lock.Locked() {
		return next, errClosed
	}
	next = manifest{Runs: f.base.Runs + 1, Job: f.job, Outline: run.Outline, Target: run.Target, Sighting: run.Sighting}
	next.files = run.Files
	if run.Update == nil || !run.Update.anew {
		next.files = slices.Concat(f.base.files, run.Files)
	}
	if run.Update == nil {
		return next, nil
	} else if err := run.Update.complete(ctx); err != nil {
		return next, err
	}
	next.Reads = describe(run.Reads)
	for _, t := range run.Update.tables {
		stored, err := t.store()
		if err != nil {
			return next, err
		}
		next.Tables = append(next.Tables, stored)
	}
	return next, wholefile.SyncFolder(f.path)
}

// CommitWith has write fill a file, and advances the state once that has appeared.
//
// Whoever sees this process fail will run it again, perhaps with the same path, and a
// state that had advanced would then replace the file by one without its rows. So the
// commit is one rename, with no work after it. Until then, the next manifest lies ready
// under another name, and a successor that finds the file decides: see [Folder.Rewind].
func (f *Folder) CommitWith(ctx context.Context, run Run, path string, write func(io.Writer) error) error {
	if f.isIdle(run) {
		return wholefile.Write(path, write, nil)
	}
	f.sweep()
	whole, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	var next manifest
	err = wholefile.Write(path, write, func(draft fs.FileInfo) (err error) {
		if next, err = f.prepare(ctx, run); err != nil {
			return err
		}
		next.Output, f.untidy = &output{[]byte(whole), draft.Size(), draft.ModTime().UnixNano()}, true
		return store(f.at(nextName), next, next.files)
	})
	if err == nil {
		err = os.Rename(f.at(nextName), f.at(manifestName))
	}
	if err == nil {
		f.base, f.pending = next, nil
	}
	return err
}

// appeared reports whether the file is there, as its run wrote it.
func (o *output) appeared() bool {
	if o == nil {
		return false
	}
	info, err := os.Stat(string(o.Path))
	return err == nil && info.Size() == o.Size && info.ModTime().UnixNano() == o.Modified
}

// Rewind is for a run that is about to replace the file at path. If that has the rows
// of a run which was not committed, it goes back to the state before that run, so that
// they are written again. Otherwise they count as delivered.
func (f *Folder) Rewind(path string) bool {
	if f.before == nil {
		return false
	}
	written, _ := os.Stat(string(f.base.Output.Path))
	if replaced, _ := os.Stat(path); !os.SameFile(written, replaced) {
		return false
	}
	f.base, f.before = *f.before, nil
	return true
}

// adopt commits a run whose file has appeared, or else drops its manifest.
func (f *Folder) adopt() error {
	if f.before != nil {
		if err := os.Rename(f.at(nextName), f.at(manifestName)); err != nil {
			return err
		}
		f.before, f.pending = nil, nil
	} else if err := os.Remove(f.at(nextName)); os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	return wholefile.SyncFolder(f.path)
}
