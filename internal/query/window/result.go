package window

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

const (
	// partRows is the size of the parts of a large bucket.
	partRows = 64 << 10
	// mostRows is the most that one worker arranges alone.
	mostRows = 2 << 20
)

// A result is the stream of a window's buckets.
type result struct {
	*plan
	parts   []part
	claimed atomic.Int64

	sorting sync.Mutex // lets one large bucket at a time have the pool and the workers
}

// A part is a small bucket, or the rows [first, end) of a large one.
type part struct {
	small      *table
	large      *large
	first, end int
}

// A large is a bucket that workers share.
type large struct {
	ordered
	collected *memory.Account // that has the unordered pages and no others, or nil
	ordering  sync.Once
	err       error
	unread    atomic.Int64 // parts
}

func (p *plan) consume(ctx context.Context, input vector.Stream) (vector.Stream, error) {
	collected := p.Account.Sub()
	buckets, err := p.collect(ctx, input, p.keys.partition, p.Top, collected)
	if err != nil {
		return nil, err
	}
	if len(buckets) > 1 {
		collected = nil
	}
	rows := 0
	for _, t := range buckets {
		rows += t.rows
	}
	most := min(max(rows/(2*p.Workers), partRows), mostRows)
	r := &result{plan: p}
	for _, t := range buckets {
		if t.rows > most || t.bytesToArrange() > p.workerBytes(3) {
			r.addLarge(&large{ordered: ordered{table: t}, collected: collected})
		} else if t.rows > 0 {
			r.parts = append(r.parts, part{small: t, end: t.rows})
		}
	}
	return r, nil
}

func (t *table) bytesToArrange() int { return 2*t.bytes + bytesToArrange*t.rows }

func (r *result) addLarge(l *large) {
	for first := 0; first < l.rows; first += partRows {
		r.parts = append(r.parts, part{large: l, first: first, end: min(first+partRows, l.rows)})
		l.unread.Add(1)
	}
}

func (r *result) Schema() *arrow.Schema { return r.schema }

func (r *result) Open() vector.Cursor {
	c := &cursor{result: r, reserved: r.Account.NewReservation()}
	c.arranger = arranger{ordering: r.keys, calls: r.Calls, layout: r.layout}
	for i := range r.Calls {
		c.functions = append(c.functions, function{Call: &r.Calls[i], index: i, plan: r.plan})
	}
	return c
}

type cursor struct {
	result   *result
	arranger arranger
	hand     batches.Pool
	small    ordered
	reserved memory.Reservation

	part
	rows      neighbours
	functions []function
	pager     pager
	sliced    batches.Mover
	out       vector.Batch
}

func (c *cursor) Claim(ctx context.Context) (number int, ok bool, err error) {
	c.release()
	parts := c.result.parts
	number = int(c.result.claimed.Add(1)) - 1
	if number >= len(parts) {
		return 0, false, nil
	}
	c.part, parts[number] = parts[number], part{}
	if c.large != nil {
		c.rows.ordered, err = &c.large.ordered, c.orderLarge(ctx)
	} else {
		c.rows.ordered, err = &c.small, c.orderSmall(ctx)
	}
	if err != nil {
		return 0, false, err
	}
	c.pager.open(c.rows.table)
	for i := range c.functions {
		c.functions[i].open(c.rows.ordered)
	}
	return number, true, nil
}

func (c *cursor) orderSmall(ctx context.Context) error {
	unordered := c.part.small
	c.reserved.Resize(max(c.reserved.Size(), int64(unordered.bytesToArrange())))
	c.small.account, c.small.trees = c.result.Account.Sub(), make([]tree, len(c.functions))
	c.hand.Reset()
	if err := c.pager.scan(ctx, unordered, func(_ int, batch *vector.Batch) error { return c.hand.Add(batch) }); err != nil {
		return err
	}
	_, err := c.arranger.arrange(ctx, &c.small, c.hand.Rows())
	return err
}

// orderLarge orders the bucket, unless that has been done for another of its parts.
func (c *cursor) orderLarge(ctx context.Context) error {
	l := c.large
	l.ordering.Do(func() {
		c.result.sorting.Lock()
		defer c.result.sorting.Unlock()
		l.account, l.trees = c.result.Account.Sub(), make([]tree, len(c.functions))
		l.account.Grow(int64(l.rows / 4 * (2 + len(c.functions)))) // for the marks
		l.err = c.arranger.mark(ctx, &l.ordered)
		if errors.Is(l.err, errOutOfOrder) {
			l.err = c.sort(ctx, l)
		}
	})
	return l.err
}

func (c *cursor) sort(ctx context.Context, l *large) error {
	p := c.result.plan
	spec := sorting.Spec{Keys: p.keys.all(), Range: sorting.Range{Limit: -1}, Workers: p.Workers, Account: p.Account, TempDir: p.TempDir}
	sorted, err := p.collect(ctx, sorting.Sort(&tableStream{table: l.table, schema: p.input}, spec), nil, Top{}, l.account)
	if err != nil {
		return err
	}
	if l.collected != nil {
		l.collected.Close()
	}
	l.table = sorted[0]
	return c.arranger.mark(ctx, &l.ordered)
}

func (c *cursor) Next(ctx context.Context) (*vector.Batch, error) {
	if c.first == c.end {
		return nil, nil
	}
	page, err := c.pager.at(c.first)
	if err != nil {
		return nil, err
	}
	n := min(c.end, page.end, c.first+vector.BatchRows) - c.first
	c.rows.moveTo(c.first, c.sliced.Slice(page.batch, c.first-page.first, n))
	c.first += n
	c.out.Len, c.out.Columns = n, append(c.out.Columns[:0], c.rows.batch.Columns...)
	for i := range c.functions {
		v, err := c.functions[i].compute(ctx, &c.rows)
		if err != nil {
			return nil, err
		}
		c.out.Columns = append(c.out.Columns, v)
	}
	return &c.out, nil
}

// release lets go of the claimed part, and of its bucket if that was the last.
func (c *cursor) release() {
	if c.part.small != nil || c.large != nil && c.large.unread.Add(-1) == 0 {
		c.rows.account.Close()
	}
	c.part = part{}
}

func (c *cursor) Close() {
	c.release()
	c.reserved.Free()
}
