package window

import (
	"math/bits"
	"sort"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// marks pick some rows of a table, and find them by their number: rank and select, in two
// bits a row. The place after the last row is marked too.
type marks struct {
	bits   vector.Bitmap
	before []int // the marks in earlier words, for each word and for the end
}

func (m *marks) reset(rows int) {
	m.bits = m.bits.Resize(rows + 1)
	clear(m.bits)
	m.bits.Set(rows)
}

// index readies the marks for reading, once all bits are set.
func (m *marks) index() {
	m.before = mem.Resize(m.before, len(m.bits)+1)
	m.before[0] = 0
	for w, word := range m.bits {
		m.before[w+1] = m.before[w] + bits.OnesCount64(word)
	}
}

// rank counts the marks before a row.
func (m *marks) rank(row int) int {
	w := uint(row) / 64
	return m.before[w] + bits.OnesCount64(m.bits[w]&(1<<(uint(row)%64)-1))
}

// find returns the row of the mark that has n others before it. It is -1 if n is negative, and
// the place after the last row if there are fewer. near is a row that it may be close to.
func (m *marks) find(n, near int) int {
	if n < 0 {
		return -1
	}
	n = min(n, m.before[len(m.bits)]-1)
	w := max(near, 0) / 64
	if n < m.before[w] || n >= m.before[w+1] {
		w = sort.SearchInts(m.before, n+1) - 1
	}
	word := m.bits[w]
	for range n - m.before[w] {
		word &= word - 1
	}
	return 64*w + bits.TrailingZeros64(word)
}

// spans has, for each row of a batch, the rows [start, end) of something that it belongs to.
type spans struct{ starts, ends []int }

func (s *spans) resize(n int) { s.starts, s.ends = mem.Resize(s.starts, n), mem.Resize(s.ends, n) }

// around sets s to the spans between marks of n rows from first on.
func (m *marks) around(s *spans, first, n int) {
	s.resize(n)
	start := m.find(m.rank(first+1)-1, first)
	for i := range s.starts {
		start = max(start, (first+i)*int(kernel.Bit(m.bits.Get(first+i))))
		s.starts[i] = start
	}
	end := m.find(m.rank(first+n), first+n)
	for i := n - 1; i >= 0; i-- {
		s.ends[i] = end
		end += (first + i - end) & -int(kernel.Bit(m.bits.Get(first+i)))
	}
}
