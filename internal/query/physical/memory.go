package physical

import "github.com/sluice/sluice/internal/query/logical"

// shares divide a query's memory, in bytes. What they leave, at least an eighth, is for
// the pages and vectors that workers have in hand.
type shares struct {
	scan   int64 // what it fetches ahead
	output int64 // converted rows that wait their turn
	holder int64 // each operator that blocks
}

func divide(env Env, tree logical.Node) shares {
	if env.Memory <= 0 {
		return shares{}
	}
	var holders int64
	for _, n := range logical.Nodes(tree) {
		if n.Properties().Blocks {
			holders++
		}
	}
	seventh := (env.Memory-max(env.Reserved, env.Memory/8))/7 + 1
	return shares{scan: seventh, output: seventh, holder: 5 * seventh / max(holders, 1)}
}

// Spare returns the memory that the consumer of a run without a blocking operator may hold.
func (r *Run) Spare() int64 { return r.memory.holder }
