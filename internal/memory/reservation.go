package memory

// A Reservation is the bytes of one thing that grows and shrinks, such as a worker's
// hash table, within an account. It is for one goroutine at a time.
type Reservation struct {
	account *Account
	size    int64
}

// NewReservation returns a reservation of no bytes.
func (a *Account) NewReservation() Reservation { return Reservation{account: a} }

// Size returns the bytes that are reserved.
func (r *Reservation) Size() int64 { return r.size }

// TryGrowTo makes the reservation at least that large, and reports whether it could.
func (r *Reservation) TryGrowTo(bytes int64) bool {
	if bytes <= r.size {
		return true
	}
	if !r.account.TryGrow(bytes - r.size) {
		return false
	}
	r.size = bytes
	return true
}

// Resize sets the size, even if that overdraws the pool.
func (r *Reservation) Resize(bytes int64) {
	if bytes != r.size {
		r.account.Grow(bytes - r.size)
		r.size = bytes
	}
}

// Free gives all the bytes back.
func (r *Reservation) Free() { r.Resize(0) }
