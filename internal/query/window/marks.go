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
	starts, ends, set := s.starts[:n], s.ends[:n], m.bits
	start := m.find(m.rank(first+1)-1, first)
	for i := range starts {
		start = max(start, (first+i)&-int(kernel.Bit(set.Get(first+i))))
		starts[i] = start
	}
	end := m.find(m.rank(first+n), first+n)
	for i := n - 1; i >= 0; i-- {
		ends[i] = end
		if starts[i] == first+i {
			end = first + i
		}
	}
}

// number gives each row from first on the number of its span, counting from the span origin.
func (m *marks) number(dst []uint32, first, origin int) {
	span := uint32(m.rank(first) - 1 - origin)
	for done := 0; done < len(dst); {
		row := uint(first + done)
		word, some := m.bits[row/64]>>(row%64), dst[done:min(len(dst), done+int(64-row%64))]
		for i := range some {
			span, word = span+uint32(word&1), word>>1
			some[i] = span
		}
		done += len(some)
	}
}

// unbroken sets dst to those of n rows from first on that are in one span with the row so many ahead.
func (m *marks) unbroken(dst, scratch *vector.Bitmap, first, n, ahead int) {
	*dst, *scratch = dst.Resize(n), scratch.Resize(n)
	clear(*dst)
	for step := min(ahead, 0) + 1; step <= max(ahead, 0); step++ {
		from, to := max(first+step, 0), min(first+step+n, 64*len(m.bits))
		if from < to {
			clear(*scratch)
			scratch.Put(from-first-step, m.bits.Bytes(), from, to-from)
			dst.Or(*dst, *scratch)
		}
	}
	dst.Not(*dst, n)
}
