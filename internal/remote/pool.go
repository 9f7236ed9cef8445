// Package remote reads files whose every read is slow to start.
//
// An [Object] fetches fragments of its file, each with one request, and serves reads
// from them. A fragment lives while something holds it: a call of Prefetch, or the
// list of recent small reads. The objects of a store share a [Pool], which bounds
// their requests and memory. A fragment for which there is no room waits, and reads of
// it go straight to the store.
package remote

import (
	"context"
	"math/bits"
	"sync"
)

const (
	maxFragmentSize = 4 << 20   // about what one connection brings in the time of two round trips
	maxRequests     = 16        // that fetch ahead at once
	maxMemory       = 256 << 20 // of all fragments
)

// Pool is what the objects of one store share. Its zero value is ready for use.
type Pool struct {
	Patience Patience

	mutex    sync.Mutex  // guards the objects and their fragments too
	waiting  []*fragment // in the order asked for; some may since have started or gone
	requests int
	memory   int64

	buffers [32]sync.Pool // of *[]byte, by the logarithm of their size
}

// A fragment is the bytes [start, end) of a file.
type fragment struct {
	object     *Object
	start, end int64
	holders    int
	wanted     bool  // whether it has yet to be fetched
	load       *load // nil unless it has memory

	delivered  int64
	reachedEnd bool
}

// A load is the memory of a fragment, and the request that fills it.
type load struct {
	buffer  *[]byte
	users   int // the fragment and readers
	running bool
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

func (c *fragment) sizeClass() int { return bits.Len64(uint64(c.end - c.start - 1)) }

// The methods below need the mutex.

// startWaiting starts as many fragments as the limits allow.
func (p *Pool) startWaiting() {
	for len(p.waiting) > 0 {
		if c := p.waiting[0]; c.wanted && (p.requests >= maxRequests || !p.start(c)) {
			return
		}
		p.waiting[0], p.waiting = nil, p.waiting[1:]
	}
}

// start begins to fetch a fragment, if there is memory for it.
func (p *Pool) start(c *fragment) bool {
	class := c.sizeClass()
	if p.memory+1<<class > maxMemory {
		return false
	}
	ctx, cancel := context.WithCancel(c.object.ctx)
	l := &load{users: 1, running: true, cancel: cancel, done: make(chan struct{})}
	c.wanted, c.load = false, l
	p.memory, p.requests = p.memory+1<<class, p.requests+1
	c.object.requests.Go(func() {
		l.buffer, _ = p.buffers[class].Get().(*[]byte)
		if l.buffer == nil {
			l.buffer = new(make([]byte, 1<<class))
		}
		l.err = c.object.fill(ctx, (*l.buffer)[:c.end-c.start], c.start)
		close(l.done)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.requests, l.running = p.requests-1, false
		p.settle(l)
		p.startWaiting()
	})
	return true
}

func (p *Pool) leave(l *load) {
	l.users--
	p.settle(l)
}

// settle ends the request of a load that has no user, and then recycles its memory.
func (p *Pool) settle(l *load) {
	if l.users > 0 {
		return
	}
	l.cancel()
	if !l.running {
		p.memory -= int64(len(*l.buffer))
		p.buffers[bits.Len(uint(len(*l.buffer)-1))].Put(l.buffer)
	}
}

// unload gives up a fragment's bytes, or its claim to them.
func (p *Pool) unload(c *fragment) {
	c.wanted = false
	if c.load != nil {
		p.leave(c.load)
		c.load = nil
	}
}

// noteRead frees a fragment that has been read through, if others lack memory. So a
// column of any size streams through the pool.
func (p *Pool) noteRead(c *fragment, offset, n int64) {
	c.delivered, c.reachedEnd = c.delivered+n, c.reachedEnd || offset+n == c.end
	if c.reachedEnd && c.delivered >= c.end-c.start && p.memory > maxMemory-maxFragmentSize {
		p.unload(c)
	}
}
