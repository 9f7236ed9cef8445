package window

import (
	"cmp"
	"context"

	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/fold"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const fanOut = 8

// A tree is the segment tree of one aggregate over a table. Level 0 is the rows, and each
// further level has the states of fanOut entries of the one below. A frame is some entries
// on its left, a frame of the level above, and some on its right:
//
//	level 1     |       0       |       1       |       2       |
//	level 0     |0 1 2 3 4 5 6 7|8 9 . . . . . .|. . . . . . . .|
//	[5, 18)               left  |    middle     |right
//	[6, 19)                 left|    middle     | right
//
// Neighbouring frames mostly have one middle, which is folded once. So a row costs about
// fanOut merges, however long its frame. States are only ever merged, from left to right, so
// any aggregate will do. The shape depends on the rows alone, and so does a sum of floats.
type tree struct {
	mu     sync.Mutex
	levels []*table // as far as some frame has needed them
	totals *table   // in their place, if each frame is a whole partition
}

// A folder aggregates frames of one level.
type folder struct {
	groups  fold.Groups
	columns []int    // of the input that it reads; nil above level 0
	pagers  [2]pager // for either side

	frames, middles spans    // the distinct ones
	ids             []uint32 // for each frame that was asked for, its group
	hasMiddle       []uint32 // the groups that do
	edges           spans
	edgeIDs         []uint32
	taken           batches.Mover
}

func (f *folder) open(level *table) {
	for i := range f.pagers {
		f.pagers[i].open(level)
	}
}

func (f *function) aggregate(ctx context.Context, rows *neighbours) (*vector.Vector, error) {
	if f.repeatsFrame() {
		ids := mem.ExtendTo(f.folders[0].ids[:0], len(f.frames.starts))
		return f.out.Take(f.results, ids), nil
	}
	folder, err := f.fold(ctx, rows.ordered, 0, &f.frames)
	if err != nil {
		return nil, err
	}
	f.results, err = folder.groups.Results()
	if err != nil {
		return nil, err
	}
	return f.out.Take(f.results, folder.ids), nil
}

// repeatsFrame reports whether all frames are the only one of the batch before, as in a long
// partition, whose median would take long to find again. Frames only ever move forward.
func (f *function) repeatsFrame() bool {
	if f.results == nil || f.results.Len != 1 {
		return false
	}
	known, last := &f.folders[0].frames, len(f.frames.starts)-1
	isKnown := func(i int) bool { return f.frames.starts[i] == known.starts[0] && f.frames.ends[i] == known.ends[0] }
	return isKnown(0) && isKnown(last)
}

// checkStates refuses states that do not fit, as those that keep every value of their frames may not.
func checkStates(o *ordered, bytes int) error {
	const copies = 8 // a level's pages, and what each of a few workers merges
	return o.account.Check("collecting the values of a window's frames", copies*int64(bytes))
}

// fold aggregates frames of a level, and returns the folder that has their states.
func (f *function) fold(ctx context.Context, o *ordered, level int, frames *spans) (*folder, error) {
	own, err := f.folderOf(ctx, o, level)
	if err != nil {
		return nil, err
	}
	own.start(frames)
	if err := own.addEdges(0); err != nil {
		return nil, err
	}
	if len(own.hasMiddle) > 0 {
		above, err := f.fold(ctx, o, level+1, &own.middles)
		if err != nil {
			return nil, err
		}
		middles := own.taken.Take(above.groups.States().Columns, above.ids)
		if err := checkStates(o, batches.Size(middles.Columns, 0, middles.Len)); err != nil {
			return nil, err
		}
		if err := own.groups.Merge(own.hasMiddle, middles); err != nil {
			return nil, err
		}
	}
	return own, own.addEdges(1)
}

// middleOf returns the entries of a frame that the level above covers. A short frame is all left side.
func middleOf(start, end int) (from, to int) {
	if end-start < 2*fanOut {
		return end, end
	}
	return (start + fanOut - 1) / fanOut * fanOut, end / fanOut * fanOut
}

// start makes a group for each frame that differs from the one before.
func (f *folder) start(frames *spans) {
	f.ids, f.hasMiddle = mem.Resize(f.ids, len(frames.starts)), f.hasMiddle[:0]
	f.frames.resize(0)
	f.middles.resize(0)
	for i, start := range frames.starts {
		if end := frames.ends[i]; i == 0 || start != frames.starts[i-1] || end != frames.ends[i-1] {
			if from, to := middleOf(start, end); from < to {
				f.hasMiddle = append(f.hasMiddle, uint32(len(f.frames.starts)))
				f.middles.add(from/fanOut, to/fanOut)
			}
			f.frames.add(start, end)
		}
		f.ids[i] = uint32(len(f.frames.starts) - 1)
	}
	f.groups.Reset(len(f.frames.starts))
}

func (s *spans) add(start, end int) { s.starts, s.ends = append(s.starts, start), append(s.ends, end) }

// addEdges folds in the entries on one side of each frame's middle, one entry of each at a time.
func (f *folder) addEdges(side int) error {
	f.edges.resize(len(f.frames.starts))
	ids, starts, ends, n := mem.Resize(f.edgeIDs, len(f.edges.starts)), f.edges.starts, f.edges.ends, 0
	f.edgeIDs = ids
	for id, start := range f.frames.starts {
		from, to := middleOf(start, f.frames.ends[id])
		ids[n], starts[n], ends[n] = uint32(id), start, from
		if side == 1 {
			starts[n], ends[n] = to, f.frames.ends[id]
		}
		n += int(kernel.Bit(starts[n] < ends[n]))
	}
	add := f.groups.Merge
	if f.columns != nil {
		add = f.groups.Update
	}
	for n > 0 {
		err := f.pagers[side].each(starts[:n], f.columns, func(at int, entries *vector.Batch) error {
			return add(ids[at:at+entries.Len], entries)
		})
		if err != nil {
			return err
		}
		left := 0
		for i, start := range starts[:n] {
			ids[left], starts[left], ends[left] = ids[i], start+1, ends[i]
			left += int(kernel.Bit(start+1 < ends[left]))
		}
		n = left
	}
	return nil
}

func (f *function) newFolder(level int) (_ *folder, err error) {
	own := new(folder)
	if level == 0 {
		own.columns = append([]int{}, f.Args...)
		if f.Filter != nil {
			own.columns = append(own.columns, *f.Filter)
		}
	}
	own.groups, err = fold.New(f.plan.input, f.Call.Call)
	return own, err
}

// folderOf returns the function's folder for a level, and builds that if it is the first to ask.
func (f *function) folderOf(ctx context.Context, o *ordered, level int) (*folder, error) {
	if level == len(f.folders) {
		own, err := f.newFolder(level)
		if err != nil {
			return nil, err
		}
		f.folders = append(f.folders, own)
	}
	own, t := f.folders[level], &o.trees[f.index]
	if own.pagers[0].table != nil {
		return own, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.levels == nil {
		t.levels = []*table{o.table}
	}
	if level == len(t.levels) {
		next, err := f.summarize(ctx, o, level-1, t.levels[level-1])
		if err != nil {
			return nil, err
		}
		t.levels = append(t.levels, next)
	}
	own.open(t.levels[level])
	return own, nil
}

// summarize returns the level above another.
func (f *function) summarize(ctx context.Context, o *ordered, level int, below *table) (*table, error) {
	const pageRows = vector.BatchRows / fanOut
	for len(f.builders) <= min(level, 1) {
		builder, err := f.newFolder(level)
		if err != nil {
			return nil, err
		}
		f.builders = append(f.builders, builder)
	}
	builder, store := f.builders[min(level, 1)], shelf{account: o.account, file: f.plan.space.File}
	builder.open(below)
	var pages []page
	var types []arrow.DataType
	var frames spans
	for first, end := 0, below.rows/fanOut; first < end; first += pageRows {
		frames.resize(0)
		for entry := first; entry < min(first+pageRows, end); entry++ {
			frames.add(entry*fanOut, (entry+1)*fanOut)
		}
		builder.start(&frames)
		if err := cmp.Or(ctx.Err(), builder.addEdges(0)); err != nil {
			return nil, err
		}
		states := builder.groups.States()
		if err := checkStates(o, batches.Size(states.Columns, 0, states.Len)); err != nil {
			return nil, err
		}
		next, err := store.store(states)
		if err != nil {
			return nil, err
		}
		pages, types = append(pages, next), types[:0]
		for _, v := range states.Columns {
			types = append(types, v.Type)
		}
	}
	return newTable(types, store.file, pages), nil
}
