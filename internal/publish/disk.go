package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/scan"
)

// Disk returns the store of this machine's files. What it has done outlasts a failure of the power.
func Disk() Store { return disk{scan.Local()} }

type disk struct{ scan.Store }

func (disk) Stage(_ context.Context, _, draft string, write func(io.Writer) error) (ticket string, err error) {
	if err := makeFolder(filepath.Dir(draft)); err != nil {
		return "", err
	}
	if _, err = wholefile.Fill(draft, nil, write); err != nil {
		_ = os.Remove(draft)
	}
	return "", err
}

func (d disk) Publish(ctx context.Context, path, draft, _ string) error {
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return d.Rename(ctx, draft, path)
}

func (disk) Rename(_ context.Context, from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return errors.Unwrap(err) // without the hidden name
	}
	return wholefile.SyncFolder(filepath.Dir(to))
}

func (disk) Remove(_ context.Context, path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err := os.RemoveAll(path); err != nil {
		return err
	}
	return wholefile.SyncFolder(filepath.Dir(path))
}

// makeFolder makes a folder and those above it.
func makeFolder(path string) error {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if _, err := os.Stat(parent); parent != path && (err != nil || strings.Contains(filepath.Base(parent), "=")) {
		if err := makeFolder(parent); err != nil {
			return err
		}
	}
	err := os.Mkdir(path, 0o777)
	if err == nil {
		return wholefile.SyncFolder(parent)
	} else if info, _ := os.Stat(path); info == nil || !info.IsDir() {
		return err
	} else if strings.Contains(name, "=") {
		return checkSpelling(parent, name)
	}
	return nil
}

// checkSpelling refuses a partition that a file system which ignores case takes for another.
func checkSpelling(parent, name string) error {
	upper, _ := os.Lstat(filepath.Join(parent, strings.ToUpper(name)))
	lower, _ := os.Lstat(filepath.Join(parent, strings.ToLower(name)))
	if !os.SameFile(upper, lower) {
		return nil
	}
	entries, err := os.ReadDir(parent)
	if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
		return fmt.Errorf("this file system cannot tell %s from a partition that differs in case; partition by lower() of the column", name)
	}
	return err
}
