package physical

import (
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/query/logical"
)

func (r *Run) openPool() {
	pool := r.Pool
	if pool == nil {
		pool = memory.ForBudget(r.Memory)
	}
	r.account = pool.NewAccount()
	r.accounts = make(map[logical.Node]*memory.Account)
}

// openAccount gives a node its account, and returns what to call once the node is built.
func (r *Run) openAccount(n logical.Node) (built func()) {
	above := r.building
	r.building = r.account.Sub()
	r.accounts[n] = r.building
	return func() { r.building = above }
}

// Account returns what the operator that is being built reserves from. Once the run is
// built, it is that of the run itself, for its consumer.
func (r *Run) Account() *memory.Account {
	if r.building != nil {
		return r.building
	}
	return r.account
}

// mostAhead bounds what is only kept to save time, and so should not make operators spill:
// the bytes that a scan fetches ahead, and the converted rows that wait their turn.
func (r *Run) mostAhead() int64 { return (r.Memory + 7) / 8 }

// Spare returns the memory that the consumer of a run without a blocking operator may hold.
func (r *Run) Spare() int64 { return 5 * r.mostAhead() }
