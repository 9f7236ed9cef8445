package batches

import "github.com/sluice/sluice/internal/mem"

// Router sorts rows by partition, in memory that it reuses. Each caller hashes its keys
// by its own rules.
type Router struct {
	ends []uint32
	rows []uint32
}

// Route sends row i to places[i], which is below n.
func (r *Router) Route(places []uint32, n int) {
	r.ends, r.rows = mem.Resize(r.ends, n+1), mem.Resize(r.rows, len(places))
	clear(r.ends)
	next, rows := r.ends[1:], r.rows
	for _, place := range places {
		next[place]++
	}
	start := uint32(0)
	for place, count := range next {
		next[place], start = start, start+count
	}
	for row, place := range places {
		rows[next[place]] = uint32(row)
		next[place]++
	}
}

// Rows returns the rows of one place, in their order, until the next Route.
func (r *Router) Rows(place int) []uint32 { return r.rows[r.ends[place]:r.ends[place+1]] }
