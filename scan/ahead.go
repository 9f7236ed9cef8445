package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/work"
)

// A readAhead has the bytes of remote tasks fetched before the workers come to
// them, in row order and within the request's memory and what the pool grants. Failures are left for the
// workers to meet.
type readAhead struct {
	scan *scanner

	mu       sync.Mutex
	next     int      // the first task that has had no fetch
	fetches  []*fetch // in order, of the tasks that are not done
	used     int64    // bytes
	panicked error    // in a store's Prefetch, which no worker would meet by itself

	ctx       context.Context // of all fetches, until a pause
	cancel    context.CancelFunc
	preparing sync.WaitGroup
}

type fetch struct {
	task     *task
	prepared chan struct{} // closed once the rest is set, also in all fetches before

	isReady bool
	object  Prefetcher
	ranges  []Range
	size    int64
	unhold  func() // of the file
	release func() // of the ranges, once they are asked for
}

// reach starts the fetches from t on, and waits until that of t is under way or
// has to wait for memory.
func (r *readAhead) reach(ctx context.Context, t *task) error {
	r.mu.Lock()
	if r.cancel == nil {
		r.ctx, r.cancel = context.WithCancel(ctx)
	}
	// The lead grows with the work done, lest a query that stops early fetch much.
	lead := min(2*(t.order+r.scan.queue.workers), max(remoteRequests, 2*r.scan.queue.workers))
	for ; r.next < min(t.order+lead, len(r.scan.tasks)); r.next++ {
		if next := r.scan.tasks[r.next]; next.isPrefetched() && !next.isDone() {
			r.start(r.ctx, next)
		}
	}
	f := r.fetchOf(t)
	r.mu.Unlock()
	if f != nil {
		<-f.prepared
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.panicked
}

// isPrefetched leaves out long sequences, whose readers fetch ahead as they go.
func (t *task) isPrefetched() bool {
	return t.source.remote && (!t.source.isSequence() || t.source.entry.Size <= smallSequence)
}

// A sequence counts as one row.
func (t *task) isDone() bool { return t.done.Load() >= max(t.Rows, 1) }

func (r *readAhead) fetchOf(t *task) *fetch {
	if i := slices.IndexFunc(r.fetches, func(f *fetch) bool { return f.task == t }); i >= 0 {
		return r.fetches[i]
	}
	return nil
}

func (r *readAhead) start(ctx context.Context, t *task) {
	f := &fetch{task: t, prepared: make(chan struct{}), unhold: t.source.holdDuring(ctx)}
	before := r.fetches[max(len(r.fetches)-1, 0):]
	before, r.fetches = slices.Clone(before), append(r.fetches, f)
	r.preparing.Go(func() {
		defer close(f.prepared)
		_ = work.Catch(func() error { f.prepare(ctx, r.scan); return nil })
		for _, previous := range before {
			<-previous.prepared
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		f.isReady = true
		r.issue()
	})
}

// prepare finds the ranges to fetch, which may itself take some requests.
func (f *fetch) prepare(ctx context.Context, s *scanner) {
	source := f.task.source
	v, err := source.open()
	if err != nil {
		return
	}
	ranges := []Range{{0, source.entry.Size}}
	if source.entry.Size <= smallFile {
		_, _ = source.ReadAt(nil, 0) // which loads all of it
		ranges = nil
	}
	if !source.isSequence() {
		file, release, err := source.use(ctx)
		if err != nil {
			return
		}
		unhold := f.unhold
		f.unhold = func() { release(); unhold() }
		if spans, _ := s.narrow(f.task, file); len(spans) == 0 || ranges == nil {
			return
		}
		ranges = s.rangesOf(f.task, file)
	}
	f.object, _ = v.object.(Prefetcher)
	for _, r := range ranges {
		r.Length = min(r.Length, s.request.Memory-f.size)
		if r.Length > 0 && f.object != nil {
			f.ranges, f.size = append(f.ranges, r), f.size+r.Length
		}
	}
}

// rangesOf lists the bytes that a task reads, those of the filter's columns first.
func (s *scanner) rangesOf(t *task, file File) (ranges []Range) {
	ranged, ok := file.(RangedFile)
	if !ok {
		return nil
	}
	for _, column := range s.storedColumns(t.source, file, t) {
		more, _ := ranged.Ranges(t.index, column)
		ranges = append(ranges, more...)
	}
	return ranges
}

// issue asks for as many of the ready fetches as fit. Memory beyond the default is
// only for groups so large that the workers and the next one need it.
func (r *readAhead) issue() {
	limit := r.scan.request.Memory
	for i, f := range r.fetches {
		if i > r.scan.queue.workers {
			limit = min(limit, defaultMemory)
		}
		if f.release != nil {
			continue
		}
		if !f.isReady || r.used+f.size > limit || r.ctx.Err() != nil || r.panicked != nil {
			return
		}
		if !r.scan.account.TryGrow(f.size) { // the worker will ask for its bytes as it goes
			return
		}
		r.used += f.size
		f.release = func() {}
		if f.size > 0 {
			r.panicked = work.Catch(func() error { f.release = f.object.Prefetch(f.ranges); return nil })
		}
	}
}

// finish notes that the workers are through with some rows of a task.
func (r *readAhead) finish(t *task, rows int64) {
	t.done.Add(max(rows, 1))
	if !t.isDone() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.fetchOf(t); f != nil && f.isReady {
		r.fetches = slices.DeleteFunc(r.fetches, func(other *fetch) bool { return other == f })
		r.drop(f)
		r.issue()
	}
}

func (r *readAhead) drop(f *fetch) {
	if f.release != nil {
		r.used -= f.size
		r.scan.account.Shrink(f.size)
		f.release()
	}
	f.unhold()
}

// pause gives up all fetches, for a time without cursors.
func (r *readAhead) pause() {
	r.mu.Lock()
	cancel := r.cancel
	r.mu.Unlock()
	if cancel == nil {
		return
	}
	cancel()
	r.preparing.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.fetches {
		r.drop(f)
	}
	r.fetches, r.next, r.cancel = nil, 0, nil
}
