package window

import (
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A chunk ends at whichever comes first.
const chunkRows, chunkBytes = 8 << 10, 1 << 20

// tags are what a pruner knows of each of some rows: its partition, its part of the input, and its prefix.
type tags struct {
	ids, parts []uint32
	prefixes   []uint64
}

// A holder keeps rows in their order, in chunks whose memory it reuses as rows come and go.
type holder struct {
	chunkBytes    int
	chunks, spare []*chunk
	rows, bytes   int
	taken         batches.Mover
}

type chunk struct {
	batches.Pool
	tags
	isSized bool // whether it has the memory to be full
}

func (c *chunk) size() int { return c.Size() + 16*c.Len() }

// add copies some rows of a batch.
func (h *holder) add(batch *vector.Batch, of tags, rows []uint32) error {
	for len(rows) > 0 {
		c := h.last()
		some := rows[:min(len(rows), chunkRows-c.Len())]
		h.bytes -= c.size()
		if err := c.Add(h.taken.Take(batch.Columns, some)); err != nil {
			return err
		}
		c.ids, c.parts = appendAt(c.ids, of.ids, some), appendAt(c.parts, of.parts, some)
		c.prefixes = appendAt(c.prefixes, of.prefixes, some)
		if room := min(chunkRows/float64(c.Len()), float64(h.chunkBytes)/float64(c.size())); !c.isSized && room < 64 {
			c.Reserve(1.1 * room) // which spares the garbage of growing by steps
			more := max(min(int(1.1*room*float64(c.Len())), chunkRows)-c.Len(), 0)
			c.tags = tags{slices.Grow(c.ids, more), slices.Grow(c.parts, more), slices.Grow(c.prefixes, more)}
			c.isSized = true
		}
		h.rows, h.bytes, rows = h.rows+len(some), h.bytes+c.size(), rows[len(some):]
	}
	return nil
}

func appendAt[T any](dst, src []T, rows []uint32) []T {
	dst = mem.Extend(dst, len(rows))
	kernel.Gather(dst[len(dst)-len(rows):], src, rows)
	return dst
}

// last returns the last chunk, which it adds if that is full.
func (h *holder) last() *chunk {
	if n := len(h.chunks); n > 0 && h.chunks[n-1].Len() < chunkRows && h.chunks[n-1].size() < h.chunkBytes {
		return h.chunks[n-1]
	}
	c := new(chunk)
	if n := len(h.spare); n > 0 {
		c, h.spare = h.spare[n-1], h.spare[:n-1]
	}
	c.Reset()
	c.tags = tags{c.ids[:0], c.parts[:0], c.prefixes[:0]}
	h.chunks = append(h.chunks, c)
	return c
}

// drain empties the holder, and gives visit each chunk that it had.
func (h *holder) drain(visit func(*chunk) error) error {
	chunks := h.chunks
	h.chunks, h.rows, h.bytes = nil, 0, 0
	for i, c := range chunks {
		chunks[i] = nil
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

// keepOnly drops the rows of each chunk that pick leaves out, unless those are too few to pay
// for a copy. It counts the picked ones.
func (h *holder) keepOnly(pick func(*chunk) []uint32) (picked int, _ error) {
	err := h.drain(func(c *chunk) error {
		rows := pick(c)
		picked += len(rows)
		if 3*len(rows) > 2*c.Len() {
			h.chunks, h.rows, h.bytes = append(h.chunks, c), h.rows+c.Len(), h.bytes+c.size()
			return nil
		}
		err := h.add(c.Rows(), c.tags, rows)
		h.spare = append(h.spare, c)
		return err
	})
	return picked, err
}
