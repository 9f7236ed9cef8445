package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Limits bound what a conversion uses. The zero value suits most.
type Limits struct {
	Workers int // that read and encode; 0 means one for each core
	// Memory is the bytes of converted rows that workers may hold while earlier
	// rows are not ready. 0 means as much as helps.
	Memory int64
	// Account is for sluice's own planner, and no promise to users. Workers hold no
	// more than it grants.
	Account *memory.Account
}

const (
	// maxAheadBytes is the most that it helps one worker to hold.
	maxAheadBytes = 32 << 20
	// headPackets is how far the worker on the oldest part may lead the consumer.
	headPackets = 2
)

// A relay carries packets from the workers that encode them to one consumer, in
// the order of their parts.
type relay struct {
	limit      int // of each packet
	aheadBytes int // that a worker may hold while an earlier part is unfinished
	cancel     context.CancelFunc
	finished   chan struct{}
	account    *memory.Account
	sieve      *sieve // nil unless the stream is a query's that may have bad rows

	mu        sync.Mutex
	arrived   sync.Cond // the consumer waits on it
	taken     sync.Cond // the workers wait on it
	parts     map[int]*part
	head      int // the part that the consumer is on
	free      []*Packet
	queued    int                // the bytes in the queues of all parts
	reserved  memory.Reservation // for the most that those have held, since packets are reused
	hurried   bool               // next is not to wait
	exhausted bool               // every worker has returned
	err       error              // what stopped the workers

	current *Packet // with the consumer
	rows    int64   // handed to the consumer so far
}

// A part queues the packets of one part of the stream.
type part struct {
	number int
	queue  []*Packet
	worker *packer
	ended  bool
	// bad is the row that ended the part. It waits its turn, since only the
	// consumer learns how many rows came before.
	bad *RowError
}

func startRelay(ctx context.Context, s vector.Stream, limits Limits, limit int, newEncoder func() Encoder) *relay {
	workers := work.Threads(limits.Workers)
	r := &relay{limit: limit, aheadBytes: maxAheadBytes, finished: make(chan struct{}), parts: map[int]*part{}}
	if limits.Memory > 0 {
		r.aheadBytes = int(min(limits.Memory/int64(workers), maxAheadBytes))
	}
	r.account = memory.OrPrivate(limits.Account, 0)
	r.reserved = r.account.NewReservation()
	r.arrived.L, r.taken.L = &r.mu, &r.mu
	r.sieve = newSieve(ctx, s)
	ctx, r.cancel = context.WithCancel(ctx)
	unwatch := context.AfterFunc(ctx, func() { r.fail(ctx.Err()) })
	go func() {
		defer close(r.finished)
		err := work.Run(ctx, workers, func(ctx context.Context, _ int) error {
			defer context.AfterFunc(ctx, func() { r.update(func() {}) })()
			return newPacker(r, newEncoder()).run(ctx, s)
		})
		if err != nil {
			r.fail(err)
			unwatch()
		}
		r.update(func() { r.exhausted = true })
	}()
	return r
}

// each calls visit for the packets of s, in order, and returns their rows.
func each(ctx context.Context, s vector.Stream, limits Limits, limit int, newEncoder func() Encoder,
	visit func(*Packet) error,
) (rows int64, err error) {
	r := startRelay(ctx, s, limits, limit, newEncoder)
	defer r.stop()
	for {
		p, err := r.next()
		if p == nil {
			return rows, err
		}
		if err := visit(p); err != nil {
			return rows, err
		}
		rows = r.rows - r.sieve.rejected()
	}
}

// stop ends the workers and waits for them.
func (r *relay) stop() {
	r.cancel()
	<-r.finished
	r.update(r.reserved.Free)
	r.sieve.close()
}

func (r *relay) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.arrived.Signal()
	r.taken.Broadcast()
}

func (r *relay) fail(err error) {
	r.update(func() {
		if r.err == nil {
			r.err = err
		}
	})
}

// next returns a packet that is valid until the next call, or nil at the end.
func (r *relay) next() (*Packet, error) {
	if r.sieve != nil {
		return r.sieve.next(r)
	}
	return r.take()
}

// take is next, but also gives the packets that stand for bad rows.
func (r *relay) take() (*Packet, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && r.current.Limit == r.limit { // a bad row's has no memory to reuse
		r.free = append(r.free, r.current)
	}
	r.current = nil
	for r.err == nil {
		switch head := r.parts[r.head]; {
		case head != nil && len(head.queue) > 0:
			r.current = head.queue[0]
			head.queue = slices.Delete(head.queue, 0, 1)
			head.worker.held -= r.cost(r.current)
			r.queued -= r.cost(r.current)
			r.rows += int64(r.current.Rows)
			r.taken.Broadcast()
			return r.current, nil
		case head != nil && head.bad != nil:
			head.bad.Row += r.rows
			r.err = head.bad
		case head != nil && head.ended || r.exhausted && len(r.parts) > 0:
			delete(r.parts, r.head)
			r.head++
			r.taken.Broadcast()
		case r.exhausted:
			return nil, nil
		case r.hurried:
			r.hurried = false
			return nil, errIdle
		default:
			r.arrived.Wait()
		}
	}
	return nil, r.err
}

var errIdle = errors.New("no rows are ready")

// hurry ends the consumer's wait: with the rows that the oldest part's worker has
// gathered while it waits for its source, or else with [errIdle].
func (r *relay) hurry() {
	r.mu.Lock()
	head := r.parts[r.head]
	r.mu.Unlock()
	if head != nil {
		head.worker.flushIfIdle()
	}
	r.update(func() { r.hurried = true })
}

// cost counts a small packet as a full one, whose memory it may be reusing.
func (r *relay) cost(p *Packet) int { return max(p.Size(), r.limit) }

// begin registers a part that a worker has claimed.
func (r *relay) begin(number int, worker *packer) *part {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts[number] = &part{number: number, worker: worker}
	return r.parts[number]
}

// await waits until the worker of a part may go on.
func (r *relay) await(ctx context.Context, of *part) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for of.number == r.head && len(of.queue) >= headPackets || of.number > r.head && !r.mayLead(of.worker) {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.taken.Wait()
	}
	return nil
}

// mayLead reports whether a worker may fill a packet that has to wait for earlier parts.
// The worker on the oldest part never asks, so a full pool only slows the others down.
func (r *relay) mayLead(worker *packer) bool {
	return worker.held < r.aheadBytes && r.reserved.TryGrowTo(int64(r.queued+r.limit))
}

// empty returns a packet to fill with rows of a part, once its worker may go on.
func (r *relay) empty(ctx context.Context, of *part) (*Packet, error) {
	if err := r.await(ctx, of); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.free) == 0 {
		return &Packet{Limit: r.limit}, nil
	}
	p := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	p.Reset()
	return p, nil
}

func (r *relay) push(to *part, p *Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.part, to.queue = to.number, append(to.queue, p)
	to.worker.held += r.cost(p)
	r.queued += r.cost(p)
	r.reserved.Resize(max(r.reserved.Size(), int64(r.queued)))
	if to.number == r.head {
		r.arrived.Signal()
	}
}
