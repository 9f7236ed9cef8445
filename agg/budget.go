package agg

import (
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

const (
	// maxTableSize keeps a table well within its 32-bit ids and offsets.
	maxTableSize = 1 << 30
	// tableSlack is the memory that a table reserves for each byte of its content. Its
	// arrays may be twice as large, and leave their old memory behind as they grow.
	tableSlack = 3
)

// A budget is the memory of one run of an aggregation. Tables and runs reserve from the
// same account. A run that is refused goes to disk. A table that is refused sends its
// earlier runs there, and if that is not enough it is flushed.
type budget struct {
	*spill.Workspace
	tables int // that fill at once
}

func (p *config) newBudget() *budget {
	account := memory.OrPrivate(private.Of(p).Account, p.Memory)
	return &budget{spill.NewWorkspace(account, p.Workers, p.TempDir), p.Workers * (1 + len(p.sets))}
}

// leastTable is the content that a table may have however full the pool is.
func (b *budget) leastTable() int { return b.tableSize(b.Share) }

// mostTable is the content past which a table is flushed, since its run needs room too.
func (b *budget) mostTable() int { return b.tableSize(b.Account.Limit() / 2) }

// tableSize returns the content of each table, if all together take that much memory.
func (b *budget) tableSize(memory int64) int {
	return int(min(memory/tableSlack/int64(b.tables)+1, maxTableSize))
}

// checkRows refuses a row that is too long to group.
func checkRows(account *memory.Account, batch *vector.Batch) error {
	const copies = 7 // in its page, a table, a run, the table that merges, their old memory and the output
	return batches.CheckRows(account, "grouping the longest row", batch, copies)
}
