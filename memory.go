package sluice

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// The least of the budget that a worker counts as: to be of use, and for each column
// that it reads.
const (
	workerMemory = 48 << 20
	columnMemory = 1 << 20
)

// trivialMemory is what a reader may take whatever the budget.
const trivialMemory = 8 << 20

// Memory bounds the bytes that a run of the query holds, across all its workers.
// Past it, grouping and sorting spill to disk. The default, 0, is half of the
// memory of the machine or its cgroup. A small budget has room for fewer workers,
// and one that cannot hold a page and the dictionary of each column read is an error.
//
// Memory that Go has yet to collect comes on top. To bound the whole process, also
// call [runtime/debug.SetMemoryLimit].
func Memory(bytes int64) Option { return func(s *settings) { s.plan.Memory = bytes } }

// TempDir sets the folder to spill to. The default is the system's temporary one.
func TempDir(folder string) Option { return func(s *settings) { s.plan.TempDir = folder } }

// fitted settles the budget, and the workers that it has room for.
func fitted(o plan.Options, columns int) plan.Options {
	if o.Memory <= 0 {
		o.Memory = work.MachineMemory() / 2
	}
	if o.Workers = work.Threads(o.Workers); o.Memory > 0 {
		o.Workers = int(min(int64(o.Workers), max(o.Memory/(workerMemory+int64(columns)*columnMemory), 1)))
	}
	return o
}

// planWithin plans a query. If its readers turn out to need much of the budget, there
// are fewer of them, who take up to half unless one needs more, and the rest gets less.
func planWithin(ctx context.Context, query *sql.Select, table *scan.Table, o plan.Options) (*plan.Plan, plan.Options, error) {
	p, err := plan.New(query, table, o)
	if err != nil || o.Memory <= 0 {
		return p, o, err
	}
	fit := fitted(o, p.Scan.Schema().NumFields())
	reader, err := p.Scan.ReaderMemory(ctx, max(o.Memory/8/int64(fit.Workers), trivialMemory))
	if err != nil {
		return nil, o, err
	}
	if reader > trivialMemory {
		if needed := reader + reader/3; needed > o.Memory {
			return nil, o, &scan.Error{Path: table.Path(), Err: fmt.Errorf("a page and the dictionary of each column that is "+
				"read take about %dMB; pass --memory %dMB or more, or read fewer columns", reader/1e6, needed/1e6+1)}
		}
		fit.Workers = int(min(int64(fit.Workers), max(o.Memory/2/reader, 1)))
		fit.Reserved = reader * int64(fit.Workers)
	}
	if fit.Workers < o.Workers || fit.Reserved > o.Memory/8 {
		p, err = plan.New(query, table, fit)
	}
	return p, fit, err
}
