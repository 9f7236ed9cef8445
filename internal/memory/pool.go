// Package memory counts what the operators of queries hold against one limit.
//
// Each operator has an [Account] in the [Pool]. It asks before it grows, and when it is
// refused it spills or goes without. Nobody ever waits for memory, so nothing can
// deadlock. Nobody starves either: an account has a guarantee, the little that its
// operator needs to get on, which is kept free of the others and never refused.
//
// The pool charges each account what it uses or its guarantee, whichever is more. Take
// a pool of 100, and a grouping that feeds a sort:
//
//	                       grouping   sort   charged
//	both guarantee 10          0        0       20
//	grouping.TryGrow(85)      85        0       95
//	grouping.TryGrow(10)      85        0       95   refused: it spills
//	sort.TryGrow(10)          85       10       95   within its guarantee
//	sort.TryGrow(30)          85       10       95   refused: it spills
//	grouping.Close()           0       10       10
//	sort.TryGrow(80)           0       90       90
//
// An operator that starts when the pool is full still gets its guarantee. The pool is
// then overdrawn, and refuses all other growth until that has been made up.
package memory

import (
	"math"
	"sync"
)

// Unlimited is the limit of a pool that has none. It leaves room for arithmetic.
const Unlimited = math.MaxInt64 / 16

// A Pool is memory that operators share, those of one query or of several.
type Pool struct {
	limit int64

	mu      sync.Mutex // also guards the accounts
	charged int64
}

// NewPool returns a pool of that many bytes, or without a limit if they are not positive.
func NewPool(limit int64) *Pool {
	if limit <= 0 {
		limit = Unlimited
	}
	return &Pool{limit: min(limit, Unlimited)}
}

// ForBudget returns the pool of a user's budget, which is unlimited if that is 0. A quarter
// is set aside for what nobody counts: the batches on their way, and garbage.
func ForBudget(bytes int64) *Pool {
	p := NewPool(bytes)
	p.charged = p.limit / 4
	return p
}

// Limit returns the size of the pool.
func (p *Pool) Limit() int64 { return p.limit }

// Charged returns the bytes that are in use or guaranteed.
func (p *Pool) Charged() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.charged
}

// NewAccount returns an empty account, which costs the pool nothing until it is used.
func (p *Pool) NewAccount() *Account { return &Account{pool: p} }
