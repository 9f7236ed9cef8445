package delta

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

func (l *log) resolveAll(a *actions) (err error) {
	for _, file := range a.added {
		if file.Path, err = l.resolve("", file.Path); err != nil {
			return err
		}
	}
	for _, file := range a.removed {
		if file.Path, err = l.resolve("", file.Path); err != nil {
			return err
		}
	}
	for i, uri := range a.sidecars {
		if a.sidecars[i], err = l.resolve(logFolder+"/_sidecars/", uri); err != nil {
			return err
		}
	}
	return nil
}

// resolve returns the whole path of a URI, which may be relative to a folder of the table.
func (l *log) resolve(folder, uri string) (string, error) {
	path, err := url.PathUnescape(uri)
	if err != nil || path == "" {
		return "", fmt.Errorf("the path %q is no URI of a file", uri)
	}
	scheme, rest, hasScheme := strings.Cut(path, ":/")
	hasScheme = hasScheme && !strings.ContainsAny(scheme, "/=") && strings.HasPrefix(uri, scheme+":")
	tableScheme, inStore, isRemote := strings.Cut(l.root, "://")
	switch {
	case !hasScheme && path[0] != '/':
		return l.root + folder + path, nil
	case !hasScheme && isRemote:
		authority, _, _ := strings.Cut(inStore, "/")
		return tableScheme + "://" + authority + path, nil
	case !hasScheme:
		return path, nil
	case !strings.EqualFold(scheme, "file"):
		return path, nil
	case isRemote && tableScheme != "file":
		return "", errors.New("it names a file of this machine, which the log of a table elsewhere must not")
	}
	path = strings.TrimLeft(strings.TrimPrefix(rest, "/localhost/"), "/") // file:/a and file:///a are alike
	if filepath.VolumeName(path) != "" {
		return path, nil
	}
	return "/" + path, nil
}

// stat looks up a whole path once.
func (l *log) stat(ctx context.Context, path string) (scan.Entry, error) {
	if known, ok := l.entries.Load(path); ok {
		return known.(scan.Entry), nil
	}
	store, within, err := l.options.StoreOf(path)
	if err != nil {
		return scan.Entry{}, err
	}
	entry, err := store.Stat(ctx, within)
	if err == nil {
		l.entries.Store(path, entry)
	}
	return entry, lake.Blame(path, err)
}
