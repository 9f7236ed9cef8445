// Package bolt keeps the states of package state in a file, with bbolt.
//
// A trigger is on disk once it returns, and a kill at any moment leaves the file at the
// last commit. The file is locked while an operator has it.
package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"github.com/sluice/sluice/agg/state"
)

const bucketName = "sluice keyed state"

// File returns the store at path, which is made, for its owner's eyes only, if it is
// missing. Its folder must exist.
func File(path string) state.Store { return &file{path: path} }

type file struct {
	path  string
	taken atomic.Bool
	db    *bbolt.DB
}

func (f *file) Open() error {
	if f.taken.Swap(true) {
		return fmt.Errorf("%s: %w", f.path, state.ErrInUse)
	}
	var opened *os.File
	options := &bbolt.Options{
		Timeout:      100 * time.Millisecond, // for the lock
		FreelistType: bbolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
			opened, err = os.OpenFile(name, flag, mode)
			return opened, err
		},
	}
	err := f.guard(func() (err error) {
		f.db, err = bbolt.Open(f.path, 0o600, options)
		switch {
		case errors.Is(err, berrors.ErrTimeout):
			return state.ErrInUse
		case errors.Is(err, berrors.ErrVersionMismatch):
			return state.ErrVersion
		case err != nil && !errors.As(err, new(syscall.Errno)):
			return fmt.Errorf("%w, or is no store: %w", state.ErrDamaged, err)
		}
		return err
	})
	if err != nil {
		_ = opened.Close() // bbolt has done so, unless it panicked
		f.taken.Store(false)
		return err
	}
	// A new file lasts only once its name does. Not every system can sync a folder.
	if folder, err := os.Open(filepath.Dir(f.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// guard names the file in errors. bbolt meets damage with a panic, or with a fault in
// the memory that it maps.
func (f *file) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", state.ErrDamaged, cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.path, err)
		}
	}()
	return use()
}

func (f *file) Seek(key []byte) (value []byte, err error) {
	const unwritten = 1 // the transaction of a file that bbolt has just made
	err = f.guard(func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			if tx.ID() == unwritten {
				return nil
			}
			bucket := tx.Bucket([]byte(bucketName))
			if bucket == nil {
				return fmt.Errorf("%w, or is another program's: it holds no keyed state", state.ErrDamaged)
			}
			_, found := bucket.Cursor().Seek(key)
			// An operator seeks only what it has written, and would take nil for a new store.
			if len(found) == 0 || int64(len(found)) > tx.Size() {
				return fmt.Errorf("%w: a value is missing", state.ErrDamaged)
			}
			value = bytes.Clone(found)
			return nil
		})
	})
	return value, err
}

func (f *file) Write(changes iter.Seq2[[]byte, []byte]) error {
	return f.guard(func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
			if err != nil {
				return err
			}
			for key, value := range changes {
				if value == nil {
					err = bucket.Delete(key)
				} else {
					err = bucket.Put(key, value)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (f *file) Close() error {
	defer f.taken.Store(false)
	return f.guard(f.db.Close)
}
