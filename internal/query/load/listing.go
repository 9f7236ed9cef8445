package load

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/minio/highwayhash"

	"github.com/sluice/sluice/internal/compressed"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/scan"
)

// Locator finds out where the files of a path really are, and what they hold.
type Locator struct {
	store    scan.Store
	resolver scan.Resolver // nil if the store's paths have only one spelling
	// The folder that the path names or that has its file, as it is spelled and resolved.
	folder, resolved string
	shallow          bool
	path             string // the whole, from the resolved folder
}

func schemeOf(path string) string {
	scheme, _, found := strings.Cut(path, "://")
	if !found || strings.Contains(scheme, "/") {
		return ""
	}
	return strings.ToLower(scheme)
}

// NewLocator takes a path and the files that it names.
func NewLocator(ctx context.Context, path string, listed []scan.Entry, stores map[string]scan.Store) (_ *Locator, err error) {
	if schemeOf(path) == "file" && stores["file"] == nil {
		path = path[len("file://"):]
	}
	l := &Locator{store: stores[schemeOf(path)], folder: path, shallow: len(listed) == 1 && listed[0].Path == path}
	if l.store == nil {
		l.store = scan.Local()
	}
	l.resolver, _ = l.store.(scan.Resolver)
	if !strings.HasSuffix(l.folder, "/") {
		l.folder += "/"
	}
	isOutside := func(file scan.Entry) bool { return !strings.HasPrefix(file.Path, l.folder) }
	for l.folder != "" && slices.ContainsFunc(listed, isOutside) {
		l.folder = l.folder[:strings.LastIndexByte(l.folder[:len(l.folder)-1], '/')+1]
	}
	l.resolved, err = l.resolve(ctx, cmp.Or(l.folder, "."))
	if !strings.HasSuffix(l.resolved, "/") {
		l.resolved += "/"
	}
	l.path = l.resolved + path[min(len(l.folder), len(path)):]
	return l, err
}

func (l *Locator) resolve(ctx context.Context, path string) (string, error) {
	if l.resolver == nil {
		return path, nil
	}
	resolved, err := l.resolver.Resolve(ctx, path)
	if err != nil {
		return "", &scan.Error{Path: path, Err: err}
	}
	return resolved, nil
}

// Locate gives a file that is known by its path a location and a place.
func (l *Locator) Locate(ctx context.Context, path string) (f inventory.File, err error) {
	location, err := l.resolve(ctx, path)
	return l.placed(path, location), err
}

func (l *Locator) placed(path, location string) inventory.File {
	f := inventory.File{Location: location, Place: location}
	if within, ok := strings.CutPrefix(path, l.folder); ok && (l.folder != "" || !strings.HasPrefix(path, "/")) {
		f.Place = l.resolved + within
	}
	return f
}

// locateAll resolves a folder once for all its files that are known to be no links.
func (l *Locator) locateAll(ctx context.Context, listed []scan.Entry) (_ []inventory.File, err error) {
	files := make([]inventory.File, len(listed))
	disk, isDisk := l.store.(interface{ IsDirect(scan.Entry) bool })
	folders := make(map[string]string)
	var others []int
	for i, entry := range listed {
		if !isDisk || !disk.IsDirect(entry) {
			others = append(others, i)
			continue
		}
		folder, name := path.Split(entry.Path)
		resolved, ok := folders[folder]
		if !ok {
			if resolved, err = l.resolve(ctx, cmp.Or(folder, ".")); err != nil {
				return nil, err
			}
			resolved = strings.TrimSuffix(resolved, "/")
			folders[folder] = resolved
		}
		files[i] = l.placed(entry.Path, resolved+"/"+name)
	}
	return files, inventory.Each(ctx, others, func(ctx context.Context, file int) (err error) {
		files[file], err = l.Locate(ctx, listed[file].Path)
		return err
	})
}

// List is for files that query.Spell knows.
func (l *Locator) List(ctx context.Context, listed []scan.Entry, ruledOut []string) (*inventory.Listing, error) {
	files, err := l.locateAll(ctx, listed)
	for i := range files {
		f, entry := &files[i], listed[i]
		f.Size, f.Version = entry.Size, entry.Version
		if !entry.Modified.IsZero() {
			f.Time = entry.Modified.UnixNano()
		}
	}
	listing := &inventory.Listing{
		Files: files, Folders: []inventory.Folder{{Place: l.resolved, Shallow: l.shallow}}, SizeAt: l.sizeAt,
		Hash: func(ctx context.Context, file int) (string, error) { return l.hash(ctx, listed[file]) },
		Decompress: func(ctx context.Context, file int) (string, int64, error) {
			return l.hashDecompressed(ctx, listed[file])
		},
	}
	for _, folder := range ruledOut {
		located, failed := l.Locate(ctx, folder)
		listing.RuledOut, err = append(listing.RuledOut, strings.TrimSuffix(located.Place, "/")), errors.Join(err, failed)
	}
	return listing, err
}

