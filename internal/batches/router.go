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
	r.ends = mem.Resize(r.ends, n+1)
	r.rows = mem.Resize(r.rows, len(partitions))
	clear(r.ends)
	next, rows := r.ends[1:], r.rows
	for _, partition := range partitions {
		next[partition]++
	}
	start := uint32(0)
	for partition, count := range next {
		next[partition] = start
		start += count
	}
	clear(rows) // which brings them into the cache faster than scattered stores would
	for row, partition := range partitions {
		at := &next[partition]
		rows[*at] = uint32(row)
		*at++
	}
}

// Rows returns the rows of one partition, in their order, until the next Route.
func (r *Router) Rows(partition int) []uint32 { return r.rows[r.ends[partition]:r.ends[partition+1]] }

// Order returns the rows of all partitions, one after another, until the next Route.
func (r *Router) Order() []uint32 { return r.rows }

// Offsets returns where each partition starts in [Router.Order], and then where the last ends.
func (r *Router) Offsets() []uint32 { return r.ends }
