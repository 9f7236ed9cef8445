package sorting

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

const (
	// A chunk ends at whichever comes first.
	chunkBytes = 1 << 20
	chunkRows  = 64 * vector.BatchRows
	// aheadBytes is what each cursor may add to the chunks that wait their turn.
	aheadBytes = 16 << 20
	// badRowBytes is about what a bad row and a chunk of its own take, beside its text.
	badRowBytes = 4 << 10
)

var errAbandoned = errors.New("the stream was closed before its end")

// Limit returns a window of the rows of input, and reads little beyond it. An error
// in a batch past the window is ignored. A [*vector.BadRow] before its end is passed on,
// and does not count. It reads ahead as far as the account allows, which may be nil.
func Limit(input vector.Stream, window Range, account *memory.Account) vector.Stream {
	if window.Offset == 0 && window.Limit < 0 {
		return input
	}
	l := &limiter{input: input, window: window, parts: map[int]*inputPart{}}
	l.account = memory.OrPrivate(account, 0)
	l.reserved = l.account.NewReservation()
	l.changed.L = &l.mu
	return l
}

// A limiter copies the input's parts into chunks, which become its own parts once
// the rows before them are counted. The input's cursors belong to the limiter, and
// whoever lacks a chunk moves the earliest idle one on. So a Claim waits only for
// reading that is under way, never for the consumer of another part.
type limiter struct {
	input  vector.Stream
	window Range

	mu      sync.Mutex
	changed sync.Cond
	reading context.Context // outlasts each call, as the input's cursors do
	stop    context.CancelCauseFunc
	users   int

	parts    map[int]*inputPart
	head     int          // the first of them with rows to give
	idle     []*inputPart // unfinished, with nobody reading, in order
	spare    []vector.Cursor
	claiming int   // calls on the input
	drained  bool  // it has no more parts
	err      error // why, if not by its end

	passed int64 // rows of the chunks that have had their turn
	ahead  int64 // rows read beyond those
	held   int   // bytes of the chunks that wait
	free   []*chunk
	given  int // parts

	account  *memory.Account
	reserved memory.Reservation // for the most chunks that there have been, since they are reused
}

// A chunk is some rows of a part, up to its next bad row.
type chunk struct {
	batches.Pool
	bad *vector.BadRow // or nil
}

func (c *chunk) size() int {
	if c.bad != nil {
		return c.Size() + badRowBytes + len(c.bad.Text)
	}
	return c.Size()
}

type inputPart struct {
	number int
	cursor vector.Cursor // nil once the part has ended
	err    error         // that ended it
	chunks []*chunk
	rows   int64 // read, and not yet passed
}

func (l *limiter) Schema() *arrow.Schema { return l.input.Schema() }

func (l *limiter) Open() vector.Cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.users++
	return &limitCursor{limiter: l}
}

// unlocked runs a job that takes time, and lets the other cursors go on meanwhile.
func (l *limiter) unlocked(job func()) {
	l.mu.Unlock()
	defer l.changed.Broadcast()
	defer l.mu.Lock()
	job()
}

// turn returns the next chunk, or nil at the end.
func (l *limiter) turn(ctx context.Context) (*chunk, error) {
	for l.passed < l.window.end() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		head := l.parts[l.head]
		if head != nil && l.passed+head.rows >= l.window.end() {
			l.stop(nil)
		}
		wanted := l.held < l.users*aheadBytes && l.passed+l.ahead < l.window.end() && l.hasRoom()
		switch {
		case head != nil && len(head.chunks) > 0:
			chunk := head.chunks[0]
			head.chunks = slices.Delete(head.chunks, 0, 1)
			head.rows, l.ahead, l.held = head.rows-int64(chunk.Len()), l.ahead-int64(chunk.Len()), l.held-chunk.size()
			return chunk, nil
		case head != nil && head.err != nil:
			return nil, head.err
		case head != nil && head.cursor == nil:
			delete(l.parts, l.head)
			l.head++
			l.changed.Broadcast()
		case head == nil && l.drained && l.claiming == 0:
			return nil, l.err
		case len(l.idle) > 0 && (wanted || l.idle[0] == head):
			l.read()
		case !l.drained && (wanted || head == nil && l.claiming == 0):
			l.claim()
		default:
			l.changed.Wait()
		}
	}
	return nil, nil
}

// hasRoom reports whether the pool has room for a chunk that is not needed yet, beside
// those that wait and those that the cursors have.
func (l *limiter) hasRoom() bool {
	return l.reserved.TryGrowTo(handSlack * int64(l.held+l.users*chunkBytes))
}

