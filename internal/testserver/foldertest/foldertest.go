// Package foldertest stops the writing of a folder at each of its steps, as a kill would.
package foldertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/publish"
	"github.com/sluice/sluice/scan"
)

// ErrKilled is what a [Mortal] store says once it has no steps left.
var ErrKilled = errors.New("killed")

// Mortal returns a store that makes only so many changes, and then not even those that would tidy up.
func Mortal(store publish.Store, steps int, renames bool) scan.Store {
	m := mortal{store, new(atomic.Int64)}
	m.left.Store(int64(steps))
	if renames {
		return renaming{m}
	}
	return m
}

type mortal struct {
	publish.Store
	left *atomic.Int64
}

func (m mortal) step(change func() error) error {
	if m.left.Add(-1) < 0 {
		return ErrKilled
	}
	return change()
}

func (m mortal) Stage(ctx context.Context, path, draft string, write func(io.Writer) error) (ticket string, err error) {
	err = m.step(func() (err error) {
		ticket, err = m.Store.Stage(ctx, path, draft, write)
		return err
	})
	return ticket, err
}

func (m mortal) Publish(ctx context.Context, path, draft, ticket string) error {
	return m.step(func() error { return m.Store.Publish(ctx, path, draft, ticket) })
}

func (m mortal) Remove(ctx context.Context, path string) error {
	return m.step(func() error { return m.Store.Remove(ctx, path) })
}

type renaming struct{ mortal }

func (r renaming) Rename(ctx context.Context, from, to string) error {
	return r.step(func() error { return r.Store.(publish.Renamer).Rename(ctx, from, to) })
}

// Disk is this machine's store, for paths that start with disk://.
type Disk struct{}

func local(path string) string { return strings.TrimPrefix(path, "disk://") }

// Stat implements [scan.Store].
func (Disk) Stat(ctx context.Context, path string) (scan.Entry, error) {
	return scan.Local().Stat(ctx, local(path))
}

// List implements [scan.Store].
func (Disk) List(ctx context.Context, path string) ([]scan.Entry, error) {
	return scan.Local().List(ctx, local(path))
}

// Open implements [scan.Store].
func (Disk) Open(ctx context.Context, file scan.Entry) (scan.Object, error) {
	return scan.Local().Open(ctx, file)
}

// Stage implements [bridge.FileStore].
func (Disk) Stage(ctx context.Context, path, draft string, write func(io.Writer) error) (string, error) {
	return publish.Disk().Stage(ctx, local(path), local(draft), write)
}

// Publish implements [bridge.FileStore].
func (Disk) Publish(ctx context.Context, path, draft, ticket string) error {
	return publish.Disk().Publish(ctx, local(path), local(draft), ticket)
}

// Remove implements [bridge.FileStore].
func (Disk) Remove(ctx context.Context, path string) error {
	return publish.Disk().Remove(ctx, local(path))
}

// Rename implements [publish.Renamer].
func (Disk) Rename(ctx context.Context, from, to string) error {
	return publish.Disk().(publish.Renamer).Rename(ctx, local(from), local(to))
}

// Write writes a query's rows to a folder.
func Write(ctx context.Context, query string, to sluice.Folder, options ...sluice.Option) error {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		return err
	}
	defer result.Close()
	_, err = result.WriteFolder(ctx, to)
	return err
}

// Read returns a query's rows as CSV without a header.
func Read(ctx context.Context, query string, options ...sluice.Option) (string, error) {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var rows strings.Builder
	_, err = result.Write(ctx, &rows, bridge.CSVWith(bridge.CSVOptions{NoHeader: true}))
	return rows.String(), err
}

// The rows of the two results that [Kills] writes. Each has n from 0 up, and k as n % 3.
const (
	OldRows = 10
	NewRows = 100
)

func rows(n int) string { return fmt.Sprintf("SELECT range AS n, range %% 3 AS k FROM range(%d)", n) }

// Kills replaces a result in a new folder for each step, and kills the run there. It requires that
// sluice then reads either result or none, and returns the folders. With mends, it runs each again.
func Kills(t *testing.T, store publish.Store, root string, renames, mends bool) (folders []string) {
	scheme := publish.Scheme(root)
	healthy := sluice.Store(scheme, store)
	count := func(folder string) (string, error) {
		return Read(t.Context(), "SELECT count(n) FROM '"+folder+"'", healthy)
	}
	for step, killed := 0, true; killed; step++ {
		to := sluice.Folder{Path: fmt.Sprint(root, "/", step, "/out"), PartitionBy: []string{"k"}, Overwrite: true}
		if err := Write(t.Context(), rows(OldRows), to, healthy); err != nil {
			t.Fatal(err)
		}
		err := Write(t.Context(), rows(NewRows), to, sluice.Store(scheme, Mortal(store, step, renames)))
		if killed = err != nil; killed && !errors.Is(err, ErrKilled) {
			t.Fatalf("step %d: %v", step, err)
		}
		if got, err := count(to.Path); err == nil && got != fmt.Sprintln(OldRows) && got != fmt.Sprintln(NewRows) {
			t.Fatalf("after %d steps, the folder reads as %s rows", step, got)
		}
		folders = append(folders, filepath.FromSlash(local(to.Path)))
		if killed && mends {
			err = Write(t.Context(), rows(NewRows), to, healthy)
		} else if killed {
			continue
		}
		if got, failed := count(to.Path); got != fmt.Sprintln(NewRows) {
			t.Fatalf("after %d steps and a whole run, the folder has %q rows: %v", step, got, errors.Join(err, failed))
		}
	}
	return folders
}
