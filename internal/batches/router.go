package batches

import "github.com/sluice/sluice/internal/mem"

// Router is a counting sort of rows by partition, in memory that it reuses. Each caller
// hashes its keys by its own rules.
type Router struct {
	ends []uint32
	rows []uint32
}

// Route sends row i to partitions[i], which is below n.
func (r *Router) Route(partitions []uint32, n int) { route(r, partitions, n) }

// RouteBytes is Route for 256 partitions, whose numbers take less of the cache.
func (r *Router) RouteBytes(partitions []uint8) { route(r, partitions, 1<<8) }

func route[P uint8 | uint32](r *Router, partitions []P, n int) {
	r.rows = mem.Resize(r.rows, len(partitions))
	next, rows := starts(r, partitions, n), r.rows
	clear(rows) // which brings them into the cache faster than scattered stores would
	for row, partition := range partitions {
		at := &next[partition]
		rows[*at] = uint32(row)
		*at++
	}
}

// Scatter is Route that puts values in the place of the rows' numbers. It sets only [Router.Offsets].
func Scatter[T any](r *Router, dst, values []T, partitions []uint32, n int) {
	next := starts(r, partitions, n)
	clear(dst)
	for row, partition := range partitions[:len(values)] {
		at := &next[partition]
		dst[*at] = values[row]
		*at++
	}
}

// starts returns where each partition starts. Filling them turns that into where they end.
func starts[P uint8 | uint32](r *Router, partitions []P, n int) []uint32 {
	r.ends = mem.Resize(r.ends, n+1)
	clear(r.ends)
	next := r.ends[1:]
	for _, partition := range partitions {
		next[partition]++
	}
	start := uint32(0)
	for partition, count := range next {
		next[partition] = start
		start += count
	}
	return next
}

// Rows returns the rows of one partition, in their order, until the next Route.
func (r *Router) Rows(partition int) []uint32 { return r.rows[r.ends[partition]:r.ends[partition+1]] }

// Order returns the rows of all partitions, one after another, until the next Route.
func (r *Router) Order() []uint32 { return r.rows }

// Offsets returns where each partition starts in [Router.Order], and then where the last ends.
func (r *Router) Offsets() []uint32 { return r.ends }
