package batches

import (
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Mover gives some rows of a batch, which are valid until its next call. Strings stay
// where they are, and a nil column stays nil. The zero Mover is ready for use.
type Mover struct {
	buffers []vector.Buffer
	out     vector.Batch
}

// Take gives the listed rows of some columns, in that order.
func (m *Mover) Take(columns []*vector.Vector, rows []uint32) *vector.Batch {
	return m.move(columns, len(rows), func(b *vector.Buffer, v *vector.Vector) *vector.Vector { return b.Take(v, rows) })
}

// Select gives the picked rows.
func (m *Mover) Select(batch *vector.Batch, s *vector.Selection) *vector.Batch {
	return m.move(batch.Columns, s.Count, func(b *vector.Buffer, v *vector.Vector) *vector.Vector { return b.Select(v, s) })
}

// Slice gives the rows [from, from+n), or the batch itself if those are all.
func (m *Mover) Slice(batch *vector.Batch, from, n int) *vector.Batch {
	if n == batch.Len {
		return batch
	}
	return m.move(batch.Columns, n, func(b *vector.Buffer, v *vector.Vector) *vector.Vector { return b.Slice(v, from, n) })
}

// Flatten gives the n rows of some columns without their dictionaries.
func (m *Mover) Flatten(columns []*vector.Vector, n int) *vector.Batch {
	return m.move(columns, n, (*vector.Buffer).Flatten)
}

func (m *Mover) move(columns []*vector.Vector, n int, move func(*vector.Buffer, *vector.Vector) *vector.Vector) *vector.Batch {
	m.buffers = mem.ExtendTo(m.buffers, len(columns))
	m.out.Len, m.out.Columns = n, append(m.out.Columns[:0], columns...)
	for i, v := range columns {
		if v != nil {
			m.out.Columns[i] = move(&m.buffers[i], v)
		}
	}
	return &m.out
}
