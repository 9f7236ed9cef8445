package query

import (
	"context"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// The least of the budget that a worker counts as: to be of use, and for each column
// that it reads.
const (
	workerMemory = 48 << 20
	columnMemory = 1 << 20
)

// Fitted settles the budget, and the workers that it has room for.
func Fitted(o physical.Env, columns int) physical.Env {
	if o.Pool != nil {
		o.Memory = o.Pool.Limit()
	} else if o.Memory <= 0 {
		o.Memory = work.MachineMemory() / 2
	}
	o.Workers = work.Threads(o.Workers)
	if o.Memory > 0 {
		o.Workers = int(min(int64(o.Workers), max(o.Memory/(workerMemory+int64(columns)*columnMemory), 1)))
	}
	return o
}

// fit builds the first run. If its readers turn out to need much of the budget, there are
// fewer of them, who take up to half unless one needs more.
func (q *Query) fit(ctx context.Context) (err error) {
	env := q.env
	if q.latest, err = q.Build(); err != nil || env.Memory <= 0 {
		return err
	}
	for table, s := range q.latest.Scans() {
		if err := q.fitReaders(ctx, table, s); err != nil {
			return err
		}
	}
	if q.env.Workers < env.Workers {
		q.latest, err = q.Build()
	}
	return err
}

func (q *Query) fitReaders(ctx context.Context, table *scan.Table, s physical.Scan) error {
	q.env = Fitted(q.env, s.Schema().NumFields())
	reader, err := s.ReaderMemory(ctx, max(q.env.Memory/8/int64(q.env.Workers), memory.Trivial))
	if err != nil || reader <= memory.Trivial {
		return err
	}
	if needed := reader + reader/3; needed > q.env.Memory {
		return &scan.Error{Path: table.Path(), Err: wording.Errorf("a page and the dictionary of each column that is "+
			"read take about %dMB; pass --memory %dMB or more, or read fewer columns", reader/1e6, needed/1e6+1)}
	}
	q.env.Workers = int(min(int64(q.env.Workers), max(q.env.Memory/2/reader, 1)))
	return nil
}
