package scan

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/work"
)

// Starting inside a group repeats some work, such as decoding its dictionaries,
// so splits are no smaller than they need be.
const (
	minSplitRows = 1 << 16
	maxSplitRows = 1 << 20
	// Among several, a sequence of up to this size is one split, which its worker
	// opens without holding up the others.
	smallSequence = 1 << 20
)

// A split, or morsel, is the rows [from, to) of a group, a chunk of a sequence, or else a whole one.
type split struct {
	task     *task
	from, to int64
	pass     *pass // of which the split is one user
	chunk    Chunk
}

// A queue deals out splits in row order. They shrink as the end nears, so that
// workers finish together, even on a file with one group.
type queue struct {
	workers int
	ahead   lead   // of a sequence
	placed  bool   // whether to record places, and so to cut alike for any number of workers
	end     *place // nil for that of the table

	current     atomic.Pointer[task] // of the latest split
	passedBytes atomic.Int64         // of a sequence, before the first split
	placing     sync.Mutex
	places      []place // of the splits

	mu     sync.Mutex
	tasks  []*task
	plenty bool  // whether there were enough of them that a small group need not be cut
	row    int64 // of tasks[0], if that is a group
	pass   *pass // of tasks[0], if that is a sequence
	chunks int   // dealt of it
	left   int64 // rows of all groups
	dealt  int
	err    error
}

func (q *queue) fill(tasks []*task) {
	q.tasks, q.plenty = tasks, len(tasks) >= work.FirstWorkers
	for _, t := range tasks {
		q.left += q.rowsOf(t)
	}
}

// next returns a split and its number, or one with no task at the end. used is as
// for [Sequence.Next].
func (q *queue) next(ctx context.Context, used Chunk) (s split, number int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for s.task == nil && len(q.tasks) > 0 && q.err == nil {
		switch t := q.tasks[0]; {
		case !t.source.isSequence():
			s = q.cutRows(t)
		case len(q.tasks) > 1 && q.chunks == 0 && t.source.entry.Size <= smallSequence:
			s, q.tasks = split{task: t}, q.tasks[1:]
		default:
			if s, err = q.cutChunk(ctx, t, used); err != nil {
				q.err = t.source.blame(ctx, err)
			}
		}
	}
	if s.task == nil {
		return s, 0, q.err
	}
	q.note(s)
	q.dealt++
	return s, q.dealt - 1, nil
}

func (q *queue) cutRows(t *task) split {
	s := split{task: t, from: q.row, to: q.rowsOf(t)}
	if stride := t.Stride; stride > 0 && (q.workers > 1 || q.placed) {
		size := min(max(q.left/int64(q.workers+1), minSplitRows), maxSplitRows)
		if q.placed {
			size = placedSplitRows
		}
		size = (size + stride - 1) / stride * stride
		leastRest := size / 2
		if q.plenty && !q.placed {
			leastRest = max(leastRest, minSplitRows)
		}
		if s.to-s.from > size+leastRest {
			s.to = s.from + size
		}
	}
	q.row = s.to
	q.left -= s.to - s.from
	if s.to == q.rowsOf(t) {
		q.tasks, q.row = q.tasks[1:], 0
	}
	return s
}

// cutChunk returns no split at the end of the sequence.
func (q *queue) cutChunk(ctx context.Context, t *task, used Chunk) (_ split, err error) {
	skip := 0
	if q.pass == nil {
		if q.pass, err = t.source.startPass(ctx, q.ahead); err != nil {
			return split{}, err
		}
		skip = q.chunks // dealt before a pause, or by an earlier scan
	}
	for ; skip >= 0; skip-- {
		if q.isPast(t, int64(q.chunks)) {
			used = nil
		} else if used, err = q.pass.next(ctx, used); err != nil {
			return split{}, err
		}
		if used == nil {
			q.pass.leave()
			q.tasks, q.pass, q.chunks = q.tasks[1:], nil, 0
			return split{}, nil
		}
	}
	q.chunks++
	q.pass.users.Add(1)
	return split{task: t, pass: q.pass, chunk: used}, nil
}

// pause releases what the queue holds, for a time without cursors.
func (q *queue) pause() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pass != nil {
		q.pass.leave()
		q.pass = nil
	}
}