// claim adds a part of the input to the idle ones.
func (l *limiter) claim() {
	p := &inputPart{}
	if n := len(l.spare); n > 0 {
		p.cursor, l.spare = l.spare[n-1], l.spare[:n-1]
	} else {
		p.cursor = l.input.Open()
	}
	var ok bool
	var err error
	l.claiming++
	l.unlocked(func() { p.number, ok, err = p.cursor.Claim(l.reading) })
	l.claiming--
	if ok && err == nil {
		l.parts[p.number] = p
		l.rest(p)
		return
	}
	l.drained = true
	l.spare = append(l.spare, p.cursor)
	if l.err == nil {
		l.err = err
	}
}

func (l *limiter) rest(p *inputPart) {
	l.idle = append(l.idle, p)
	slices.SortFunc(l.idle, func(a, b *inputPart) int { return a.number - b.number })
}

// read makes a chunk of the earliest idle part.
func (l *limiter) read() {
	p, chunk := l.idle[0], new(chunk)
	l.idle = slices.Delete(l.idle, 0, 1)
	if n := len(l.free); n > 0 {
		chunk, l.free = l.free[n-1], l.free[:n-1]
		chunk.Reset()
		chunk.bad = nil
	}
	more := true
	for more && chunk.bad == nil && (chunk.Len() == 0 || chunk.size() < chunkBytes && chunk.Len() < chunkRows) &&
		l.passed+p.rows < l.window.end() {
		var rows int
		var err error
		l.unlocked(func() { rows, err = l.copyBatch(chunk, p.cursor) })
		p.rows, l.ahead, p.err, more = p.rows+int64(rows), l.ahead+int64(rows), err, rows > 0 || chunk.bad != nil
	}
	if chunk.Len() > 0 || chunk.bad != nil {
		p.chunks, l.held = append(p.chunks, chunk), l.held+chunk.size()
		l.reserved.Resize(max(l.reserved.Size(), handSlack*int64(l.held)))
	} else {
		l.free = append(l.free, chunk)
	}
	if more {
		l.rest(p)
		return
	}
	// No row after an error can be given, so there is no more to claim.
	l.spare, l.drained, p.cursor = append(l.spare, p.cursor), l.drained || p.err != nil, nil
}

func (l *limiter) copyBatch(chunk *chunk, from vector.Cursor) (rows int, err error) {
	if err := context.Cause(l.reading); err != nil {
		return 0, err
	}
	batch, err := from.Next(l.reading)
	if bad, ok := errors.AsType[*vector.BadRow](err); ok {
		chunk.bad = bad
		return 0, nil
	} else if batch == nil || err != nil {
		return 0, err
	}
	if err := batches.CheckRows(l.account, "the longest row", batch, handSlack+2); err != nil {
		return 0, err
	}
	if err := chunk.Add(batch); err != nil {
		return 0, err
	}
	return batch.Len, nil
}

type limitCursor struct {
	*limiter
	chunk    *chunk
	from, to int            // its rows that are still to be given
	bad      *vector.BadRow // to give after those
	mover    batches.Mover
	closed   bool
}

func (c *limitCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reading == nil {
		c.reading, c.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	}
	defer context.AfterFunc(ctx, func() {
		c.stop(ctx.Err())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.Broadcast()
	})()
	for c.from, c.to, c.bad = 0, 0, nil; c.from == c.to && c.bad == nil; {
		if c.chunk != nil {
			c.free = append(c.free, c.chunk)
		}
		if c.chunk, err = c.turn(ctx); c.chunk == nil {
			return 0, false, err
		}
		c.from, c.to = c.window.clip(c.passed, c.chunk.Len())
		c.passed += int64(c.chunk.Len())
		if c.passed < c.window.end() {
			c.bad = c.chunk.bad
		}
		c.changed.Broadcast()
	}
	c.given++
	return c.given - 1, true, nil
}

func (c *limitCursor) Next(context.Context) (*vector.Batch, error) {
	n := min(c.to-c.from, vector.BatchRows)
	if bad := c.bad; n == 0 && bad != nil {
		c.bad = nil
		return nil, bad
	} else if n == 0 {
		return nil, nil
	}
	c.from += n
	return c.mover.Slice(c.chunk.Rows(), c.from-n, n), nil
}

// Close closes the input's cursors, if no other cursor is open.
func (c *limitCursor) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	c.users--
	if c.users > 0 || c.reading == nil {
		return
	}
	c.stop(errAbandoned)
	for _, p := range c.idle {
		c.spare, p.cursor, p.err = append(c.spare, p.cursor), nil, errAbandoned
	}
	for _, cursor := range c.spare {
		cursor.Close()
	}
	if !c.drained {
		c.drained, c.err = true, errAbandoned
	}
	c.idle, c.spare, c.free = nil, nil, nil
	c.reserved.Free()
}
