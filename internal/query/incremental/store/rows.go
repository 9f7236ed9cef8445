package store

import (
	"bytes"
	"math/bits"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// The batches of this package are flat, and their last column is the hash of their keys.
func hashesOf(b *vector.Batch) []uint64 { return vector.Values[uint64](b.Columns[len(b.Columns)-1]) }

// A sorter orders rows by their hashes, in memory that it reuses.
type sorter struct {
	buckets []uint32
	router  batches.Router
	sorted  []uint64
}

// sort returns the rows in the order of their hashes, and those hashes, all of which
// start with the same shared bits. Equal ones keep their order. Since hashes spread
// evenly, one pass by their next bits leaves each row within a few places of its own.
func (s *sorter) sort(hashes []uint64, shared int) ([]uint32, []uint64) {
	width := max(bits.Len(uint(len(hashes))), 1)
	up, down := uint(shared)&63, uint(64-width)&63
	s.buckets = mem.Resize(s.buckets, len(hashes))
	for row, hash := range hashes {
		s.buckets[row] = uint32(hash << up >> down)
	}
	s.router.Route(s.buckets, 1<<width)
	s.sorted = mem.Resize(s.sorted, len(hashes))
	order, sorted := s.router.Order(), s.sorted
	kernel.Gather(sorted, hashes, order)
	for i := 1; i < len(sorted); i++ {
		for j := i; j > 0 && sorted[j] < sorted[j-1]; j-- {
			sorted[j], sorted[j-1] = sorted[j-1], sorted[j]
			order[j], order[j-1] = order[j-1], order[j]
		}
	}
	return order, sorted
}

// same reports whether row i of a has the bytes of row j of b. Package agg has given
// equal floats the same bits, if they are keys.
func same(a []*vector.Vector, i int, b []*vector.Vector, j int) bool {
	for column, v := range a {
		w := b[column]
		if null := v.IsNull(i); null != w.IsNull(j) {
			return false
		} else if null {
			continue
		}
		var equal bool
		switch v.Kind {
		case vector.Int64, vector.Uint64, vector.Float64:
			equal = [8]byte(v.Data[8*i:]) == [8]byte(w.Data[8*j:])
		case vector.Bytes:
			equal = bytes.Equal(v.Bytes(i), w.Bytes(j))
		case vector.List:
			equal = v.Ends[i]-v.Starts[i] == w.Ends[j]-w.Starts[j]
			for at := 0; equal && at < int(v.Ends[i]-v.Starts[i]); at++ {
				equal = same(v.Children, int(v.Starts[i])+at, w.Children, int(w.Starts[j])+at)
			}
		case vector.Struct, vector.Union:
			equal = (v.Kind == vector.Struct || v.Data[i] == w.Data[j]) && same(v.Children, i, w.Children, j)
		case vector.Bool:
			equal = v.Bits().Get(i) == w.Bits().Get(j)
		default:
			width := v.Kind.Width()
			equal = bytes.Equal(v.Data[i*width:][:width], w.Data[j*width:][:width])
		}
		if !equal {
			return false
		}
	}
	return true
}
