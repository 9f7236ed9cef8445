package scan

import (
	"io"
	"sync"

	"github.com/sluice/sluice/internal/memory"
)

// A fileReader reads a file from front to back. It fails if the file has shrunk.
type fileReader struct {
	*handle
	remote bool
	offset int64
	trail  trail
}

func (r *fileReader) Size() int64 { return r.entry.Size }

func (r *fileReader) Read(dst []byte) (int, error) {
	size := r.entry.Size
	if r.offset == size {
		return 0, io.EOF
	}
	if v, err := r.open(); err == nil && r.trail.limit > 0 && size > smallSequence {
		if object, ok := v.object.(Prefetcher); ok {
			r.trail.moveTo(r.offset, size, object)
		}
	}
	dst = dst[:min(int64(len(dst)), size-r.offset)]
	if err := ReadAt(r.handle, dst, r.offset); err != nil {
		return 0, err
	}
	r.offset += int64(len(dst))
	return len(dst), nil
}

// The blocks in which a remote sequence is fetched.
const (
	blockSize   = 4 << 20
	leastBlocks = 2 // which keep one request under way
	maxBlocks   = 16
)

// A trail prefetches the blocks of a file just ahead of one who reads it from front to back.
type trail struct {
	lead

	mu         sync.Mutex
	start, end int64    // of the blocks
	releases   []func() // one for each
	closed     bool
}

// A lead is how far a sequence may be fetched ahead. The zero lead is not at all.
type lead struct {
	limit   int64 // in bytes
	account *memory.Account
}

func (l lead) blockSize() int64 { return min(blockSize, max(l.limit/2, 1)) }

func (t *trail) moveTo(offset, size int64, object Prefetcher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	block := t.blockSize()
	for ; len(t.releases) > 0 && t.start+block <= offset; t.start += block {
		t.releases[0]()
		t.releases = t.releases[1:]
		t.account.Shrink(block)
	}
	if len(t.releases) == 0 {
		t.start, t.end = offset, offset
	}
	for ; !t.closed && t.end < size && int64(len(t.releases)) < min(t.limit/block, maxBlocks); t.end += block {
		if len(t.releases) < leastBlocks {
			t.account.Grow(block)
		} else if !t.account.TryGrow(block) {
			return
		}
		t.releases = append(t.releases, object.Prefetch([]Range{{t.end, min(block, size-t.end)}}))
	}
}

func (t *trail) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, release := range t.releases {
		release()
		t.account.Shrink(t.blockSize())
	}
	t.releases, t.closed = nil, true
}
