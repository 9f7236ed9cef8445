package inventory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/internal/work"
)

// atOnce is how many files are read or looked for at a time.
const atOnce = 16

// Listing is the files that some paths name now, in the order of their rows.
type Listing struct {
	Files   []File
	Folders []Folder // one for each path
	// RuledOut has the places of the folders that a filter has left unlisted, and of files that are withheld.
	RuledOut []string

	// Hash reads a listed file, and returns its Sum.
	Hash func(ctx context.Context, file int) (string, error)
	// Decompress, if not nil, returns the Sum and the Size that a listed file had before it was
	// compressed. The sum is "" if it is not compressed, or if that cannot be told.
	Decompress func(ctx context.Context, file int) (sum string, size int64, _ error)
	// SizeAt looks at the place of a file that is not listed, and returns -1 if none is there.
	// If it is nil, every file is taken to be where it was.
	SizeAt func(ctx context.Context, known File) (int64, error)

	newest    []File // of each feed
	originals []File // what Decompress has told of each file, which a run compares several times
}

// Folder is the one that a path names, or that has its one file.
type Folder struct {
	Place   string // resolved, with a slash at its end
	Shallow bool   // whether what lies in its subfolders is none of the path's business
}

// Sum reads all the files, and returns a text that changes with their rows.
func (l *Listing) Sum(ctx context.Context) (string, error) {
	err := l.hashAll(ctx)
	var text []byte
	for _, f := range l.Files {
		text = fmt.Appendf(text, "%q %q;", f.partition(), f.Sum)
	}
	return string(text), err
}

// Recognize gives the listed files that are unchanged what is known of them.
func (l *Listing) Recognize(known []File) {
	at := indexBy(known, location)
	for i := range l.Files {
		f := &l.Files[i]
		for _, k := range at[f.Location] {
			if f.Sum == "" && f.Unchanged(known[k]) {
				f.Sum, f.Empty = known[k].Sum, known[k].Empty
			}
		}
	}
}

// hashAll reads the files that have no Sum yet.
func (l *Listing) hashAll(ctx context.Context) error {
	var unread []int
	for i, f := range l.Files {
		if f.Sum == "" {
			unread = append(unread, i)
		}
	}
	return Each(ctx, unread, func(ctx context.Context, file int) (err error) {
		l.Files[file].Sum, err = l.Hash(ctx, file)
		return err
	})
}

// covers reports whether a place lies in one of the listing's folders.
func (l *Listing) covers(place string) bool {
	return slices.ContainsFunc(l.Folders, func(f Folder) bool {
		return strings.HasPrefix(place, f.Place) && (!f.Shallow || folderOf(place) == f.Place)
	})
}

// ruledOut returns a test of whether a place lies in a folder that was left unlisted.
func (l *Listing) ruledOut() func(place string) bool {
	folders := slices.Sorted(slices.Values(l.RuledOut))
	return func(place string) bool {
		if _, isWithheld := slices.BinarySearch(folders, place); isWithheld {
			return true
		}
		for folder := folderOf(place); len(folder) > 1; folder = folderOf(folder[:len(folder)-1]) {
			if _, found := slices.BinarySearch(folders, folder[:len(folder)-1]); found {
				return true
			}
		}
		return false
	}
}

// All returns the indexes of the files.
func (l *Listing) All() []int { return Indexes(len(l.Files)) }

// Indexes returns the numbers below n.
func Indexes(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// Pick returns some of the files.
func (l *Listing) Pick(files []int) (picked []File) {
	for _, file := range files {
		picked = append(picked, l.Files[file])
	}
	return picked
}

// Each calls visit for some files, several at once.
func Each(ctx context.Context, files []int, visit func(ctx context.Context, file int) error) error {
	if len(files) == 0 {
		return nil
	}
	var claimed atomic.Int64
	return work.Run(ctx, min(atOnce, len(files)), func(ctx context.Context, _ int) error {
		for ctx.Err() == nil {
			next := int(claimed.Add(1) - 1)
			if next >= len(files) {
				break
			}
			if err := visit(ctx, files[next]); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func location(f File) string { return f.Location }

func content(f File) string { return f.Sum }

func indexBy(files []File, key func(File) string) map[string][]int {
	index := make(map[string][]int, len(files))
	alone := Indexes(len(files)) // the lists of one file, in one piece of memory
	for i, f := range files {
		if others, ok := index[key(f)]; ok {
			index[key(f)] = append(others, i)
		} else {
			index[key(f)] = alone[i : i+1 : i+1]
		}
	}
	return index
}
