// Package publish puts files into a store so that a run which fails, or is killed, leaves
// nothing that reads as a complete result.
package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/scan"
)

// Store is one that can be read and written.
type Store interface {
	scan.Store
	bridge.FileStore
}

// Renamer and discarder have the optional methods of a [bridge.FileStore].
type Renamer interface {
	Rename(ctx context.Context, from, to string) error
}

type discarder interface {
	Discard(ctx context.Context, folder string) error
}

// Place is a path in a store, with no slash at its end.
type Place struct {
	store Store
	Path  string
}

// Scheme returns that of a path, or "" for one of this machine.
func Scheme(whole string) string {
	scheme, _, found := strings.Cut(whole, "://")
	if !found || strings.Contains(scheme, "/") || strings.EqualFold(scheme, "file") {
		return ""
	}
	return strings.ToLower(scheme)
}

// ErrBadPath reports a path that no run could write.
var ErrBadPath = errors.New("cannot write to this path")

// Locate finds the store of a path. Its errors do not repeat the path, which may hold a password.
func Locate(ctx context.Context, whole string, stores map[string]scan.Store) (_ Place, err error) {
	scheme := Scheme(whole)
	if scheme == "" {
		whole, err = scan.Local().(scan.Resolver).Resolve(ctx, strings.TrimPrefix(whole, "file://"))
		return Place{Disk(), whole}, err
	}
	_, rest, _ := strings.Cut(whole, "://")
	host, _, _ := strings.Cut(rest, "/")
	found, ok := stores[scheme].(Store)
	switch {
	case !ok:
		return Place{}, fmt.Errorf("%w: no store of files has the scheme %s://", ErrBadPath, scheme)
	case strings.Contains(rest, "@") && strings.ContainsAny(strings.TrimSuffix(strings.TrimRight(host, "0123456789"), ":"), ":@"):
		return Place{}, fmt.Errorf("%w: it must not hold credentials; set them in the environment", ErrBadPath)
	case !fs.ValidPath(cmp.Or(strings.Trim(rest[len(host):], "/"), ".")):
		return Place{}, fmt.Errorf("%w: a name in it is empty, or only one or two dots", ErrBadPath)
	default:
		return Place{found, scheme + "://" + host + strings.TrimRight(rest[len(host):], "/")}, nil
	}
}

// Version returns what tells the file or the folder from earlier ones, or "" if there is none.
func (p Place) Version(ctx context.Context) (string, error) {
	entry, err := p.store.Stat(ctx, p.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", p.failure(err)
	}
	return fmt.Sprintf("%d %d %s", entry.Size, entry.Modified.Unix(), entry.Version), nil
}

// Exists reports whether there is a file or a folder.
func (p Place) Exists(ctx context.Context) (bool, error) {
	version, err := p.Version(ctx)
	return version != "", err
}

// CheckFile refuses a folder, beside which some stores would put a file of the same name.
func (p Place) CheckFile(ctx context.Context) error {
	if entry, err := p.store.Stat(ctx, p.Path); err == nil && entry.IsFolder {
		return p.failure(errors.New("it is a folder; end the path with a slash to write files into it"))
	}
	return nil
}

func (p Place) child(name string) Place {
	return Place{p.store, strings.TrimSuffix(p.Path, "/") + "/" + name}
}

// beside returns a hidden place in the same folder.
func (p Place) beside(name string) Place {
	folder, _ := path.Split(p.Path)
	return Place{p.store, folder + wholefile.DraftPrefix + name}
}

func (p Place) remove(ctx context.Context) error { return p.failure(p.store.Remove(ctx, p.Path)) }

// failure names the place in an error of its store.
func (p Place) failure(err error) error {
	if err == nil {
		return nil
	} else if named, ok := err.(*fs.PathError); ok { //nolint:errorlint // others have more to say
		err = named.Err
	}
	return &fs.PathError{Op: "cannot write", Path: p.Path, Err: err}
}

// stage tells the store's errors from those of write, which may be the query's.
func (p Place) stage(ctx context.Context, draft Place, write func(io.Writer) error) (ticket string, err error) {
	var failed error
	ticket, err = p.store.Stage(ctx, p.Path, draft.Path, func(w io.Writer) error {
		failed = write(placeWriter{w, p})
		return failed
	})
	if failed != nil {
		return "", failed
	}
	return ticket, p.failure(err)
}

type placeWriter struct {
	w     io.Writer
	place Place
}

func (w placeWriter) Write(b []byte) (int, error) {
	n, err := w.w.Write(b)
	return n, w.place.failure(err)
}

func (p Place) put(ctx context.Context, content []byte) error {
	return p.WriteFile(ctx, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}, nil)
}

func (p Place) putJSON(ctx context.Context, v any) error {
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return p.put(ctx, append(content, '\n'))
}

// getJSON reports whether there is a file of JSON, and reads it into v.
func (p Place) getJSON(ctx context.Context, v any) (found bool, err error) {
	entry, err := p.store.Stat(ctx, p.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (entry.IsFolder || entry.Size <= 0) {
		return false, nil
	} else if err != nil {
		return false, p.failure(err)
	}
	object, err := p.store.Open(ctx, entry)
	if err != nil {
		return false, p.failure(err)
	}
	defer object.Close()
	content, err := io.ReadAll(io.NewSectionReader(object, 0, entry.Size))
	return err == nil && json.Unmarshal(content, v) == nil, p.failure(err)
}

// WriteFile has write fill a file, which appears whole or not at all. ready, if not nil, is
// called just before that, and may stop it.
func (p Place) WriteFile(ctx context.Context, write func(io.Writer) error, ready func() error) error {
	draft := p.beside(rand.Text())
	ticket, err := p.stage(ctx, draft, write)
	if err != nil {
		return err
	} else if ready != nil {
		err = ready()
	}
	if err == nil {
		err = p.failure(p.store.Publish(ctx, p.Path, draft.Path, ticket))
	}
	if err != nil {
		_ = draft.remove(context.WithoutCancel(ctx))
	}
	return err
}
