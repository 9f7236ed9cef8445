package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/work"
)

// smallFile is the size up to which one read of a whole file beats several of parts.
const smallFile = 64 << 10

var contents = sync.Pool{New: func() any { return new([smallFile]byte) }}

var errClosed = errors.New("the table is closed")

// A handle reads a file of a store, which is open only while somebody holds it.
// So a table of any number of files needs about one descriptor for each worker.
type handle struct {
	store   Store
	entry   Entry
	reached atomic.Int64 // the end of the latest read

	mu      sync.Mutex
	visit   *visit // nil without holders
	holders int32
	closed  bool
}

// A visit is the time for which a handle is held. It opens the file on demand.
type visit struct {
	ctx    context.Context
	cancel context.CancelFunc

	opening sync.Once
	object  Object
	err     error

	loading sync.Once
	loadErr error
	reading sync.RWMutex // keeps content from being recycled under a reader
	content *[smallFile]byte
}

// hold allows reads until release is called, which may happen more than once. The
// last holder's release interrupts any that are under way.
func (h *handle) hold(ctx context.Context) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holders++
	if h.holders == 1 && !h.closed {
		h.visit = new(visit)
		h.visit.ctx, h.visit.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	return sync.OnceFunc(func() { h.leave(func() bool { h.holders--; return h.holders == 0 }) })
}

// holdDuring is hold, with a release also when ctx ends.
func (h *handle) holdDuring(ctx context.Context) (release func()) {
	held := h.hold(ctx)
	stop := context.AfterFunc(ctx, held)
	return func() { stop(); held() }
}

func (h *handle) close() { h.leave(func() bool { h.closed = true; return true }) }

// leave ends the visit if last, which runs under the lock, says so.
func (h *handle) leave(last func() bool) {
	var v *visit
	h.mu.Lock()
	if last() {
		v, h.visit = h.visit, nil
	}
	h.mu.Unlock()
	if v == nil {
		return
	}
	v.cancel()
	v.opening.Do(func() { v.err = errClosed })
	if v.err == nil {
		_ = v.object.Close() // it was only read
	}
	v.loading.Do(func() {})
	v.reading.Lock()
	defer v.reading.Unlock()
	if v.content != nil {
		contents.Put(v.content)
		v.content = nil
	}
}

// open returns the current visit, with its object open.
func (h *handle) open() (*visit, error) {
	h.mu.Lock()
	v := h.visit
	h.mu.Unlock()
	if v == nil {
		return nil, errClosed
	}
	v.opening.Do(func() {
		v.err = work.Catch(func() (err error) { v.object, err = h.store.Open(v.ctx, h.entry); return err })
	})
	return v, v.err
}

// Context is for a format that reads other files while it opens this one.
func (h *handle) Context() context.Context {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.visit != nil {
		return h.visit.ctx
	}
	ended, cancel := context.WithCancelCause(context.Background())
	cancel(errClosed)
	return ended
}

func (h *handle) ReadAt(dst []byte, offset int64) (int, error) {
	v, err := h.open()
	if err != nil {
		return 0, err
	}
	h.reached.Store(offset + int64(len(dst)))
	if h.entry.Size > smallFile {
		return v.object.ReadAt(dst, offset)
	}
	v.loading.Do(func() {
		v.content = contents.Get().(*[smallFile]byte)
		v.loadErr = work.Catch(func() error { return ReadAt(v.object, v.content[:h.entry.Size], 0) })
	})
	v.reading.RLock()
	defer v.reading.RUnlock()
	if v.content == nil || v.loadErr != nil {
		return 0, cmp.Or(v.loadErr, errClosed)
	}
	return bytes.NewReader(v.content[:h.entry.Size]).ReadAt(dst, offset)
}