func (l *Locator) sizeAt(ctx context.Context, known inventory.File) (int64, error) {
	path, isWithin := strings.CutPrefix(known.Place, l.resolved)
	if isWithin {
		path = l.folder + path
	} else if schemeOf(path) != schemeOf(l.resolved) {
		return known.Size, nil
	}
	switch entry, err := l.store.Stat(ctx, path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), entry.IsFolder:
		return -1, nil
	case err == nil:
		return entry.Size, nil
	case isWithin:
		return 0, &scan.Error{Path: path, Err: err}
	default: // so it may still be there
		return known.Size, ctx.Err()
	}
}

// contentKey never changes, since users store the sums.
const contentKey = "sluice sum of a file's content 1"

var hashBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// hasETag is false for the versions of other stores than S3, which only count changes.
func (l *Locator) hasETag(file scan.Entry) bool {
	return file.Version != "" && schemeOf(l.resolved) == "s3"
}

// hash reads a whole file, unless its store has an ETag for the content.
func (l *Locator) hash(ctx context.Context, file scan.Entry) (string, error) {
	if l.hasETag(file) {
		return "v" + file.Version, nil
	}
	object, err := l.store.Open(ctx, file)
	if err != nil {
		return "", blame(ctx, file, err)
	}
	defer object.Close()
	sum, _, err := hashContent(ctx, io.NewSectionReader(object, 0, file.Size))
	return sum, blame(ctx, file, err)
}

// hashDecompressed is an [inventory.Listing]'s Decompress.
func (l *Locator) hashDecompressed(ctx context.Context, file scan.Entry) (sum string, size int64, err error) {
	if l.hasETag(file) {
		return "", 0, nil
	}
	object, err := l.store.Open(ctx, file)
	if err != nil {
		return "", 0, blame(ctx, file, err)
	}
	defer object.Close()
	stored := bufio.NewReaderSize(io.NewSectionReader(object, 0, file.Size), 64<<10)
	head, err := stored.Peek(int(min(int64(compressed.HeadSize), file.Size)))
	if err != nil {
		return "", 0, blame(ctx, file, err)
	}
	content, err := compressed.Open(head, stored)
	if err != nil || content == nil {
		return "", 0, blame(ctx, file, err)
	}
	defer content.Close()
	sum, size, err = hashContent(ctx, content)
	return sum, size, blame(ctx, file, err)
}

func hashContent(ctx context.Context, content io.Reader) (_ string, size int64, err error) {
	sum, _ := highwayhash.New128([]byte(contentKey)) // which fails only for a key of another size
	buffer := hashBuffers.Get().(*[256 << 10]byte)
	defer hashBuffers.Put(buffer)
	for err == nil {
		var n int
		n, err = content.Read(buffer[:])
		sum.Write(buffer[:n])
		size, err = size+int64(n), cmp.Or(ctx.Err(), err)
	}
	if !errors.Is(err, io.EOF) {
		return "", 0, err
	}
	return string(sum.Sum([]byte("h"))), size, nil
}

// blame names the file in an error, if there is one.
func blame(ctx context.Context, file scan.Entry, err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = scan.ErrTruncated
	}
	return cmp.Or[error](ctx.Err(), &scan.Error{Path: file.Path, Err: err})
}

// MarkEmpty finds which of a table's files have no rows. at has their indexes in the listing.
func MarkEmpty(ctx context.Context, table *scan.Table, listing *inventory.Listing, at []int) error {
	const small = 64 << 10 // a file with a longer header counts as having rows
	return inventory.Each(ctx, inventory.Indexes(len(at)), func(ctx context.Context, file int) error {
		f := &listing.Files[at[file]]
		if rows, ok := private.Of(table).Subset(table, []int{file}).Rows(); ok || f.Size > small {
			f.Empty = ok && rows == 0
			return nil
		}
		head, err := table.Head(ctx, file, small)
		f.Empty = len(head) == 0
		return err
	})
}
