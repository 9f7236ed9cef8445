package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// A deleteFile is what a file of deletes has beside a data file's facts.
type deleteFile struct {
	columns        []int32 // of equality deletes, sorted
	target         string  // the one data file of position deletes, if that is known
	isVector       bool
	offset, length int64 // of a vector
}

func deleteFileOf(e *entry) (*deleteFile, error) {
	f, d := &e.File, new(deleteFile)
	switch {
	case f.Content == contentEquality && len(f.EqualityIDs) == 0:
		return nil, damaged(errors.New("a file of equality deletes names no column"))
	case f.Content == contentEquality:
		d.columns = slices.Compact(slices.Sorted(slices.Values(f.EqualityIDs)))
	case !strings.EqualFold(f.Format, "puffin"):
		d.target = targetOf(e)
	case f.Referenced == nil || f.Offset == nil || f.Length == nil:
		return nil, damaged(errors.New("a deletion vector lacks its data file or its place"))
	default:
		d.isVector, d.target, d.offset, d.length = true, *f.Referenced, *f.Offset, *f.Length
	}
	return d, nil
}

// A scope is the data files to which some delete files may apply: the one with a path, those of
// a partition, or with neither, all.
type scope struct {
	path      string
	partition *partition
}

// A deleteIndex finds the deletes of a snapshot's data files. It reads none until they are needed.
//
//	a data file with sequence number 5 loses    if that has sequence number
//	the rows in its deletion vector             5 or more
//	or else those in position delete files      5 or more
//	and those like a row of an equality delete  6 or more
type deleteIndex struct {
	*planner
	vectors   map[string]*file
	positions map[scope]*positionSet
	keys      map[scope][]*keySet
}

// indexDeletes takes data files and delete files, each kind in the order of their sequence numbers.
func (p *planner) indexDeletes(files []*file) (*deleteIndex, error) {
	x := &deleteIndex{p, map[string]*file{}, map[scope]*positionSet{}, map[scope][]*keySet{}}
	for _, f := range files {
		switch d := f.delete; {
		case d == nil:
		case d.isVector && x.vectors[d.target] != nil:
			return nil, fmt.Errorf("the table is damaged: %s has two deletion vectors", p.mover.find(d.target))
		case d.isVector:
			x.vectors[d.target] = f
		case d.columns == nil:
			x.addPositions(f)
		default:
			x.addKeys(f)
		}
	}
	return x, nil
}

func (x *deleteIndex) addPositions(f *file) {
	within := scope{path: f.delete.target}
	if within.path == "" {
		within.partition = f.partition
	}
	if x.positions[within] == nil {
		x.positions[within] = x.newPositionSet()
	}
	x.positions[within].files = append(x.positions[within].files, f)
}

func (x *deleteIndex) addKeys(f *file) {
	within := scope{partition: f.partition}
	if f.partition.isWhole() {
		within = scope{}
	}
	sets := x.keys[within]
	i := slices.IndexFunc(sets, func(s *keySet) bool { return slices.Equal(s.files[0].delete.columns, f.delete.columns) })
	if i < 0 {
		i, sets = len(sets), append(sets, x.newKeySet())
	}
	sets[i].files = append(sets[i].files, f)
	x.keys[within] = sets
}

// A deleter adds to the deleted positions of a data file.
type deleter func(ctx context.Context, data *file, deleted *roaring64.Bitmap) error

// of returns a function for [lake.DataFile], or nil if a data file has no deletes.
func (x *deleteIndex) of(data *file) func(context.Context) (*roaring64.Bitmap, error) {
	var deleters []deleter
	if vector := x.vectors[data.path]; vector != nil && vector.sequence >= data.sequence {
		deleters = append(deleters, x.vectorDeleter(vector))
	} else {
		for _, set := range []*positionSet{x.positions[scope{path: data.path}], x.positions[scope{partition: data.partition}]} {
			if set != nil && newest(set.files) >= data.sequence {
				set.targets[data.path] = data.sequence
				deleters = append(deleters, set.delete)
			}
		}
	}
	for _, set := range slices.Concat(x.keys[scope{}], x.keys[scope{partition: data.partition}]) {
		if newest(set.files) > data.sequence {
			set.oldestTarget = min(set.oldestTarget, data.sequence)
			deleters = append(deleters, set.delete)
		}
	}
	if deleters == nil {
		return nil
	}
	return once(func(ctx context.Context) (*roaring64.Bitmap, error) {
		deleted := roaring64.New()
		for _, add := range deleters {
			if err := add(ctx, data, deleted); err != nil {
				return nil, err
			}
		}
		return deleted, nil
	})
}

func newest(files []*file) int64 { return files[len(files)-1].sequence }

// once calls load until it succeeds, since one caller's context may end. It then lets go of load,
// so that a set of deletes is freed when the last of its data files has its positions.
func once[T any](load func(context.Context) (T, error)) func(context.Context) (T, error) {
	var mu sync.Mutex
	var value T
	return func(ctx context.Context) (_ T, err error) {
		mu.Lock()
		defer mu.Unlock()
		if load == nil {
			return value, nil
		}
		if value, err = load(ctx); err == nil {
			load = nil
		}
		return value, err
	}
}
