package sorting

import (
	"sync/atomic"

	"github.com/sluice/sluice/internal/spill"
)

const (
	// sortBytes is what a row takes while it is being ordered.
	sortBytes = 16
	// handSlack is the memory that a worker reserves for each byte of the rows in its hand.
	handSlack = 2
	// rowCopies is how often a long row is held: in its page, two blocks, a hand and the output.
	rowCopies = 7
)

// A budget is the memory of a sort. The rows that workers have in hand and the runs reserve
// from the same account. A run that is refused goes to disk, as do all after it. A hand
// that is refused sends its earlier runs there, and if that is not enough it is ordered as it is.
type budget struct {
	*spill.Workspace
	leastHand  int // the bytes that a worker may order at once, however full the pool is
	handBytes  int // and the most
	blockBytes int // the usual size of a block

	spilling   atomic.Bool
	fenceBytes atomic.Int64
}

// settle sets the sizes, once the workspace has started.
func (b *budget) settle(workers int) {
	const leastBlock, mostBlock = 1 << 10, 128 << 10
	b.leastHand = handSize(b.Share, workers)
	b.handBytes = handSize(b.Account.Limit()/3, workers)
	b.blockBytes = min(max(b.handBytes/512, leastBlock), mostBlock)
}

// handSize returns the bytes in each hand, if all together take that much memory.
func handSize(memory int64, workers int) int {
	const least, most = 16 << 10, 256 << 20 // far from the 2 GiB that a vector can hold
	return int(min(max(memory/handSlack/int64(workers), least), most))
}

// keep reports whether a run of that size may stay in memory, and reserves it if so.
func (b *budget) keep(bytes int) bool {
	if !b.spilling.Load() && b.Account.TryGrow(int64(bytes)) {
		return true
	}
	b.spilling.Store(true)
	return false
}

// keepFences reports whether there is room for more fences, and reserves it if so.
func (b *budget) keepFences(bytes int) bool {
	b.Account.Grow(int64(bytes))
	if b.fenceBytes.Add(int64(bytes)) <= b.Account.Limit()/32 {
		return true
	}
	b.dropFences(bytes)
	return false
}

func (b *budget) dropFences(bytes int) {
	b.Account.Shrink(int64(bytes))
	b.fenceBytes.Add(-int64(bytes))
}
