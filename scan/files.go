package scan

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Local returns the store of this machine's files.
func Local() Store { return fileSystem{fsys: disk{}, name: func(path string) string { return path }} }

// LocalFrom is [Local] for paths that are relative to another folder than the current one.
func LocalFrom(folder string) Store {
	return fileSystem{fsys: disk{}, name: func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return join(folder, path)
	}}
}

// FS returns a store of the files of fsys. It ignores a path's scheme and leading
// slash. A file that is no [io.ReaderAt] is kept in memory while it is open.
func FS(fsys fs.FS) Store {
	return fileSystem{fsys: fsys, name: func(whole string) string {
		_, rest := cutScheme(whole)
		return path.Clean(strings.TrimLeft(rest, "/"))
	}}
}

// disk is a file system that takes any path of the host.
type disk struct{}

// Open asks for O_NONBLOCK, which means nothing to a regular file but spares package
// os four system calls.
func (disk) Open(name string) (fs.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

type fileSystem struct {
	fsys    fs.FS
	name    func(path string) string
	forFeed bool // whether an entry without a time is from a log, and not of a file without one
}

func entryOf(path string, info fs.FileInfo) Entry {
	entry := Entry{Path: path, IsFolder: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}
	if !info.IsDir() && !info.Mode().IsRegular() {
		entry.Size = -1
	}
	return entry
}

func (s fileSystem) Stat(_ context.Context, path string) (Entry, error) {
	info, err := fs.Stat(s.fsys, s.name(path))
	if err != nil {
		return Entry{}, err
	}
	return entryOf(path, info), nil
}

// Resolve implements [Resolver]. It follows the links of the machine's own files.
func (s fileSystem) Resolve(_ context.Context, path string) (string, error) {
	name := s.name(path)
	if _, isDisk := s.fsys.(disk); !isDisk {
		scheme, _ := cutScheme(path)
		if name == "." {
			name = ""
		}
		return cmp.Or(scheme, "fs") + "://" + name, nil
	}
	if !filepath.IsAbs(name) {
		folder, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = folder + string(filepath.Separator) + name // Join would undo ".." before the links
	}
	return filepath.ToSlash(followLinks(name)), nil
}

// followLinks keeps the end of a path that does not exist.
func followLinks(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	name = filepath.Clean(name)
	if folder := filepath.Dir(name); folder != name {
		return filepath.Join(followLinks(folder), filepath.Base(name))
	}
	return name
}

// IsDirect reports whether a listed file lies in its folder under its own name, so that resolving the folder is enough.
func (fileSystem) IsDirect(file Entry) bool { return file.isDirect }

// List follows links. One that is broken or leads in a circle is no regular file.
// A file that vanishes meanwhile is left out.
func (s fileSystem) List(_ context.Context, folder string) ([]Entry, error) {
	items, err := s.readFolder(s.name(folder))
	if err != nil {
		return nil, err
	}
	_, isDisk := s.fsys.(disk)
	entries := make([]Entry, len(items))
	for i, item := range items {
		path, isLink := join(folder, item.Name()), item.Type()&fs.ModeSymlink != 0
		entries[i] = Entry{Path: path, IsFolder: item.IsDir(), Size: -1}
		if item.IsDir() {
			continue
		} else if isDisk && item.Type().IsRegular() {
			info, _ := item.Info() // which readFolder has
			entries[i] = entryOf(path, info)
			entries[i].isDirect = true
		} else if info, err := fs.Stat(s.fsys, s.name(path)); err == nil && (!isLink || !s.encloses(info, folder)) {
			entries[i] = entryOf(path, info)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

// readFolder has a disk describe each file from its open folder, which spares the system a walk down the path.
func (s fileSystem) readFolder(name string) ([]fs.DirEntry, error) {
	if _, isDisk := s.fsys.(disk); !isDisk {
		return fs.ReadDir(s.fsys, name)
	}
	folder, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(0)
	items := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		items[i] = fs.FileInfoToDirEntry(info)
	}
	return items, err
}

// encloses reports whether target is folder or one on the way to it.
func (s fileSystem) encloses(target fs.FileInfo, folder string) bool {
	for previous := ""; target.IsDir() && folder != previous; previous, folder = folder, path.Dir(folder) {
		if info, err := fs.Stat(s.fsys, s.name(folder)); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

func (s fileSystem) Open(_ context.Context, entry Entry) (Object, error) {
	file, err := s.fsys.Open(s.name(entry.Path))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && s.forFeed && entry.Modified.IsZero() {
		entry.Modified = info.ModTime()
	}
	if err == nil && !entry.same(entryOf(entry.Path, info)) {
		err = ErrChanged
	}
	if object, ok := file.(Object); ok && err == nil {
		return watchedFile{object, file, entry}, nil
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return unclosed{bytes.NewReader(content)}, err
}

// A watchedFile gives no bytes that were written after it was listed. A write sets a file's
// time before it changes the content, so one look after each read is enough.
type watchedFile struct {
	Object
	file  fs.File
	entry Entry
}

func (w watchedFile) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := w.Object.ReadAt(dst, offset)
	info, statErr := w.file.Stat()
	if statErr != nil {
		return 0, statErr
	} else if !w.entry.same(entryOf(w.entry.Path, info)) {
		return 0, ErrChanged
	}
	return n, err
}

// ReaderAt returns a store in which every path names one file, the first size
// bytes of r. It never closes r.
func ReaderAt(r io.ReaderAt, size int64) Store { return oneFile{r, max(size, 0)} }

type oneFile struct {
	content io.ReaderAt
	size    int64
}

func (s oneFile) Stat(_ context.Context, path string) (Entry, error) {
	return Entry{Path: path, Size: s.size}, nil
}

func (oneFile) List(context.Context, string) ([]Entry, error) { return nil, fs.ErrNotExist }

func (s oneFile) Open(context.Context, Entry) (Object, error) { return unclosed{s.content}, nil }

type unclosed struct{ io.ReaderAt }

func (unclosed) Close() error { return nil }
