package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Limits bound what a conversion uses. The zero value suits most.
type Limits struct {
	Workers int // that read and encode; 0 means one for each core
	// Memory is the bytes of converted rows that workers may hold while earlier
	// rows are not ready. 0 means as much as helps.
	Memory int64
	// TempDir is where [WriteFiles] spills. By default it is the system's temporary folder.
	TempDir string
	privateLimits
}

type privateLimits = private.Part[struct {
	Account *memory.Account // workers hold no more than it grants
}]

const (
	// maxAheadBytes is the most that it helps one worker to hold.
	maxAheadBytes = 32 << 20
	// headPackets is how far the worker on the oldest part may lead the consumer.
	headPackets = 2
)

// An exchange is an ordered exchange: it carries packets from the workers that encode
// them to one consumer, in the order of their parts.
type exchange struct {
	limit        int // of each packet
	aheadBytes   int // that a worker may hold while an earlier part is unfinished
	cancel       context.CancelFunc
	finished     chan struct{}
	account      *memory.Account
	rejectFilter *rejectFilter // nil unless the stream is a query's that may have bad rows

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

func startExchange(ctx context.Context, s vector.Stream, limits Limits, limit int, newEncoder func() Encoder) *exchange {
	workers := work.Threads(limits.Workers)
	x := &exchange{limit: limit, aheadBytes: maxAheadBytes, finished: make(chan struct{}), parts: map[int]*part{}}
	if limits.Memory > 0 {
		x.aheadBytes = int(min(limits.Memory/int64(workers), maxAheadBytes))
	}
	x.account = memory.OrPrivate(private.Of(&limits).Account, 0)
	x.reserved = x.account.NewReservation()
	x.arrived.L, x.taken.L = &x.mu, &x.mu
	x.rejectFilter = newRejectFilter(ctx, s)
	ctx, x.cancel = context.WithCancel(ctx)
	unwatch := context.AfterFunc(ctx, func() { x.fail(ctx.Err()) })
	go func() {
		defer close(x.finished)
		err := work.Recruit(ctx, workers, func(ctx context.Context, _ int) error {
			defer context.AfterFunc(ctx, func() { x.update(func() {}) })()
			return newPacker(x, newEncoder()).run(ctx, s)
		})
		if err != nil {
			x.fail(err)
			unwatch()
		}
		x.update(func() { x.exhausted = true })
	}()
	return x
}

// each calls visit for the packets of s, in order, and returns their rows.
func each(ctx context.Context, s vector.Stream, limits Limits, limit int, newEncoder func() Encoder,
	visit func(*Packet) error,
) (rows int64, err error) {
	r := startExchange(ctx, s, limits, limit, newEncoder)
	defer r.stop()
	for {
		p, err := r.next()
		if p == nil {
			return rows, err
		}
		if err := visit(p); err != nil {
			return rows, err
		}
		rows = r.rows - r.rejectFilter.rejected()
	}
}

// stop ends the workers and waits for them.
func (x *exchange) stop() {
	x.cancel()
	<-x.finished
	x.update(x.reserved.Free)
	x.rejectFilter.close()
}

func (x *exchange) update(change func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change()
	x.arrived.Signal()
	x.taken.Broadcast()
}

func (x *exchange) fail(err error) {
	x.update(func() {
		if x.err == nil {
			x.err = err
		}
	})
}

// next returns a packet that is valid until the next call, or nil at the end.
func (x *exchange) next() (*Packet, error) {
	if x.rejectFilter != nil {
		return x.rejectFilter.next(x)
	}
	return x.take()
}

// take is next, but also gives the packets that stand for bad rows.
func (x *exchange) take() (*Packet, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.current != nil && x.current.Limit == x.limit { // a bad row's has no memory to reuse
		x.free = append(x.free, x.current)
	}
	x.current = nil
	for x.err == nil {
		switch head := x.parts[x.head]; {
		case head != nil && len(head.queue) > 0:
			x.current = head.queue[0]
			head.queue = slices.Delete(head.queue, 0, 1)
			head.worker.held -= x.cost(x.current)
			x.queued -= x.cost(x.current)
			x.rows += int64(x.current.Rows)
			x.taken.Broadcast()
			return x.current, nil
		case head != nil && head.bad != nil:
			head.bad.Row += x.rows
			x.err = head.bad
		case head != nil && head.ended || x.exhausted && len(x.parts) > 0:
			delete(x.parts, x.head)
			x.head++
			x.taken.Broadcast()
		case x.exhausted:
			return nil, nil
		case x.hurried:
			x.hurried = false
			return nil, errIdle
		default:
			x.arrived.Wait()
		}
	}
	return nil, x.err
}

var errIdle = errors.New("no rows are ready")

// hurry ends the consumer's wait: with the rows that the oldest part's worker has
// gathered while it waits for its source, or else with [errIdle].
func (x *exchange) hurry() {
	x.mu.Lock()
	head := x.parts[x.head]
	x.mu.Unlock()
	if head != nil {
		head.worker.flushIfIdle()
	}
	x.update(func() { x.hurried = true })
}

// cost counts a small packet as a full one, whose memory it may be reusing.
func (x *exchange) cost(p *Packet) int { return max(p.Size(), x.limit) }

// begin registers a part that a worker has claimed.
func (x *exchange) begin(number int, worker *packer) *part {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.parts[number] = &part{number: number, worker: worker}
	return x.parts[number]
}

// await waits until the worker of a part may go on.
func (x *exchange) await(ctx context.Context, of *part) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for of.number == x.head && len(of.queue) >= headPackets || of.number > x.head && !x.mayLead(of.worker) {
		if err := ctx.Err(); err != nil {
			return err
		}
		x.taken.Wait()
	}
	return nil
}

// mayLead reports whether a worker may fill a packet that has to wait for earlier parts.
// The worker on the oldest part never asks, so a full pool only slows the others down.
func (x *exchange) mayLead(worker *packer) bool {
	return worker.held < x.aheadBytes && x.reserved.TryGrowTo(int64(x.queued+x.limit))
}

// empty returns a packet to fill with rows of a part, once its worker may go on.
func (x *exchange) empty(ctx context.Context, of *part) (*Packet, error) {
	if err := x.await(ctx, of); err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.free) == 0 {
		return &Packet{Limit: x.limit}, nil
	}
	p := x.free[len(x.free)-1]
	x.free = x.free[:len(x.free)-1]
	p.Reset()
	return p, nil
}

func (x *exchange) push(to *part, p *Packet) {
	x.mu.Lock()
	defer x.mu.Unlock()
	p.part, to.queue = to.number, append(to.queue, p)
	to.worker.held += x.cost(p)
	x.queued += x.cost(p)
	x.reserved.Resize(max(x.reserved.Size(), int64(x.queued)))
	if to.number == x.head {
		x.arrived.Signal()
	}
}
