package batches

import "github.com/sluice/sluice/vector"

// Deferrer offers late decoding: it is a [vector.Cursor] that can leave a column undecoded until
// its consumer has seen the others, and the column's statistics.
type Deferrer interface {
	// Defer returns nil, or else the only way to the column of each later batch.
	Defer(column int) Deferred
}

// Deferred is a column of a cursor's latest batch.
type Deferred interface {
	// Range returns values that no row lies below or above, as [vector.Vector.Scalar]
	// would. Each is nil if it is unknown.
	Range() (least, greatest any, err error)
	// Read may be called once for a batch.
	Read() (*vector.Vector, error)
}
