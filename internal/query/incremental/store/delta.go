package store

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	maxRunBytes = 4 << 20 // keeps the sorting of a run near the cache
	fanIn       = 32      // spilled runs that are merged into one
)

// A delta is what the new files give one table: rows with distinct keys, in runs that
// are ordered by hash.
type delta struct {
	mu          sync.Mutex
	held        []*vector.Batch
	spilled     []*segment
	file        *segmentFile // of those
	rows, bytes int64
	heldBytes   int64
}

// collect reads a stream of a table's rows.
func (u *Update) collect(ctx context.Context, t *table, rows vector.Stream) (*delta, error) {
	d := new(delta)
	err := work.Run(ctx, u.workers, func(ctx context.Context, _ int) error {
		c := collector{Update: u, table: t, delta: d}
		c.Reset(t.types...)
		if err := vector.Drain(ctx, rows, c.add); err != nil {
			return err
		}
		return c.flush()
	})
	for err == nil && len(d.spilled) > 8*fanIn {
		err = u.mergeRuns(ctx, t, d)
	}
	return d, err
}

// mergeRuns makes one run of the oldest that were spilled. Every part of a pass reads a block of every
// run, and both grow in number with the rows, so without this a pass would take quadratic time.
func (u *Update) mergeRuns(ctx context.Context, t *table, d *delta) error {
	oldest := &delta{spilled: d.spilled[:fanIn]}
	for _, run := range oldest.spilled {
		oldest.rows += run.rows
		oldest.bytes += max(run.bytes, run.rows*(d.bytes/d.rows)) // rows take more in memory than in a file
	}
	p := u.planPass(&table{types: t.types, keys: t.keys}, oldest, false)
	defer u.workspace.Account.Shrink(p.reserved)
	p.draft = &draft{segment: segment{file: d.file, types: t.types}}
	if err := p.drain(ctx, u.workers); err != nil {
		return err
	}
	d.spilled = append(d.spilled[fanIn:], p.draft.seal())
	u.workspace.Account.AddSpilled(oldest.bytes)
	return nil
}

// A collector makes runs, for one goroutine.
type collector struct {
	*Update
	table *table
	delta *delta
	batches.Pool
	hashes vector.Buffer
	hashed vector.Batch
	sorter sorter
	writer writer
}

func (c *collector) add(batch *vector.Batch) error {
	hashes := c.hashes.Flat(arrow.PrimitiveTypes.Uint64, batch.Len)
	stable.Hash(vector.Values[uint64](hashes), batch.Columns[:c.table.keys])
	c.hashed.Len, c.hashed.Columns = batch.Len, append(append(c.hashed.Columns[:0], batch.Columns...), hashes)
	if err := c.Add(&c.hashed); err != nil || int64(c.Size()) < min(c.workerMemory, maxRunBytes) {
		return err
	}
	return c.flush()
}

func (c *collector) flush() error {
	if c.Len() == 0 {
		return nil
	}
	defer c.Reset(c.table.types...)
	order, _ := c.sorter.sort(hashesOf(c.Rows()), 0)
	d, size := c.delta, int64(c.Size())
	d.mu.Lock()
	d.rows += int64(len(order))
	d.bytes += size
	d.mu.Unlock()
	account := c.workspace.Account
	// A run stays only if that leaves room for merging.
	if account.Available() > size+rowCopies*int64(c.workers)*c.workerMemory && account.TryGrow(size) {
		return c.hold(order, size)
	}
	account.AddSpilled(size)
	return c.spill(order)
}

func (c *collector) hold(order []uint32, size int64) (err error) {
	run := new(batches.Mover).Take(c.Rows().Columns, order)
	for i, v := range run.Columns {
		if (v.Kind == vector.Bytes || v.Kind.Nested()) && err == nil { // which still lie in the pool
			run.Columns[i], err = v.Clone()
		}
	}
	d := c.delta
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held, d.heldBytes = append(d.held, run), d.heldBytes+size
	return err
}

func (c *collector) spill(order []uint32) (err error) {
	d := c.delta
	d.mu.Lock()
	if d.file == nil {
		d.file, err = c.folder.create()
	}
	run := &draft{segment: segment{file: d.file, types: c.table.types}}
	d.spilled = append(d.spilled, &run.segment)
	d.mu.Unlock()
	if err != nil {
		return err
	}
	return c.writer.write(run, &c.Pool, order)
}
