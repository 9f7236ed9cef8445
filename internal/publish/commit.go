package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/remote"
)

// requests is how many files are published or removed at once.
const requests = 16

type (
	// Create is that of bridge.Files.
	Create = func(ctx context.Context, partition string, number int, write func(io.Writer) error) error
	// Fill writes a run's files.
	Fill func(Create) (rows int64, _ error)
)

// A receipt lists staged files.
type receipt struct {
	Record hive.Record `json:"record"`
	Files  []draft     `json:"files"`
}

type draft struct {
	Path   string `json:"path"` // within the folder
	Name   string `json:"draft"`
	Ticket string `json:"ticket,omitempty"`
}

// Write stages a run's files, and then commits them. ready is called between the
// two, and may stop the commit. It is told the run that the folder will then [Place.Has].
//
// A run that starts takes the folder from any other, which then fails.
func (f *Folder) Write(ctx context.Context, fill Fill, ready func(run string) error) (rows int64, err error) {
	s, err := f.survey(ctx)
	if err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			f.abandon(context.WithoutCancel(ctx), s)
		}
	}()
	if err := f.claim(ctx, s); err != nil {
		return 0, err
	}
	series := 0
	if s.base != nil {
		series = s.base.Runs
	}
	staged, err := f.stage(s.work, series, fill)
	if err != nil {
		return 0, f.orLost(ctx, s, err)
	}
	run, isIdle := f.Record.Run, s.base != nil && staged.Record.Rows == 0 && s.stale == nil
	if isIdle {
		run = s.base.Run
	}
	if err := f.orLost(ctx, s, cmp.Or(ready(run), ctx.Err())); err != nil {
		return 0, err
	} else if isIdle {
		return 0, f.dropDrafts(ctx, s.work)
	}
	return staged.Record.Rows, f.commit(ctx, s.work, staged)
}

func owner(work Place) Place { return work.child(draftsName + "/owner") }

// claim drops what other runs have staged. It also marks a folder that has no result, which
// some readers would take for one without rows.
func (f *Folder) claim(ctx context.Context, s survey) error {
	if err := f.dropDrafts(ctx, s.work); err != nil {
		return err
	} else if err := owner(s.work).putJSON(ctx, f.Record.Run); err != nil {
		return f.failure(errors.Unwrap(err))
	} else if !s.hasData && s.work.Path == f.Path {
		return f.mark(ctx, s.work, marker{})
	}
	return nil
}

// orLost returns err, unless another run has taken the folder.
func (f *Folder) orLost(ctx context.Context, s survey, err error) error {
	var run string
	if _, failed := owner(s.work).getJSON(ctx, &run); failed != nil {
		return cmp.Or(err, failed)
	} else if run != f.Record.Run {
		return fmt.Errorf("another run has started to write %s", f.Path)
	}
	return err
}

// abandon removes what it can of a run that has failed.
func (f *Folder) abandon(ctx context.Context, s survey) {
	ctx, cancel := context.WithTimeout(ctx, remote.StallTimeout)
	defer cancel()
	switch {
	case f.orLost(ctx, s, nil) != nil:
	case s.work.Path != f.Path:
		_ = s.work.remove(ctx)
	case f.dropDrafts(ctx, s.work) == nil && !s.hasData:
		if now, err := f.survey(ctx); err == nil && !now.hasData && removeAll(ctx, s.work, now.output) == nil {
			_ = s.work.child(hive.Unfinished).remove(ctx)
		}
	}
}

func (f *Folder) dropDrafts(ctx context.Context, work Place) error {
	if store, ok := f.store.(discarder); ok {
		_ = store.Discard(ctx, work.Path) // which takes a right that not every writer has
	}
	return work.child(draftsName).remove(ctx)
}

// stage names its files by a series, which no other writer of the folder has.
func (f *Folder) stage(work Place, series int, fill Fill) (r receipt, err error) {
	var mu sync.Mutex
	r.Record = f.Record
	r.Record.Rows, err = fill(func(ctx context.Context, partition string, number int, write func(io.Writer) error) (err error) {
		d := draft{Path: path.Join(partition, fmt.Sprintf("part-%05d-%05d%s", series, number, f.Record.Extension)), Name: rand.Text()}
		d.Ticket, err = f.child(d.Path).stage(ctx, work.child(draftsName+"/"+d.Name), write)
		mu.Lock()
		defer mu.Unlock()
		r.Files = append(r.Files, d)
		return err
	})
	return r, err
}

