// Package spill keeps batches on disk for as long as one query needs them.
package spill

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"sync"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/wording"
)

// File is a temporary file of checksummed blocks, made when first written to. It
// is safe for concurrent use. Where the system allows, it loses its name at once,
// so that it is gone however the process ends.
type File struct {
	Folder  string          // "" for [DefaultFolder]
	Account *memory.Account // that is told of what is written; may be nil

	mu     sync.Mutex
	file   *os.File
	named  bool
	size   int64
	closed bool
}

// Block is the place of one batch in a file.
type Block struct {
	offset   int64
	Size     int
	checksum uint32
}

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Size returns the bytes written so far.
func (f *File) Size() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size
}

// Close removes the file.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && !f.closed {
		_ = f.file.Close() // nothing in it is needed any more
		if f.named {
			_ = os.Remove(f.file.Name())
		}
	}
	f.closed = true
}

// reserve returns the file, and the offset of size bytes that are the caller's.
func (f *File) reserve(size int) (_ *os.File, offset int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, 0, fs.ErrClosed
	}
	if f.file == nil {
		if f.file, err = os.CreateTemp(f.folder(), "sluice-spill-"); err != nil {
			return nil, 0, err
		}
		f.named = os.Remove(f.file.Name()) != nil
	}
	f.size += int64(size)
	return f.file, f.size - int64(size), nil
}

func (f *File) write(data []byte) (Block, error) {
	file, offset, err := f.reserve(len(data))
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	if err != nil {
		return Block{}, wording.Errorf("the query needs more than its memory, and %w; raise --memory or choose another --temp-dir",
			f.failure("write to", err))
	}
	f.Account.AddSpilled(int64(len(data)))
	return Block{offset, len(data), crc32.Checksum(data, castagnoli())}, nil
}

func (f *File) read(data []byte, b Block) error {
	file, _, err := f.reserve(0)
	if err == nil {
		_, err = file.ReadAt(data, b.offset)
	}
	if err == nil && crc32.Checksum(data, castagnoli()) != b.checksum {
		err = errors.New("a block fails its checksum")
	}
	if err != nil {
		return f.failure("read back from", err)
	}
	return nil
}

func (f *File) failure(action string, err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return fmt.Errorf("cannot %s a temporary file in %s: %w", action, f.folder(), err)
}

func (f *File) folder() string {
	if f.Folder != "" {
		return f.Folder
	}
	return DefaultFolder()
}
