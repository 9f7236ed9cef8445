package vector

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// Selection picks Count of Len rows. It is a bitmap, which suits predicates and
// dense picks, and becomes a list of rows on demand, which suits sparse ones.
// A nil *Selection picks every row wherever one is accepted.
type Selection struct {
	Bits       Bitmap
	Len, Count int
	rows       []uint32 // up to date if its length is Count
}

// Reset picks the set bits among n rows. It copies the bitmap.
func (s *Selection) Reset(bits Bitmap, n int) {
	s.Bits = append(s.Bits[:0], bits...)
	s.recount(n)
}

// ResetRange picks what another selection picks of its rows [from, from+n).
func (s *Selection) ResetRange(of *Selection, from, n int) {
	s.Bits = s.Bits.Resize(n)
	clear(s.Bits)
	s.Bits.Put(0, of.Bits.Bytes(), from, n)
	s.recount(n)
}

// Narrow takes a bit for each picked row and drops those where it is clear.
func (s *Selection) Narrow(keep Bitmap) {
	kernel.ExpandBits(s.Bits, keep, s.Bits)
	s.recount(s.Len)
}

func (s *Selection) recount(n int) {
	s.Len, s.Count, s.rows = n, s.Bits.Count(), s.rows[:0]
}

// Rows lists the picked rows in order.
func (s *Selection) Rows() []uint32 {
	if len(s.rows) != s.Count {
		s.rows = mem.Resize(s.rows, s.Count)
		kernel.Rows(s.rows, s.Bits)
	}
	return s.rows
}

// Sparse reports whether visiting the picked rows one by one is cheaper than a
// pass over all rows.
func (s *Selection) Sparse() bool { return s.Count*6 < s.Len }
