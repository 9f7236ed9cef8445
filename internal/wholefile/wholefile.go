// Package wholefile writes files that appear whole or not at all, also if the
// process is killed or the power fails.
package wholefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// DraftPrefix starts the name that a file has until it is whole.
const DraftPrefix = ".sluice-"

// Write has write fill a draft, and puts that in place of the regular file at path,
// whose permissions it keeps. ready, if not nil, is called once the draft is on disk,
// and may stop it from appearing.
func Write(path string, write func(io.Writer) error, ready func(draft fs.FileInfo) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft := filepath.Join(filepath.Dir(path), DraftPrefix+rand.Text())
	info, err := Fill(draft, old, write)
	if err == nil && ready != nil {
		err = ready(info)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err == nil {
		return SyncFolder(filepath.Dir(path))
	}
	_ = os.Remove(draft)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == draft {
		return fmt.Errorf("cannot write %s: %w", path, failed.Err)
	}
	return err
}

// Fill makes a new file, with the permissions of old if that is not nil, and puts it on disk.
func Fill(path string, old fs.FileInfo, write func(io.Writer) error) (info fs.FileInfo, err error) {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	if old != nil {
		_ = file.Chmod(mode) // undoes the umask, where the file system has permissions
	}
	if err = write(writingBack(file)); err == nil {
		err = file.Sync()
	}
	if err == nil {
		info, err = file.Stat()
	}
	return info, errors.Join(err, file.Close())
}

// SyncFolder puts the names in a folder on disk, where the system has a way to.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
