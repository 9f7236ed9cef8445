package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/scan"
)

const whichIsCurrent = "name the current metadata file, or the table in its catalogue"

var (
	errNoMetadata = errors.New("the table has no metadata file any more")
	errNoNumbers  = errors.New("the names of this Iceberg table's metadata files do not tell their order; " + whichIsCurrent)
)

// A folder is a table's folder of metadata, in which the file with the highest number is taken
// for the current one. version-hint.text is not asked: it lags, and stays behind for good
// when a catalogue takes the table over.
type folder struct {
	store scan.Store
	path  string

	listed []numbered // at the last look
	found  *metadata  // among those
}

// numbered is a file such as v7.metadata.json, or 00007-UUID.metadata.json from a catalogue.
type numbered struct {
	scan.Entry
	number uint64
}

func (n numbered) name() string { return path.Base(n.Path) }

func numberOf(name string) (number uint64, ok bool) {
	stem, _, _ := strings.Cut(name, ".")
	const uuidLength, uuidHyphens = 36, 4
	if len(stem) == uuidLength && strings.Count(stem, "-") == uuidHyphens { // a commit that is under way
		return 0, false
	}
	digits, _, _ := strings.Cut(strings.TrimPrefix(stem, "v"), "-")
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, err == nil
}

func (f *folder) current(ctx context.Context) (*metadata, error) {
	files, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(files, f.listed, func(a, b numbered) bool { return a.Path == b.Path && a.Modified.Equal(b.Modified) }) {
		return f.found, nil
	}
	// A catalogue that takes a table over counts from 0 again.
	var newest *metadata
	for _, hasV := range []bool{true, false} {
		m, err := f.highest(ctx, slices.DeleteFunc(slices.Clone(files), func(n numbered) bool { return (n.name()[0] == 'v') != hasV }))
		switch {
		case err != nil:
			return nil, err
		case m == nil:
		case newest != nil && m.UUID != newest.UUID && newest.UUID != "":
			return nil, errors.New("the folder has the metadata of two tables; " + whichIsCurrent)
		case newest == nil || m.Updated > newest.Updated:
			newest = m
		}
	}
	f.listed, f.found = files, newest
	return newest, nil
}

// list returns one or more metadata files, by their numbers.
func (f *folder) list(ctx context.Context) (files []numbered, err error) {
	entries, err := f.store.List(ctx, f.path)
	if err != nil {
		return nil, err
	}
	none := errNoMetadata
	for _, entry := range entries {
		if entry.IsFolder || !isMetadataFile(entry.Path) {
			continue
		}
		if number, ok := numberOf(path.Base(entry.Path)); ok {
			files = append(files, numbered{entry, number})
		}
		none = errNoNumbers
	}
	if len(files) == 0 {
		return nil, none
	}
	slices.SortFunc(files, func(a, b numbered) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.Path, b.Path)) })
	return files, nil
}

// highest reads the last of some files, if any, unless the others cast doubt on it.
func (f *folder) highest(ctx context.Context, files []numbered) (*metadata, error) {
	if len(files) == 0 {
		return nil, nil
	}
	last, others := files[len(files)-1], files[:len(files)-1]
	if len(others) > 0 && others[len(others)-1].number == last.number {
		return nil, fmt.Errorf("%s and %s have the same number; %s", others[len(others)-1].name(), last.name(), whichIsCurrent)
	}
	m, err := readMetadata(ctx, f.store, last.Entry)
	if err != nil {
		return nil, err
	}
	for _, file := range suspects(others, m) {
		other, err := readMetadata(ctx, f.store, file.Entry)
		// One that cannot be read is what a failed commit has left.
		if err == nil && other.UUID != m.UUID && other.UUID != "" {
			return nil, fmt.Errorf("%s and %s are of different tables; %s", file.name(), last.name(), whichIsCurrent)
		}
	}
	return m, ctx.Err()
}

// suspects returns the few files by which a dropped table would show: another that is made in
// its folder counts from the start, and so has the lowest number or shares one.
func suspects(files []numbered, m *metadata) (some []numbered) {
	ancestors := make(map[string]bool, len(m.Earlier))
	for _, earlier := range m.Earlier {
		ancestors[path.Base(earlier.File)] = true
	}
	for i, file := range files {
		isFirstOrTwin := i == 0 || files[i-1].number == file.number || i+1 < len(files) && files[i+1].number == file.number
		if isFirstOrTwin && !ancestors[file.name()] {
			some = append(some, file)
		}
	}
	return some
}
