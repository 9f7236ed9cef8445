package delta

import (
	"context"
	"fmt"
	"net/url"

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
func (l *log) resolve(folder, uri string) (_ string, err error) {
	p := lake.PlaceOf(uri)
	if p.Path, err = url.PathUnescape(p.Path); err != nil || p.Path == "" {
		return "", fmt.Errorf("the path %q is no URI of a file", uri)
	} else if p.Scheme == "" && p.Path[0] != '/' {
		return l.root + folder + p.Path, nil
	}
	return p.From(l.place)
}

// stat looks up a whole path once.
func (l *log) stat(ctx context.Context, path string) (scan.Store, scan.Entry, error) {
	store, within, err := l.options.StoreOf(path)
	if err != nil {
		return nil, scan.Entry{}, err
	} else if known, ok := l.entries.Load(path); ok {
		return store, known.(scan.Entry), nil
	}
	entry, err := store.Stat(ctx, within)
	if err == nil {
		l.entries.Store(path, entry)
	}
	return store, entry, lake.Blame(path, err)
}
