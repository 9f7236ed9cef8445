package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/pushdown"
)

// A sequence does not tell its rows, so it is cut by these estimates. They bear only
// on how even the shares are.
const (
	sequenceRowBytes = 64
	textChunkBytes   = 256 << 10
	// Each share of a text passes over the bytes before it, so more would gain little.
	mostTextShares = 8
)

func placeOf(m pushdown.Mark) place {
	return place{file: uint64(m.File), group: uint64(m.Group), at: uint64(m.At)}
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.group, other.group), cmp.Compare(p.at, other.at))
}

// Cut implements [pushdown.Scan].
func (s *scanner) Cut(ctx context.Context, rows int64) ([]pushdown.Mark, error) {
	if err := s.schedule(ctx); err != nil {
		return nil, err
	}
	marks, held := []pushdown.Mark{{}}, int64(0)
	for _, t := range s.tasks {
		size, length, stride, most := t.Rows, t.Rows, t.Stride, t.Rows
		if entry := t.source.entry; t.source.isSequence() {
			size, length, most = entry.Size/sequenceRowBytes+1, entry.Size/textChunkBytes, mostTextShares
			if t.source.format.GuessesTypes && !t.source.remote {
				stride = 1
			}
		}
		if held > 0 && held+size/2 > rows {
			marks, held = append(marks, pushdown.Mark{File: t.file, Group: t.index}), 0
		}
		held += size
		if shares := min(size/rows, most); shares > 1 && stride > 0 {
			step := (length/shares/stride + 1) * stride
			for at := step; at < length; at += step {
				marks = append(marks, pushdown.Mark{File: t.file, Group: t.index, At: at})
			}
		}
	}
	return marks, nil
}

// clip drops the tasks past the end of the scan's share.
func (s *scanner) clip() {
	if s.queue.end != nil {
		s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool { return s.queue.isPast(t, 0) })
	}
}

// isPast reports whether a row or a chunk of a task lies past the end of the scan's share.
func (q *queue) isPast(t *task, at int64) bool {
	return q.end != nil && placeOf(pushdown.Mark{File: t.file, Group: t.index, At: at}).compare(*q.end) >= 0
}

// rowsOf returns the row at which the reading of a group ends.
func (q *queue) rowsOf(t *task) int64 {
	if q.isPast(t, t.Rows) {
		return int64(q.end.at)
	}
	return t.Rows
}
