package remote

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"slices"
	"sort"
	"sync"

	"github.com/sluice/sluice/scan"
)

const (
	maxGap      = 128 << 10 // between ranges that one request fetches
	wholeSize   = 1 << 20   // up to which a file is one fragment
	leastRead   = 256 << 10 // since indexes and footers lie beside their like
	recentReads = 16        // whose fragments are kept
	headSize    = 64 << 10
)

// Object is an open file. It is a [scan.Object] and a [scan.Prefetcher].
type Object struct {
	pool     *Pool
	source   Source
	size     int64
	ctx      context.Context
	cancel   context.CancelFunc
	requests sync.WaitGroup

	closed    bool
	fragments []*fragment   // in order, and apart
	recent    [][]*fragment // held for reads that nothing had announced
}

// Open returns a file of a known size, and makes no request yet. ctx governs all reads.
func (p *Pool) Open(ctx context.Context, size int64, source Source) *Object {
	o := &Object{pool: p, source: source, size: size}
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

// Close ends the object's requests and frees its memory.
func (o *Object) Close() error {
	o.cancel()
	o.pool.mutex.Lock()
	for _, c := range o.fragments {
		o.pool.unload(c)
	}
	o.closed, o.fragments = true, nil
	o.pool.startWaiting()
	o.pool.mutex.Unlock()
	o.requests.Wait()
	return nil
}

// Prefetch starts to fetch ranges, joining those that lie close together.
func (o *Object) Prefetch(ranges []scan.Range) (release func()) {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b scan.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	o.pool.mutex.Lock()
	defer o.pool.mutex.Unlock()
	var held []*fragment
	for len(ranges) > 0 {
		start, end := ranges[0].Offset, ranges[0].Offset
		for ; len(ranges) > 0 && ranges[0].Offset-end <= maxGap; ranges = ranges[1:] {
			end = max(end, ranges[0].Offset+ranges[0].Length)
		}
		held = append(held, o.hold(start, end)...)
	}
	o.pool.startWaiting()
	return sync.OnceFunc(func() {
		o.pool.mutex.Lock()
		defer o.pool.mutex.Unlock()
		o.release(held)
		o.pool.startWaiting()
	})
}

// ReadAt waits for the fragments that it needs, and fetches what no fragment has.
func (o *Object) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	for n < len(dst) && err == nil {
		if offset >= o.size {
			return n, io.EOF
		}
		var got int64
		got, err = o.readSome(dst[n:], offset)
		n, offset = n+int(got), offset+got
	}
	return n, err
}

// readSome reads up to the end of one fragment, or of the gap before one.
func (o *Object) readSome(dst []byte, offset int64) (int64, error) {
	p := o.pool
	p.mutex.Lock()
	if o.closed {
		p.mutex.Unlock()
		return 0, fs.ErrClosed
	}
	c, end := o.plan(offset, offset+min(int64(len(dst)), o.size-offset))
	dst = dst[:end-offset]
	if c != nil && c.wanted {
		p.start(c)
	}
	p.startWaiting()
	if c == nil || c.load == nil {
		if c != nil {
			p.noteRead(c, offset, end-offset)
		}
		p.mutex.Unlock()
		if err := o.fill(o.ctx, dst, offset); err != nil {
			return 0, err
		}
		return end - offset, nil
	}
	l := c.load
	l.users++
	p.mutex.Unlock()

	var n int64
	<-l.done
	if l.err == nil {
		n = int64(copy(dst, (*l.buffer)[offset-c.start:]))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.leave(l)
	p.noteRead(c, offset, n)
	p.startWaiting()
	return n, l.err
}

// The methods below need the pool's mutex.

// plan returns the fragment that serves the front of a read, or nil, and where that
// front ends.
func (o *Object) plan(start, end int64) (*fragment, int64) {
	i := o.find(start)
	if missing := i == len(o.fragments) || o.fragments[i].start > start; missing {
		o.holdAround(start, end)
	}
	switch i = o.find(start); {
	case i == len(o.fragments):
		return nil, end
	case o.fragments[i].start > start:
		return nil, min(end, o.fragments[i].start)
	default:
		return o.fragments[i], min(end, o.fragments[i].end)
	}
}

// holdAround fetches what is likely to be read after bytes that nothing announced.
func (o *Object) holdAround(start, end int64) {
	var held []*fragment
	switch {
	case o.size <= wholeSize:
		held = o.hold(0, o.size)
	case start == 0 && o.recent == nil: // the format is unknown yet, but most have a footer
		tailSize := min(max(o.size/256, leastRead/2), maxFragmentSize)
		held = append(o.hold(0, headSize), o.hold(o.size-tailSize, o.size)...)
	case end-start < leastRead:
		held = o.hold(start, start+leastRead)
	default:
		return
	}
	o.recent = append(o.recent, held)
	if len(o.recent) > recentReads {
		o.release(o.recent[0])
		o.recent = o.recent[1:]
	}
}

// find returns the index of the first fragment that ends after offset.
func (o *Object) find(offset int64) int {
	return sort.Search(len(o.fragments), func(i int) bool { return o.fragments[i].end > offset })
}

// hold returns the fragments that cover [start, end), and asks for those that are missing.
func (o *Object) hold(start, end int64) (held []*fragment) {
	start, end = max(start, 0), min(end, o.size)
	for i := o.find(start); start < end && !o.closed; i++ {
		if i == len(o.fragments) || o.fragments[i].start > start {
			gap := end - start
			if i < len(o.fragments) {
				gap = min(gap, o.fragments[i].start-start)
			}
			count := (gap + maxFragmentSize - 1) / maxFragmentSize
			o.fragments = slices.Insert(o.fragments, i, &fragment{object: o, start: start, end: start + (gap+count-1)/count})
		}
		c := o.fragments[i]
		c.holders++
		if c.load == nil && !c.wanted {
			c.wanted, c.delivered, c.reachedEnd = true, 0, false
			o.pool.waiting = append(o.pool.waiting, c)
		}
		held, start = append(held, c), c.end
	}
	return held
}

func (o *Object) release(held []*fragment) {
	for _, c := range held {
		c.holders--
		if c.holders > 0 || o.closed {
			continue
		}
		o.pool.unload(c)
		i := o.find(c.start)
		o.fragments = slices.Delete(o.fragments, i, i+1)
	}
}
