package store

import (
	"context"
	"os"
)

// Published is an output other than a local file. Only its store can tell, by Mark, whether it has appeared.
type Published struct {
	Path, Mark string
	Empty      bool
}

// CommitPublished is [Folder.CommitWith] for such an output. publish calls ready just before that appears.
func (f *Folder) CommitPublished(ctx context.Context, run Run, publish func(ready func(Published) error) error) error {
	return f.commitAround(ctx, run, func(ready func(*output) error) error {
		return publish(func(p Published) error { return ready(&output{Path: []byte(p.Path), Mark: p.Mark, Empty: p.Empty}) })
	})
}

func (f *Folder) commitAround(ctx context.Context, run Run, publish func(ready func(*output) error) error) error {
	f.sweep()
	var next manifest
	err := publish(func(o *output) (err error) {
		if next, err = f.prepare(ctx, run); err != nil {
			return err
		}
		next.Output, f.untidy = o, true
		return writeRecord(f.at(nextName), next, next.files)
	})
	if err == nil {
		err = os.Rename(f.at(nextName), f.at(manifestName))
	}
	if err == nil {
		f.base, f.pending = next, nil
	}
	return err
}

// Confirm settles whether a run that was not committed has published its output. It comes
// right after [Open].
func (f *Folder) Confirm(appeared func(Published) (bool, error)) error {
	next := f.doubted
	if next == nil {
		return nil
	}
	ok, err := appeared(next.Output.published())
	f.untidy = err != nil
	if ok {
		f.before, f.base = new(f.base), *next
	}
	return err
}

// LastPublished returns the latest run's output, which is empty if it is of another kind.
// isCommitted is false if the run got no further than that.
func (f *Folder) LastPublished() (_ Published, isCommitted bool) {
	if f.base.Output == nil || f.base.Output.Mark == "" {
		return Published{}, true
	}
	return f.base.Output.published(), f.before == nil
}

// Adopt commits the run that [Folder.LastPublished] tells of.
func (f *Folder) Adopt() error { return f.adopt() }

// HasRun reports whether any run has given rows, or might have.
func (f *Folder) HasRun() bool { return f.base.Runs > 0 }

func (o *output) published() Published { return Published{string(o.Path), o.Mark, o.Empty} }
