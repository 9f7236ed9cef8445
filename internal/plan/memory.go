package plan

import "github.com/sluice/sluice/internal/kernel"

// shares divide a query's memory, in bytes. What they leave, at least an eighth, is for
// the pages and vectors that workers have in hand.
type shares struct {
	scan   int64 // what it fetches ahead
	output int64 // converted rows that wait their turn
	holder int64 // each step that holds rows: grouping, DISTINCT and sorting
}

func divide(o Options, q *query) shares {
	if o.Memory <= 0 {
		return shares{}
	}
	seventh := (o.Memory-max(o.Reserved, o.Memory/8))/7 + 1
	sorts := len(q.order) > 0 || q.window.Limit >= 0 || o.Load != nil && q.holds()
	holders := kernel.Bit(q.aggregates()) + kernel.Bit(q.distinct) + kernel.Bit(sorts)
	return shares{scan: seventh, output: seventh, holder: 5 * seventh / int64(max(holders, 1))}
}
