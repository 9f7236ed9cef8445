package window

import (
	"sort"

	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// neighbours is a batch of a table's rows, with the partition and the peers of each.
type neighbours struct {
	*ordered
	first             int
	batch             *vector.Batch
	partitioned, tied spans // empty until they are asked for
}

func (n *neighbours) moveTo(first int, batch *vector.Batch) {
	n.first, n.batch = first, batch
	n.partitioned.resize(0)
	n.tied.resize(0)
}

func (n *neighbours) whole() *spans { return n.spansOf(&n.partitioned, &n.partitions) }
func (n *neighbours) ties() *spans  { return n.spansOf(&n.tied, &n.peers) }

func (n *neighbours) spansOf(s *spans, m *marks) *spans {
	if len(s.starts) == 0 {
		m.around(s, n.first, n.batch.Len)
	}
	return s
}

// frame sets f.frames to those of some rows. Each lies within its partition.
func (f *function) frame(rows *neighbours) error {
	f.frames.resize(rows.batch.Len)
	if err := f.bound(f.frames.starts, rows, f.Start, 0); err != nil {
		return err
	}
	if err := f.bound(f.frames.ends, rows, f.End, 1); err != nil {
		return err
	}
	whole := rows.whole()
	for i, start := range f.frames.starts {
		least, most := whole.starts[i], whole.ends[i]
		start = min(max(start, least), most)
		f.frames.starts[i], f.frames.ends[i] = start, min(max(f.frames.ends[i], start), most)
	}
	return nil
}

// bound finds one side of the frames: their first rows for 0, and the rows after their last for 1.
func (f *function) bound(dst []int, rows *neighbours, b Bound[int], side int) error {
	switch {
	case b.Unit == Unbounded:
		copy(dst, rows.whole().side(side))
	case b.Unit == Rows:
		for i := range dst {
			dst[i] = rows.first + i + b.Offset + side
		}
	case b.Unit == Groups && b.Offset == 0:
		copy(dst, rows.ties().side(side))
	case b.Unit == Groups:
		found := rows.first
		for i := range dst {
			found = rows.peers.find(rows.peers.rank(rows.first+i+1)-1+b.Offset+side, found)
			dst[i] = found
		}
	default:
		return f.seekers[side].seek(dst, rows, f.plan.Order[0], b, side)
	}
	return nil
}

func (s *spans) side(side int) []int {
	if side == 0 {
		return s.starts
	}
	return s.ends
}

// A seeker finds where a table's key reaches some values. It gallops from its last find,
// which is seldom far.
type seeker struct {
	pager
	found int
}

func (s *seeker) seek(dst []int, rows *neighbours, key sorting.Key, b Bound[int], side int) (err error) {
	edges, whole := rows.batch.Columns[b.Edge], rows.whole()
	for i := range dst {
		reaches := func(row int) bool {
			page, failure := s.at(row)
			if failure != nil {
				err = failure
				return true
			}
			return key.Compare(page.batch.Columns[b.Key], row-page.first, edges, i) >= side
		}
		s.found = gallop(whole.starts[i], whole.ends[i], s.found, reaches)
		if err != nil {
			return err
		}
		dst[i] = s.found
	}
	return nil
}

// gallop returns the first row of [from, to) that reaches, or to. All after it reach too.
func gallop(from, to, guess int, reaches func(row int) bool) int {
	row := min(max(guess, from), to-1)
	for step := 1; from <= row && row < to; step *= 2 {
		if reaches(row) {
			to, row = row, row-step
		} else {
			from, row = row+1, row+step
		}
	}
	return from + sort.Search(to-from, func(i int) bool { return reaches(from + i) })
}