// commit makes the staged files the folder's. Readers must not take a part for the whole:
//
//  1. If the store can, it hides the folder under the name of its twin.
//  2. It marks the folder as unfinished, for sluice and for other readers.
//  3. It removes the old files, and publishes the new.
//  4. It takes the marks away, and brings the folder back.
//
// It goes on if ctx ends, since stopping halfway would leave neither result.
func (f *Folder) commit(ctx context.Context, work Place, staged receipt) (err error) {
	ctx = context.WithoutCancel(ctx)
	s, err := f.survey(ctx)
	if err != nil {
		return err
	} else if s.work.Path != work.Path {
		return fmt.Errorf("%s has been made or removed while its files were written", f.Path)
	}
	store, renames := f.store.(Renamer)
	// Files that stay are never hidden. A folder that cannot move, such as a mount point, makes do with the marks.
	if renames && s.exists && s.base == nil && !s.others && f.twin().remove(ctx) == nil && store.Rename(ctx, f.Path, f.twin().Path) == nil {
		s.work = f.twin()
	}
	err = f.change(ctx, s, staged)
	if s.work.Path != f.Path && (err == nil || s.exists) {
		err = cmp.Or(err, f.failure(store.Rename(ctx, s.work.Path, f.Path)))
	}
	return err
}

func (f *Folder) change(ctx context.Context, s survey, staged receipt) error {
	record, m := staged.Record, marker{Base: s.base}
	record.Version, record.Runs = recordVersion, 1
	old := slices.DeleteFunc(s.output, func(name string) bool { return name == f.blockTop() })
	if s.base != nil {
		if record.Rows == 0 {
			staged.Files = nil
		}
		record.Runs, record.Rows, old = s.base.Runs+1, s.base.Rows+record.Rows, []string{hive.Success}
		for _, d := range staged.Files {
			m.Added = append(m.Added, d.Path)
		}
	}
	publish := func(d draft) error {
		err := f.store.Publish(ctx, s.work.child(d.Path).Path, s.work.child(draftsName+"/"+d.Name).Path, d.Ticket)
		return f.child(d.Path).failure(err)
	}
	for _, step := range []func() error{
		func() error { return removeAll(ctx, s.work, s.stale) },
		func() error { return f.mark(ctx, s.work, m) },
		func() error { return s.work.child(hive.Success).remove(ctx) },
		func() error { return removeAll(ctx, s.work, old) },
		func() error { return inParallel(staged.Files, publish) },
		func() error { return f.dropDrafts(ctx, s.work) },
		func() error { return s.work.child(f.blockTop()).remove(ctx) },
		func() error { return s.work.child(hive.Success).putJSON(ctx, record) },
		func() error { return s.work.child(hive.Unfinished).remove(ctx) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// mark writes the marker, which stops sluice, and a block, which stops other readers: it lies
// where they look for data, and is valid in no format.
func (f *Folder) mark(ctx context.Context, work Place, m marker) error {
	if err := work.child(hive.Unfinished).putJSON(ctx, m); err != nil {
		return err
	}
	return work.child(f.block()).put(ctx, []byte("sluice has not finished this folder\n\xff,\"\t\n"))
}

// Sample returns a path like those of the folder's files.
func (f *Folder) Sample() string { return f.block() }

func (f *Folder) block() string {
	var name []byte
	for _, key := range f.Record.Keys {
		name = append(hive.Escape(name, []byte(key)), "="+blockValue+"/"...)
	}
	return string(name) + "unfinished" + f.Record.Extension
}

// blockTop is the name in the folder under which the block lies.
func (f *Folder) blockTop() string {
	top, _, _ := strings.Cut(f.block(), "/")
	return top
}

func removeAll(ctx context.Context, work Place, names []string) error {
	return inParallel(names, func(name string) error { return work.child(name).remove(ctx) })
}

func inParallel[T any](items []T, do func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(requests)
	for i := 0; i < len(items) && failed.Err() == nil; i++ {
		group.Go(func() error { return do(items[i]) })
	}
	return group.Wait()
}
