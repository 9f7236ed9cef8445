package memory

import (
	"sync/atomic"

	"github.com/sluice/sluice/internal/wording"
)

// An Account is one operator's part of a pool. Its workers may use it concurrently.
type Account struct {
	pool   *Pool
	parent *Account
	subs   map[*Account]struct{} // those that the pool charges for, at any depth

	used, guarantee int64
	total, peak     int64 // of its own use and that of its subaccounts
	spilled         atomic.Int64
}

// OrPrivate returns a, or if that is nil the only account of a pool for that budget.
func OrPrivate(a *Account, limit int64) *Account {
	if a != nil {
		return a
	}
	return ForBudget(limit).NewAccount()
}

// Sub returns a subaccount, such as a query has for each operator. Its use and its spills
// count in a's figures too, and closing a closes it.
func (a *Account) Sub() *Account { return &Account{pool: a.pool, parent: a} }

// Limit returns the size of the account's pool.
func (a *Account) Limit() int64 { return a.pool.limit }

// Guarantee sets the bytes that the account can always have. An operator calls it when
// its first cursor opens, which is before its input starts to grow.
func (a *Account) Guarantee(bytes int64) {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.set(a.used, bytes)
}

// GuaranteeShare guarantees the account of an operator that can spill a working share,
// and returns that: an eighth of the pool, or less if the pool is busy or that is more than helps.
func (a *Account) GuaranteeShare(workers int) int64 {
	const leastEach, mostEach = 2 << 20, 64 << 20
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	share := min(max(a.available()/4, leastEach*int64(workers)), mostEach*int64(workers), a.pool.limit/8)
	a.set(a.used, share)
	return share
}

// Available returns the most that TryGrow would grant at this moment.
func (a *Account) Available() int64 {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	return a.available()
}

// TryGrow reserves more bytes, and reports whether the pool had them.
func (a *Account) TryGrow(bytes int64) bool {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	if bytes > a.available() {
		return false
	}
	a.set(a.used+bytes, a.guarantee)
	return true
}

// Grow reserves bytes that the operator cannot do without, even if that overdraws the
// pool. Where the input decides their number, call [Account.Check] first.
func (a *Account) Grow(bytes int64) {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.set(max(a.used+bytes, 0), a.guarantee)
}

// Shrink gives bytes back.
func (a *Account) Shrink(bytes int64) { a.Grow(-bytes) }

// Close gives back all that the account has, and its guarantee. Its figures stay.
func (a *Account) Close() {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.set(0, 0)
	for sub := range a.subs {
		sub.set(0, 0)
	}
}

// Trivial is the bytes that are never refused, whatever the limit.
const Trivial = 8 << 20

// Check refuses something that must be held whole, and would leave less than a quarter
// of the pool for all else. What others hold at the moment does not count, so a query
// that runs alone also runs in company.
func (a *Account) Check(what string, bytes int64) error {
	return Check(a.Limit(), what, bytes)
}

// Check is [Account.Check] for a limit, which is none if it is 0.
func Check(limit int64, what string, bytes int64) error {
	if needed := bytes + bytes/3; limit > 0 && needed > limit && bytes > Trivial {
		return &TooLargeError{What: what, Bytes: bytes, Needed: needed}
	}
	return nil
}

// Peak returns the most bytes that the account has used at once.
func (a *Account) Peak() int64 {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	return a.peak
}

// AddSpilled takes note of bytes that the operator has written to disk.
func (a *Account) AddSpilled(bytes int64) {
	for ; a != nil; a = a.parent {
		a.spilled.Add(bytes)
	}
}

// Spilled returns the bytes that the operator has written to disk.
func (a *Account) Spilled() int64 { return a.spilled.Load() }

func (a *Account) available() int64 {
	return max(a.guarantee-a.used, 0) + max(a.pool.limit-a.pool.charged, 0)
}

func (a *Account) set(used, guarantee int64) {
	a.pool.charged += max(used, guarantee) - max(a.used, a.guarantee)
	for above := a; above != nil; above = above.parent {
		above.total += used - a.used
		above.peak = max(above.peak, above.total)
	}
	wasCharged := a.isCharged()
	a.used, a.guarantee = used, guarantee
	if a.isCharged() != wasCharged {
		for above := a.parent; above != nil; above = above.parent {
			above.track(a)
		}
	}
}

func (a *Account) isCharged() bool { return a.used > 0 || a.guarantee > 0 }

func (a *Account) track(sub *Account) {
	switch {
	case !sub.isCharged():
		delete(a.subs, sub)
	case a.subs == nil:
		a.subs = map[*Account]struct{}{sub: {}}
	default:
		a.subs[sub] = struct{}{}
	}
}

// A TooLargeError says that something cannot fit the pool.
type TooLargeError struct {
	What   string // such as "a page of column s"
	Bytes  int64  // that it takes
	Needed int64  // the least limit that would do
}

func (e *TooLargeError) Error() string {
	return wording.Sprintf("%s takes about %dMB of memory; pass --memory %dMB or more", e.What, e.Bytes/1e6, e.Needed/1e6+1)
}
