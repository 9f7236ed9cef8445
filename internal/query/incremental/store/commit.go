package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wholefile"
)

// Run is what a run adds to the state.
type Run struct {
	Files   []inventory.File // all that have been read, by it and before it
	Outline []byte
	Reads   []arrow.Field // as for [Folder.Check]
	Update  *Update       // nil if the query does not group
	Target  Target        // that has the rows, if they were loaded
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
	if err := writeRecord(f.at(manifestName), next, next.files); err != nil {
		return err
	}
	f.base, f.pending, f.untidy = next, nil, false
	return nil
}

// isIdle reports whether a run has nothing to commit.
func (f *Folder) isIdle(run Run) bool {
	return slices.Equal(run.Files, f.base.files) && f.pending == nil && f.base.Runs > 0 && run.Target == f.base.Target &&
		(run.Update == nil || !run.Update.anew)
}

// prepare puts on disk all that the next manifest names.
func (f *Folder) prepare(ctx context.Context, run Run) (next manifest, err error) {
	if !f.lock.Locked() {
		return next, errClosed
	}
	next = manifest{Runs: f.base.Runs + 1, Job: f.job, Outline: run.Outline, Target: run.Target}
	next.fileSet = fileSet{Version: version, files: run.Files}
	if run.Update == nil {
		return next, nil
	} else if err := run.Update.Complete(ctx); err != nil {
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
func (f *Folder) CommitWith(ctx context.Context, run Run, path string, write func(io.Writer) (rows int64, _ error)) error {
	whole, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	var rows int64
	fill := func(w io.Writer) (err error) {
		rows, err = write(w)
		return err
	}
	return f.commitAround(ctx, run, func(ready func(*output) error) error {
		return wholefile.Write(path, fill, func(draft fs.FileInfo) error {
			return ready(&output{Path: []byte(whole), Size: draft.Size(), Modified: draft.ModTime().UnixNano(), Empty: rows == 0})
		})
	})
}

// appeared reports whether the file is there, as its run wrote it.
func (o *output) appeared() bool {
	if o == nil || o.Mark != "" {
		return false
	}
	info, err := os.Stat(string(o.Path))
	return err == nil && info.Size() == o.Size && info.ModTime().UnixNano() == o.Modified
}

// Rewind is for a run that is about to replace the file at path. If that has the rows
// of a run which was not committed, it removes the file and goes back to the state before
// that run, so that they are written again. Otherwise they count as delivered.
func (f *Folder) Rewind(path string) (bool, error) {
	if f.before == nil || !wholefile.Leads(path)(string(f.base.Output.Path)) {
		return false, nil
	}
	f.base, f.before = *f.before, nil
	return true, os.Remove(path)
}

// CheckOutput refuses to replace a file that may have rows of an earlier run.
func (f *Folder) CheckOutput(path string) error {
	info, err := os.Stat(path)
	if f.base.Runs == 0 || err != nil || info.Size() == 0 {
		return nil
	}
	if last := f.base.Output; last != nil && last.Empty && last.appeared() && wholefile.Leads(path)(string(last.Path)) {
		return nil
	}
	return fmt.Errorf("%s may have rows that the state will not give again; move it away, or name another file", path)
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
